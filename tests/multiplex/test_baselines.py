"""Each baseline against a dense calculation on a small graph."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import recbole_social
from recbole_social.errors import UserError
from recbole_social.models.multiplex.baselines import netmf
from recbole_social.pipelines import fitting
from recbole_social.training.multiplex import MultiplexTrainer

EDGES = {"a": ["01", "02", "12", "13", "34", "25"], "b": ["03", "14", "13"]}
NODES = torch.arange(8)  # The padding, six linked nodes and an isolated one.


@pytest.fixture
def build(write_graph, tmp_path):
    features = np.random.default_rng(0).normal(size=(7, 5))
    write_graph(
        train_edge=[(name, *pair) for name, pairs in EDGES.items() for pair in pairs],
        valid_edge=[("a", 0, 4, 1), ("a", 4, 5, 0)],
        test_edge=[("a", 0, 5, 1), ("a", 3, 5, 0)],
        node=[(i, "xy"[i % 2], " ".join(map(str, row))) for i, row in enumerate(features)],
    )

    def built(name, **settings):
        settings = {"embedding_size": 8, "data_path": tmp_path} | settings
        config = recbole_social.configure(name, "toy", use_gpu=False, **settings)
        train = fitting.Splits().read(config).train
        model = fitting.build_model(config, train)
        with torch.no_grad():
            for weights in model.parameters():
                weights.normal_()
        model.batches = lambda: list(MultiplexTrainer(config, model).loader(train))
        return model.eval()

    return built


def dense(model):
    return torch.tensor(np.stack([a.to_scipy().toarray() for a in model.graph.adjacencies]))


def row_means(matrix):
    return matrix / matrix.sum(1, keepdim=True).clamp(min=1e-9)


def standardised(model):
    x = model.graph.features
    return (x - x.mean(0)) / x.std(0) / x.shape[1] ** 0.5


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def test_gcn_is_two_convolutions_and_a_bilinear_decoder(build):
    model = build("GCN", loss_type="negative_sampling")
    looped = dense(model).amax(0) + torch.eye(8)
    a = looped / torch.outer(looped.sum(1), looped.sum(1)).sqrt()
    h = a @ (a @ model.table.weight).relu() @ model.layers[0]
    for edge_type, r in enumerate(model.decoders):
        scores = model.link_scores(edge_type, *torch.cartesian_prod(NODES, NODES).T)
        assert_close(scores.view(8, 8), h @ r @ r.T @ h.T)


def test_gcns_logistic_loss_sets_edges_against_pairs_of_distinct_negatives(build):
    model = build("GCN", loss_type="negative_sampling", decoder_bias=-1, negatives_per_pair=3)
    v = torch.randn(8, 4)
    loss = model.loss(v.__getitem__, torch.tensor([[1, 2]]), None, torch.tensor([3, 4]))
    assert_close(loss, -F.logsigmoid(v[1] @ v[2] - 1) - 3 * F.logsigmoid(1 - v[3] @ v[4]) / 2)


@pytest.mark.parametrize("steps", [1, 3])
def test_netmf_factorises_the_deepwalk_matrix(build, monkeypatch, steps):
    monkeypatch.setattr(netmf, "COLUMNS_PER_BLOCK", 4)
    model = build("NetMF", window_size=2 * steps + 1, negatives_per_pair=0.5)
    model.fit()
    for edge_type, whole in enumerate(dense(model)):
        linked = whole.any(1)
        a = whole[linked][:, linked]
        powers = sum(row_means(a).matrix_power(r + 1) for r in range(steps))
        u, s, _ = torch.linalg.svd((a.sum() / (0.5 * steps) * powers / a.sum(0)).clamp(min=1).log())
        expected, vectors = F.normalize(u * s.sqrt()), model.node_vectors(edge_type)
        assert_close(vectors[linked] @ vectors[linked].T, expected @ expected.T)
        assert not vectors[~linked].any()


def test_fame_projects_features_through_weighted_powers(build):
    model = build("FAMEm", power_weights=[1, 0.5, 3], edge_type_weights=[1, 4])
    p = row_means(dense(model)[0] + 4 * dense(model)[1])
    expected = (p + 0.5 * p @ p + 3 * p @ p @ p) @ standardised(model) @ model.projection
    assert_close(model.node_vectors(1), F.normalize(expected))


def test_graphsage_joins_a_node_with_its_neighbours_mean(build):
    model = build("GraphSAGE", n_neighbors=None)
    a = dense(model).amax(0)
    mean, x = row_means(a + torch.diag(~a.any(1))), standardised(model)
    h = F.normalize(model.layers[0](torch.cat([x, mean @ x], dim=1)).relu())
    expected = F.normalize(model.layers[1](torch.cat([h, mean @ h], dim=1)))
    assert_close(model.encode(torch.tensor([7, 2, 2]), 0), expected[[7, 2, 2]])


def test_anrl_reconstructs_the_neighbours_mean(build):
    model, nodes = build("ANRL"), torch.tensor([1, 4])
    x = standardised(model)
    errors = model.decoder(model.encoder(x)) - row_means(dense(model).amax(0)) @ x
    assert_close(model.reconstruction_loss(nodes), errors[nodes].square().sum() / 2)


def test_mne_adds_a_projected_small_vector_to_a_shared_one(build):
    model = build("MNE", alpha=0.5)
    own = model.inputs.edge.weight.view(8, 2, -1)[:, 1] @ model.projections[1]
    assert_close(model.node_vectors(1), F.normalize(model.inputs.base.weight + 0.5 * own))


def test_mves_views_vote_where_they_have_the_node(build):
    model = build("MVE", scored_vector="shared")
    views = torch.stack([F.normalize(view.weight) for view in model.views], dim=1)
    votes = (views.flatten(1) @ model.attention).exp() * dense(model).any(2).T
    expected = F.normalize((row_means(votes)[:, :, None] * views).sum(1))
    linked = model.graph.degrees() > 0
    assert_close(model.node_vectors(0)[linked], expected[linked])


def test_line_adds_first_and_second_order_losses(build):
    model = build("LINE", loss_type="negative_sampling", negatives_per_pair=2).train()
    batch = model.batches()[0]
    first, second, context = model.tables[batch["edge_type"][0]].weight.chunk(3)
    i, j = torch.cat([batch["walks"], batch["walks"].flip(1)]).T
    expected = sum(
        -F.logsigmoid((u[i] * c[j]).sum(1)).mean()
        - 2 * F.logsigmoid(-u[i] @ c[batch["negatives"]].T).mean()
        for u, c in [(first, first), (second, context)]
    )
    assert_close(model.calculate_loss(batch), expected)


def test_pmne_r_concatenates_the_types_that_have_the_node(build):
    model = build("PMNE-r")
    has_edge = dense(model).any(2, keepdim=True)
    parts = [F.normalize(t.weight) * has for t, has in zip(model.tables, has_edge, strict=True)]
    assert_close(model.node_vectors(1), F.normalize(torch.cat(parts, dim=1)))


def test_deepwalks_edge_types_share_no_weight(build):
    model = build("DeepWalk", loss_type="negative_sampling").train()
    batch = next(batch for batch in model.batches() if batch["edge_type"][0] == 1)
    model.calculate_loss(batch).backward()
    trained = {name for name, weights in model.named_parameters() if weights.grad is not None}
    assert trained == {"tables.1.weight", "losses.1.context.weight"}


@pytest.mark.parametrize(("name", "follows"), [("metapath2vec", True), ("DeepWalk", False)])
def test_only_metapath2vec_repeats_node_types(build, name, follows):
    model = build(name)
    types = model.graph.node_types[torch.cat([batch["walks"] for batch in model.batches()])]
    assert torch.equal(types[:, 2:], types[:, :-2]) == follows


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("FAME", "edge_type_weights", [1, 2, 3]),
        ("LINE", "embedding_size", 7),
        ("GCN", "walk_length", 5),
        ("node2vec", "return_p", 0),
        ("DeepWalk", "walk_schemas", "x-y-x"),
    ],
)
def test_a_bad_setting_is_named(build, name, key, value):
    with pytest.raises(UserError, match=key):
        build(name, **{key: value})
