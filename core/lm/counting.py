"""From a partition's rows to blocks that hold Kneser-Ney's adjusted counts.

An n-gram's adjusted count is the number of distinct words seen before it. For the highest order,
and for n-grams that start a sentence, it is the number of occurrences. Once rows are sorted, a
context is a run of them, and the contexts that are one word longer divide that run.

In the blocks, an entry's `state` is its adjusted count. A header's is the sum of those, pruned
n-grams included.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import step, wide
from mtfarm.core.lm.blocks import CELLS_AN_ENTRY, insert, open_block
from mtfarm.core.lm.partitions import take_partition, working_array
from mtfarm.core.lm.query import BEGIN, CELL, END
from mtfarm.core.lm.sorting import shared_columns, sort_rows

#: Counts of counts are kept up to this one, which stands for all higher ones too.
MANY = 5

_TALLY = np.dtype([("occurrences", np.int32), ("adjusted", np.int32), ("last_row", np.int32)])


class Statistics(NamedTuple):
    """What is summed over partitions. Pruning does not change it."""

    spectrum: NDArray[np.int64]  # [order, MANY + 1] How many n-grams have each adjusted count.
    unigrams: NDArray[np.int64]  # [words] Adjusted counts.

    @classmethod
    def zeros(cls, order: int, words: int) -> "Statistics":
        return cls(np.zeros((order, MANY + 1), np.int64), np.zeros(words, np.int64))


class _Counter(NamedTuple):
    rows: NDArray[np.int32]
    shared: NDArray[np.uint8]  # [rows] Words of context in common with the row before.
    tallies: NDArray[np.void]  # [words] For the present context, and else zero.
    seen: NDArray[np.int32]  # [words] The words that have a tally.
    thresholds: NDArray[np.int64]  # [order]
    known: int  # Words from this id on are pruned from the vocabulary.


def count_partition(
    path: Path, thresholds: tuple[int, ...], words: int, known: int
) -> tuple[NDArray[np.void], Statistics]:
    order, scratch = len(thresholds), path.parent
    rows = take_partition(path, order)
    rows = sort_rows(rows, order - 1, working_array(scratch, rows.shape, np.int32))
    shared = working_array(scratch, (len(rows),), np.uint8)
    shared_columns(rows, order - 1, shared)
    tallies, seen = np.zeros(words, _TALLY), np.empty(words, np.int32)
    counter = _Counter(rows, shared, tallies, seen, np.array(thresholds, np.int64), known)
    cells = working_array(scratch, (len(rows) * (order - 1) * CELLS_AN_ENTRY,), CELL)
    statistics = Statistics.zeros(order, words)
    return cells[: _count(counter, statistics, cells)], statistics


@step
def _count(counter: _Counter, statistics: Statistics, cells: NDArray[np.void]) -> int:
    """Visit each context where its run starts, shortest first. Gives the number of cells."""
    rows, block = counter.rows, 0
    for start in range(len(rows)):
        for length in range(counter.shared[start] + 1, rows.shape[1]):
            whole = length == rows.shape[1] - 1 or rows[start, length - 1] == BEGIN
            occurrences, distinct = _tally(counter, start, length, whole)
            special = length == 1 and rows[start, 0] <= END
            if special or occurrences > counter.thresholds[length - 1]:
                block = _write_block(counter, length, distinct, cells, block)
            _clear(counter, length, distinct, statistics)
            if whole:
                break
    return block


@step
def _tally(counter: _Counter, start: int, length: int, whole: bool) -> tuple[int, int]:
    """Count the words after a context. Gives its number of rows, and of distinct words."""
    rows, shared = counter.rows, counter.shared
    row, longer_start, distinct = start, start, 0
    while row == start or (row < len(rows) and shared[row] >= length):
        if whole or shared[row] == length:
            longer_start = row
        word = rows[row, rows.shape[1] - 1]
        tally = counter.tallies[word]
        first = tally["occurrences"] == 0
        counter.seen[distinct] = word
        distinct += first
        tally["adjusted"] += first | (tally["last_row"] < longer_start)
        tally["occurrences"] += 1
        tally["last_row"] = row
        row += 1
    return row - start, distinct


@step
def _write_block(
    counter: _Counter, length: int, distinct: int, cells: NDArray[np.void], block: int
) -> int:
    """Write the tallies that survive pruning. Gives the block's end."""
    kept, total, threshold = 0, 0, counter.thresholds[length]
    for index in range(distinct):
        tally = counter.tallies[counter.seen[index]]
        kept += tally["occurrences"] > threshold
        total += tally["adjusted"]
    end = open_block(cells, block, length, kept, counter.known)
    cells[block]["state"] = total
    for index in range(distinct):
        word = wide(counter.seen[index])
        tally = counter.tallies[word]
        if tally["occurrences"] > threshold:
            end = max(end, insert(cells, block, word, 0.0, wide(tally["adjusted"])))
    return end


@step
def _clear(counter: _Counter, length: int, distinct: int, statistics: Statistics) -> None:
    """Move the tallies into the statistics."""
    for index in range(distinct):
        word = counter.seen[index]
        tally = counter.tallies[word]
        statistics.spectrum[length, min(tally["adjusted"], MANY)] += 1
        if length == 1:
            statistics.unigrams[word] += 1
        tally["occurrences"] = tally["adjusted"] = 0
