"""Reading the numbers of a text as a reader of its language does."""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache

from mtfarm.core.translate.check.locales import Language

_VULGAR = "¼-¾⅐-⅞"
HAS_NUMERAL = re.compile(rf"[\d{_VULGAR}]")
_NUMERAL = re.compile(
    r"(?=[\d.¼-¾⅐-⅞])(?:"
    r"(?P<hour>[01]?\d|2[0-4])"
    r"(?:(?::| ?h ?|[時时点點]|시 ?| Uhr )(?P<minute>[0-5]\d)(?![\d:]|[.,]\d)"
    r"|(?P<half_past>[時时点點]半|시 ?반)"
    r"|(?:\.(?P<dotted>[0-5]\d))?(?: o['’]clock)?(?=\s?[aApP]\.?\s?[mM]\b))"
    r"(?:\s?(?P<half>[aApP])\.?\s?[mM]\b)?"
    rf"|(?:(?P<whole>\d{{1,6}}) ?)?(?:(?P<vulgar>[{_VULGAR}])"
    r"|(?<![\d/])(?P<above>[1-7])[/⁄](?P<below>[2-8])(?![\d/]))"
    r"|(?P<digits>\d{1,3}(?>(?:[ \xa0\u202f\u2009'’]\d{3}(?!\d))+)(?:[.,]\d++)?"
    r"|(?:(?<![\w.)\ufffc])\.)?\d++(?>(?:[.,٫٬]\d++)*)))"
)
_SEPARATOR = re.compile(r"\D")
_GROUPED = re.compile(r"([1-9]\d{0,2}(\D)(?>(?:\d{2,3}\2)*)\d{3})(?:(?!\2)([.,])(\d+))?")
_DATE = re.compile(
    r"\d\d?\.\d\d?\.(?:(?:19|20)\d\d|0\d)|[0-3]\d\.[01]?\d\.\d\d|\d{4}\.\d\d?\.\d\d?"
)
_DECADE = re.compile(r"['’]?s\b|-?er|年代|-?[хе]\b|-tal|'erne")
_RANGE_END = re.compile(r".[-–/]\Z|\d{4} [^\W\d]{1,8} \Z")
_ARABIC = str.maketrans("٫٬", ".'")

#: A longer run of digits is an identifier, and has no value.
_MAX_DIGITS = 30


@dataclass(slots=True)
class Numeral:
    """Two numerals say the same if they share a reading."""

    text: str
    start: int
    end: int
    readings: list[Hashable]
    #: Its value without any word such as `million`, if it is a plain number.
    value: int | Fraction | None = None
    #: The numbers that a translation may write apart, as the day, month and year of a date.
    parts: list["Numeral"] = field(default_factory=list)
    #: Its hour and minute, if it can be a time, and "a" or "p" if it says which half of the day.
    time: tuple[int, int] | None = None
    half: str = ""
    scale: int = 1
    is_part: bool = False


def read_numerals(text: str, lang: Language, decimal_sign: str) -> list[Numeral]:
    numerals = list(_numerals(text, decimal_sign))
    scaled: list[Numeral] = []
    for numeral in numerals:
        if numeral.value is not None:
            _apply_scale(numeral, text, lang)
            _add_short_year(numeral, text)
        last = scaled[-1] if scaled else None
        if last and last.scale > numeral.scale and not lang.spaced and last.end == numeral.start:
            _append(last, numeral, text)
            continue
        if last and last.value and last.scale == 1 < numeral.scale and numeral.start < last.end + 8:
            last.readings.append(last.value * numeral.scale)  # As in "2 to 3 million".
        scaled.append(numeral)
    return scaled


def _numerals(text: str, decimal_sign: str) -> Iterator[Numeral]:
    for found in _NUMERAL.finditer(text):
        numeral = Numeral(found[0], found.start(), found.end(), [])
        if digits := found["digits"]:
            _read_digits(numeral, digits, decimal_sign, text[found.end() : found.end() + 1])
        elif found["hour"]:
            hour, minute = int(found["hour"]), int(found["minute"] or found["dotted"] or 0)
            minute += 30 * bool(found["half_past"])
            numeral.time, numeral.half = (hour, minute), (found["half"] or "").lower()
            if not numeral.half:  # It may be a score, a ratio or a verse.
                numeral.parts = _parts(numeral, [found["hour"], found["minute"] or "0"])
        else:
            pieces = [found["whole"]] if found["whole"] else []
            if found["vulgar"]:
                share = Fraction(unicodedata.numeric(found["vulgar"])).limit_denominator(10)
            else:
                share = Fraction(int(found["above"]), int(found["below"]))
                numeral.parts = _parts(numeral, [*pieces, found["above"], found["below"]])
            numeral.value = share + int(found["whole"] or 0)
            numeral.readings.append(numeral.value)
        yield numeral


