"""Asking the processor early for a row that a compiled loop will soon read."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

CACHE_LINE = 64


@intrinsic
def _prefetch(_typing: Any, _address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        number, pointer = ir.IntType(32), cgutils.voidptr_t
        signature = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        for_reading, into_every_cache, of_data = number(0), number(3), number(1)
        address = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [address, for_reading, into_every_cache, of_data])

    return types.void(types.intp), emit


@numba.njit(cache=True, inline="always")
def prefetch_row(table: np.ndarray, row: int) -> None:
    start = np.intp(table.ctypes.data) + row * table.strides[0]
    for offset in range(0, table.strides[0], CACHE_LINE):
        _prefetch(start + offset)  # type: ignore[call-arg]
