"""Extracting a synchronous grammar from word links (Chiang 2007, section 3.2).

A rule is a consistent phrase pair in which up to two smaller pairs have become gaps. Its source has
at most `MAX_SYMBOLS` words and gaps, no two gaps side by side, and a linked word. A gap's pair has
linked words at its four ends. Unlike Chiang's, the whole pair may have unlinked ones there.

Extraction goes by a rule's *anchor*, the first word of its source, so all occurrences of a rule are
found together. A rule counts once at an anchor, however many pairs it can be cut from there (Lopez
2008), and not by Chiang's fractions. That keeps counts whole, as smoothing needs.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.settings import MAX_SYMBOLS, MAX_TARGET
from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.phrase.bitext import BOUNDARY, Side
from mtfarm.core.phrase.extraction import link_count, projection
from mtfarm.core.phrase.fingerprints import EMPTY, extended

#: One side of a rule: its start, the start and end of each gap, and its end. A gap that is not
#: there is empty. In the target, gaps are in the order of the source's.
Cut = tuple[int, int, int, int, int, int]

#: In a spelled side, the symbols of the first and second gap.
FIRST, SECOND = -1, -2


class Spans(NamedTuple):
    """Bit masks of phrase spans. Bit `n` of item `p` is for the `n` source words from `p`."""

    consistent: NDArray[np.int32]
    tight: NDArray[np.int32]  # Also, both ends are linked.
    max_length: int


class Occurrences(NamedTuple):
    starts: NDArray[np.int32]  # [occurrences, 2 sides]
    cuts: NDArray[np.uint8]  # [occurrences, 2 sides, 5] The rest of a `Cut`, from its start.
    source_keys: NDArray[np.uint64]
    rule_keys: NDArray[np.uint64]
    links: NDArray[np.uint64]  # Bit `i * MAX_TARGET + j` links source symbol i to target symbol j.

    @classmethod
    def empty(cls, size: int) -> Self:
        keys = (np.empty(size, np.uint64) for _ in range(3))
        return cls(np.empty((size, 2), np.int32), np.empty((size, 2, 5), np.uint8), *keys)


class _Work(NamedTuple):
    source: Side
    target: Side
    spans: Spans
    out: Occurrences
    symbols: NDArray[np.int32]  # [2 sides, MAX_TARGET]
    places: NDArray[np.int32]  # [2 sides, MAX_TARGET] The symbol of each word of the pair.


@kernel
def find_spans(source: Side, target: Side, max_length: int) -> Spans:
    size = len(source.ids)
    spans = Spans(np.zeros(size, np.int32), np.zeros(size, np.int32), max_length)
    for start in range(size):
        for end in range(start + 1, start + max_length + 1):
            if source.ids[end - 1] == BOUNDARY:
                break
            low, high = projection(source, start, end)
            links = link_count(source, start, end)
            if 0 < high - low <= max_length and link_count(target, low, high) == links:
                spans.consistent[start] |= 1 << (end - start)
                if link_count(source, start, start + 1) and link_count(source, end - 1, end):
                    spans.tight[start] |= 1 << (end - start)
    return spans


def extract(source: Side, target: Side, spans: Spans, anchors: NDArray[np.int64]) -> Occurrences:
    room, (symbols, places) = 32 * len(anchors) + 1000, np.empty((2, 2, MAX_TARGET), np.int32)
    while True:
        out = Occurrences.empty(room)
        found = _extract(_Work(source, target, spans, out, symbols, places), anchors)
        if found < room:
            return Occurrences._make(column[:found] for column in out)
        room *= 2


@step
def _extract(work: _Work, anchors: NDArray[np.int64]) -> int:
    """Write the rule occurrences at these anchors. Return their number, at most `out`'s size."""
    consistent, tight, longest = work.spans
    found = wide(0)
    for anchor in anchors:
        own = found
        for start in range(max(anchor - longest + 1, 0), anchor + 1):
            if start < anchor and not tight[start] >> (anchor - start) & 1:
                continue
            for end in range(anchor + 1, start + longest + 1):
                if not consistent[start] >> (end - start) & 1:
                    continue
                if start < anchor:
                    found = _add_second_gaps(work, start, start, anchor, end, own, found)
                    continue
                found = _add(work, (start, end, end, end, end, end), own, found)
                for gap in range(anchor + 1, min(end, anchor + MAX_SYMBOLS)):
                    for gap_end in range(gap + 1, end + 1):
                        if tight[gap] >> (gap_end - gap) & 1:
                            found = _add_second_gaps(work, start, gap, gap_end, end, own, found)
    return found


