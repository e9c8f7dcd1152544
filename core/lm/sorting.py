"""Sorting rows of word ids, by radix."""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import step

#: More buckets than this would be written to in more places than a cache holds.
_MOST_BITS = 11


def sort_rows(rows: NDArray[np.int32], columns: int, spare: NDArray[np.int32]) -> NDArray[np.int32]:
    """The rows in stable order of their first columns, which must not be negative.

    `spare` has their shape. Both arrays are overwritten, and the result is one of them.
    """
    bits = int(rows.max(initial=1, where=np.arange(rows.shape[1]) < columns)).bit_length()
    width = -(-bits // -(-bits // _MOST_BITS))
    for column in reversed(range(columns)):
        for shift in range(0, bits, width):
            _distribute(rows, column, shift, np.zeros(1 << width, np.int64), spare)
            rows, spare = spare, rows
    return rows


@step
def _distribute(
    rows: NDArray[np.int32],
    column: int,
    shift: int,
    places: NDArray[np.int64],
    into: NDArray[np.int32],
) -> None:
    """A counting sort by one digit, with a zero in `places` for each of its values."""
    mask = len(places) - 1
    for row in range(len(rows)):
        places[rows[row, column] >> shift & mask] += 1
    total = 0
    for digit in range(len(places)):
        places[digit], total = total, total + places[digit]
    for row in range(len(rows)):
        digit = rows[row, column] >> shift & mask
        place = np.uint64(places[digit])
        places[digit] += 1
        for field in range(rows.shape[1]):
            into[place, field] = rows[row, field]


@step
def shared_columns(rows: NDArray[np.int32], columns: int, shared: NDArray[np.uint8]) -> None:
    """Write for each row how many of its first columns equal those of the row before."""
    for row in range(len(rows)):
        same = 0
        while row and same < columns and rows[row, same] == rows[row - 1, same]:
            same += 1
        shared[row] = same
