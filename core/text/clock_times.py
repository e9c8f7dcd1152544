"""Times of day on the twelve-hour clock, and what a translation has made of them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from mtfarm.core.text.languages import base_language
from mtfarm.core.text.number_styles import NumberStyle, locale_of

#: A quick test for a text that may have a time with `a.m.` or `p.m.`
HALF_DAY = re.compile(r"[0-9](?:\s|<[^<>]*+>|&\w++;|o['’]clock)*[aApP]\.?\s?[mM]\b")

_TIME = regex.compile(
    r"(?<![\p{Lu}\p{Ll}\d_\p{Sc}]|\d[.,:])(?P<hour>[01]?[0-9]|2[0-4])"
    r"(?:(?P<sign>[:.]|\s?[hu時时点點시]\s?)(?P<minutes>[0-5][0-9](?::[0-5][0-9])?))?(?![.,:]?\d)"
    r"(?:(?P<gap>\s*+(?:o['’]clock\s++)?)"
    r"(?P<half>[aApP])(?:(?P<dot>\.)(?:\s(?=[mM]\b))?)?[mM](?(dot)\.?|(?![\p{Lu}\p{Ll}\d])))?"
)
_UNIT = regex.compile(
    r"(?i)\s?(?:(?:uhr|h|hs|hrs|heures?|horas?|uur|ore|óra\w*|hod\w*|час\w*|godz\w*)\b|[時时点點시])"
)
_DASH = regex.compile(r"[-–—/]")
_LINK = regex.compile(r"(?i)\s?[-–—]\s?|,?\s(?:to|and|or|until|till|through)\s")
_ANY_LINK = regex.compile(r"\s?[-–—]\s?|(?:\s\p{L}{1,5}){1,2}\s")
_NOT_AN_HOUR = regex.compile(
    r"(?ri)\b(?:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w{0,6}\.?|room|gate|day)\s\Z"
)
#: After `p.m.`, these show that its stop also ends the sentence.
_NEW_SENTENCE = regex.compile(
    r"""["'”’»)\]\s]*+\Z|["'”’»)]*+\s++["'“‘(]?(?!\p{Lu}{2,5}\b|\w++(?:\s\w++)?\s[tT]ime\b"""
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?\b|Eastern|Central|Mountain|Pacific"
    r"|(?:Jan|Feb|Aug|Sept?|Oct|Nov|Dec|March|April|May|June|July)\w*+\.?\s\d)\p{Lu}"
)
#: How far from a time a word such as `nachmittags` may stand.
_REACH = 30


class Time(NamedTuple):
    """A number that may be a time. `hour` is as written, and `of_day` from 0 to 23 if known."""

    start: int
    end: int
    hour: int
    sign: str
    minutes: str
    of_day: int | None
    #: Whether it has an `a.m.` or `p.m.` of its own, and whether that ends the sentence.
    marked: bool
    final: bool

    @property
    def face(self) -> tuple[int, str]:
        return self.hour, self.minutes or "00"

    @property
    def value(self) -> tuple[int | None, str]:
        return self.of_day, self.minutes or "00"


def find_times(text: str, lang: str) -> list[Time]:
    """Return all that may be a time. In `3 to 5 p.m.` both have their hour of the day."""
    english, times = base_language(lang) == "en", []
    for match in _TIME.finditer(text):
        hour, minutes, half = int(match["hour"]), match["minutes"] or "", match["half"] or ""
        is_word = half == "a" and not (english or match["dot"])  # As the German `am`.
        fits = 0 < hour <= 12 or (minutes and (hour > 12) == (half in "pP"))
        of_day, end = None, match.start("gap") if half else match.end()
        if marked := bool(half and fits and not is_word):
            of_day, end = hour % 12 + 12 * (half in "pP"), match.end()
        final = text[end - 1] == "." and bool(_NEW_SENTENCE.match(text, end))
        final = final and not _UNIT.match(text, end)
        sign = match["sign"] or ""
        times.append(Time(match.start(), end, hour, sign, minutes, of_day, marked, final))
    for n in reversed(range(len(times) - 1)):
        time, later = times[n : n + 2]
        if later.of_day is not None and not time.marked and _shares_half(text, time, later):
            # `11-1 p.m.` begins in the other half of the day.
            other = time.hour % 12 > later.of_day % 12
            times[n] = time._replace(of_day=time.hour % 12 + 12 * ((later.of_day >= 12) != other))
    return times


def _shares_half(text: str, time: Time, later: Time) -> bool:
    gap, before = text[time.end : later.start], text[max(0, time.start - 12) : time.start]
    if not 0 < time.hour <= 12 or (before.endswith(("/", "-")) and before[-2:-1].isdecimal()):
        return False
    if _DASH.fullmatch(gap):
        return True
    linked = _LINK.fullmatch(gap) or (gap == ", " and not later.marked)
    return bool(linked) and bool(time.minutes or not _NOT_AN_HOUR.search(before))


def retimed(
    source: str, target: str, langs: tuple[str, str], style: NumberStyle
) -> Iterator[tuple[int, int, str]]:
    """Yield the edits that give each of the source's times its value in the target.

    Both texts are `prose`. An edit is a start, an end and the text for that range.
    """
    originals = find_times(source, langs[0])
    if not (known := {time.value: time for time in originals if time.of_day is not None}):
        return
    both = zip(find_times(target, "en"), find_times(target, langs[1]), strict=True)
    found = [english if english.value in known else own for english, own in both]
    # What the target says in full needs no mending, but perhaps another clock.
    said = Counter[tuple[int | None, str]]()
    bare: list[Time] = []
    for time in found:
        if time.value in known:
            said[time.value] += 1
            yield from _on_clock(time, known[time.value], source, target, style)
        elif (time.hour % 24, time.face[1]) in known and not 0 < time.hour <= 12:
            said[time.hour % 24, time.face[1]] += 1
        elif not time.marked:
            bare.append(time)
    for original, time in _bare_copies(originals, said, bare, found, target):
        if original.of_day == time.hour or _names_the_half(target, time, langs[1]):
            continue
        if style.clock == 24:
            yield time.start, time.end, _written(original, time.sign, target, time.end, style)
        elif original.marked:
            text = source[original.start : original.end].replace("\n", "")
            yield time.start, time.end + (text[-1] == target[time.end : time.end + 1] == "."), text


def _on_clock(
    time: Time, original: Time, source: str, target: str, style: NumberStyle
) -> Iterator[tuple[int, int, str]]:
    """Yield the edit for a time that was copied with its `p.m.`, minding the sentence's stop."""
    text = target[time.start : time.end]
    if style.clock == 12:
        if original.final and text.lower().endswith(".m"):
            yield time.end, time.end, "."
        elif (
            text[-1]
            == target[time.end : time.end + 1]
            == "."
            != source[original.end : original.end + 1]
        ):
            yield time.end, time.end + 1, ""
    elif "\n" not in text:  # Markup inside a time must stay.
        at_end = time.final and not any(map(str.isalnum, target[time.end : time.end + _REACH]))
        stop = time.final and (original.final or (at_end and source.rstrip().endswith(".")))
        # In a text in capitals, the next sentence's first word may look like a time zone.
        stop = stop or (original.final and text[-1] == "." and target.isupper())
        touches = target[time.end : time.end + 1].lower().islower()
        ending = "." * stop + " " * touches
        yield time.start, time.end, _written(time, "", target, time.end, style) + ending


def _written(time: Time, sign: str, target: str, end: int, style: NumberStyle) -> str:
    """Write a time on the 24-hour clock. Before a word such as `Uhr` an hour needs no minutes."""
    if not (time.minutes or sign) and _UNIT.match(target, end):
        return str(time.of_day)
    return f"{time.of_day}{sign or style.time_sign}{time.minutes or '00'}"


def _bare_copies(
    originals: list[Time],
    said: Counter[tuple[int | None, str]],
    bare: list[Time],
    found: list[Time],
    target: str,
) -> Iterator[tuple[Time, Time]]:
    """Pair the times that the target does not say in full with their copies that lack a `p.m.`"""
    lacking: dict[tuple[int, str], list[Time]] = {}
    for time in originals:
        said[time.value] -= 1
        if time.of_day is not None and said[time.value] < 0:
            lacking.setdefault(time.face, []).append(time)
    counts = {time.face for time in originals if time.of_day is None}
    openers = {
        time.start
        for time, later in pairwise(found)
        if (later.marked or later.minutes or _UNIT.match(target, later.end))
        and _ANY_LINK.fullmatch(target, time.end, later.start)
    }
    copies: dict[tuple[int, str], list[Time]] = {}
    for time in bare:
        is_time = time.minutes or time.start in openers or _UNIT.match(target, time.end)
        if is_time or time.face not in counts:
            copies.setdefault(time.face, []).append(time)
    for face, times in lacking.items():
        if len(times) == len(copies.get(face, ())):
            yield from zip(times, copies[face], strict=True)


def _names_the_half(target: str, time: Time, lang: str) -> bool:
    """Whether a word such as `nachmittags` stands near the time."""
    near = target[max(0, time.start - _REACH) : time.end + _REACH]
    return bool(_later_periods(lang).search(near))


@lru_cache(maxsize=64)
def _later_periods(lang: str) -> regex.Pattern[str]:
    """Return a pattern for the language's own words for the parts of the day from noon on."""
    locale, names, early = locale_of(lang), set[str](), set[str]()
    for context in locale.day_periods.values() if locale else ():
        for width in "abbreviated", "wide":
            for key, name in context[width].items():
                (early if key.startswith(("am", "morning")) else names).add(name)
    # The French night is `du matin`.
    names = {name for name in names - early if not re.fullmatch(r"(?i)p\W*m\W*", name)}
    short = {name for name in names if len(name) < 4 and name.lower().islower()}
    return regex.compile(
        r"(?i)\L<long>|(?<!\w)\L<short>(?!\w)", long=names - short or ["\0"], short=short or ["\0"]
    )
