"""Extracting the phrase pairs that are consistent with the links (Och and Ney 2004).

A pair is consistent if it holds a link, and no link has only one end in it. Its orientations are
Moses's word-based ones (Koehn et al. 2005): monotone if just the token diagonally before or after
it is linked, a swap if just the one at the other corner is, and otherwise discontinuous.

Extraction goes through the source phrases in sorted order, as in a suffix array (Lopez 2007), and
not sentence by sentence. All occurrences of a source phrase then come out together, so nothing as
large as the list of all pairs is ever sorted or stored.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.phrase.bitext import BOUNDARY, Side
from mtfarm.core.phrase.fingerprints import EMPTY, extended
from mtfarm.core.phrase.table import DISCONTINUOUS, MONOTONE, SWAP


class Suffixes(NamedTuple):
    """Source positions, sorted by the `max_length` tokens that start there."""

    positions: NDArray[np.int64]
    shared: NDArray[np.uint8]  # How many of those tokens are the same as the previous position's.
    max_length: int


class Occurrences(NamedTuple):
    """Occurrences of pairs, in order of their source phrases."""

    opens_source: NDArray[np.bool_]  # Whether it is the first of its source phrase.
    source_offsets: NDArray[np.int32]
    source_lengths: NDArray[np.uint8]
    target_offsets: NDArray[np.int32]
    target_lengths: NDArray[np.uint8]
    previous: NDArray[np.uint8]  # The orientation to what precedes it in the target.
    following: NDArray[np.uint8]
    target_keys: NDArray[np.uint64]
    link_keys: NDArray[np.uint64]

    @classmethod
    def empty(cls, size: int) -> Self:
        types = ("?", "i4", "u1", "i4", "u1", "u1", "u1", "u8", "u8")
        return cls(*(np.zeros(size, dtype) for dtype in types))


def extract(source: Side, target: Side, suffixes: Suffixes, first: int, last: int) -> Occurrences:
    """Extract the pairs of each source phrase that first occurs in `suffixes[first:last]`."""
    room = 8 * (last - first)
    found = _extract(source, target, suffixes, first, last, out := Occurrences.empty(room))
    if found > room:
        _extract(source, target, suffixes, first, last, out := Occurrences.empty(found))
    return Occurrences._make(column[:found] for column in out)


@step
def _extract(
    source: Side, target: Side, suffixes: Suffixes, first: int, last: int, out: Occurrences
) -> int:
    """Write as many occurrences as fit in `out`, and return how many there are in all."""
    positions, shared, max_length = suffixes
    found = wide(0)
    for head in range(first, last):
        longest = _words_ahead(source, positions[head], max_length)
        for length in range(shared[head] + 1, longest + 1):
            opening, place = found, head
            while place == head or (place < len(positions) and shared[place] >= length):
                start = positions[place]
                found = _add_pairs(source, target, start, start + length, max_length, out, found)
                place += 1
            if opening < min(found, len(out.opens_source)):
                out.opens_source[opening] = True
    return found


@step
def _add_pairs(
    source: Side, target: Side, start: int, end: int, max_length: int, out: Occurrences, found: int
) -> int:
    """Add the pairs of a source span: its projection, with any unlinked tokens around that."""
    low, high = projection(source, start, end)
    if not 0 < high - low <= max_length or link_count(target, low, high) != link_count(
        source, start, end
    ):
        return found
    marks, shape = _marks(source, start, end), _links_key(source, start, end, low)
    left = low
    while high - left <= max_length and link_count(target, left, low) == 0:
        previous = _orientation(target, left - 1, start - 1, end)
        right = high
        while right - left <= max_length and link_count(target, high, right) == 0:
            if _marks(target, left, right) == marks:
                if found < len(out.opens_source):
                    out.source_offsets[found], out.source_lengths[found] = start, end - start
                    out.target_offsets[found], out.target_lengths[found] = left, right - left
                    out.previous[found] = previous
                    out.following[found] = _orientation(target, right, end, start - 1)
                    out.target_keys[found] = _phrase_key(target, left, right)
                    out.link_keys[found] = extended(shape, low - left)
                found += 1
            right += 1
        left -= 1
    return found


@step
def projection(side: Side, start: int, end: int) -> tuple[int, int]:
    """Return the smallest span of the other side that holds every link of this span."""
    low, high = 1 << 31, 0
    for link in range(side.link_starts[start], side.link_starts[end]):
        low, high = min(low, side.linked[link]), max(high, side.linked[link] + 1)
    return low, high


@step
def link_count(side: Side, start: int, end: int) -> int:
    return int(side.link_starts[end] - side.link_starts[start])


@step
def _words_ahead(side: Side, start: int, most: int) -> int:
    words = 0
    while words < most and side.ids[start + words] != BOUNDARY:
        words += 1
    return words


@step
def _marks(side: Side, start: int, end: int) -> int:
    marks = 0
    for token in range(start, end):
        marks += side.is_mark[side.ids[token]]
    return marks


@step
def _orientation(target: Side, neighbour: int, straight: int, inverted: int) -> int:
    """Return the orientation, by which of the pair's source neighbours `neighbour` is linked to."""
    monotone = swap = False
    for link in range(target.link_starts[neighbour], target.link_starts[neighbour + 1]):
        monotone |= target.linked[link] == straight
        swap |= target.linked[link] == inverted
    if monotone == swap:
        return DISCONTINUOUS
    return MONOTONE if monotone else SWAP


@step
def _phrase_key(side: Side, start: int, end: int) -> np.uint64:
    key = EMPTY
    for token in range(start, end):
        key = extended(key, wide(side.ids[token]))
    return key


@step
def _links_key(source: Side, start: int, end: int, low: int) -> np.uint64:
    key = EMPTY
    for token in range(start, end):
        for link in range(source.link_starts[token], source.link_starts[token + 1]):
            key = extended(key, (token - start) << 8 | (source.linked[link] - low))
    return key
