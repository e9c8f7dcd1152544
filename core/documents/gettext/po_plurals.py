"""The forms of a PO file's plural: which string each translates, and how a memory keeps them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from mtfarm.core.documents.document import Document, Later, Message
from mtfarm.core.documents.gettext.po_syntax import Entry
from mtfarm.core.documents.pairs.units import form_context, form_name, singular_context
from mtfarm.core.documents.plurals.counts import ask_with_sample, find_count, with_sample
from mtfarm.core.text.format_arguments import arguments, differing_arguments
from mtfarm.core.text.inflecting_numbers import inflecting_numbers
from mtfarm.core.text.placeholders import Grammar
from mtfarm.core.text.plural_rules import Number, PluralForms, categories
from mtfarm.core.text.spans import find_spans


def ask_forms(
    document: Document,
    entry: Entry,
    number: int,
    rule: PluralForms,
    kept: Mapping[int, str],
    grammar: Grammar | None,
) -> list[Later]:
    """Return each form's `kept` translation, or request one where it has none."""
    singular, plural = entry.source.texts[0], entry.source.texts[1] or entry.source.texts[0]
    count, forms = find_count(singular, plural), list[Later]()
    for form, numbers in enumerate(rule.samples):
        if had := kept.get(form):
            forms.append(partial(str, had))
            continue
        samples: Sequence[Number] = [n for n in numbers if n != 1] or _fractions(document.langs[1])
        text, other = plural, None
        if 1 in numbers and _takes_singular(singular, plural, rule):
            text, other, samples = singular, plural, [1]
        later = document.ask_message(text, entry.context, number, other, grammar=grammar)
        document.messages[-1].form = form_name(numbers)
        forms.append(ask_with_sample(document, later, count, samples, grammar) if count else later)
    return forms + [partial(str, had) for form, had in kept.items() if form >= len(rule)]


def are_exact(messages: Sequence[Message]) -> bool:
    """Whether the memory's matches for an entry's forms were approved as just those forms.

    A memory that lacks a form gives the one for 5 in its place, so the two must differ. Only the
    form for 1 alone may drop an argument, or else `msgfmt` might refuse it.
    """
    general = next((own.match for own in messages if own.form == "5"), None)
    special = (own for own in messages if own.form not in (None, "5", "fraction"))
    is_distinct = all(own.match not in (None, general) for own in special)
    fits = all(
        own.format.accepts(own.match) for own in messages if own.form and own.format and own.match
    )
    return is_distinct and fits and not any(own.borrowed for own in messages)


def plural_units(
    entry: Entry, rule: PluralForms, *, memory: bool
) -> Iterator[tuple[str, str, str]]:
    """Yield the (context, source, target) for 1 and for 5, after any other forms for a `memory`."""
    (singular, plural), context = entry.source.texts, entry.context
    targets = [*entry.targets, *[""] * len(rule)]
    for form, numbers in enumerate(rule.samples if memory else ()):
        # The form for one number alone, such as Arabic's dual, need not show it.
        fits = _needs_plural(plural, plural, targets[form]) and len(numbers) == 1
        fits |= not differing_arguments(plural, targets[form])
        if fits and 5 not in numbers and (name := form_name(numbers)):
            yield form_context(context, name), plural, targets[form]
    one = targets[rule.form_of(1)] if len(rule) > 1 else ""
    if memory and singular == plural and not differing_arguments(plural, one):
        yield singular_context(context, plural), singular, one
    elif not _needs_plural(singular, plural, one):
        yield context, singular, one
    elif not rule.shares_singular:
        yield singular_context(context, plural), singular, one
    elif not memory or differing_arguments(plural, one):
        yield context, singular, one
    yield context, plural, targets[rule.form_of(5)]


def sampled_units(
    entry: Entry, rule: PluralForms, langs: tuple[str, str]
) -> Iterator[tuple[str, str, str]]:
    """Yield the forms with the numbers for their count from which a system learns to inflect."""
    singular, plural = entry.source.texts
    if not (numbers := inflecting_numbers(langs[1])) or not (count := find_count(singular, plural)):
        return
    targets = [*entry.targets, *[""] * len(rule)]
    for number in numbers:
        source = with_sample(singular if number == 1 else plural, count, [number], langs[0])
        target = with_sample(targets[rule.form_of(number)], count, [number], langs[1])
        if source and target:
            yield entry.context, source.text, target.text


def _fractions(lang: str) -> Sequence[Number]:
    """The samples of the language's category for fractions alone, if it has one."""
    return next((own for own in categories(lang).values() if not isinstance(own[0], int)), ())


def _takes_singular(singular: str, plural: str, rule: PluralForms) -> bool:
    """Whether the form for 1 translates the singular.

    It does not if it is the only form, or if it also serves 21 and the placeholders differ.
    """
    one, many = ([span[0] for span in find_spans(text)] for text in (singular, plural))
    return len(rule) > 1 and not (rule.shares_singular and one != many)


def _needs_plural(singular: str, plural: str, target: str) -> bool:
    """Whether the singular's translation has the right arguments only as a form of this plural.

    `%d file` may become `un fichier`, and `One file` may become `%d fichier`.
    """
    given = arguments(singular) | arguments(plural)
    return bool(differing_arguments(singular, target)) and arguments(target).keys() <= given.keys()
