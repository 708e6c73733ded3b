import pytest
import torch
from torch import nn
from torch.nn import functional as F

from recbole_social.kernels.walks import ENDED, skip_gram_pairs
from recbole_social.layers.skipgram import NegativeSampling, SampledSoftmax

WALKS = torch.tensor([[0, 1, 0, 2, 3], [4, 2, ENDED, ENDED, ENDED]])
PAIRS = skip_gram_pairs(WALKS, 5)
NODE_PAIRS = [(WALKS[walk, i], WALKS[walk, j]) for walk, i, j in PAIRS.nonzero()]
NEGATIVES = torch.tensor([5, 1, 5])


@pytest.fixture
def encode():
    torch.manual_seed(0)
    return nn.Embedding(6, 4)


def assert_same_loss_and_gradients(loss, terms, tables):
    expected = torch.stack(terms).mean()
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, tables) for x in (loss, expected)))


def test_negative_sampling_equals_the_sum_over_pairs(encode):
    context = nn.Embedding(6, 4)
    v, c = encode.weight, context.weight
    terms = [
        -F.logsigmoid(c[j] @ v[i]) - 5 * F.logsigmoid(-c[NEGATIVES] @ v[i]).mean()
        for i, j in NODE_PAIRS
    ]
    loss = NegativeSampling(context, 5)(encode, WALKS, PAIRS, NEGATIVES)
    assert_same_loss_and_gradients(loss, terms, [v, c])


def test_sampled_softmax_equals_the_sum_over_pairs(encode):
    v = encode.weight
    terms = [
        -(v[torch.cat([j[None], NEGATIVES])] @ v[i] / 0.5).log_softmax(0)[0]
        for i, j in NODE_PAIRS
        if i != j
    ]
    assert_same_loss_and_gradients(SampledSoftmax(0.5)(encode, WALKS, PAIRS, NEGATIVES), terms, [v])
