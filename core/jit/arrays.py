"""Items of different sizes in one flat array, and folders of such arrays."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0
from numpy.typing import ArrayLike, DTypeLike, NDArray


def starts_of(sizes: Any) -> NDArray[np.int64]:
    """Where each of some consecutive items starts, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=starts[1:])
    return starts


def ranges(starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.int64]:
    """The numbers from each start, as many as its size, in one array."""
    places = starts_of(sizes)
    numbers: NDArray[np.int64] = np.repeat(starts - places[:-1], sizes) + np.arange(places[-1])
    return numbers


def inverse(order: NDArray[np.integer]) -> NDArray[np.int32]:
    """For each item, its place in `order`, which lists every item once."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def save_arrays(folder: Path, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in arrays.items():
        np.save(folder / f"{prefix}{name}.npy", values)


@contextmanager
def growing_array(path: Path, dtype: DTypeLike) -> Iterator[Callable[[ArrayLike], int]]:
    """Give a function that appends rows to a new .npy file, and returns how many they were."""
    header, length = {"descr": dtype_to_descr(np.dtype(dtype)), "fortran_order": False}, 0

    def append(rows: ArrayLike) -> int:
        nonlocal length
        values = np.ascontiguousarray(rows, dtype)
        length += len(values)
        file.seek(0)  # NumPy pads a header so that its first dimension can grow in place.
        write_array_header_1_0(file, header | {"shape": (length, *values.shape[1:])})
        file.seek(0, os.SEEK_END)
        file.write(values.data)
        return len(values)

    with path.open("wb") as file:
        append([])
        yield append


def save_pieces(path: Path, dtype: DTypeLike, pieces: Iterable[ArrayLike]) -> None:
    """Save the concatenation of some arrays, holding one at a time."""
    with growing_array(path, dtype) as append:
        for piece in pieces:
            append(piece)
