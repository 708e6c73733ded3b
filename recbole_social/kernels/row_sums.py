"""The CPU's loops for a sparse matrix times a dense one. No sum's order depends on the threads."""

import numba
import numpy as np

from recbole_social.kernels.prefetch import prefetch_row

ROWS_PER_TASK = 64
LOOK_AHEAD = 24  # Entries. A table beyond the cache answers about that much later.


def even_bounds(indices: np.ndarray, n_columns: int) -> np.ndarray:
    """A range of columns for each thread, with about as many entries in each."""
    sample = np.sort(indices[:: len(indices) // 1024 + 1])
    cuts = [part[0] for part in np.array_split(sample, numba.get_num_threads()) if len(part)]
    return np.array([0, *cuts[1:], n_columns])


@numba.njit(parallel=True, fastmath={"contract"}, cache=True)
def gather(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    start: np.ndarray,
    out: np.ndarray,
    n_threads: int,
) -> None:
    """`out = start + matrix @ dense`; a `start` without rows counts as zero."""
    n_rows, width = out.shape
    for thread in numba.prange(n_threads):
        # Threads take turns, since rows with many entries tend to lie together.
        for first in range(thread * ROWS_PER_TASK, n_rows, n_threads * ROWS_PER_TASK):
            for row in range(first, min(first + ROWS_PER_TASK, n_rows)):
                total = out[row]
                if len(start):
                    for k in range(width):
                        total[k] = start[row, k]
                else:
                    for k in range(width):
                        total[k] = 0
                for entry in range(indptr[row], indptr[row + 1]):
                    prefetch_row(dense, indices[min(entry + LOOK_AHEAD, len(indices) - 1)])
                    weight, source = values[entry], dense[indices[entry]]
                    if weight != 0:
                        for k in range(width):
                            total[k] += weight * source[k]


@numba.njit(parallel=True, fastmath={"contract"}, cache=True)
def scatter(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    out: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """`out += matrix.T @ dense`. A thread owns the rows between two `bounds`, so needs no lock."""
    n_rows, width = dense.shape
    for thread in numba.prange(len(bounds) - 1):
        low, high = bounds[thread], bounds[thread + 1]
        for row in range(n_rows):
            source = dense[row]
            for entry in range(indptr[row], indptr[row + 1]):
                column, later = indices[entry], indices[min(entry + LOOK_AHEAD, len(indices) - 1)]
                if low <= later < high:
                    prefetch_row(out, later)
                if low <= column < high:
                    weight, total = values[entry], out[column]
                    for k in range(width):
                        total[k] += weight * source[k]
