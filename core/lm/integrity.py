"""Validating an n-gram model's folder, so that every lookup ends and stays within the cells.

A search starts no later than the next header, which stops it. It then backs off to a shorter
context, and the empty context has every word. `query.py` describes the cells.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.checks import check_integer
from mtfarm.core.io.integrity import check_array, check_range, check_words, require
from mtfarm.core.lm.blocks import MAX_CELLS
from mtfarm.core.lm.query import CELL, EMPTY, GAP, SCALE_BITS, SPECIALS, NgramModel
from mtfarm.core.lm.settings import MAX_ORDER

#: An imported weight may be the sum of one of an ARPA file's largest numbers for each order.
_LARGEST_WEIGHT = 2e7

#: In place of a context's length, for a cell that is not a state.
_NO_STATE = 127


def check_ngrams(folder: Path) -> None:
    model = NgramModel.load(folder)
    check_words("words.json", model.words[len(SPECIALS) :])
    require(tuple(model.words[: len(SPECIALS)]) == SPECIALS, "words.json lacks the special words")
    check_integer("The order in lm.json", model.order, 1, MAX_ORDER)
    for count in model.counts:
        check_integer("Each count in lm.json", count, 0, MAX_CELLS)
    check_array("cells.npy", cells := model.arrays.cells, CELL, None)
    check_integer("The number of cells", len(cells), len(model.words) + 2, MAX_CELLS)
    check_range("cells.npy", cells["weight"], -_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    _check_empty_context(cells, len(model.words))
    headers = np.flatnonzero(cells["key"] < 0)
    lengths = (~cells["key"][headers[:-1]] & 7).astype(np.int8)
    require((lengths[1:] > 0) & (lengths[1:] < model.order), "cells.npy has an impossible context")
    _check_blocks(model, headers, lengths)
    _check_states(model, headers[:-1], lengths)


def _check_empty_context(cells: NDArray[np.void], words: int) -> None:
    keys = cells["key"]
    require(keys[EMPTY] == ~(1 << SCALE_BITS << 3), "cells.npy lacks the empty context")
    require(keys[1 : 1 + words] == np.arange(words), "cells.npy lacks a unigram")
    require(keys[1 + words] < 0 and keys[-1] < 0, "cells.npy has a block without an end")
    check_range("The unigrams of cells.npy", cells["weight"][1 : 1 + words], -_LARGEST_WEIGHT, 1)


def _check_blocks(model: NgramModel, headers: NDArray[np.int64], lengths: NDArray[np.int8]) -> None:
    """Check each hash table: where searches start, and that it has a word at most once."""
    keys, words = model.arrays.cells["key"], len(model.words)
    scales = ~keys[headers[:-1]].astype(np.int64) >> 3
    last_homes = headers[:-1] + 1 + (scales * (words - 1) >> SCALE_BITS)
    require(last_homes <= headers[1:], "cells.npy has a block that is too short for its scale")
    keys = keys[keys != GAP]
    require(keys < words, "cells.npy has a word that words.json lacks")
    require((keys[:-1] < keys[1:]) | (keys[1:] < 0), "cells.npy has a block's words out of order")
    counts = np.bincount(lengths, np.diff(np.flatnonzero(keys < 0)) - 1, model.order)
    require(counts == model.counts, "lm.json does not have the counts of cells.npy")


def _check_states(model: NgramModel, blocks: NDArray[np.int64], lengths: NDArray[np.int8]) -> None:
    """Check that a backoff shortens the context, and that a word lengthens it by at most one."""
    cells = model.arrays.cells
    length_at = np.full(len(cells), _NO_STATE, np.int8)
    length_at[blocks] = lengths
    longest = (lengths + 1).repeat(np.diff(blocks, append=len(cells) - 1))
    longest[blocks] = np.maximum(lengths - 1, 0)
    states = cells["state"][:-1]
    check_range("The states of cells.npy", states, 0, len(cells) - 1)
    require(length_at[states] <= longest, "cells.npy has a cycle, or a state that is no context")
    check_integer("begin in lm.json", model.arrays.begin, 0, len(cells) - 1)
    require(length_at[model.arrays.begin] <= 1, "begin in lm.json is not a context")
