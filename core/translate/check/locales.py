"""What CLDR says of a language: its script, and its names for numbers, months, signs and units.

Each table is read when a text first needs it, so plain sentences load none.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache

import langcodes
from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_name, get_decimal_symbol
from babel.units import format_unit
from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from mtfarm.core.translate.check.word_lists import NUMBER_WORDS, SCALES

_UNSPACED = {"Hans", "Hant", "Hani", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}

#: Numbers that take the plural forms of most languages.
_SAMPLES = 1, 2, 5


class Language:
    def __init__(self, tag: str) -> None:
        parsed = langcodes.Language.get(tag).prefer_macrolanguage()
        self.code = {"no": "nb"}.get(parsed.language or "", parsed.language or "und")
        self.script = parsed.maximize().script or "Latn"
        self.spaced = self.script not in _UNSPACED
        self._region = parsed.territory

    @cached_property
    def locale(self) -> Locale:
        """The nearest locale that CLDR has, or else English."""
        for parts in (self.script, self._region), (self._region,), (self.script,), ():
            with suppress(UnknownLocaleError, ValueError):
                return Locale.parse("_".join(filter(None, (self.code, *parts))))
        return Locale("en")

    @cached_property
    def decimal_sign(self) -> str:
        return get_decimal_symbol(self.locale)

    @cached_property
    def percent_leads(self) -> bool:
        """Whether it writes `%50`, as Turkish does."""
        return bool(self.locale.percent_formats[None].pattern.startswith("%"))

    @cached_property
    def scales(self) -> dict[str, int]:
        """Map each word that multiplies a number, such as `million` or `万`, to its factor."""
        found: dict[str, int] = {}
        for counts in self.locale.compact_decimal_formats.values():
            for formats in counts.values():
                for size, format in formats.items():
                    name = " ".join(re.sub("[0'.]", "", format.pattern).lower().split())
                    if name and (zeros := format.pattern.partition(";")[0].count("0")):
                        found.setdefault(name, int(size) // 10 ** (zeros - 1))
        return found | SCALES.get(self.code, {})

    @cached_property
    def months(self) -> dict[int, set[str]]:
        """Each month's names and abbreviations."""
        tables = [own[w] for own in self.locale.months.values() for w in ("wide", "abbreviated")]
        return {n: {table[n].lower().rstrip(".") for table in tables} for n in range(1, 13)}

    @cached_property
    def late_hours(self) -> set[str]:
        """Its words for the afternoon, the evening and the night."""
        late = "pm", "afternoon", "evening", "night"
        periods = self.locale.day_periods.values()
        tables = (own.get(width, {}) for own in periods for width in ("wide", "abbreviated"))
        names = (name for own in tables for key, name in own.items() if key.startswith(late))
        return {name.lower().split()[-1] for name in names} - {"pm", "m."}

    @cached_property
    def _speller(self) -> RbnfEngine | None:
        code = {"nb": "no"}.get(self.code, self.code)
        code = "sr_Latn" if (code, self.script) == ("sr", "Latn") else code
        known = code in RbnfEngine.get_supported_languages()
        return RbnfEngine.for_language(code) if known else None

    @property
    def spells_numbers(self) -> bool:
        return self._speller is not None


@cache
def language(tag: str) -> Language:
    return Language(tag)


@lru_cache(maxsize=4096)
def spellings(number: int, lang: Language) -> frozenset[str]:
    """Return the number in words, as a cardinal and an ordinal, in every case and gender."""
    found = set(NUMBER_WORDS.get(lang.code, {}).get(number, "").split())
    for purpose in FormatPurpose.CARDINAL, FormatPurpose.ORDINAL:
        with suppress(RbnfError, ValueError, RecursionError):  # It lacks such a rule.
            if lang._speller:
                found.update(lang._speller.format_number(number, purpose).text_by_ruleset.values())
    return frozenset(word.lower() for word in found if word and not word[0].isdigit())


@cache
def unit_names(unit: str, lang: Language, length: str) -> frozenset[str]:
    """Return the "long" or "short" names of one of CLDR's units, in lower case."""
    if not unit:
        return frozenset()
    return _names(format_unit(n, unit, length, locale=lang.locale) for n in _SAMPLES)  # type: ignore[arg-type]


@cache
def currency_names(code: str, lang: Language) -> frozenset[str]:
    names = [get_currency_name(code, n, lang.locale) for n in (None, *_SAMPLES)]
    return _names([*names, code])


def _names(phrases: Iterable[str]) -> frozenset[str]:
    """Of each phrase, keep what follows its number, or else what comes before."""
    parts = ([part for part in re.split(r"\d", phrase) if part.strip()] for phrase in phrases)
    return frozenset(" ".join(own[-1].lower().split()) for own in parts if own)
