"""Sorting rows of word ids.

NumPy sorts 64-bit numbers with vector instructions. So each round packs into one number as many
columns as fit above the row's index, and the rounds go from the last columns to the first.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step


def sort_rows(
    rows: NDArray[np.int32], columns: int, spare: NDArray[np.int32], keys: NDArray[np.int64]
) -> NDArray[np.int32]:
    """Return the rows, stably sorted by their first `columns`, which must not be negative.

    `spare` has their shape and `keys` their length. All three are overwritten.
    """
    index_bits = len(rows).bit_length()
    bits = int(max([1, *(column.max(initial=1) for column in rows.T[:columns])])).bit_length()
    width = (63 - index_bits) // bits
    for stop in range(columns, 0, -width):
        _pack(rows, max(0, stop - width), stop, bits, index_bits, keys)
        keys.sort()
        keys &= (1 << index_bits) - 1
        rows, spare = rows.take(keys, 0, spare, "clip"), rows
    return rows


@step
def _pack(
    rows: NDArray[np.int32],
    start: int,
    stop: int,
    bits: int,
    index_bits: int,
    keys: NDArray[np.int64],
) -> None:
    for row in range(len(rows)):
        key = 0
        for column in range(start, stop):
            key = key << bits | rows[row, np.uint64(column)]
        keys[row] = key << index_bits | row


@step
def shared_columns(rows: NDArray[np.int32], columns: int, shared: NDArray[np.uint8]) -> None:
    """Write for each row how many of its first columns equal those of the row before."""
    for row in range(len(rows)):
        same, equal = 0, row > 0
        for column in range(columns):
            equal &= rows[row, column] == rows[row - 1, column]
            same += equal
        shared[row] = same
