"""Building a model, in memory, from lists of n-grams and their weights.

A pruned list may have an n-gram without its context. That context is added, with the score that
backing off gives it, so no score changes. An n-gram's suffixes need not be there.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm import blocks
from mtfarm.core.lm.backoff_states import link
from mtfarm.core.lm.query import BEGIN, CELL
from mtfarm.core.lm.sorting import shared_columns, sort_rows

#: Blocks that are laid out at a time.
BATCH = 1 << 16


class Listed(NamedTuple):
    """The n-grams of one order. If one is listed twice, the first is used."""

    words: NDArray[np.int32]  # [n-grams, n]
    weights: NDArray[np.float32]  # [n-grams, 2] Log probability and backoff.


class _Contexts(NamedTuple):
    words: NDArray[np.int32]  # [contexts, length]
    entries: NDArray[np.int64]  # [contexts, 2] A range of all the model's entries.
    backoffs: NDArray[np.float32]  # [contexts]


def build(orders: list[Listed], words: list[str], folder: Path) -> tuple[list[int], int]:
    """Write the model. Return each order's number of n-grams, and the number of duplicates.

    `orders` starts with the unigrams, which must have every word. It is emptied, to save memory.
    """
    order, offset, repeats = len(orders), 0, 0
    entries: list[NDArray[np.void]] = []
    contexts: list[_Contexts] = []
    needed = _Contexts(
        np.empty((0, order), np.int32), np.empty((0, 2), np.int64), np.empty(0, np.float32)
    )
    while orders:
        listed = orders.pop()
        ngrams, cells, own = _merge(listed, needed, is_highest=not entries)
        repeats += len(listed.words) - int(np.count_nonzero(~np.isnan(cells["weight"])))
        needed = _contexts_of(ngrams, offset)
        entries.append(cells)
        contexts.append(own)
        offset += len(cells)
    del listed, ngrams, own
    unigrams, every_entry = entries[-1], np.concatenate(entries)
    entries.clear()
    blocks.write_blocks(folder, len(words), _runs(contexts, every_entry, len(words)))
    cells = np.asarray(np.load(folder / "cells.npy", mmap_mode="r+"))
    cells[1 : 1 + len(words)] = unigrams
    counts = link(cells, len(words), order)
    blocks.describe(folder, words, counts, int(cells[1 + BEGIN]["state"]))
    return counts, repeats


def _merge(
    listed: Listed, needed: _Contexts, is_highest: bool
) -> tuple[NDArray[np.int32], NDArray[np.void], _Contexts]:
    """Join an order's n-grams with the contexts of the next.

    Gives the sorted n-grams, an entry for each, and the contexts among them.
    """
    count, length = listed.words.shape
    rows, shared = _sorted(np.concatenate([listed.words, needed.words]))
    origins, is_first = rows[:, -1], shared < length
    ngrams, firsts = rows[is_first, :-1], origins[is_first]
    weights = np.concatenate([listed.weights, np.array([[np.nan, 0]], np.float32)])
    probabilities, backoffs = weights[np.minimum(firsts, count)].T
    ranges = np.zeros((len(ngrams), 2), np.int64)
    is_needed = origins >= count
    ranges[np.cumsum(is_first)[is_needed] - 1] = needed.entries[origins[is_needed] - count]
    is_context = ((ranges[:, 1] > 0) | (backoffs != 0) | (length == 1)) & (not is_highest)
    cells = np.empty(len(ngrams), CELL)
    cells["key"], cells["weight"], cells["state"] = ngrams[:, -1], probabilities, is_context
    return ngrams, cells, _Contexts(ngrams[is_context], ranges[is_context], backoffs[is_context])


def _contexts_of(ngrams: NDArray[np.int32], offset: int) -> _Contexts:
    """The distinct contexts of sorted n-grams, whose entries start at `offset`."""
    length, shared = ngrams.shape[1] - 1, np.empty(len(ngrams), np.uint8)
    shared_columns(np.ascontiguousarray(ngrams), length, shared)
    bounds = np.append(np.flatnonzero(shared < length), len(ngrams))
    ranges = np.column_stack([bounds[:-1], bounds[1:]]) + offset
    return _Contexts(ngrams[bounds[:-1], :-1], ranges, np.zeros(len(ranges), np.float32))


def _sorted(keys: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the sorted rows, each with its old index last, and their common prefix lengths."""
    columns = keys.shape[1]
    rows = np.empty((len(keys), columns + 1), np.int32)
    rows[:, :-1], rows[:, -1] = keys, np.arange(len(keys), dtype=np.int32)
    del keys
    rows = sort_rows(rows, columns, np.empty_like(rows), np.empty(len(rows), np.int64))
    shared = np.empty(len(rows), np.uint8)
    shared_columns(rows, columns, shared)
    return rows, shared


def _runs(
    contexts: list[_Contexts], entries: NDArray[np.void], words: int
) -> Iterator[NDArray[np.void]]:
    """Yield the blocks of all contexts, in the order that linking needs. `contexts` is emptied."""
    ranges = np.concatenate([level.entries for level in contexts])
    backoffs = np.concatenate([level.backoffs for level in contexts])
    rows, shared = _sorted(_backwards(contexts))
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH]
        own = ranges[batch[:, -1]]
        cells = np.empty(len(own) + blocks.CELLS_AN_ENTRY * int(np.diff(own).sum()), CELL)
        lengths = np.count_nonzero(batch[:, :-1], axis=1)
        end = _lay_out(lengths, shared[start:], backoffs[batch[:, -1]], own, entries, words, cells)
        yield cells[:end]


def _backwards(contexts: list[_Contexts]) -> NDArray[np.int32]:
    """Return the contexts reversed, with ids raised by one so that zeros can pad them."""
    keys = np.zeros((sum(len(level.words) for level in contexts), len(contexts) - 1), np.int32)
    start = 0
    while contexts:
        level = contexts.pop(0).words
        if len(level):
            keys[start : start + len(level), : level.shape[1]] = level[:, ::-1] + 1
        start += len(level)
    return keys


@step
def _lay_out(
    lengths: NDArray[np.int64],
    shared: NDArray[np.uint8],
    backoffs: NDArray[np.float32],
    ranges: NDArray[np.int64],
    entries: NDArray[np.void],
    words: int,
    cells: NDArray[np.void],
) -> int:
    """Write a block for each context. Gives the number of cells."""
    block = wide(0)
    for context in range(len(lengths)):
        first, last = ranges[context, 0], ranges[context, 1]
        end = blocks.open_block(cells, block, lengths[context], last - first, words)
        cells[block]["weight"], cells[block]["state"] = backoffs[context], shared[context]
        for at in range(first, last):
            entry = entries[at]
            word, weight, state = (
                wide(entry["key"]),
                np.float64(entry["weight"]),
                wide(entry["state"]),
            )
            end = max(end, blocks.insert(cells, block, word, weight, state))
        block = end
    return block
