"""Temporary arrays, which are memory-mapped files when they are large."""

import tempfile
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

#: A working array of more bytes than this is mapped from a file.
MOST_BYTES = 1 << 27


def working_array(scratch: Path, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array to fill. A large one is mapped from a nameless file in the scratch folder."""
    if prod(shape) * np.dtype(dtype).itemsize <= MOST_BYTES:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile(dir=scratch) as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
