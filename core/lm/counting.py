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

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.blocks import CELLS_AN_ENTRY, insert, open_block, set_cell
from mtfarm.core.lm.partitions import spell_rows
from mtfarm.core.lm.query import BEGIN, CELL, END
from mtfarm.core.lm.scratch import working_array
from mtfarm.core.lm.sorting import shared_columns, sort_rows

#: The last bin of the counts of counts, which also holds all higher counts.
MANY = 5

_TALLY = np.dtype([("occurrences", np.int32), ("adjusted", np.int32), ("last_row", np.int32)])


class Statistics(NamedTuple):
    """The counts that are summed over partitions. Pruning does not change them."""

    spectrum: NDArray[np.int64]  # [order, MANY + 1] How many n-grams have each adjusted count.
    unigrams: NDArray[np.int64]  # [words] Adjusted counts.

    @classmethod
    def zeros(cls, order: int, words: int) -> "Statistics":
        return cls(np.zeros((order, MANY + 1), np.int64), np.zeros(words, np.int64))


class _Counter(NamedTuple):
    rows: NDArray[np.int32]
    shared: NDArray[np.uint8]  # [rows + 1] Words of context in common with the row before.
    tallies: NDArray[np.void]  # [words] For the present context, and else zero.
    seen: NDArray[np.int32]  # [words + 1] The words that have a tally.
    thresholds: NDArray[np.int64]  # [order]
    known: int  # Words from this id on are pruned from the vocabulary.


def count_partition(
    tokens: NDArray[np.int32],
    thresholds: tuple[int, ...],
    words: int,
    known: int,
    scratch: Path,
    places: NDArray[np.int32],
) -> tuple[NDArray[np.void], Statistics]:
    order, count = len(thresholds), len(places)
    rows, shared = _sorted_rows(tokens, places, order, scratch)
    tallies, seen = np.zeros(words, _TALLY), np.empty(words + 1, np.int32)
    counter = _Counter(rows, shared, tallies, seen, np.array(thresholds, np.int64), known)
    cells = working_array(scratch, (count * (order - 1) * CELLS_AN_ENTRY,), CELL)
    statistics = Statistics.zeros(order, words)
    return cells[: _count(counter, statistics, cells)], statistics


def _sorted_rows(
    tokens: NDArray[np.int32], places: NDArray[np.int32], order: int, scratch: Path
) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    rows, spare = (working_array(scratch, (len(places), order), np.int32) for _ in range(2))
    spell_rows(tokens, places, rows)
    rows = sort_rows(rows, order - 1, spare, working_array(scratch, (len(rows),), np.int64))
    shared = working_array(scratch, (len(rows) + 1,), np.uint8)
    shared_columns(rows, order - 1, shared)
    shared[-1] = 0
    return rows, shared


@step
def _count(counter: _Counter, statistics: Statistics, cells: NDArray[np.void]) -> int:
    """Write a block for each context in the sorted rows, shortest first. Return the cell count."""
    rows, block, last = counter.rows, wide(0), counter.rows.shape[1] - 1
    for start in range(len(rows)):
        for length in range(counter.shared[start] + 1, last + 1):
            whole = length == last or rows[start, np.uint64(length - 1)] == BEGIN
            if counter.shared[start + 1] < length and length > 1:
                word = wide(rows[start, last])
                block = _write_singleton(counter, statistics, word, length, cells, block)
            else:
                block = _write_run(counter, statistics, start, length, whole, cells, block)
            if whole:
                break
    return block


@step
def _write_singleton(
    counter: _Counter,
    statistics: Statistics,
    word: int,
    length: int,
    cells: NDArray[np.void],
    block: int,
) -> int:
    """Write the block of a context that occurs once, as most long ones do. Return its end."""
    statistics.spectrum[np.uint64(length), 1] += 1
    if counter.thresholds[np.uint64(length - 1)]:
        return block
    set_cell(cells, block, ~length, 0.0, wide(1))
    set_cell(cells, block + 1, word, 0.0, wide(1))
    return block + 1 + wide(counter.thresholds[np.uint64(length)] == 0)


@step
def _write_run(
    counter: _Counter,
    statistics: Statistics,
    start: int,
    length: int,
    whole: bool,
    cells: NDArray[np.void],
    block: int,
) -> int:
    """Move a context's tallies into the statistics, and into a block. Gives the block's end.

    A context that is pruned has no block, and pruning leaves it no words either.
    """
    occurrences, distinct, kept, total = _tally(counter, start, length, whole)
    end, special = block, length == 1 and counter.rows[start, 0] <= END
    if special or occurrences > counter.thresholds[length - 1]:
        end = open_block(cells, block, length, kept, counter.known)
        cells[block]["state"] = total
    for index in range(distinct):
        word = wide(counter.seen[index])
        tally = counter.tallies[np.uint64(word)]
        if tally["occurrences"] > counter.thresholds[np.uint64(length)]:
            end = max(end, insert(cells, block, word, 0.0, wide(tally["adjusted"])))
        statistics.spectrum[np.uint64(length), np.uint64(min(tally["adjusted"], MANY))] += 1
        if length == 1:
            statistics.unigrams[np.uint64(word)] += 1
        tally["occurrences"] = tally["adjusted"] = 0
    return end


@step
def _tally(counter: _Counter, start: int, length: int, whole: bool) -> tuple[int, int, int, int]:
    """Count the words after a context.

    Gives its numbers of rows, of words and of words that survive pruning, and its adjusted count.
    """
    rows, shared, threshold = counter.rows, counter.shared, counter.thresholds[length]
    row, longer_start, distinct, kept, total = start, start, 0, 0, 0
    while row == start or shared[np.uint64(row)] >= length:
        longer_start = row if whole | (shared[np.uint64(row)] == length) else longer_start
        word = rows[np.uint64(row), np.uint64(rows.shape[1] - 1)]
        tally = counter.tallies[np.uint32(word)]
        first = tally["occurrences"] == 0
        new = first | (tally["last_row"] < longer_start)
        counter.seen[np.uint64(distinct)] = word
        distinct += first
        kept += tally["occurrences"] == threshold
        total += new
        tally["adjusted"] += new
        tally["occurrences"] += 1
        tally["last_row"] = row
        row += 1
    return row - start, distinct, kept, total
