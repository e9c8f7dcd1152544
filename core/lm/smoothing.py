"""From blocks of adjusted counts to the finished model: each cell's weight, and its state.

Every suffix of an estimated n-gram is in the model, and comes earlier in the same run of blocks, or
else is a unigram. So one pass over a run finds what each n-gram backs off to, with no search.

The blocks that entries lead to lie in other runs. `Directory` follows the cursors of `blocks.py`
while the runs are written, so that they can then be finished in any order. It leaves each entry's
rank among those for its word in the bits of its `weight`.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.query import CELL, EMPTY, END, GAP
from mtfarm.core.lm.scratch import working_array

#: A word's probability and next state after a context. `first` is the first block ending in it.
_OUTCOME = np.dtype([("probability", np.float64), ("state", np.int32), ("first", np.int32)])

#: Columns of the cells, when they are read as integers.
_KEY, _RANK = range(2)


class _Run(NamedTuple):
    cells: NDArray[np.void]
    integers: NDArray[np.int32]  # [cells, 3] The same memory.
    discounts: NDArray[np.float64]  # [order, 4] By the context's length, and by count.
    states: NDArray[np.int32]  # [the model's blocks]
    unigrams: NDArray[np.void]  # [words] Outcomes.
    latest: NDArray[np.void]  # [words, order - 1] After the latest context of each length from 1.


class Directory:
    """The position of each block in the model's cells, by block number, built up run by run."""

    def __init__(self, words: int, order: int, tokens: int, scratch: Path) -> None:
        #: A block without entries changes no score, and has `EMPTY`.
        self.states = working_array(scratch, (tokens * (order - 1) + 1,), np.int32)
        #: How many blocks end in each word, if it is a context at all. The last is for no word.
        self.ranks = np.ones(words + 1, np.int32)
        #: How many entries the contexts of each length have.
        self.entries = np.zeros(order, np.int64)
        self._blocks, self._cells = 0, 1 + words

    def add(self, cells: NDArray[np.void]) -> None:
        """Record the blocks of the next run."""
        states = self.states[self._blocks :]
        self._blocks += _index(_as_integers(cells), self._cells, states, self.ranks, self.entries)
        self._cells += len(cells)


def unigram_table(
    probabilities: NDArray[np.float64], contexts: NDArray[np.bool_], directory: Directory
) -> NDArray[np.void]:
    """Each word's outcome after the empty context. `contexts` says which have a block."""
    blocks, table = directory.ranks[:-1] * contexts, np.zeros(len(contexts), _OUTCOME)
    table["probability"], table["first"] = probabilities, np.cumsum(blocks) - blocks
    table["state"][contexts] = directory.states[table["first"][contexts]]
    return table


def smooth_run(
    cells: NDArray[np.void],
    start: int,
    discounts: NDArray[np.float64],
    unigrams: NDArray[np.void],
    directory: Directory,
) -> None:
    """Smooth a run that begins at the model's cell `start`. `cells` ends in the next header."""
    order = len(discounts)
    latest = np.empty((len(unigrams), order - 1), _OUTCOME)
    run = _Run(cells, _as_integers(cells), discounts, directory.states, unigrams, latest)
    _smooth(run, start, np.zeros(order, np.int64))


def _as_integers(cells: NDArray[np.void]) -> NDArray[np.int32]:
    return cells.view(np.int32).reshape(-1, CELL.itemsize // 4)


@step
def _index(
    cells: NDArray[np.int32],
    start: int,
    states: NDArray[np.int32],
    ranks: NDArray[np.int32],
    entries: NDArray[np.int64],
) -> int:
    """Record the blocks' states and the entries' ranks. Return the number of blocks."""
    blocks, length, no_word = 0, 0, np.uint32(len(ranks) - 1)
    for at in range(len(cells)):
        key, following = cells[at, _KEY], cells[np.uint64(min(at + 1, len(cells) - 1)), _KEY]
        states[np.uint64(blocks)] = start + at if following >= 0 else EMPTY
        blocks += key < 0
        length = ~key & 7 if key < 0 else length
        word = min(np.uint32(key), no_word)
        entries[np.uint64(length)] += word != no_word
        cells[at, _RANK] = ranks[word]
        ranks[word] += length + 1 < len(entries)
    return blocks


@step
def _smooth(run: _Run, start: int, suffixes: NDArray[np.int64]) -> None:
    """Smooth each block in turn. `suffixes[n]` is the state of the context's last `n` words."""
    block = wide(0)
    while block < len(run.cells) - 1:
        header = run.cells[np.uint64(block)]
        length, total = ~header["key"] & 7, float(header["state"])
        end, taken = _backoff_mass(run, block, length)
        for at in range(block + 1, end):
            _smooth_entry(run, at, length, taken, total)
        header["weight"] = np.log(np.float32(taken / total))
        header["state"] = shorter = suffixes[np.uint64(length - 1)]
        suffixes[np.uint64(length)] = start + block if end > block + 1 else shorter
        block = end


@step
def _backoff_mass(run: _Run, block: int, length: int) -> tuple[int, float]:
    """A block's end, and how much of its count the discounts and pruning have taken."""
    at, taken = block + 1, float(run.cells[np.uint64(block)]["state"])
    while run.cells[np.uint64(at)]["key"] >= 0:
        taken -= _discounted_count(run, at, length)
        at += 1
    return at, taken


@step
def _discounted_count(run: _Run, at: int, length: int) -> float:
    """An entry's count less its discount. Both are 0 in a gap."""
    count = run.cells[np.uint64(at)]["state"]
    return float(count - run.discounts[np.uint64(length), np.uint64(min(count, 3))])


@step
def _smooth_entry(run: _Run, at: int, length: int, taken: float, total: float) -> None:
    entry = run.cells[np.uint64(at)]
    word, state = np.uint32(entry["key"]), EMPTY
    if word == GAP:
        entry["weight"] = 0
        return
    lower = run.unigrams[word] if length == 1 else run.latest[word, np.uint64(length - 2)]
    probability = (_discounted_count(run, at, length) + taken * lower["probability"]) / total
    if length + 1 < len(run.discounts) and word != END:
        number = run.unigrams[word]["first"] + run.integers[np.uint64(at), _RANK]
        state = run.states[np.uint64(number)]
    outcome = run.latest[word, np.uint64(length - 1)]
    outcome["probability"], outcome["state"] = probability, state or lower["state"]
    entry["weight"], entry["state"] = np.log(np.float32(probability)), outcome["state"]
