"""Seeding, so that the same seed and thread count give the same figures."""

from collections.abc import Iterator
from contextlib import contextmanager

import numba
import numpy as np
import torch
from recbole.utils import init_seed
from torch.utils import deterministic


def seed_everything(seed: int, *stage: int) -> int:
    """Seed every global generator for one stage of a run, and return the seed they got.

    Each epoch is its own stage, so a resumed run needs no saved generator state.
    """
    stage_seed = int(np.random.SeedSequence(seed, spawn_key=stage).generate_state(1)[0])
    init_seed(stage_seed, reproducibility=True)
    # Torch's thread count rules. Numba's first call resets it where they share an OpenMP pool.
    n_threads = torch.get_num_threads()
    numba.set_num_threads(min(n_threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    torch.set_num_threads(n_threads)
    return stage_seed


@contextmanager
def repeatable_operations(wanted: bool) -> Iterator[None]:
    """Have torch choose operations that add up in a fixed order, and then restore its setting."""
    if not wanted or torch.are_deterministic_algorithms_enabled():
        yield
        return
    was_filling = deterministic.fill_uninitialized_memory  # type: ignore[attr-defined]
    torch.use_deterministic_algorithms(True, warn_only=True)
    deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
        deterministic.fill_uninitialized_memory = was_filling  # type: ignore[attr-defined]
