"""Which form a language takes after a number: CLDR's categories, and gettext's `Plural-Forms`."""

import gettext
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar

from babel import Locale, UnknownLocaleError
from babel.messages.plurals import get_plural

from mtfarm.core.text.languages import base_language

Number = int | Decimal

#: CLDR's categories, in their usual order.
CATEGORIES = ("zero", "one", "two", "few", "many", "other")

_MILLIONS = (1_000_000, 2_000_000, 3_000_000)
#: The numbers that may serve as a form's sample, the best first. 5 takes the commonest plural.
WHOLE_SAMPLES = (5, 1, 2, 3, 4, *range(6, 200), 1000, *_MILLIONS, 0)
_FRACTIONS = tuple(map(Decimal, ("1.5", "2.5", "3.5", "0.5")))

_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=\s*([^;]+)")
_Form = TypeVar("_Form")


def category(number: Number, lang: str, *, ordinal: bool = False) -> str:
    locale = _locale(lang)
    return (locale.ordinal_form if ordinal else locale.plural_form)(number)


@lru_cache(maxsize=256)
def categories(lang: str, *, ordinal: bool = False) -> Mapping[str, tuple[Number, ...]]:
    """Map each of the language's categories to its samples, which are whole if it has any such."""
    found: dict[str, tuple[Number, ...]] = {}
    for numbers in (() if ordinal else _FRACTIONS), WHOLE_SAMPLES:
        found |= _grouped(numbers, lambda number: category(number, lang, ordinal=ordinal))
    return {name: found[name] for name in CATEGORIES if name in found}


@dataclass(frozen=True)
class PluralForms:
    """A gettext rule: its text in a header, and the samples of each of its forms."""

    text: str
    samples: tuple[tuple[int, ...], ...]

    def __len__(self) -> int:
        return len(self.samples)

    def form_of(self, sample: int) -> int:
        return next(form for form, numbers in enumerate(self.samples) if sample in numbers)

    @property
    def shares_singular(self) -> bool:
        """Whether the form of 1 also serves a higher number, such as 21."""
        return max(self.samples[self.form_of(1)]) > 1


@lru_cache(maxsize=256)
def parse_plural_forms(text: str) -> PluralForms | None:
    """Return the rule, or `None` if it is a template's or gives a form that it does not have."""
    if found := _FORMS.search(text):
        with suppress(ValueError, ZeroDivisionError):
            forms = _grouped(WHOLE_SAMPLES, gettext.c2py(found[2]))
            samples = tuple(forms.pop(form, ()) for form in range(int(found[1])))
            return None if forms else PluralForms(text, samples)
    return None


@lru_cache(maxsize=256)
def usual_plural_forms(lang: str) -> PluralForms:
    """Return CLDR's rule for whole numbers. Catalogues do without its form for millions."""
    rule = parse_plural_forms(get_plural(_locale(lang)).plural_forms)
    if rule and len(rule) == 3 and _MILLIONS in rule.samples:
        test = "n > 1" if rule.form_of(0) == rule.form_of(1) else "n != 1"
        rule = parse_plural_forms(f"nplurals=2; plural=({test});")
    assert rule
    return rule


def decimal_text(number: Number, lang: str) -> str:
    """Write a sample as a text in this language would have it, without grouping."""
    return str(number).replace(".", _locale(lang).number_symbols["latn"]["decimal"])


_Number = TypeVar("_Number", bound=Number)


def _grouped(
    numbers: Iterable[_Number], form_of: Callable[[_Number], _Form]
) -> dict[_Form, tuple[_Number, ...]]:
    found: dict[_Form, list[_Number]] = {}
    for number in numbers:
        found.setdefault(form_of(number), []).append(number)
    return {form: tuple(own) for form, own in found.items()}


@lru_cache(maxsize=256)
def _locale(lang: str) -> Locale:
    """A language that CLDR does not know gets the rules of English."""
    for code in lang, base_language(lang):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(code, sep="-")
    return Locale("en")
