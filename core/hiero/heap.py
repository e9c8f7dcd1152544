"""A binary max-heap of integer items, in two arrays of which the first `size` places are used."""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide

Keys = NDArray[np.float64]
Items = NDArray[np.int64]


@step
def push(keys: Keys, items: Items, size: int, key: float, item: int) -> int:
    """Add an item, and return the new size."""
    place = size
    while place and keys[(place - 1) >> 1] < key:
        parent = (place - 1) >> 1
        keys[place], items[place], place = keys[parent], items[parent], parent
    keys[place], items[place] = key, item
    return size + 1


@step
def drop_top(keys: Keys, items: Items, size: int) -> int:
    """Remove the first item, and return the new size.

    Indexes are unsigned, which spares a test for a negative one at each level.
    """
    size -= 1
    place, key, item = wide(0), keys[size], items[size]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        sibling = min(child + 1, size - 1)
        child += keys[np.uint32(sibling)] > keys[np.uint32(child)]
        below, here = np.uint32(child), np.uint32(place)
        if keys[below] <= key:
            break
        keys[here], items[here] = keys[below], items[below]
        place = child
    keys[place], items[place] = key, item
    return size
