"""Counting what a corpus's translators do with decimals, groups and times."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from mtfarm.core.text.clock_times import HALF_DAY, find_times
from mtfarm.core.text.number_copies import copies
from mtfarm.core.text.number_styles import style_of
from mtfarm.core.text.numerals import Numeral, plain, prose, read_numeral
from mtfarm.core.text.quantities import Role, read_line
from mtfarm.core.text.rules import NUMBER_FIELDS

#: A habit needs this many distinct examples, and this share of all that bear on it.
MIN_EXAMPLES, MIN_SHARE = 8, 0.6

#: The most pairs with numbers that are studied.
MAX_PAIRS = 5000

_HINT = re.compile(r"\d[.,'’ \xa0\u2009\u202f]\d")
_SIGN = re.compile(r"\D")

#: A field of `TextRules`, the value that a pair shows for it, and the number that shows it.
_Example = tuple[str, str | int, str]


def number_habits(pairs: Iterable[tuple[str, str]], langs: tuple[str, str]) -> dict[str, str | int]:
    """Return those fields of `TextRules` about numbers for which the pairs show a clear habit."""
    style, usual = map(style_of, langs)
    if not style or not usual:
        return {}
    telling = (pair for pair in pairs if _HINT.search(pair[0]) or HALF_DAY.search(pair[0]))
    studied = [pair for _, pair in zip(range(MAX_PAIRS), telling, strict=False)]
    habits = _habits(own for source, _ in studied for own in _source_signs(source, langs[0]))
    sign = str(habits.get("source_decimal_sign", style.decimal_sign))
    habits |= _habits(own for pair in studied for own in _examples(*pair, langs[0], sign))
    if habits.get("group_sign") == habits.get("decimal_sign", usual.decimal_sign):
        del habits["group_sign"]  # Its translators leave `1,500`, which their readers misread.
    return habits


def _habits(examples: Iterable[_Example]) -> dict[str, str | int]:
    """A number counts once in each form, so that a repeated notice does not make a habit."""
    counts = defaultdict[str, Counter[str | int]](Counter)
    for name, value, _ in dict.fromkeys(examples):
        counts[name][value] += 1
    return {
        name: value
        for name, own in counts.items()
        for value, count in own.most_common(1)
        if count >= max(MIN_EXAMPLES, MIN_SHARE * own.total()) and value in NUMBER_FIELDS[name]
    }


def _source_signs(source: str, lang: str) -> Iterator[_Example]:
    """Yield the decimal signs of the quantities that can be read in only one way."""
    found = (read_line(source, lang, sign, ()) for sign in ".,")
    for figure, role, numeral in set.intersection(*map(set, found)):
        if role is Role.QUANTITY and numeral and numeral.fraction:
            yield "source_decimal_sign", figure.text[-len(numeral.fraction) - 1], figure.text


def _examples(source: str, target: str, lang: str, decimal_sign: str) -> Iterator[_Example]:
    text = prose(target, ())
    for (original, role, numeral), figure in copies(
        read_line(source, lang, decimal_sign, ()), text
    ):
        if role is Role.QUANTITY and numeral:
            yield from ((*own, original.text) for own in _signs(numeral, figure.text))
    if HALF_DAY.search(source):
        written = find_times(text, "en")
        marked = {time.value for time in written if time.marked}
        plainly = {time.face for time in written if not time.marked}
        for time in find_times(prose(source, ()), lang):
            if time.marked and time.value in marked:
                yield "clock", 12, str(time.value)
            elif time.marked and time.of_day != time.hour and time.value in plainly:
                yield "clock", 24, str(time.value)


def _signs(numeral: Numeral, text: str) -> Iterator[tuple[str, str | int]]:
    """Yield what a translator's way of writing this number shows."""
    readings = (read_numeral(text, sign) for sign in ".,")
    if not any(own and own[:2] == numeral[:2] for own in readings):
        return
    if numeral.fraction:
        yield "decimal_sign", text[-len(numeral.fraction) - 1]
    if numeral.grouped:
        sign = "".join(_SIGN.findall(text)[: -1 if numeral.fraction else None][:1])
        if len(numeral.whole) == 4:
            yield "grouped_digits", 4 if sign else 5
        if sign or len(numeral.whole) > 4:
            # A number must not be broken at the end of a line.
            yield "group_sign", "\xa0" if plain(sign) == " " and sign != "\u202f" else sign
