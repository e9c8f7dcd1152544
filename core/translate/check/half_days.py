"""Whether a translation keeps the half of the day that `a.m.` or `p.m.` gives a time."""

import re
from functools import cache

from mtfarm.core.translate.check.locales import Language
from mtfarm.core.translate.check.numerals import Numeral

#: CLDR's periods that lie in the other half. The night lies in both.
_OTHER_PERIODS = {"a": ("pm", "afternoon", "evening"), "p": ("am", "morning")}
_ENGLISH_PERIODS = re.compile(r"(?i)morning|noon|midday|evening|night|dawn|dusk")

#: How many characters before and after a time may hold the name of its period.
_BEFORE, _AFTER = 4, 24


def in_other_half(
    ours: list[Numeral],
    source: str,
    theirs: list[Numeral],
    target: str,
    own: Language,
    other: Language,
) -> list[str]:
    """Return the times that the target moves, as `5 Uhr morgens` does `5 p.m.`

    Only a source that speaks of one half is judged, and not near noon or midnight.
    """
    halves = {numeral.half for numeral in ours if numeral.half}
    if len(halves) != 1 or _ENGLISH_PERIODS.search(source):
        return []
    if _names_of_other(half := halves.pop(), own).search(source):
        return []
    hours = {n.time[0] % 12: n.text for n in ours if n.half and n.time and 0 < n.time[0] % 12 < 11}
    names = _names_of_other(half, other)
    return [
        hours[n.time[0] % 12]
        for n in theirs
        if n.time and n.time[0] % 12 in hours
        if names.search(target, max(n.start - _BEFORE, 0), n.end + _AFTER)
    ]


def spelled_hours(hour: int, half: str, text: str, lang: Language) -> list[int]:
    """Return the numbers whose words can stand for a full hour in this text, in lower case."""
    if half != "p" or hour >= 12:
        return [hour, hour % 12]
    said = any(word in text for word in lang.late_hours) or re.search(r"\bp\.?\s?m\b", text)
    return [hour + 12, hour] if said else [hour + 12]


@cache
def _names_of_other(half: str, lang: Language) -> re.Pattern[str]:
    """Match the language's words, other than `a.m.` and `p.m.`, for the other half of the day."""
    periods = lang.locale.day_periods["format"]["wide"].items()
    names = {name for key, name in periods if key.startswith(_OTHER_PERIODS[half])}
    words = (re.escape(name) for name in names if not re.fullmatch(r"(?i)[ap]\W*m\W*", name))
    edge = r"\b" if lang.spaced else ""
    return re.compile(rf"(?i){edge}(?:{'|'.join(sorted(words)) or '(?!)'}){edge}")
