"""What `torchrun` tells a process that it has started. Nothing here imports torch."""

import os


def by_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def number(name: str, default: int) -> int:
    """One of its variables, such as `LOCAL_RANK`, or `default` for a process started otherwise."""
    return int(os.environ[name]) if by_torchrun() else default