def _read_digits(numeral: Numeral, digits: str, decimal_sign: str, after: str) -> None:
    if not digits.isascii():
        digits = "".join(str(unicodedata.decimal(c, c)) for c in digits.translate(_ARABIC))
    pieces = _SEPARATOR.split(digits)
    if len(digits) > _MAX_DIGITS or (len(pieces) == 1 and len(digits) > 3 and digits[0] == "0"):
        numeral.readings.append(digits)
        return
    grouped = _GROUPED.fullmatch(digits) if len(pieces) > 1 else None
    if len(pieces) == 1:
        numeral.value = int(digits)
        numeral.time = (numeral.value, 0) if numeral.value <= 24 else None
    elif grouped and grouped[2] != decimal_sign:
        whole = int(_SEPARATOR.sub("", grouped[1]))
        numeral.value = Fraction(f"{whole}.{grouped[4]}") if grouped[4] else whole
        if grouped[2] == " " or (len(pieces) == 4 and not grouped[4]):  # Or a list, or an address.
            numeral.parts = _parts(numeral, pieces if grouped[2] == " " else [])
            numeral.readings.append(digits)
    elif len(pieces) == 2:
        numeral.value = Fraction(f"0{pieces[0]}.{pieces[1]}")
        foreign = decimal_sign not in digits
        if pieces[0] and "." in digits and int(pieces[0]) <= 24 and len(pieces[1]) == 2:
            numeral.time = int(pieces[0]), int(pieces[1])
        if pieces[0] and foreign and ("," in digits or after == "."):  # A pair, or a day and month.
            numeral.parts = _parts(numeral, pieces)
    else:
        numeral.readings.append(digits)
        if not grouped and ("." not in digits or _DATE.fullmatch(digits)):
            numeral.parts = _parts(numeral, pieces)
    if numeral.value is not None:
        numeral.readings.append(numeral.value)


def _parts(whole: Numeral, pieces: list[str]) -> list[Numeral]:
    values = [int(piece) for piece in pieces if piece]
    readings = ([n, n % 100] if 1900 <= n < 2100 else [n] for n in values)
    return [
        Numeral(whole.text, whole.start, whole.end, [*own], own[0], is_part=True)
        for own in readings
    ]


def _add_short_year(numeral: Numeral, text: str) -> None:
    """Let `1990s` equal `90er`, and `2010-2011` or `2010 to 2011` equal `2010-11`."""
    if not isinstance(year := numeral.value, int) or not (1900 <= year < 2100 or 20 <= year < 100):
        return
    if year % 10 == 0 and _DECADE.match(text, numeral.end):
        numeral.readings.append(year % 100 if year > 100 else 1900 + year)
    elif year > 100 and _RANGE_END.search(text, max(numeral.start - 16, 0), numeral.start):
        numeral.readings.append(year % 100)


def _apply_scale(numeral: Numeral, text: str, lang: Language) -> None:
    if numeral.value is None or not (found := _scale_pattern(lang).match(text, numeral.end)):
        return
    name = " ".join((found["long"] or found["short"]).lower().split())
    if not (scale := lang.scales.get(name)):
        return
    # `5m` may be metres, and `4K` a name.
    ambiguous = len(name) <= 2 and name.isascii() and name not in ("bn", "mn", "md")
    numeral.readings = [*(numeral.readings if ambiguous else ()), numeral.value * scale]
    numeral.scale, numeral.end, numeral.time, numeral.parts = scale, found.end(), None, []
    numeral.text = text[numeral.start : numeral.end]


def _append(first: Numeral, second: Numeral, text: str) -> None:
    """Make one numeral of the two halves of `1億2000万`."""
    total, more = first.readings[-1], second.readings[-1:]
    if isinstance(total, int | Fraction) and more and isinstance(more[0], int | Fraction):
        first.readings, first.scale, first.end = [total + more[0]], second.scale, second.end
        first.text = text[first.start : first.end][:_MAX_DIGITS]


@cache
def _scale_pattern(lang: Language) -> re.Pattern[str]:
    """Match a word such as `million` after a number. A long one may have another ending."""
    names = sorted(lang.scales, key=len, reverse=True)
    long, short = (
        "|".join(re.escape(n).replace(r"\ ", r"\s") for n in names if (len(n) > 4) == is_long)
        or "(?!)"
        for is_long in (True, False)
    )
    end = r"(?!\w)" if lang.spaced and lang.script != "Kore" else ""
    ending = r"[^\W\d]{0,3}" if end else ""
    return re.compile(rf"(?i)[\s-]?(?:(?P<long>{long}){ending}|(?P<short>{short})){end}")
