"""Machine instructions that Numba has no words for.

They exist only in kernels, and check no bounds. Arrays must be contiguous, of one dimension.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import NDArray

#: The bytes that `copy_wide` moves.
WIDE = 16

_numba: Any = extending
_BYTE, _INT, _LONG = ir.IntType(8), ir.IntType(32), ir.IntType(64)

#: Tells LLVM that the zeros of 0 are to be counted too, and are not undefined.
_ZERO_COUNTS = ir.IntType(1)(0)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, *, of: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), of.as_pointer())


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments, of=_BYTE)
        shape = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # Read, keep, as data.

    return types.void(array, types.intp), emit


def _load_eight(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments, of=_LONG), align=1)

    return types.uint64(array, types.intp), emit


def _store_eight(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2], of=_LONG)
        builder.store(arguments[2], address, align=1)

    return types.void(array, types.intp, types.uint64), emit


def _copy_wide(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        vector = ir.VectorType(_BYTE, WIDE)
        value = builder.load(_address(context, builder, source, *arguments[:2], of=vector), align=1)
        builder.store(value, _address(context, builder, target, *arguments[2:], of=vector), align=1)

    return types.void(source, types.intp, target, types.intp), emit


def _leading_zeros(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, arguments: builder.ctlz(*arguments, _ZERO_COUNTS)


def _trailing_zeros(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, arguments: builder.cttz(*arguments, _ZERO_COUNTS)


#: Start to bring `array[index]` into the cache. Any index is safe.
prefetch: Callable[[NDArray[Any], int], None] = _numba.intrinsic(_prefetch)
#: The eight bytes from `array[index]` on, of which the first is the lowest.
load_eight: Callable[[NDArray[Any], int], np.uint64] = _numba.intrinsic(_load_eight)
#: The inverse of `load_eight`.
store_eight: Callable[[NDArray[Any], int, int | np.uint64], None] = _numba.intrinsic(_store_eight)
#: Copy `WIDE` bytes from `source[start]` to `target[at]`.
copy_wide: Callable[[NDArray[Any], int, NDArray[Any], int], None] = _numba.intrinsic(_copy_wide)
#: How many of 64 bits are 0 above the highest 1, and below the lowest.
leading_zeros: Callable[[int | np.uint64], int] = _numba.intrinsic(_leading_zeros)
trailing_zeros: Callable[[int | np.uint64], int] = _numba.intrinsic(_trailing_zeros)
