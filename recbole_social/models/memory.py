"""Refusing a model that cannot fit, before it allocates anything."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import torch
from recbole.utils import ModelType

from recbole_social import launch
from recbole_social.errors import UserError
from recbole_social.models.registry import is_stock
from recbole_social.settings.config import Config

GIB = 2**30
ADVICE = (
    "Lower embedding_size or train_batch_size, drop rare items (item_inter_num_interval), or take "
    "another model."
)
# Weights, gradients, two Adam moments, the best weights so far, and a step's working copies.
BYTES_PER_WEIGHT = 4 * 10


class _Sizes(NamedTuple):
    users: int
    items: int
    ratings: int
    longest_history: int
    most_raters: int
    batch: int


# The dense arrays that RecBole's models hold at their peak, in bytes.
_DENSE: dict[str, Callable[[_Sizes, Config], float]] = {
    "EASE": lambda n, _: 24 * n.items**2,
    "ADMMSLIM": lambda n, _: 64 * n.items**2 + 16 * n.users * n.items,
    "AsymKNN": lambda n, _: 16 * n.users * n.items,
    "NNCF": lambda n, _: 16 * n.users * n.items,
    "GCMC": lambda n, c: (
        (n.users + n.items)
        * (
            BYTES_PER_WEIGHT * c["gcn_output_dim"]
            + (0 if c["sparse_feature"] else 8 * (n.users + n.items))
        )
    ),
    "DMF": lambda n, _: (
        24 * (n.users * n.longest_history + n.items * n.most_raters)
        + 12 * n.batch * (n.users + n.items)
    ),
    "MacridVAE": lambda n, c: 32 * n.batch * n.items * c["kfac"],
    "NAIS": lambda n, c: (
        16 * n.items * n.longest_history * c["embedding_size"] / (c["split_to"] or 1)
    ),
    "FISM": lambda n, c: (
        4 * n.items * n.longest_history * c["embedding_size"] / (c["split_to"] or 1)
    ),
    "ENMF": lambda n, c: 12 * n.items * c["embedding_size"] ** 2,
    "NCL": lambda n, _: 32 * n.batch * n.items,
    "SGL": lambda n, _: 24 * n.batch * (n.users + n.items),
    **dict.fromkeys(
        ["MultiDAE", "MultiVAE", "CDAE", "RaCT", "RecVAE", "DiffRec", "LDiffRec"],
        lambda n, _: n.items * (32 * n.batch + 600 * BYTES_PER_WEIGHT),
    ),
}


def check_memory(config: Config, train: Any) -> None:
    """A model can estimate its own bytes with a class method `memory_needed(config, train)`."""
    estimate = getattr(config.model_class, "memory_needed", _social_estimate)
    needed, device = estimate(config, train), config["device"]
    if device.type == "cuda" and config.model_class.type != ModelType.TRADITIONAL:
        kind, available = "GPU memory", _free_on_gpu(device)
    else:  # Each of a machine's processes holds the whole model.
        kind, available = "memory", available_memory()
        needed *= launch.number("LOCAL_WORLD_SIZE", 1)
    if needed > available:
        raise UserError(
            f"{config['model']} needs about {needed / GIB:,.1f} GiB of {kind} on "
            f"{config['dataset']}, and {available / GIB:,.1f} GiB are free. {ADVICE}"
        )


def _free_on_gpu(device: torch.device) -> int:
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle


def available_memory() -> int:
    """Free memory, within this process's container and address space limits."""
    process = psutil.Process()
    limits = [psutil.virtual_memory().available]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()) - process.memory_info().rss)
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap - process.memory_info().vms)
    return min(limits)


def _social_estimate(config: Config, train: Any) -> float:
    users, items = (train.inter_feat[field] for field in (train.uid_field, train.iid_field))
    longest_history, most_raters = (int(ids.bincount().max()) for ids in (users, items))
    batch = min(config["train_batch_size"], len(train))
    sizes = _Sizes(train.user_num, train.item_num, len(train), longest_history, most_raters, batch)
    width = (config["embedding_size"] or 0) + sum(config["hidden_size_list"] or [])
    tables = BYTES_PER_WEIGHT * width * (sizes.users + sizes.items + batch)
    dense = _DENSE.get(config.model_class.__name__) if is_stock(config.model_class) else None
    return tables + (dense(sizes, config) if dense else 0)
