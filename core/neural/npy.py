"""Writing one-dimensional .npy files that need not fit in memory."""

import shutil
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np


@contextmanager
def growing_array(path: Path, dtype: str) -> Iterator[Callable[[Iterable[Sequence[int]]], int]]:
    """Give a function that appends rows to the array, and returns how many values they had."""

    def append(rows: Iterable[Sequence[int]]) -> int:
        values = array("i")
        for row in rows:
            values.extend(row)
        file.write(np.asarray(values, dtype).data)
        return len(values)

    with _array_file(path, dtype) as file:
        yield append


def concatenate(parts: Sequence[Path], path: Path) -> None:
    """Write the arrays of these files, which have one type, one after another."""
    with _array_file(path, np.load(parts[0], mmap_mode="r").dtype.str) as file:
        for part in parts:
            with part.open("rb") as source:
                np.lib.format.read_magic(source)
                np.lib.format.read_array_header_1_0(source)
                shutil.copyfileobj(source, file, 1 << 20)


@contextmanager
def _array_file(path: Path, dtype: str) -> Iterator[BinaryIO]:
    """A file for an array's bytes. NumPy leaves room in the header for the final length."""
    with path.open("wb") as file:
        header = {"descr": dtype, "fortran_order": False, "shape": (0,)}
        np.lib.format.write_array_header_1_0(file, header)
        start = file.tell()
        yield file
        header["shape"] = ((file.tell() - start) // np.dtype(dtype).itemsize,)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
