"""SIMD arithmetic on one number from each of `LANES` sentence pairs at once.

A sentence is too short for its own loops to vectorize well, and its sums are serial. So kernels
work on a group of pairs of similar lengths, with one pair in each lane of a SIMD register. They
read like the scalar recurrence, and since no sum is reordered, every CPU gives the same bits.

`Rows` are float32 arrays whose last axis is the lanes. A row that is loaded has `+`, `-`, `*`, `/`
and `min`. These functions exist only inside kernels, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import NDArray

LANES = 16

Rows = NDArray[np.float32]

_numba: Any = extending
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _RowType(types.Type):
    """Numba's name for a row that is held in registers."""


_ROW = _RowType("Row")
_ROWS = types.Array(types.float32, 2, "C")


@_numba.register_model(_RowType)
class _RowModel(_numba.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, rows: Any, row: Any) -> Any:
    data = context.make_array(_ROWS)(context, builder, rows).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


def _load(_: Any, rows: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=4)

    return _ROW(_ROWS, types.intp), emit


def _store(_: Any, rows: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, *arguments[:2]), align=4)

    return types.void(_ROWS, types.intp, _ROW), emit


def _every(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _ROW(types.float32), emit


def _minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _define(instruction: Any, *functions: Any) -> None:
    def result(left: Any, right: Any) -> Any:
        return _ROW if left == right == _ROW else None

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return instruction(builder, *arguments)

    for function in functions:
        _numba.type_callable(function)(lambda _: result)
        _numba.lower_builtin(function, _RowType, _RowType)(emit)


#: `rows[row]`
load: Callable[[Rows, int], Any] = _numba.intrinsic(_load)
#: `rows[row] = value`
store: Callable[[Rows, int, Any], None] = _numba.intrinsic(_store)
#: The row with this number in every lane.
every: Callable[[float], Any] = _numba.intrinsic(_every)

_define(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define(ir.IRBuilder.fsub, operator.sub)
_define(ir.IRBuilder.fmul, operator.mul)
_define(ir.IRBuilder.fdiv, operator.truediv)
_define(_minimum, min)
