"""A text's n-grams, dealt into files that can each be counted and smoothed alone.

There is a row for every word and sentence end: its context, nearest word first and padded with
`BEGIN`, and then the word. Rows are dealt by that nearest word. An n-gram then shares its partition
with all others of its context, and with every n-gram that it backs off to except the unigram, which
is all that Kneser-Ney smoothing relates it to (compare Brants et al. 2007).
"""

import tempfile
from collections.abc import Iterator
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mtfarm.core.host import Host
from mtfarm.core.kernels import in_threads, step
from mtfarm.core.lm.query import BEGIN, END
from mtfarm.core.text.encoded import Encoded

#: Tokens that a thread reads at a time.
CHUNK = 1 << 19

#: A partition has about this many rows, so that it is sorted in the cache, or else this share.
PARTITION_ROWS, PARTITION_SHARE = 1 << 15, 1 / 512

#: A working array of more bytes than this lies in a file.
MOST_BYTES = 1 << 27


def chunks(text: Encoded) -> Iterator[tuple[int, int]]:
    """Ranges of sentences that cover the text."""
    cuts = np.searchsorted(text.starts, np.arange(CHUNK, len(text.ids), CHUNK))
    return pairwise(sorted({0, *cuts.tolist(), len(text)}))


def working_array(scratch: Path, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array to fill. A large one is mapped, so that it needs no more memory than is free."""
    if prod(shape) * np.dtype(dtype).itemsize <= MOST_BYTES:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile(dir=scratch) as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def write_partitions(
    text: Encoded,
    ids: NDArray[np.int32],
    frequencies: NDArray[np.int64],
    order: int,
    scratch: Path,
    host: Host,
) -> list[Path]:
    """Write the rows, in files for rising ranges of the nearest word.

    `ids` has the model's id for each of the text's, and `frequencies` is by the model's.
    """
    rows_of_word = frequencies.copy()
    rows_of_word[BEGIN], rows_of_word[END] = frequencies[END], 0
    size = max(PARTITION_ROWS, int(rows_of_word.sum() * PARTITION_SHARE))
    numbers = (np.cumsum(rows_of_word) - rows_of_word) // size
    partition_of = np.unique(numbers, return_inverse=True)[1].astype(np.int32)
    files = [scratch / f"{number}.rows" for number in range(partition_of[-1] + 1)]

    def deal(chunk: tuple[int, int]) -> list[NDArray[np.int32]]:
        starts = text.starts[chunk[0] : chunk[1] + 1]
        words = ids[text.ids[starts[0] : starts[-1]]]
        sizes = np.bincount(partition_of[words], minlength=len(files))
        sizes[partition_of[BEGIN]] += np.count_nonzero(np.diff(starts))
        rows, places = np.empty((sizes.sum(), order), np.int32), np.cumsum(sizes) - sizes
        _deal(words, starts - starts[0], partition_of, places, rows)
        return np.split(rows, places[:-1])

    ranges = list(chunks(text))
    for done, pieces in enumerate(in_threads(deal, ranges, host)):
        host.progress(done / len(ranges), 5, "collecting n-grams")
        for path, piece in zip(files, pieces, strict=True):
            with path.open("ab") as file:
                file.write(piece.data)
    return files


def take_partition(path: Path, order: int) -> NDArray[np.int32]:
    """A partition's rows. Its file is removed."""
    rows = working_array(path.parent, (path.stat().st_size // (4 * order), order), np.int32)
    with path.open("rb") as file:
        file.readinto(rows.data)
    path.unlink()
    return rows


@step
def _deal(
    words: NDArray[np.int32],
    starts: NDArray[np.int64],
    partition_of: NDArray[np.int32],
    places: NDArray[np.int64],
    rows: NDArray[np.int32],
) -> None:
    """Write each row at its partition's place, and move that on. Blank sentences have no rows."""
    last = rows.shape[1] - 1
    for sentence in range(len(starts) - 1):
        start, end = starts[sentence], starts[sentence + 1]
        for at in range(start, end + (end > start)):
            partition = partition_of[words[at - 1] if at > start else BEGIN]
            row = places[partition]
            places[partition] += 1
            for back in range(last):
                rows[row, back] = words[at - back - 1] if at - back > start else BEGIN
            rows[row, last] = words[at] if at < end else END
