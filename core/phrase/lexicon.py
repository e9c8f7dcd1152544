"""Lexical weights (Koehn, Och and Marcu 2003).

w(e | f) is the share of f's links that go to e, where a token without a link has one to NULL. A
pair's weight is a product over its words e of the mean of w(e | f) over the links of e.

In a consistent pair, all of a token's links are inside the pair. A token's factor is therefore the
same in every pair that holds it, and is computed once. A pair only adds up its tokens' logarithms.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import starts_of
from mtfarm.core.jit.kernels import in_threads, kernel
from mtfarm.core.phrase.bitext import Side
from mtfarm.core.phrase.table import LOWEST_SCORE

_BLOCK_TOKENS = 1 << 19

# Word ids are raised by 1 here, so a boundary has the id of NULL. Boundaries link to each other.
_NULL = 0


def token_weights(side: Side, given: Side, host: Host) -> NDArray[np.float32]:
    """The logarithm of each token's factor in the lexical weight of this side, given the other."""
    firsts = range(0, len(side.ids), _BLOCK_TOKENS)
    pairs, counts = _count_word_pairs(side, given, host)
    totals = np.zeros(len(given.is_mark) + 1)
    np.add.at(totals, pairs >> 32, np.where(pairs == 0, 0.0, counts))
    for first in range(0, len(given.ids), _BLOCK_TOKENS):
        words, links = _tokens(given, first)
        np.add.at(totals, words[links == 0], 1.0)
    probabilities = counts / np.maximum(totals[pairs >> 32], 1)

    def weigh(first: int) -> NDArray[np.float32]:
        found, sizes = _word_pairs(side, given, first)
        kinds, kind = np.unique(found, return_inverse=True)
        shares = probabilities[np.searchsorted(pairs, kinds)][kind]
        means: NDArray[np.float64] = np.add.reduceat(shares, starts_of(sizes)[:-1]) / sizes
        return np.log(means).astype(np.float32)

    return np.concatenate(list(in_threads(weigh, firsts, host)))


@kernel
def phrase_weights(
    weights: NDArray[np.float32], offsets: NDArray[np.int32], lengths: NDArray[np.uint8]
) -> NDArray[np.float32]:
    """The log lexical weights of phrases, from those of their side's tokens."""
    sums = np.empty(len(offsets), np.float32)
    for phrase in range(len(offsets)):
        total = 0.0
        for token in range(offsets[phrase], offsets[phrase] + lengths[phrase]):
            total += weights[token]
        sums[phrase] = max(total, LOWEST_SCORE)
    return sums


def _count_word_pairs(
    side: Side, given: Side, host: Host
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The distinct linked pairs of words, in order, and their counts."""
    firsts = range(0, len(side.ids), _BLOCK_TOKENS)
    blocks = list(in_threads(partial(_count_block, side, given), firsts, host))
    found, counts = map(np.concatenate, zip(*blocks, strict=True))
    pairs, numbers = np.unique(found, return_inverse=True)
    return pairs, np.bincount(numbers, counts).astype(np.float64)


def _count_block(side: Side, given: Side, first: int) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    return np.unique(_word_pairs(side, given, first)[0], return_counts=True)


def _word_pairs(side: Side, given: Side, first: int) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """`given word << 32 | word` for each link of a block of tokens, and how many each token has."""
    words, links = _tokens(side, first)
    sizes = np.maximum(links, 1)
    linked = side.linked[side.link_starts[first] : side.link_starts[first + len(words)]]
    others = np.full(sizes.sum(), _NULL, np.int64)
    others[np.repeat(links > 0, sizes)] = given.ids[linked] + 1
    return others << 32 | np.repeat(words, sizes), sizes


def _tokens(side: Side, first: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The words of a block of tokens, and their numbers of links."""
    last = first + _BLOCK_TOKENS
    return side.ids[first:last] + 1, np.diff(side.link_starts[first : last + 1])
