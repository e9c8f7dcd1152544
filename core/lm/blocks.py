"""Writing a model in the layout of `query.py`: blocks are made one by one, and then linked.

Blocks come in the order of their contexts read backwards, so a context follows its suffixes.
Adding one word to the end of two contexts keeps them in that order. So the entries for a word,
taken from first to last, lead to the contexts that end in that word, from first to last, and one
cursor for each word links the whole model with no search. This is the last-to-first mapping of the
Burrows-Wheeler transform. `smoothing.py` links an estimated model, and `backoff_states.py` any
other.
"""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.jit.arrays import growing_array
from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.query import CELL, FORMAT, GAP, SCALE_BITS, home
from mtfarm.core.lm.scratch import working_array

MAX_CELLS = 2**31 - 1

#: A block of no more entries has no gaps, and is searched from its start.
_FEW = 4

#: A block never takes more cells than this for each entry, beside its header.
CELLS_AN_ENTRY = 3


def scrambled(words: Iterable[str]) -> list[str]:
    """Sort words by hash. Ids in this order spread a context's words evenly over its block."""
    return sorted(words, key=lambda word: zlib.crc32(data := word.encode()).to_bytes(4) + data)


@step
def open_block(cells: NDArray[np.void], block: int, length: int, entries: int, words: int) -> int:
    """Start a block for a context of `length` words, with room for `entries` of the `words` ids.

    Return its earliest possible end: a search for any word must start by the next header.
    """
    spread = entries + entries // 2 if entries > _FEW else 0
    scale = (min(spread, words) << SCALE_BITS) // words if spread else 0
    set_cell(cells, block, ~(scale << 3 | length), 0.0, wide(0))
    for at in range(block + 1, block + 1 + spread + entries):
        set_cell(cells, at, wide(GAP), 0.0, wide(0))
    return block + 1 + home(scale, words - 1)


@step
def insert(cells: NDArray[np.void], block: int, word: int, weight: float, state: int) -> int:
    """Add an entry, moving later words along. Gives the place after the last cell written."""
    at = block + 1 + home(~cells[block]["key"] >> 3, word)
    while cells[np.uint64(at)]["key"] < word:
        at += 1
    while word != GAP:
        cell = cells[np.uint64(at)]
        moved = wide(cell["key"]), np.float64(cell["weight"]), wide(cell["state"])
        set_cell(cells, at, word, weight, state)
        word, weight, state = moved
        at += 1
    return at


@step
def set_cell(cells: NDArray[np.void], at: int, key: int, weight: float, state: int) -> None:
    cell = cells[np.uint64(at)]
    cell["key"], cell["weight"], cell["state"] = key, weight, state


def write_blocks(folder: Path, words: int, pieces: Iterable[NDArray[np.void]]) -> list[int]:
    """Write runs of blocks, after one for the empty context with word `n` in cell `n + 1`.

    Gives the bounds of the runs.
    """
    root = np.zeros(1 + words, CELL)
    root["key"] = np.arange(-1, words)
    root["key"][0] = ~(1 << SCALE_BITS << 3)
    bounds = [len(root)]
    with growing_array(folder / "cells.npy", CELL) as append:
        append(root)
        for piece in pieces:
            bounds.append(bounds[-1] + len(piece))
            if bounds[-1] >= MAX_CELLS:
                raise InputError(
                    f"This language model is past the limit of {MAX_CELLS:,} cells, which hold "
                    "about a billion n-grams. Prune it, or lower its order."
                )
            append(piece)
        append(root[:1])
    return bounds


@contextmanager
def rewriting(folder: Path, start: int, stop: int, scratch: Path) -> Iterator[NDArray[np.void]]:
    """Give the cells `start:stop` and the next header, and write those cells back afterwards.

    Copying them out and back costs less than the page faults of a mapped file.
    """
    cells = working_array(scratch, (stop + 1 - start,), CELL)
    with (folder / "cells.npy").open("r+b") as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        place = file.seek(start * CELL.itemsize, os.SEEK_CUR)
        file.readinto(cells.data)
        yield cells
        file.seek(place)
        file.write(cells[:-1].data)


def describe(folder: Path, words: list[str], counts: list[int], begin: int) -> None:
    """Write `words.json` and `lm.json`, the last step once a model's cells are linked."""
    about = {"format": FORMAT, "counts": counts, "begin": begin}
    (folder / "words.json").write_bytes(json.dumps(words, ensure_ascii=False).encode())
    (folder / "lm.json").write_text(json.dumps(about))
