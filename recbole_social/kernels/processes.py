"""The processes that `torchrun` starts for one run. Outside `joined`, there is only this one."""

import atexit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed

from recbole_social import launch
from recbole_social.errors import UserError

# The others wait this long while the leader validates, saves or fits a ranker's trees.
PATIENCE = timedelta(hours=2)

_is_joined = False


def is_joined() -> bool:
    return _is_joined


def rank() -> int:
    return distributed.get_rank() if _is_joined else 0


def count() -> int:
    return distributed.get_world_size() if _is_joined else 1


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Under `torchrun`, work with its other processes: by gloo, and by NCCL for a GPU's tensors."""
    global _is_joined
    if launch.by_torchrun() and not distributed.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        together(distributed.init_process_group, backend, timeout=PATIENCE)
        atexit.register(_leave)  # A script may train again, and a group can only be formed once.
    _is_joined = launch.by_torchrun()
    try:
        yield
    finally:
        _is_joined = False


def together(operation: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    """Carry out an operation of `torch.distributed`, which every process must reach."""
    try:
        operation(*args, **kwargs)
    except RuntimeError as error:
        cause = str(error).partition("\n")[0].rpartition("] ")[2].partition(". ")[0]
        raise UserError(
            f"Process {launch.number('RANK', 0)} has lost the others ({cause}). See the one that "
            "stopped first; --resume goes on from the last checkpoint."
        ) from None


def from_leader(tensor: Tensor) -> Tensor:
    """Overwrite `tensor` with that of process 0, which has the same shape."""
    if _is_joined:
        together(distributed.broadcast, tensor, 0)
    return tensor


def bytes_from_leader(data: bytes) -> bytes:
    size = int(from_leader(torch.tensor(len(data))))
    buffer = bytearray(size) if rank() else bytearray(data)
    from_leader(torch.frombuffer(buffer, dtype=torch.uint8))
    return bytes(buffer)


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
