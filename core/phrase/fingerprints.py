"""64-bit fingerprints, which stand for target phrases, links and rows of counts in training.

Among 20 million target phrases, two share a fingerprint with a probability of 1e-5. They would
then share their count, and nothing worse would follow. Fingerprints are the same in every run.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step, wide

#: The fingerprint of an empty sequence.
EMPTY = np.uint64(0x243F6A8885A308D3)

_ODD, _SHIFT = np.uint64(0xD6E8FEB86659FD93), np.uint64(32)


@step
def extended(key: np.uint64, value: int) -> np.uint64:
    """Return the fingerprint of the sequence `key` with `value` appended."""
    key = (key ^ np.uint64(value)) * _ODD
    key = (key ^ (key >> _SHIFT)) * _ODD
    return key ^ (key >> _SHIFT)


@kernel
def row_keys(rows: NDArray[np.int32]) -> NDArray[np.uint64]:
    keys = np.empty(len(rows), np.uint64)
    for row in range(len(rows)):
        key = EMPTY
        for column in range(rows.shape[1]):
            key = extended(key, wide(rows[row, column]))
        keys[row] = key
    return keys


def distinct(
    keys: NDArray[np.uint64], starts: NDArray[np.int64] | None = None
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Number the keys by first occurrence. Return each key's number, and each number's first index.

    With `starts`, fingerprints are equal only within one of the groups that start there.
    """
    if starts is None:
        starts = np.array([0, len(keys)])
    numbers, firsts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    slots = np.empty(4 * int(np.diff(starts).max(initial=0)) + 1, np.int32)
    found = _number_groups(keys, starts, slots, numbers, firsts)
    return numbers, firsts[:found]


@step
def _number_groups(
    keys: NDArray[np.uint64],
    starts: NDArray[np.int64],
    slots: NDArray[np.int32],
    numbers: NDArray[np.int64],
    firsts: NDArray[np.int64],
) -> int:
    """Number each group's keys with a hash table of its own size, which mostly fits in cache."""
    found = wide(0)
    for group in range(len(starts) - 1):
        found = number_keys(keys, starts[group], starts[group + 1], slots, numbers, firsts, found)
    return found


@step
def number_keys(
    keys: NDArray[np.uint64],
    start: int,
    end: int,
    slots: NDArray[np.int32],
    numbers: NDArray[np.int64],
    firsts: NDArray[np.int64],
    found: int,
) -> int:
    """Do `distinct` for `keys[start:end]`, numbering from `found`. Return the next free number.

    `slots` needs `4 * (end - start) + 1` items. No branch depends on whether a key is new.
    """
    size = 1
    while size < 2 * (end - start):
        size *= 2
    for slot in range(size):
        slots[slot] = -1
    for item in range(start, end):
        slot = wide(keys[item]) & (size - 1)
        while (slots[slot] >= 0) & (keys[slots[slot]] != keys[item]):
            slot = (slot + 1) & (size - 1)
        slots[slot] += (slots[slot] < 0) * (item + 1)
        numbers[item], firsts[found] = found, item
        numbers[item] = numbers[slots[slot]]
        found += slots[slot] == item
    return found
