"""Items of different sizes in one flat array, and folders of such arrays."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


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


def save_pieces(path: Path, dtype: type, pieces: Iterable[Any]) -> None:
    """Save the concatenation of at least one array, holding one at a time."""
    header = {"descr": np.dtype(dtype).str, "fortran_order": False}
    rows = 0
    with path.open("wb") as file:
        for piece in pieces:
            values: NDArray[Any] = np.ascontiguousarray(piece, dtype)
            rows += len(values)
            file.seek(0)  # NumPy pads a header so that its first dimension can grow in place.
            np.lib.format.write_array_header_1_0(
                file, header | {"shape": (rows, *values.shape[1:])}
            )
            file.seek(0, 2)
            values.tofile(file)
