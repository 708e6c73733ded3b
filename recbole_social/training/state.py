"""Models and optimisers as flat dictionaries of tensors, so that nothing is ever pickled."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn, optim

# What RecBole's models work out from their weights and keep; `load_state_dict` leaves it stale.
_STOCK_CACHES = ("restore_user_e", "restore_item_e", "i_embedding")


def load_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    model.load_state_dict(weights)
    for name in _STOCK_CACHES:
        if name in getattr(model, "other_parameter_name", ()):
            setattr(model, name, None)


def counters(model: nn.Module) -> dict[str, float]:
    """Plain numbers on the model, such as the step count behind a VAE's annealing."""
    return {name: value for name, value in vars(model).items() if type(value) in (int, float)}


def optimizer_tensors(optimizer: optim.Optimizer) -> dict[str, Tensor]:
    return {
        f"{index}.{name}": torch.as_tensor(value)
        for index, moments in optimizer.state_dict()["state"].items()
        for name, value in moments.items()
        if value is not None
    }


def load_optimizer(optimizer: optim.Optimizer, tensors: Mapping[str, Tensor]) -> None:
    moments: dict[int, dict[str, Any]] = {}
    for key, tensor in tensors.items():
        index, name = key.split(".", 1)
        moments.setdefault(int(index), {})[name] = tensor
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}
