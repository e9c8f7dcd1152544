"""Computing the states of an imported model, in which any n-gram's suffixes may be missing.

`blocks.py` describes the method. Until then, a cell's `state` holds something else. In a header it
is how many last words the context shares with the previous one. In an entry it is whether the
n-gram has a block of its own, which every word of a longer context must have.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.query import EMPTY, GAP, context_length, follow


def link(cells: NDArray[np.void], words: int, order: int) -> list[int]:
    """Set every cell's state, and return the number of n-grams of each order."""
    counts = np.zeros(order, np.int64)
    _link(cells, np.zeros(words, np.int64), np.zeros(order, np.int64), counts)
    return list(counts.tolist())


@step
def _link(
    cells: NDArray[np.void],
    cursors: NDArray[np.int64],
    suffixes: NDArray[np.int64],
    counts: NDArray[np.int64],
) -> None:
    """Set the states block by block. `suffixes[n]` is the state of the context's last `n` words."""
    block = _link_words(cells, cursors)
    counts[0] = len(cursors)
    while block < len(cells) - 1:
        length, shared = context_length(cells, block), cells[block]["state"]
        cells[block]["state"] = shorter = suffixes[shared]
        for between in range(shared + 1, length):
            suffixes[between] = shorter
        suffixes[length] = block if _affects_scores(cells, block) else shorter
        at = block + 1
        while cells[at]["key"] >= 0:
            if cells[at]["key"] != GAP:
                _link_entry(cells, block, at, cursors)
                counts[length] += 1
            at += 1
        block = at


@step
def _link_words(cells: NDArray[np.void], cursors: NDArray[np.int64]) -> int:
    """Link the empty context, and set each word's cursor. Gives the block after that context."""
    first = block = len(cursors) + 1
    for word in range(len(cursors)):
        if cells[1 + word]["state"]:
            cells[1 + word]["state"] = block if _affects_scores(cells, block) else EMPTY
            cursors[word] = block = _block_end(cells, block)
            while context_length(cells, block) > 1:
                block = _block_end(cells, block)
    return first


@step
def _link_entry(cells: NDArray[np.void], block: int, at: int, cursors: NDArray[np.int64]) -> None:
    """Set an entry's state. A NaN weight marks a mere context, which gets its backed-off score."""
    header, entry = cells[block], cells[at]
    word = wide(entry["key"])
    state = EMPTY
    if entry["state"]:
        own = cursors[word]
        cursors[word] = _block_end(cells, own)
        state = own if _affects_scores(cells, own) else EMPTY
    if state == EMPTY or np.isnan(entry["weight"]):
        score, shorter = follow(cells, wide(header["state"]), word)
        state = state or shorter
        if np.isnan(entry["weight"]):
            entry["weight"] = header["weight"] + score
    entry["state"] = state


@step
def _affects_scores(cells: NDArray[np.void], block: int) -> bool:
    """Whether a context has entries or a backoff weight. If not, it is never used as a state."""
    return bool(cells[block + 1]["key"] >= 0 or cells[block]["weight"] != 0)


@step
def _block_end(cells: NDArray[np.void], block: int) -> int:
    """Where the next block starts."""
    end = block + 1
    while cells[np.uint64(end)]["key"] >= 0:
        end += 1
    return end
