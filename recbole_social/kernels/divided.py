"""Sums over a batch whose rows are divided among processes.

A loss that adds up rows only by `total` and `mean` has the whole batch's value in every process,
and `average_gradients` then gives the whole batch's gradients. In one process they change nothing.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, distributed

from recbole_social.kernels import processes
from recbole_social.kernels.processes import together


def total(own: Tensor) -> Tensor:
    """The sum of every process's `own`."""
    if not processes.is_joined():
        return own
    summed = own.detach().clone()
    together(distributed.all_reduce, summed)
    # Gradients are averaged, so that a term which all processes work out alike counts once.
    return summed + processes.count() * (own - own.detach())


def mean(values: Tensor) -> Tensor:
    """The mean of every process's `values`, or 0 if there are none."""
    return total(values.sum()) / max(1, int(total(torch.tensor(values.numel()))))


def average_gradients(parameters: Iterable[Tensor]) -> None:
    if not processes.is_joined():
        return
    for parameter in parameters:
        if parameter.grad is None:
            continue
        gradient = parameter.grad.div_(processes.count())
        if gradient.is_sparse:
            parameter.grad = _all_rows(gradient.coalesce())
        else:
            parameter.grad = gradient.contiguous()
            together(distributed.all_reduce, parameter.grad)


def _all_rows(gradient: Tensor) -> Tensor:
    """Every process's rows of a sparse gradient. NCCL cannot add such tensors up itself."""
    own = gradient.indices()[0], gradient.values()
    sizes = torch.cat(_gathered(torch.tensor([len(own[0])]), 1)).tolist()
    rows, values = (
        torch.cat([it[:size] for it, size in zip(_gathered(part, max(sizes)), sizes, strict=True)])
        for part in own
    )
    return torch.sparse_coo_tensor(rows[None], values, gradient.shape, check_invariants=False)


def _gathered(own: Tensor, length: int) -> list[Tensor]:
    """Every process's tensor, padded to one length."""
    padded = own.new_zeros(length, *own.shape[1:])
    padded[: len(own)] = own
    parts = [torch.empty_like(padded) for _ in range(processes.count())]
    together(distributed.all_gather, parts, padded)
    return parts
