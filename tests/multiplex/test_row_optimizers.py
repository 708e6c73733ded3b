from functools import partial

import pytest
import torch
from torch import nn, optim

from recbole_social.training.row_optimizers import narrowed_to_batch

OPTIMIZERS = [
    partial(optim.Adam, fused=True),
    optim.Adagrad,
    partial(optim.SGD, momentum=0.9),
    optim.RMSprop,
    optim.SGD,
]


def trained(make_optimizer, sparse, batches):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(6, 3, sparse=sparse), nn.Linear(3, 1))
    optimizer = make_optimizer(model.parameters(), lr=0.1)
    for rows in batches:
        optimizer.zero_grad()
        model(torch.tensor(rows)).square().sum().backward()
        with narrowed_to_batch(optimizer):
            optimizer.step()
    return model.state_dict()


@pytest.mark.parametrize("make_optimizer", OPTIMIZERS)
def test_rows_read_in_every_step_move_as_with_dense_gradients(make_optimizer):
    batches = [[4, 1, 1], [1, 4], [4, 4, 1]]
    torch.testing.assert_close(*(trained(make_optimizer, s, batches) for s in (True, False)))


@pytest.mark.parametrize("make_optimizer", OPTIMIZERS)
def test_rows_outside_the_batch_stay_put(make_optimizer):
    before = trained(make_optimizer, True, [[0, 1]])["0.weight"]
    after = trained(make_optimizer, True, [[0, 1], [1, 2, 5]])["0.weight"]
    assert (before != after).any(1).tolist() == [False, True, True, False, False, True]
