"""Checks of a model's files that came from elsewhere.

Kernels check no bounds, so each kind of model has a check that proves what its kernels assume.
Those checks use only NumPy's own indexing, and take time in proportion to the files.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mtfarm.core.errors import InputError


def require(condition: bool | np.bool_ | NDArray[np.bool_], fault: str) -> None:
    """Raise an error that states `fault`, unless the condition holds everywhere."""
    if not np.all(condition):
        raise InputError(f"{fault}.")


def check_array(name: str, values: NDArray[Any], dtype: DTypeLike, *shape: int | None) -> None:
    """Check an array's type, shape and layout. `None` stands for any size."""
    require(values.dtype == dtype, f"{name} has the type {values.dtype}, not {np.dtype(dtype)}")
    wanted = ", ".join("any" if size is None else str(size) for size in shape)
    fits = all(size in (None, found) for size, found in zip(shape, values.shape, strict=False))
    fault = f"{name} has the shape {list(values.shape)}, not [{wanted}]"
    require(fits and values.ndim == len(shape), fault)
    require(values.flags.c_contiguous and values.flags.aligned, f"{name} is not laid out in rows")


def check_range(name: str, values: NDArray[Any], low: float, high: float) -> None:
    """Check that all values are from `low` to `high`, which NaN is not."""
    for value in (values.min(), values.max()) if values.size else ():
        require(low <= value <= high, f"{name} has {value}, which is outside {low:,} to {high:,}")


def check_starts(name: str, starts: NDArray[Any], items: int, total: int) -> None:
    """Check that `starts` divides `total` places among so many consecutive items."""
    check_array(name, starts, np.int64, items + 1)
    rising = np.all(starts[:-1] <= starts[1:])
    require(starts[0] == 0 and rising and starts[-1] == total, f"{name} does not rise to {total:,}")


def check_words(name: str, words: object) -> None:
    """Check that a vocabulary is a list of different strings that UTF-8 can spell."""
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise InputError(f"{name} is not a list of words.")
    require(len(set(words)) == len(words), f"{name} has a word twice")
    text = "".join(words)
    require(text.encode(errors="replace").decode() == text, f"{name} has half a character")