@step
def _add_second_gaps(
    work: _Work, start: int, gap: int, gap_end: int, end: int, own: int, found: int
) -> int:
    """Add the rule with only this gap, and those with a second one after it."""
    found = _add(work, (start, gap, gap_end, end, end, end), own, found)
    for second in range(gap_end + 1, min(end, gap_end + MAX_SYMBOLS - 1 - (gap - start))):
        for second_end in range(second + 1, end + 1):
            if work.spans.tight[second] >> (second_end - second) & 1:
                found = _add(work, (start, gap, gap_end, second, second_end, end), own, found)
    return found


@step
def _add(work: _Work, cut: Cut, own: int, found: int) -> int:
    """Add the rules with this source side, except those that the anchor has since index `own`."""
    source, target, out, longest = work.source, work.target, work.out, work.spans.max_length
    start, a, b, c, d, end = cut
    if end - start - max(b - a - 1, 0) - max(d - c - 1, 0) > MAX_SYMBOLS:
        return found
    if link_count(source, start, end) == link_count(source, a, b) + link_count(source, c, d):
        return found
    source_key, marks = _fingerprint(work, source, cut, wide(0), EMPTY)
    low, high = projection(source, start, end)
    one, two = projection(source, a, b), projection(source, c, d)
    left = low
    while high - left <= longest and link_count(target, left, low) == 0:
        right = high
        while right - left <= longest and link_count(target, high, right) == 0:
            other = left, min(one[0], right), one[1], min(two[0], right), two[1], right
            key, its_marks = _fingerprint(work, target, other, wide(1), source_key)
            new = its_marks == marks and found < len(out.links)
            for earlier in range(own, found):
                new &= out.rule_keys[earlier] != key
            if new:
                out.source_keys[found], out.rule_keys[found] = source_key, key
                out.links[found] = _links(work, cut, left)
                out.starts[found, 0], out.starts[found, 1] = start, left
                for n in range(5):
                    out.cuts[found, 0, n] = cut[n + 1] - start
                    out.cuts[found, 1, n] = max(other[n + 1] - left, 0)
                found += 1
            right += 1
        left -= 1
    return found


@step
def spell(side: Side, cut: Cut, symbols: NDArray[np.int32], places: NDArray[np.int32]) -> int:
    """Write a side's symbols, and each word's symbol index in `places`. Return the symbol count."""
    start, a, b, c, d, end = cut
    size = 0
    for token in range(start, end):
        if not (a < token < b or c < token < d):
            gap = FIRST if a <= token < b else SECOND if c <= token < d else 0
            symbols[size] = gap or side.ids[token]
            size += 1
        places[token - start] = size - 1
    return size


@step
def _fingerprint(
    work: _Work, side: Side, cut: Cut, row: int, key: np.uint64
) -> tuple[np.uint64, int]:
    """Extend `key` by one side's symbols. Return it, and the side's number of marks."""
    symbols, marks = work.symbols[row], 0
    for n in range(spell(side, cut, symbols, work.places[row])):
        key = extended(key, wide(symbols[n]))
        marks += symbols[n] >= 0 and side.is_mark[symbols[n]]
    return extended(key, wide(-3)), marks


@step
def _links(work: _Work, cut: Cut, left: int) -> int:
    source, places, bits = work.source, work.places, 0
    for token in range(cut[0], cut[5]):
        for link in range(source.link_starts[token], source.link_starts[token + 1]):
            i, j = places[0, token - cut[0]], places[1, source.linked[link] - left]
            bits |= 1 << (i * MAX_TARGET + j)
    return bits
