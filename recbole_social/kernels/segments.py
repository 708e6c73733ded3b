"""Sums, softmax and shuffles of the entries that share an owner, such as one user's friends."""

import torch
from torch import Tensor


def segment_sum(values: Tensor, owners: Tensor, n_owners: int) -> Tensor:
    """Add up `values` (E, ...) by `owners` (E,). An owner without entries gets zeros."""
    return values.new_zeros(n_owners, *values.shape[1:]).index_add(0, owners, values)


def segment_softmax(logits: Tensor, owners: Tensor, n_owners: int) -> Tensor:
    """Softmax of `logits` (E, H) among the entries of each owner, column by column."""
    peaks = logits.new_zeros(n_owners, logits.shape[1]).scatter_reduce_(
        0, owners[:, None].expand_as(logits), logits.detach(), "amax", include_self=False
    )
    weights = (logits - peaks.index_select(0, owners)).exp()
    return weights / segment_sum(weights, owners, n_owners).index_select(0, owners)


def random_places(owners: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """Each entry's place, from 0, once its owner's entries are shuffled. `owners` is on the CPU."""
    order = (owners + torch.rand(len(owners), dtype=torch.double, generator=generator)).argsort()
    counts, places = owners.bincount(), torch.empty_like(owners)
    places[order] = torch.arange(len(owners)) - (counts.cumsum(0) - counts)[owners[order]]
    return places
