"""From a multiplex data set's files to its split, with numbers in place of names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from recbole_social.data.multiplex import files
from recbole_social.data.multiplex.files import EDGE_TYPE, LABEL, NODE, NODE_TYPE, SOURCE, TARGET
from recbole_social.data.multiplex.holdout import split_edges
from recbole_social.data.split import Snapshot
from recbole_social.errors import UserError

COLUMNS = (EDGE_TYPE, SOURCE, TARGET, LABEL)
UNTYPED = "node"


def read_numbered(folder: Path, ratios: Sequence[float], seed: int) -> Snapshot:
    """The whole data set; a single `.edge` file is split by `ratios`.

    Returns:
        Tensors: `train`, `valid` and `test` with `COLUMNS` as their rows, `node_types`, and
        perhaps `features`. Facts: the names behind the numbers, and `tally`. Nodes count from 1.
    """
    parts = files.read_edges(folder, folder.name)
    node_path = folder / f"{folder.name}.node"
    nodes, features = files.read_nodes(node_path)
    ends = [part[[SOURCE, TARGET]].to_numpy().ravel() for part in parts]
    codes, ids = pd.factorize(np.concatenate([*ends, nodes[NODE]]))
    *ends, described = np.split(codes + 1, np.cumsum([len(names) for names in ends]))
    if len(nodes) and described.min() > ends[0].max():
        raise UserError(f"{node_path} shares no node id with the edges.")

    kinds = np.full(len(ids), UNTYPED, object)
    kinds[described - 1] = nodes[NODE_TYPE].astype(str).replace("", UNTYPED)
    node_types, node_type_names = pd.factorize(kinds)
    node_types = np.r_[0, node_types]
    edge_type_names = pd.Index(sorted(parts[0][EDGE_TYPE].unique()))
    for part, pairs in zip(parts, ends, strict=True):
        part[EDGE_TYPE] = edge_type_names.get_indexer(part[EDGE_TYPE])
        part[SOURCE], part[TARGET] = pairs[::2], pairs[1::2]

    n_rows, n_loops = len(parts[0]), int((parts[0][SOURCE] == parts[0][TARGET]).sum())
    tally = {"self-loops left out": n_loops}
    if len(parts) == 1:
        parts = split_edges(parts[0], node_types, ratios, seed)
        n_edges = sum(int(part[LABEL].sum()) for part in parts)
        tally["repeated or reversed edges merged"] = n_rows - n_loops - n_edges
    if (parts[0][SOURCE] == parts[0][TARGET]).all():
        raise UserError(f"The training part of {folder} has no edge between two nodes.")

    tensors = {"node_types": torch.from_numpy(node_types)}
    for name, part in zip(files.PARTS, parts, strict=True):
        tensors[name] = torch.from_numpy(part[list(COLUMNS)].to_numpy(np.int64).T).contiguous()
    if features is not None:
        given = ~np.isnan(features[:, 0])
        tensors["features"] = torch.from_numpy(features[given].mean(0)).repeat(len(node_types), 1)
        tensors["features"][described[given]] = torch.from_numpy(features[given])
        tally["nodes given the mean features"] = len(ids) - int(given.sum())
    names = {"nodes": ids, "node_types": node_type_names, "edge_types": edge_type_names}
    return Snapshot(tensors, {key: list(value) for key, value in names.items()} | {"tally": tally})
