"""Write `demo-multiplex`: made-up users who view and buy items and follow each other.

Users and items each have one of a few tastes. Edges mostly join nodes of one taste, and a node's
features are a noisy picture of its taste.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from recbole_social.data.atomic import write_atomic

NAME = "demo-multiplex"
SEED = 2021
N_NODES = {"user": 300, "item": 200}
N_TASTES, N_FEATURES, FEATURE_NOISE = 10, 12, 0.6
# For each edge type: what it leads to, edges per user, and how much likelier one's own taste is.
EDGE_TYPES = {"view": ("item", 10, 60), "buy": ("item", 4, 150), "follow": ("user", 4, 80)}


def write_demo(folder: Path) -> None:
    rng = np.random.default_rng(SEED)
    nodes = pd.DataFrame(
        [(f"{kind[0]}{number}", kind) for kind, n in N_NODES.items() for number in range(1, n + 1)],
        columns=["node_id", "node_type"],
    )
    ids, kinds = nodes["node_id"].to_numpy(), nodes["node_type"].to_numpy()
    tastes = rng.integers(N_TASTES, size=len(nodes))
    appeal = rng.lognormal(sigma=0.6, size=len(nodes))
    features = rng.normal(size=(N_TASTES, N_FEATURES))[tastes]
    features += FEATURE_NOISE * rng.normal(size=features.shape)
    nodes["features"] = [" ".join(f"{value:.2f}" for value in row) for row in features]

    edges = []
    for edge_type, (target_kind, degree, loyalty) in EDGE_TYPES.items():
        for user in np.flatnonzero(kinds == "user"):
            odds = appeal * (kinds == target_kind) * np.where(tastes == tastes[user], loyalty, 1)
            odds[user] = 0
            targets = rng.choice(ids, 1 + rng.poisson(degree - 1), False, odds / odds.sum())
            edges += [(edge_type, ids[user], target) for target in targets]

    folder.mkdir(parents=True, exist_ok=True)
    edge_types = dict.fromkeys(["edge_type", "source_id", "target_id"], "token")
    write_atomic(folder / f"{NAME}.edge", pd.DataFrame(edges, columns=list(edge_types)), edge_types)
    node_types = {"node_id": "token", "node_type": "token", "features": "float_seq"}
    write_atomic(folder / f"{NAME}.node", nodes, node_types)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent / NAME)
    write_demo(parser.parse_args().folder)
