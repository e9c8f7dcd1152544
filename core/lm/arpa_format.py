"""Formatting the n-gram lines of an ARPA file.

Words and digits are copied in fixed-size chunks. The next field overwrites any excess.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mtfarm.core.jit.instructions import WIDE, copy_wide, leading_zeros, prefetch, store_eight
from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.arpa_words import Spellings
from mtfarm.core.lm.ngram_iterator import Ngrams

#: Weights have seven decimal places, which with their point are eight bytes.
_UNITS = 10**7
_UNITS_A_NAT = _UNITS / math.log(10)
_POINT_AND_ZEROS = int.from_bytes(b".0000000", "little")

#: The four digits of each number below 10,000, a byte for each.
_DIGITS = (np.indices(4 * [10], np.uint8).reshape(4, -1).T.copy()).view("<i4").ravel()

#: Room for a line's two numbers, and for what is written past their ends.
_NUMBER_BYTES = 48

_TAB, _NEWLINE, _SPACE, _MINUS, _ZERO = b"\t\n -0"

_AHEAD = 8

_Text = NDArray[np.uint8]


class WordSlots(NamedTuple):
    """The vocabulary in fixed-size slots, so that copying most words takes one memory read."""

    slots: _Text  # [words * WIDE] A word's first bytes, and last its size, up to `WIDE`.
    spellings: Spellings  # For the words that fill their slot.
    longest: int

    @classmethod
    def of(cls, strings: list[str]) -> Self:
        spellings = Spellings.of([*strings, " " * WIDE])
        starts, sizes = spellings.starts[:-2], np.diff(spellings.starts[:-1])
        slots = sliding_window_view(spellings.letters, WIDE)[starts]
        slots[:, -1] = np.minimum(sizes, WIDE)
        return cls(slots.ravel(), spellings, int(sizes.max()))


def format_lines(
    ngrams: Ngrams, order: int, weights: NDArray[np.float32], words: WordSlots
) -> Iterator[memoryview]:
    """Yield the n-grams' ARPA lines in chunks."""
    while len(ngrams):
        usual = len(ngrams) * (order * WIDE + _NUMBER_BYTES)
        text = np.empty(usual + order * (words.longest + 1) + _NUMBER_BYTES + WIDE, np.uint8)
        count, size = _format(ngrams, order, weights, words, text, usual)
        ngrams, weights = ngrams[count:], weights[count:]
        yield text.data[:size]


@step
def _format(
    ngrams: Ngrams,
    order: int,
    weights: NDArray[np.float32],
    words: WordSlots,
    text: _Text,
    enough: int,
) -> tuple[int, int]:
    """Format lines until `enough` bytes are written. Return the numbers of lines and bytes."""
    row = at = wide(0)
    while row < len(ngrams) and at < enough:
        later = ngrams[np.uint64(min(row + _AHEAD, len(ngrams) - 1))]["words"]
        prefetch(words.slots, WIDE * later[np.uint64(order - 1)])
        prefetch(words.slots, WIDE * later[np.uint64(max(order - 2, 0))])
        prefetch(words.slots, WIDE * later[np.uint64(max(order - 3, 0))])
        at = _format_weight(weights[np.uint64(row), 0], text, at)
        for column in range(order):
            text[np.uint64(at)] = _SPACE if column else _TAB
            at = _format_word(words, ngrams[np.uint64(row)]["words"][column], text, at + 1)
        if weights.shape[1] > 1:
            text[np.uint64(at)] = _TAB
            at = _format_weight(weights[np.uint64(row), 1], text, at + 1)
        text[np.uint64(at)] = _NEWLINE
        row, at = row + 1, at + 1
    return row, at


@step
def _format_word(words: WordSlots, word: int, text: _Text, at: int) -> int:
    copy_wide(words.slots, word * WIDE, text, at)
    size = wide(words.slots[np.uint64(word * WIDE + WIDE - 1)])
    if size == WIDE:
        start = words.spellings.starts[word]
        size = words.spellings.starts[word + 1] - start
        for done in range(0, size, WIDE):
            copy_wide(words.spellings.letters, start + done, text, at + done)
    return at + size


@step
def _format_weight(weight: float, text: _Text, at: int) -> int:
    """Write a natural logarithm as log10, without trailing zeros. Return the offset after it."""
    units = np.uint64(wide(abs(weight) * _UNITS_A_NAT + 0.5))
    text[np.uint64(at)] = _MINUS
    at += wide((weight < 0) & (units > 0))
    whole, fraction = units // np.uint64(_UNITS), units % np.uint64(_UNITS)
    if whole < 10:
        text[np.uint64(at)], at = _ZERO + wide(whole), at + 1
    else:
        at = _format_integer(wide(whole), text, at)
    high, low = fraction // np.uint64(10_000), fraction % np.uint64(10_000)
    digits = wide(_DIGITS[high]) | wide(_DIGITS[low]) << 32
    store_eight(text, at, digits + _POINT_AND_ZEROS)
    return at + 8 - (leading_zeros(digits) >> 3)


@step
def _format_integer(number: int, text: _Text, at: int) -> int:
    """Write a positive integer of up to eight digits. Return the offset after it."""
    digits = 0
    while number:
        digits, number = digits << 8 | _ZERO + number % 10, number // 10
    store_eight(text, at, digits)
    return at + 8 - (leading_zeros(digits) >> 3)
