"""Dividing a text's n-grams into partitions that can each be counted and smoothed alone.

There is a row for every word and sentence end: its context, nearest word first and padded with
`BEGIN`, and then the word. Rows are dealt by that nearest word. An n-gram then shares its partition
with all others of its context, and with every n-gram that it backs off to except the unigram, which
is all that Kneser-Ney smoothing relates it to (compare Brants et al. 2007).

A row is dealt as its place in the text, and is spelled out only when its partition is counted.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.jit.instructions import prefetch
from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.query import BEGIN, END
from mtfarm.core.lm.scratch import working_array
from mtfarm.core.text.encoded import Encoded

#: Tokens that a thread reads at a time.
CHUNK = 1 << 19

#: A partition has about this many rows, to sort in cache, or this share of all if that is more.
PARTITION_ROWS, PARTITION_SHARE = 1 << 15, 1 / 512

_AHEAD = 32


def chunks(text: Encoded) -> Iterator[tuple[int, int]]:
    """Ranges of sentences that cover the text."""
    cuts = np.searchsorted(text.starts, np.arange(CHUNK, len(text.ids), CHUNK))
    return pairwise(sorted({0, *cuts.tolist(), len(text)}))


def deal(
    text: Encoded, ids: NDArray[np.int32], frequencies: NDArray[np.int64], scratch: Path, host: Host
) -> tuple[NDArray[np.int32], list[NDArray[np.int32]]]:
    """Partition the rows by nearest word. Return the tokens, and each partition's positions.

    `ids` maps the text's ids to the model's, and `frequencies` is indexed by the model's. The
    tokens have `BEGIN` before and after each non-blank sentence. A row's position is its nearest
    word's.
    """
    rows_of_word = frequencies.copy()
    rows_of_word[BEGIN], rows_of_word[END] = frequencies[END], 0
    total, firsts = int(rows_of_word.sum()), np.cumsum(rows_of_word) - rows_of_word
    numbers = firsts // max(PARTITION_ROWS, int(total * PARTITION_SHARE))
    _, words, partition_of = np.unique(numbers, return_index=True, return_inverse=True)
    tokens, places = (working_array(scratch, (size,), np.int32) for size in (total + 1, total))
    cursors, done = firsts[words], 0
    tokens[0] = BEGIN
    for first, last in chunks(text):
        host.raise_if_stopping()
        host.progress(done / total / 2, 5, "collecting n-grams")
        starts = text.starts[first : last + 1]
        done = _deal(text.ids, starts, ids, partition_of, cursors, tokens, places, done)
    return tokens, np.split(places, cursors[:-1])


@step
def _deal(
    words: NDArray[np.int32],
    starts: NDArray[np.int64],
    ids: NDArray[np.int32],
    partition_of: NDArray[np.int64],
    cursors: NDArray[np.int64],
    tokens: NDArray[np.int32],
    places: NDArray[np.int32],
    place: int,
) -> int:
    """Add the tokens after this place, and deal their rows. Gives the last token's place."""
    for sentence in range(len(starts) - 1):
        start, end = starts[sentence], starts[sentence + 1]
        for at in range(start, end + (end > start)):
            partition = np.uint64(partition_of[np.uint32(tokens[np.uint64(place)])])
            places[np.uint64(cursors[partition])] = place
            cursors[partition] += 1
            place += 1
            tokens[np.uint64(place)] = ids[np.uint32(words[np.uint64(at)])] if at < end else BEGIN
    return place


@step
def spell_rows(
    tokens: NDArray[np.int32], places: NDArray[np.int32], rows: NDArray[np.int32]
) -> None:
    """Write the n-gram at each position as a row: its context, nearest first, and then the word."""
    last = rows.shape[1] - 1
    for row in range(len(places)):
        prefetch(tokens, places[min(row + _AHEAD, len(places) - 1)])
        place = wide(places[row])
        word = tokens[np.uint64(place + 1)]
        rows[row, last] = END if word == BEGIN else word
        for back in range(last):
            rows[row, back] = word = tokens[np.uint64(place)]
            place -= word != BEGIN
