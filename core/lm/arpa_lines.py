"""Parsing the n-gram lines of an ARPA file: a log probability, the words, and perhaps a backoff."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.lm.arpa_words import Spellings

#: What is wrong with a line.
FINE, BAD_NUMBER, BAD_FIELDS, BAD_WORD = range(4)

#: The logarithm of zero, in base 10, by SRILM's convention.
LOG_ZERO = -99.0

_LARGEST = 1e6
_TAB, _NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\t\n +-.09e"
_INFINITY, _LOWER_CASE = tuple(b"infinity"), 0x20
_TENTHS = np.array([10.0**-power for power in range(32)])


class Lexicon(NamedTuple):
    """A hash table from spellings to ids."""

    spellings: Spellings
    ids: NDArray[np.int32]  # [spellings]
    slots: NDArray[np.int32]  # [a power of two] A spelling, or -1.

    @classmethod
    def of(cls, ids: dict[str, int]) -> Self:
        slots = np.full(2 << len(ids).bit_length(), -1, np.int32)
        lexicon = cls(Spellings.of(list(ids)), np.array(list(ids.values()), np.int32), slots)
        _fill(lexicon)
        return lexicon


@step
def parse_lines(
    text: NDArray[np.uint8],
    lexicon: Lexicon,
    words: NDArray[np.int32],
    weights: NDArray[np.float32],
) -> tuple[int, int, int]:
    """Fill a row of `words`, and two natural logarithms in `weights`, from each line.

    Every line ends in a line feed. Gives the first fault, with its row and field.
    """
    end, order = wide(0), words.shape[1]
    for row in range(len(words)):
        weights[row, 1], field = 0.0, 0
        start, end = _next_field(text, end)
        while start < end:
            if field > order + 1:
                return BAD_FIELDS, row, field
            if 0 < field <= order:
                spelling = lexicon.slots[_slot(lexicon, text, start, end)]
                if spelling < 0:
                    return BAD_WORD, row, field
                words[row, field - 1] = lexicon.ids[spelling]
            else:
                number = _number(text, start, end)
                if not abs(number) <= _LARGEST:
                    return BAD_NUMBER, row, field
                weights[row, min(field, 1)] = number * math.log(10)
            field += 1
            start, end = _next_field(text, end)
        if field <= order:
            return BAD_FIELDS, row, field
        end += 1
    return FINE, 0, 0


@step
def _next_field(text: NDArray[np.uint8], start: int) -> tuple[int, int]:
    """The range of the line's next field, which is empty at its line feed."""
    while text[start] == _SPACE or text[start] == _TAB:
        start += 1
    end = start
    while text[np.uint64(end)] > _SPACE or text[end] not in (_SPACE, _TAB, _NEWLINE):
        end += 1
    return start, end


@step
def _number(text: NDArray[np.uint8], at: int, end: int) -> float:
    """A decimal number as C writes it, `LOG_ZERO` for minus infinity, or else NaN."""
    sign, at = _sign(text, at)
    value, after = _digits(text, at, 0.0)
    digits, exponent = after - at, 0.0
    if text[after] == _POINT:
        point = after
        value, after = _digits(text, point + 1, value)
        digits, exponent = digits + after - point - 1, float(point + 1 - after)
    if not digits:
        return LOG_ZERO if sign < 0 and _is_infinity(text, at, end) else math.nan
    if text[after] | _LOWER_CASE == _E:
        direction, first = _sign(text, after + 1)
        power, after = _digits(text, first, 0.0)
        exponent += direction * power if after > first else math.nan
    scale = _TENTHS[int(-exponent)] if 0 <= -exponent < len(_TENTHS) else 10.0**exponent
    return sign * value * scale if after == end else math.nan


@step
def _sign(text: NDArray[np.uint8], at: int) -> tuple[float, int]:
    return (-1.0, at + 1) if text[at] == _MINUS else (1.0, at + (text[at] == _PLUS))


@step
def _digits(text: NDArray[np.uint8], at: int, value: float) -> tuple[float, int]:
    """Append the digits here to a value."""
    while _ZERO <= text[at] <= _NINE:
        value = value * 10 + (text[at] - _ZERO)
        at += 1
    return value, at


@step
def _is_infinity(text: NDArray[np.uint8], start: int, end: int) -> bool:
    at = start
    while at < min(end, start + 8) and text[at] | _LOWER_CASE == _INFINITY[at - start]:
        at += 1
    return at == end and end - start in (3, 8)


@step
def _slot(lexicon: Lexicon, text: NDArray[np.uint8], start: int, end: int) -> int:
    """The slot of these bytes, or the free one where they belong. The hash is FNV-1a."""
    letters, starts = lexicon.spellings
    code, mask = 0x811C9DC5, len(lexicon.slots) - 1
    for at in range(start, end):
        code = (code ^ wide(text[at])) * 0x01000193 & 0xFFFFFFFF
    slot = (code ^ code >> 15) & mask
    while lexicon.slots[slot] >= 0:
        spelling = lexicon.slots[slot]
        if starts[spelling + 1] - starts[spelling] == end - start:
            at, offset = start, starts[spelling] - start
            while at < end and text[at] == letters[at + offset]:
                at += 1
            if at == end:
                break
        slot = (slot + 1) & mask
    return slot


@step
def _fill(lexicon: Lexicon) -> None:
    letters, starts = lexicon.spellings
    for spelling in range(len(lexicon.ids)):
        lexicon.slots[_slot(lexicon, letters, starts[spelling], starts[spelling + 1])] = spelling
