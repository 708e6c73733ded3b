"""Split one list of edges into training, validation and test rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recbole_social.data.multiplex.files import EDGE_TYPE, LABEL, SOURCE, TARGET

MOST_DRAWS = 100  # for one non-edge; only an almost complete graph runs out of them


def split_edges(
    edges: pd.DataFrame, node_types: np.ndarray, ratios: Sequence[float], seed: int
) -> list[pd.DataFrame]:
    """Split each edge type's pairs by `ratios`, and give each held-out edge one non-edge.

    A pair counts once, however often and in whichever direction it is listed, so it cannot be in
    two parts. Self-loops are left out. Ids are numbers.
    """
    rng = np.random.default_rng(seed)
    edges = edges[edges[SOURCE] != edges[TARGET]]
    _, first_rows = np.unique(_keys(edges, len(node_types)), return_index=True)
    edges = edges.iloc[rng.permutation(first_rows)].reset_index(drop=True)

    by_type = edges.groupby(EDGE_TYPE)[SOURCE]
    place_in_type = (by_type.cumcount() + 0.5) / by_type.transform("size")
    parts = np.searchsorted(np.cumsum(ratios)[:2] / sum(ratios), place_in_type)
    rows = pd.concat([edges, _non_edges(edges[parts > 0], edges, node_types, rng)])
    return [rows[parts[rows.index] == part].reset_index(drop=True) for part in range(3)]


def _non_edges(
    held_out: pd.DataFrame, edges: pd.DataFrame, node_types: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """For each held-out edge, a distinct unlinked pair with its edge type, node types and index."""
    linked = np.unique(edges[[SOURCE, TARGET]])
    linked = linked[np.argsort(node_types[linked], kind="stable")]
    first_of_type = np.searchsorted(node_types[linked], np.arange(node_types.max() + 2))

    def of_same_type(nodes: pd.Series) -> np.ndarray:
        kinds = node_types[nodes]
        return linked[rng.integers(first_of_type[kinds], first_of_type[kinds + 1])]

    taken = pd.Index(_keys(edges, len(node_types)))
    drawn = held_out.assign(**{LABEL: 0})
    found = [drawn[:0]]
    for _ in range(MOST_DRAWS):
        drawn = drawn.assign(**{end: of_same_type(drawn[end]) for end in (SOURCE, TARGET)})
        keys = pd.Index(_keys(drawn, len(node_types)))
        is_new = ~keys.isin(taken) & ~keys.duplicated() & (drawn[SOURCE] != drawn[TARGET])
        found.append(drawn[is_new])
        taken, drawn = taken.append(keys[is_new]), drawn[~is_new]
        if drawn.empty:
            break
    return pd.concat(found)


def _keys(edges: pd.DataFrame, n_nodes: int) -> np.ndarray:
    """One number for each (edge type, pair), the same for both directions."""
    low, high = np.sort(edges[[SOURCE, TARGET]].to_numpy(np.int64), axis=1).T
    return (edges[EDGE_TYPE].to_numpy(np.int64) * n_nodes + low) * n_nodes + high
