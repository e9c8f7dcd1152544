"""How a locale writes numbers, by CLDR, and how a system's corpus departs from that."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

import langcodes
from babel import Locale, UnknownLocaleError

from mtfarm.core.text.languages import base_language
from mtfarm.core.text.rules import TextRules

# These have a `minimumGroupingDigits` of 2 in CLDR, which Babel leaves out: `1500`, but `15 000`.
_LATE_GROUPING = {"be", "bg", "et", "hu", "hy", "it", "ka", "lv", "pl", "sl", "sq"}
_LATE_GROUPING_REGIONS: dict[str, set[str | None]] = {
    "es": {None, "ES", "EA", "GQ", "IC", "PH"},
    "pt": {"PT"},
}


@dataclass(frozen=True)
class NumberStyle:
    decimal_sign: str
    group_sign: str
    #: The digits in each group but the last, which has three. India has two.
    group_size: int
    #: The fewest digits that are divided into groups.
    grouped_digits: int
    #: 12 if a time keeps its `a.m.` or `p.m.`, and otherwise 24.
    clock: int
    time_sign: str
    #: The first word in the Unicode names of its script's letters and digits, such as `ARABIC`.
    script: str


@lru_cache(maxsize=256)
def locale_of(tag: str) -> Locale | None:
    """Return CLDR's locale for the tag, or else for its language. A rare language has none."""
    parts = langcodes.Language.get(tag)
    for region in parts.territory, None:
        for name in parts.language, base_language(tag):
            for script in parts.script, None:
                try:
                    return Locale.parse("_".join(filter(None, [name, script, region])))
                except (UnknownLocaleError, ValueError):
                    continue
    return None


@lru_cache(maxsize=256)
def style_of(tag: str) -> NumberStyle | None:
    """Return the locale's style for Latin digits."""
    if not (locale := locale_of(tag)):
        return None
    signs, time = locale.number_symbols["latn"], locale.time_formats["short"].pattern
    regions = _LATE_GROUPING_REGIONS.get(locale.language, ())
    late = locale.language in _LATE_GROUPING or locale.territory in regions
    writes_pm = re.fullmatch(r"(?i)p\W*m\W*", locale.day_periods["format"]["abbreviated"]["pm"])
    letter = next(filter(str.isalpha, locale.days["format"]["wide"][0]))
    return NumberStyle(
        signs["decimal"],
        signs["group"],
        group_size=2 if locale.decimal_formats[None].grouping[1] == 2 else 3,
        grouped_digits=5 if late else 4,
        clock=12 if writes_pm and "h:" in time else 24,
        time_sign="." if "H.m" in time else ":",
        script=unicodedata.name(letter).split()[0],
    )


@lru_cache(maxsize=256)
def styles_of(rules: TextRules) -> tuple[NumberStyle, NumberStyle] | None:
    """Return the styles of a system's source and target, if CLDR has both languages."""
    source, usual = style_of(rules.source_lang), style_of(rules.target_lang)
    if not source or not usual:
        return None
    decimal = rules.decimal_sign or usual.decimal_sign
    # One sign cannot serve both ends. A space divides groups for any reader.
    groups = (rules.group_sign, usual.group_sign, "\xa0")
    target = replace(
        usual,
        decimal_sign=decimal,
        group_sign=next(sign for sign in groups if sign not in (None, decimal)) or "",
        grouped_digits=rules.grouped_digits or usual.grouped_digits,
        clock=rules.clock or usual.clock,
    )
    return replace(source, decimal_sign=rules.source_decimal_sign or source.decimal_sign), target
