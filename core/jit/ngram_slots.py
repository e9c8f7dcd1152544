"""A hash table of n-grams: an array of keys whose size is a power of two, with 0 where it is free.

An n-gram's key is made of its last word and of a number, from -1, for the words before that.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step


@step
def find_slot(keys: NDArray[np.int64], prefix: int, word: int) -> tuple[int, int]:
    """The n-gram's slot, or the free one that it would take, and its key."""
    key = (prefix + 2) << 32 | word
    slot = (key * 0x5851F42D4C957F2D >> 32) & (len(keys) - 1)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot, key


@step
def table_size(ngrams: int) -> int:
    """Enough slots for at most this many n-grams."""
    slots = 16
    while 2 * slots < 3 * ngrams:
        slots *= 2
    return slots
