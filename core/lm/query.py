"""A backoff language model on disk, and its one operation: state + word → score + state.

Scores are natural logarithms. A state is one integer, and stands for the longest suffix of the
words so far that can change a later score, so a search may recombine on it (Heafield 2011).

The model is an automaton in one array of cells. Each context has a block of cells, and its state
is where that block starts:

| Cell   | `key`                      | `weight`        | `state`                          |
|--------|----------------------------|-----------------|----------------------------------|
| header | ~(scale * 8 + its length)  | backoff         | the longest shorter context      |
| entry  | a word that may follow     | log probability | the state after that word        |
| gap    | `GAP`                      |                 |                                  |

A block is an ordered hash table (Amble and Knuth 1974). Ids are dealt in a scrambled order, so a
word is its own hash: its entry is at `home`, or soon after, and entries rise by word. A search
stops at the first key that is no smaller as an unsigned number, which a gap and the next header
both are. Most contexts have a word or two, which share a cache line with their header.
"""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.versions import read_versioned
from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.text.encoded import load_array

FORMAT = 1

#: The ids of <unk>, <s> and </s> in every model. No token of a text has the last two.
UNKNOWN, BEGIN, END = range(3)
SPECIALS = ("<unk>", "<s>", "</s>")

#: The state of no context, from which a phrase is scored on its own.
EMPTY = 0

#: A file loses `align=True`, and a process that has seen both forms calls kernels slowly.
CELL = np.dtype([("key", np.int32), ("weight", np.float32), ("state", np.int32)])
GAP = 2**31 - 1

#: A block's scale is its cells per vocabulary word, in fixed point with this many fraction bits.
SCALE_BITS = 27


class LmArrays(NamedTuple):
    """What kernels read."""

    cells: NDArray[np.void]  # [cells] Of type `CELL`. A last header closes the last block.
    begin: int  # The state at the start of a sentence.


@step
def follow(cells: NDArray[np.void], state: int, word: int) -> tuple[float, int]:
    """The log probability of a word, and the next state. `word` must be an id of this model.

    A sentence starts from the model's `begin`, and its last word is `END`. Backing off ends, since
    the empty context has every word.
    """
    backoff = 0.0
    while True:
        header = cells[np.uint32(state)]
        at = np.uint32(state + 1 + home(~header["key"] >> 3, word))
        while np.uint32(cells[at]["key"]) < np.uint32(word):
            at = np.uint32(at + 1)
        if cells[at]["key"] == word:
            return backoff + cells[at]["weight"], wide(cells[at]["state"])
        backoff += header["weight"]
        state = header["state"]


@step
def home(scale: int, word: int) -> int:
    """How far after a block's first entry the search for a word starts."""
    return (scale * word) >> SCALE_BITS


@step
def context_length(cells: NDArray[np.void], state: int) -> int:
    """How many words a state stands for."""
    return ~cells[state]["key"] & 7  # type: ignore[no-any-return]


@dataclass(frozen=True)
class NgramModel:
    """A model's folder, opened. `counts[n - 1]` is its number of n-grams."""

    folder: Path
    arrays: LmArrays
    counts: tuple[int, ...]

    @classmethod
    def load(cls, folder: Path) -> Self:
        about = read_versioned(folder / "lm.json", FORMAT)
        arrays = LmArrays(load_array(folder / "cells.npy"), about["begin"])
        return cls(folder, arrays, tuple(about["counts"]))

    @property
    def order(self) -> int:
        return len(self.counts)

    @cached_property
    def words(self) -> list[str]:
        """Each id's word, starting with `SPECIALS`."""
        return list(json.loads((self.folder / "words.json").read_bytes()))

    @cached_property
    def ids(self) -> dict[str, int]:
        """The known words. A text's own "<s>" is a word like any other, and is not `BEGIN`."""
        first = len(SPECIALS)
        return dict(zip(self.words[first:], range(first, len(self.words)), strict=True))

    def ids_of(self, words: Iterable[str]) -> NDArray[np.int32]:
        """This model's ids for another vocabulary, with `UNKNOWN` for the words that it lacks."""
        return np.fromiter(map(self.ids.get, words, repeat(UNKNOWN)), np.int32)

    def frequency(self, word: str) -> float:
        """Return a word's unigram probability, or 0 if it is unknown. Truecasing uses this."""
        number = self.ids.get(word)
        return 0.0 if number is None else math.exp(self.arrays.cells[1 + number]["weight"])
