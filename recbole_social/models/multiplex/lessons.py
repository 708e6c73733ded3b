"""The pairs that LinkRanker's trees learn from: held-out edges against two kinds of non-edge.

Random non-edges teach the whole range of scores, and a node's candidates the top of it. Non-edges
are far more thinly sampled in the first set. An offset on the second set's log-odds makes up for
that, so that one score fits both.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from recbole_social.data.multiplex.dataset import MultiplexDataset
from recbole_social.data.multiplex.files import EDGE_TYPE, SOURCE, TARGET
from recbole_social.data.multiplex.graph import Multigraph
from recbole_social.kernels.sparse import Csr
from recbole_social.kernels.topk import NO_ID

MOST_EDGES = 100_000
NON_EDGES_PER_EDGE = 3
MOST_LISTS = 8000
SHARE_OF_MISSES = 0.15

Propose = Callable[[Tensor, Csr, Tensor], Tensor]
"""From sources, what each must not get, and the nodes to choose from, to rows of candidates."""


class Pairs(NamedTuple):
    sources: Tensor
    targets: Tensor
    labels: Tensor
    offsets: Tensor


def listed_edges(dataset: MultiplexDataset) -> list[Csr]:
    """For each edge type, the rows from source to target, without self-loops."""
    graph, matrices = dataset.graph, []
    for number, adjacency in enumerate(graph.adjacencies):
        sources, targets, labels = dataset.pairs(number)
        kept = labels & (sources != targets)
        matrices.append(Csr.from_pairs(sources[kept], targets[kept], adjacency.shape))
    return matrices


def hold_out(train: MultiplexDataset, share: float) -> tuple[MultiplexDataset, list[Csr]]:
    """The rest, and the held-out rows by type. All of a pair's rows of one type go together."""
    rows, n_nodes = train.inter_feat, train.graph.n_nodes
    low, high = torch.stack([rows[SOURCE], rows[TARGET]]).aminmax(dim=0)
    pairs, of_row = ((rows[EDGE_TYPE] * n_nodes + low) * n_nodes + high).unique(return_inverse=True)
    is_held = (torch.randperm(len(pairs)) < int(share * len(pairs)))[of_row]
    return train.copy(rows[~is_held]), listed_edges(train.copy(rows[is_held]))


def draw(graph: Multigraph, edge_type: int, rows: Csr, share: float, propose: Propose) -> Pairs:
    """The pairs of one edge type, which gets `share` of the limits above."""
    known, is_seen = graph.adjacencies[edge_type], graph.degrees() > 0
    held_out, edges = rows.symmetric(), torch.stack([rows.row_ids(), rows.indices])
    edges = edges[:, is_seen[edges].all(dim=0)]
    chosen = edges[:, torch.randperm(edges.shape[1])[: math.ceil(share * MOST_EDGES)]]
    parts = [Pairs(*chosen, torch.ones(chosen.shape[1], dtype=torch.bool), chosen[0] * 0.0)]
    if not chosen.numel():
        return parts[0]

    seen, active = is_seen.nonzero().flatten(), known.degrees().nonzero().flatten()
    listers = active[torch.randperm(len(active))[: math.ceil(share * MOST_LISTS)]]
    peers = {
        node_type: (
            seen[graph.node_types[seen] == node_type],
            graph.candidates(edge_type, node_type),
        )
        for node_type in graph.node_types[active].unique().tolist()
    }
    n_pairs = sum(len(nodes) * len(allowed) for nodes, allowed in peers.values()) / 2
    rate = NON_EDGES_PER_EDGE * chosen.shape[1] / max(1, n_pairs)
    offset = math.log(rate / SHARE_OF_MISSES * edges.shape[1] / chosen.shape[1])
    for node_type, (nodes, allowed) in peers.items():
        n_drawn = math.ceil(rate * len(nodes) * len(allowed) / 2)
        sources, targets = (it[torch.randint(len(it), (n_drawn,))] for it in (nodes, allowed))
        is_free = ~(known.holds(sources, targets) | held_out.holds(sources, targets))
        parts.append(_kept(sources, targets, held_out, is_free, 0.0))

        sources = listers[graph.node_types[listers] == node_type]
        targets = propose(sources, known.rows(sources), allowed)
        sources = sources[:, None].expand_as(targets)
        is_kept = held_out.holds(sources, targets) | (torch.rand(targets.shape) < SHARE_OF_MISSES)
        parts.append(_kept(sources, targets, held_out, is_kept & (targets != NO_ID), offset))
    return Pairs(*map(torch.cat, zip(*parts, strict=True)))


def _kept(sources: Tensor, targets: Tensor, held_out: Csr, kept: Tensor, offset: float) -> Pairs:
    kept = kept & (sources != targets)
    ends = sources[kept], targets[kept]
    return Pairs(*ends, held_out.holds(*ends), torch.full(ends[0].shape, offset))
