"""Kernels that format a range of a table's entries as lines of Moses's text tables.

Each `_put` function writes at an offset in a byte buffer and returns the offset after. Past the
buffer's end it only counts, so a buffer that was too small tells the size that is needed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.arpa_words import Spellings
from mtfarm.core.phrase.table import ROOT, TableArrays, target_of

_Bytes = NDArray[np.uint8]

_BAR, _SPACE, _POINT, _ZERO, _E, _MINUS, _NEWLINE = b"| .0e-\n"
_LN_10 = math.log(10)

#: Significant digits of a probability, as in Moses's tables.
_DIGITS = 6
_UNIT = 10 ** (_DIGITS - 1)


class Layout(NamedTuple):
    """A line is `source ||| target ||| scores ending`."""

    source_words: Spellings
    target_words: Spellings
    endings: Spellings  # An empty one leaves the line out.
    ending_numbers: NDArray[np.int32]  # [entries]
    scores: int  # How many of an entry's scores to write.


def spell_lines(table: TableArrays, layout: Layout, first: int, last: int) -> _Bytes:
    """The lines of a range of entries."""
    node = int(np.searchsorted(table.entry_starts, first, "right")) - 1
    out = np.empty(160 * (last - first), np.uint8)
    size = _put_lines(table, layout, node, first, last, out)
    if size > len(out):
        _put_lines(table, layout, node, first, last, out := np.empty(size, np.uint8))
    return out[:size]


@step
def _put_lines(
    table: TableArrays, layout: Layout, node: int, first: int, last: int, out: _Bytes
) -> int:
    at = wide(0)
    for entry in range(first, last):
        while table.entry_starts[node + 1] <= entry:
            node += 1
        ending = wide(layout.ending_numbers[entry])
        if layout.endings.starts[ending] == layout.endings.starts[ending + 1]:
            continue
        at = _put_bars(out, _put_source(out, at, table, node, layout.source_words))
        start, end = target_of(table, entry)
        for token in range(start, end):
            at = _put_word(out, at, layout.target_words, wide(table.targets[token]))
        at = _put_bars(out, at)
        for column in range(layout.scores):
            at = _put(out, _put_probability(out, at, table.scores[entry, column]), _SPACE)
        at = _put(out, _put_text(out, at, layout.endings, ending), _NEWLINE)
    return at


@step
def _put_source(out: _Bytes, at: int, table: TableArrays, node: int, words: Spellings) -> int:
    """Write the node's phrase. Nodes are in preorder, so it takes the last child <= `node`."""
    reached = ROOT
    while reached != node:
        low, high = table.edge_starts[reached], table.edge_starts[reached + 1]
        while high - low > 1:
            middle = (low + high) >> 1
            if table.edge_nodes[middle] <= node:
                low = middle
            else:
                high = middle
        at = _put_word(out, at, words, wide(table.edge_words[low]))
        reached = table.edge_nodes[low]
    return at


@step
def _put_probability(out: _Bytes, at: int, score: float) -> int:
    """Write `exp(score)` to six significant digits, as in `0.0125`, `2.718` or `3.5e-7`."""
    exponent = math.floor(score / _LN_10)
    digits = round(math.exp(score - exponent * _LN_10) * _UNIT)
    if digits >= 10 * _UNIT:
        digits, exponent = _UNIT, exponent + 1
    if -4 <= exponent <= 0:
        return _put_decimal(out, at, digits, _UNIT * 10**-exponent)
    at = _put(out, _put_decimal(out, at, digits, wide(_UNIT)), _E)
    if exponent < 0:
        at = _put(out, at, _MINUS)
    if abs(exponent) >= 10:
        at = _put(out, at, _ZERO + abs(exponent) // 10)
    return _put(out, at, _ZERO + abs(exponent) % 10)


@step
def _put_decimal(out: _Bytes, at: int, digits: int, unit: int) -> int:
    """Write `digits / unit`, which is below ten, without trailing zeros."""
    at, digits = _put(out, at, _ZERO + digits // unit), digits % unit
    if digits:
        at = _put(out, at, _POINT)
    while digits:
        unit //= 10
        at, digits = _put(out, at, _ZERO + digits // unit), digits % unit
    return at


@step
def _put_bars(out: _Bytes, at: int) -> int:
    for _ in range(3):
        at = _put(out, at, _BAR)
    return _put(out, at, _SPACE)


@step
def _put_word(out: _Bytes, at: int, words: Spellings, word: int) -> int:
    return _put(out, _put_text(out, at, words, word), _SPACE)


@step
def _put_text(out: _Bytes, at: int, texts: Spellings, number: int) -> int:
    for place in range(texts.starts[number], texts.starts[number + 1]):
        at = _put(out, at, wide(texts.letters[place]))
    return at


@step
def _put(out: _Bytes, at: int, byte: int) -> int:
    if at < len(out):
        out[at] = byte
    return at + 1
