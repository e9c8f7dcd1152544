"""Writing a model in the layout of `query.py`: blocks are made one by one, and then linked.

Blocks come in the order of their contexts read backwards, so a context follows its suffixes.
Adding one word to the end of two contexts keeps them in that order. So the entries for a word,
taken from first to last, lead to the contexts that end in that word, from first to last, and one
cursor for each word links the whole model with no search. This is the last-to-first mapping of the
Burrows-Wheeler transform.

Until they are linked, cells hold other things in `state`. In a header it is how many last words
the context shares with the one before. In an entry it is whether the n-gram has a block of its own,
which every word of a longer context must have.
"""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.kernels import kernel, step, wide
from mtfarm.core.lm.query import (
    BEGIN,
    CELL,
    EMPTY,
    FORMAT,
    GAP,
    SCALE_BITS,
    context_length,
    follow,
    home,
)
from mtfarm.core.lm.settings import MAX_ORDER

MAX_CELLS = 2**31 - 1

#: A block of no more entries has no gaps, and is searched from its start.
_FEW = 4

#: A block never takes more cells than this for each entry, beside its header.
CELLS_AN_ENTRY = 3


def scrambled(words: Iterable[str]) -> list[str]:
    """Words in the order of their ids, which spreads any context's words evenly over its block."""
    return sorted(sorted(words), key=lambda word: zlib.crc32(word.encode()))


@step
def open_block(cells: NDArray[np.void], block: int, length: int, entries: int, words: int) -> int:
    """Start a block for a context of this length, in a vocabulary of so many words.

    Gives the block's least end: a search for any word must start no later than the next header.
    """
    spread = entries + entries // 2 if entries > _FEW else 0
    scale = (min(spread, words) << SCALE_BITS) // words if spread else 0
    _set(cells, block, ~(scale << 3 | length), 0.0, 0)
    for at in range(block + 1, block + 1 + spread + entries):
        _set(cells, at, GAP, 0.0, 0)
    return block + 1 + home(scale, words - 1)


@step
def insert(cells: NDArray[np.void], block: int, word: int, weight: float, state: int) -> int:
    """Add an entry, moving later words along. Gives the place after the last cell written."""
    at = block + 1 + home(~cells[block]["key"] >> 3, word)
    while cells[at]["key"] < word:
        at += 1
    gap = at
    while cells[gap]["key"] != GAP:
        gap += 1
    for place in range(gap, at, -1):
        cells[place] = cells[place - 1]
    _set(cells, at, word, weight, state)
    return gap + 1


@step
def _set(cells: NDArray[np.void], at: int, key: int, weight: float, state: int) -> None:
    cell = cells[np.uint64(at)]
    cell["key"], cell["weight"], cell["state"] = key, weight, state


@step
def block_end(cells: NDArray[np.void], block: int) -> int:
    """Where the next block starts."""
    end = block + 1
    while cells[np.uint64(end)]["key"] >= 0:
        end += 1
    return end


def write_blocks(
    folder: Path, words: int, pieces: Iterable[NDArray[np.void]]
) -> tuple[NDArray[np.void], list[int]]:
    """Write runs of blocks, after one for the empty context with word `n` in cell `n + 1`.

    Gives the file's cells, mapped for writing, and the bounds of the runs.
    """
    root = np.zeros(1 + words, CELL)
    root["key"] = np.arange(-1, words)
    root["key"][0] = ~(1 << SCALE_BITS << 3)
    bounds = [len(root)]
    with (folder / "cells.npy").open("wb") as file:
        _write_shape(file, 0)
        file.write(root.data)
        for piece in pieces:
            bounds.append(bounds[-1] + len(piece))
            if bounds[-1] >= MAX_CELLS:
                raise InputError(
                    f"This language model is past the limit of {MAX_CELLS:,} cells, which hold "
                    "about a billion n-grams. Prune it, or lower its order."
                )
            file.write(piece.data)
        file.write(root[:1].data)
        file.seek(0)
        _write_shape(file, bounds[-1] + 1)
    return np.asarray(np.load(folder / "cells.npy", mmap_mode="r+")), bounds


def _write_shape(file: BinaryIO, cells: int) -> None:
    """NumPy pads this header to the same size whatever the number."""
    header = {"descr": CELL.descr, "fortran_order": False, "shape": (cells,)}
    np.lib.format.write_array_header_1_0(file, header)


def finish(folder: Path, cells: NDArray[np.void], words: list[str], order: int) -> list[int]:
    """Link the cells and complete the model's folder. Gives its number of n-grams by order."""
    counts = np.zeros(MAX_ORDER, np.int64)
    _link(cells, np.zeros(len(words), np.int64), np.zeros(MAX_ORDER, np.int64), counts)
    begin = int(cells[1 + BEGIN]["state"])
    about = {"format": FORMAT, "counts": counts[:order].tolist(), "begin": begin}
    (folder / "words.json").write_bytes(json.dumps(words, ensure_ascii=False).encode())
    (folder / "lm.json").write_text(json.dumps(about))
    return list(map(int, counts[:order]))


@kernel
def _link(
    cells: NDArray[np.void],
    cursors: NDArray[np.int64],
    suffixes: NDArray[np.int64],
    counts: NDArray[np.int64],
) -> None:
    """Give every cell its state. `suffixes[n]` is the state of the context's last `n` words."""
    block = _link_words(cells, cursors)
    counts[0] = len(cursors)
    while block < len(cells) - 1:
        length, shared = context_length(cells, block), cells[block]["state"]
        cells[block]["state"] = shorter = suffixes[shared]
        for between in range(shared + 1, length):
            suffixes[between] = shorter
        suffixes[length] = block if _matters(cells, block) else shorter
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
            cells[1 + word]["state"] = block if _matters(cells, block) else EMPTY
            cursors[word] = block = block_end(cells, block)
            while context_length(cells, block) > 1:
                block = block_end(cells, block)
    return first


@step
def _link_entry(cells: NDArray[np.void], block: int, at: int, cursors: NDArray[np.int64]) -> None:
    """An entry whose weight is NaN is there only as a context, and backs off for its score."""
    header, entry = cells[block], cells[at]
    word = wide(entry["key"])
    state = EMPTY
    if entry["state"]:
        own = cursors[word]
        cursors[word] = block_end(cells, own)
        state = own if _matters(cells, own) else EMPTY
    if state == EMPTY or np.isnan(entry["weight"]):
        score, shorter = follow(cells, wide(header["state"]), word)
        state = state or shorter
        if np.isnan(entry["weight"]):
            entry["weight"] = header["weight"] + score
    entry["state"] = state


@step
def _matters(cells: NDArray[np.void], block: int) -> bool:
    """Whether a context can change a score. Any other is never a state."""
    return bool(cells[block + 1]["key"] >= 0 or cells[block]["weight"] != 0)
