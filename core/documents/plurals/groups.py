"""Plurals that a file keeps as a text for each CLDR category, as Android, Rails and i18next do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from mtfarm.core.documents.document import Document, Later
from mtfarm.core.documents.pairs.units import form_context, form_name, singular_context
from mtfarm.core.documents.plurals.counts import ask_with_sample, find_count, with_sample
from mtfarm.core.text.format_arguments import arguments, differing_arguments
from mtfarm.core.text.inflecting_numbers import inflecting_numbers
from mtfarm.core.text.placeholders import Grammar
from mtfarm.core.text.plural_rules import Number, categories, category
from mtfarm.core.text.spans import find_placeholders

_Forms = Mapping[str, "Form"]


class Form(NamedTuple):
    """One of the forms that a plural's translation has."""

    #: The category of the source's text that it translates.
    source: str
    samples: tuple[Number, ...]
    #: Its name in a memory, which is the same as for a PO file's form. A singular has none.
    name: str | None
    #: Whether it serves only millions, so that a person's translation is complete without it.
    optional: bool = False


@dataclass(frozen=True)
class Plural:
    """A plural's `texts` by category. It has at least one."""

    texts: Mapping[str, str]
    ordinal: bool = False

    def forms(self, langs: tuple[str, str]) -> _Forms:
        """Return the forms of its translation by category, in CLDR's order."""
        singular, plural = (sorted(find_placeholders(self.text(n, langs[0]))) for n in (1, 5))
        return _forms(tuple(self.texts), langs, self.ordinal, singular == plural)

    def ask(
        self,
        document: Document,
        form: Form,
        context: str = "",
        entry: int | None = None,
        *,
        grammar: Grammar | None = None,
    ) -> Later:
        """Request one form's translation. `grammar` is that of `texts[form.source]`."""
        text, lang = self.texts[form.source], document.langs[0]
        document.reserve(text, forms=1)
        if not form.samples:
            return document.ask_message(text, context, entry, grammar=grammar)
        plural = self.text(5, lang)
        other = plural if text != plural or not form.name else None
        later = document.ask_message(text, context, entry, other, grammar=grammar)
        document.messages[-1].form = form.name
        count = find_count(self.text(1, lang), plural)
        return ask_with_sample(document, later, count, form.samples, grammar) if count else later

    def units(
        self, translation: "Plural", langs: tuple[str, str], *, memory: bool
    ) -> Iterator[tuple[str, str, str]]:
        """Yield each (end of the context, source, target).

        A corpus gets the forms for 1 and 5, and those with sample numbers. A `memory` gets all.
        """
        singular, plural = (self.text(number, langs[0]) for number in (1, 5))
        known = (arguments(singular) | arguments(plural)).keys()
        for name, form in self.forms(langs).items():
            text, target = self.texts[form.source], translation.texts.get(name, "")
            if memory and form.samples and arguments(target).keys() <= known:
                if form.name:
                    yield form_context("", form.name), plural, target
                else:
                    yield singular_context("", plural), text, target
            is_singular = 1 in form.samples and text != plural
            stands_alone = is_singular and not (memory and differing_arguments(text, target))
            if stands_alone or 5 in form.samples or not form.samples:
                yield "", text, target
        if memory or self.ordinal or not (count := find_count(singular, plural)):
            return
        for number in inflecting_numbers(langs[1]):
            target = translation.texts.get(category(number, langs[1]), "")
            ours = with_sample(self.text(number, langs[0]), count, [number], langs[0])
            if ours and (theirs := with_sample(target, count, [number], langs[1])):
                yield "", ours.text, theirs.text

    def text(self, number: Number, lang: str) -> str:
        """Return the form that serves this number."""
        return self.texts[_serving(number, tuple(self.texts), lang, self.ordinal)]


def required_categories(lang: str) -> list[str]:
    """Return the categories that a person's plural needs. `other` can serve for millions."""
    return [name for name, numbers in categories(lang).items() if not _is_optional(numbers)]


def _is_optional(numbers: Sequence[Number]) -> bool:
    return min(numbers) >= 1_000_000


@lru_cache(maxsize=1024)
def _serving(number: Number, given: tuple[str, ...], lang: str, ordinal: bool) -> str:
    """Return the one of the `given` categories that serves this number."""
    own = category(number, lang, ordinal=ordinal)
    return next((name for name in (own, "other") if name in given), given[-1])


@lru_cache(maxsize=1024)
def _forms(
    given: tuple[str, ...], langs: tuple[str, str], ordinal: bool, singular_counts: bool
) -> _Forms:
    """Russian's `one` also serves 21, so it comes from a singular only if that shows its count."""
    ours, theirs = (categories(lang, ordinal=ordinal) for lang in langs)
    forms = {}
    # Rails and i18next take a `zero` for 0 in any language.
    if "zero" in given and "zero" not in ours and theirs.get("zero", (0,)) == (0,):
        forms["zero"] = Form("zero", (), None)
    for name, numbers in theirs.items():
        first = numbers[0] if singular_counts else next((n for n in numbers if n > 1), numbers[0])
        source = _serving(first, given, langs[0], ordinal)
        samples = tuple(n for n in numbers if _serving(n, given, langs[0], ordinal) == source)
        label = f"ordinal {name}" if ordinal else form_name(numbers)
        forms.setdefault(name, Form(source, samples, label, _is_optional(numbers)))
    return forms
