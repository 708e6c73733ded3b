"""Social and multiplex graph recommenders for RecBole.

The names below load on first use, so that `--help` and `prepare` never wait for torch.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "UserError": "errors",
    "prepare": "data.prepare",
    "configure": "pipelines.configure",
    "train": "pipelines.training",
    "evaluate": "pipelines.saved",
    "load": "serving.loading",
    "compare": "experiments.comparing",
    "tune": "experiments.tuning",
    "objective_function": "experiments.objective",
    "Recommender": "serving.base",
    "register_model": "models.registry",
    "model_names": "models.registry",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
