"""Read and check a multiplex data set's `.edge` and `.node` files."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from recbole_social.data.atomic import read_atomic
from recbole_social.data.text import line_error, quoted
from recbole_social.errors import UserError

EDGE_TYPE, SOURCE, TARGET, LABEL = "edge_type", "source_id", "target_id", "label"
NODE, NODE_TYPE, FEATURES = "node_id", "node_type", "features"
PARTS = ("train", "valid", "test")


def read_edges(folder: Path, name: str) -> list[pd.DataFrame]:
    """The rows of the three parts' files, or else of the one `.edge` file, each with a label."""
    paths = [folder / f"{name}.{part}.edge" for part in PARTS]
    if not any(path.exists() for path in paths):
        return [_read_edge_file(folder / f"{name}.edge", held_out=False)]
    parts = [_read_edge_file(path, held_out=path != paths[0]) for path in paths]
    for path, part in zip(paths[1:], parts[1:], strict=True):
        for line in part.index[~part[EDGE_TYPE].isin(parts[0][EDGE_TYPE].unique())][:1]:
            problem = f"edge type {quoted(part[EDGE_TYPE][line])} has no row in {paths[0].name}."
            raise line_error(path, line, problem)
    return parts


def read_nodes(path: Path) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The nodes' ids and types, and their features (NaN for a blank cell) if they have any."""
    if not path.exists():
        return pd.DataFrame({NODE: [], NODE_TYPE: []}, dtype=object), None
    rows, _ = read_atomic(path, required=[NODE])
    for line in rows.index[rows[NODE].duplicated()][:1]:
        raise line_error(path, line, f"node {quoted(rows[NODE][line])} has an earlier row.")
    features = _parse_features(rows[FEATURES], path) if FEATURES in rows else None
    return rows.reindex(columns=[NODE, NODE_TYPE], fill_value=""), features


def _read_edge_file(path: Path, held_out: bool) -> pd.DataFrame:
    columns = [EDGE_TYPE, SOURCE, TARGET]
    rows, _ = read_atomic(path, required=[*columns, LABEL] if held_out else columns)
    labels = pd.to_numeric(rows[LABEL], errors="coerce") if LABEL in rows else 1
    edges = rows[columns].astype(str).assign(**{LABEL: labels})
    for line in edges.index[~edges[LABEL].isin([0, 1])][:1]:
        raise line_error(path, line, f"the label {quoted(rows[LABEL][line])} is not 0 or 1.")
    if not (held_out or edges[LABEL].any()):
        raise UserError(f"{path} holds no edge.")
    return edges if held_out else edges[edges[LABEL] == 1]


def _parse_features(cells: pd.Series, path: Path) -> np.ndarray | None:
    cells = cells.fillna("").astype(str)
    lengths = cells.map(lambda cell: len(cell.split()))
    if not lengths.any():
        return None
    usual = lengths[lengths > 0].mode()[0]
    features = np.full((len(cells), usual), np.nan, np.float32)
    for row in np.flatnonzero(lengths):
        line, texts = cells.index[row], cells.iat[row].split()
        if len(texts) != usual:
            raise line_error(path, line, f"{len(texts)} features, but other rows have {usual}.")
        with np.errstate(over="ignore"), suppress(ValueError):
            features[row] = texts
        if not np.isfinite(features[row]).all():
            raise line_error(path, line, "the features must be finite numbers, space-separated.")
    return features
