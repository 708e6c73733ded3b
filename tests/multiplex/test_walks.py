import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recbole_social.kernels.sparse import Csr
from recbole_social.kernels.walks import ENDED, Walker, pairs_per_walk, skip_gram_pairs

EDGES = [(0, 1), (0, 2), (0, 3), (1, 3), (1, 4), (2, 3), (0, 5), (4, 5)]  # node 6 is isolated
NODE_TYPES = torch.tensor([0, 0, 1, 1, 1, 2, 0])


def undirected(edges, n_nodes):
    ends = torch.tensor(edges, dtype=torch.long).view(-1, 2)
    return Csr.from_pairs(*torch.cat([ends, ends.flip(1)]).T, (n_nodes, n_nodes))


def all_walks(walker, rounds, length=6, block_size=500, seed=0):
    return torch.cat(list(walker.blocks(rounds, length, block_size, np.random.default_rng(seed))))


@pytest.mark.parametrize("schemas", [[], [[0, 1], [1, 0]]])
def test_transition_frequencies_match_their_probabilities(schemas):
    graph = undirected(EDGES, 7)
    allowed = graph.to_scipy().toarray()
    if schemas:
        allowed *= (NODE_TYPES[:, None] + NODE_TYPES == 1).numpy()
    walks = all_walks(Walker(graph, NODE_TYPES, schemas), rounds=4000).numpy()

    counts = np.zeros((7, 7))
    np.add.at(counts, (walks[:, :-1], walks[:, 1:]), 1)
    frequencies, expected = (m / m.sum(1, keepdims=True).clip(1) for m in (counts, allowed))
    np.testing.assert_allclose(frequencies, expected, atol=0.015)
    assert not counts[allowed == 0].any()


def test_a_walk_ends_where_its_schema_cannot_go_on():
    graph, node_types = undirected([(0, 1)], 3), torch.tensor([0, 1, 2])
    walks = all_walks(Walker(graph, node_types, [[0, 1, 2, 1]]), rounds=1, length=4)
    assert walks.tolist() == [[0, 1, ENDED, ENDED]]
    assert skip_gram_pairs(walks, 5).nonzero().tolist() == [[0, 0, 1], [0, 1, 0]]


def test_pairs_are_the_positions_within_the_window():
    pairs = skip_gram_pairs(torch.arange(10)[None], window=5)[0]
    expected = [[i, j] for i in range(10) for j in range(10) if 0 < abs(i - j) <= 2]
    assert pairs.nonzero().tolist() == expected
    assert pairs_per_walk(10, 5) == len(expected)


def test_the_seed_decides_the_walks():
    walker = Walker(undirected(EDGES, 7))
    assert torch.equal(all_walks(walker, 5, seed=1), all_walks(walker, 5, seed=1))
    assert not torch.equal(all_walks(walker, 5, seed=1), all_walks(walker, 5, seed=2))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    edges=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=12),
    rounds=st.integers(1, 4),
    block_size=st.integers(1, 20),
)
def test_every_linked_node_starts_once_a_round_and_steps_follow_edges(edges, rounds, block_size):
    graph = undirected(edges, 8)
    blocks = list(Walker(graph).blocks(rounds, 4, block_size, np.random.default_rng(0)))
    walks = torch.cat(blocks)
    assert all(len(block) == block_size for block in blocks[:-1])
    assert torch.equal(walks[:, 0].bincount(minlength=8), rounds * (graph.degrees() > 0))
    assert graph.to_scipy().toarray()[walks[:, :-1], walks[:, 1:]].all()
