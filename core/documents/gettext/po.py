"""Gettext catalogues: their finished pairs, and translating the entries that have none."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from mtfarm.core.documents.document import Document, Later, Message
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import Merged
from mtfarm.core.documents.gettext.po_drafts import (
    REMEMBERED,
    Draft,
    drafted_forms,
    match_notes,
    match_notes_in,
    needs_draft,
)
from mtfarm.core.documents.gettext.po_header import (
    DEFAULT_RULE,
    check_language,
    is_template,
    language_in,
    rewordings,
    rule_in,
)
from mtfarm.core.documents.gettext.po_plurals import (
    are_exact,
    ask_forms,
    plural_units,
    sampled_units,
)
from mtfarm.core.documents.gettext.po_syntax import Catalogue, header_fields
from mtfarm.core.documents.gettext.po_update import Gap, Update
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.placeholders import grammar_of_flags
from mtfarm.core.text.plural_rules import PluralForms


def declared_language(file: File) -> str | None:
    return language_in(header_fields(file))


def read_units(
    file: File, langs: tuple[str, str], *, memory: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Yield each non-fuzzy (context, source, target).

    A plural gives its forms for 1 and 5 and, for a `memory`, its others. For a corpus, a plural
    with many forms also gives each with a sample number.
    """
    catalogue = Catalogue(file)
    stated = language_in(catalogue.fields) or langs[1]
    if not any(is_language(stated, lang) for lang in langs):
        raise InputError(f"{file.name} has translations into {stated}, not {' or '.join(langs)}.")
    reverse = not is_language(stated, langs[1])
    rule, is_corpus = rule_in(catalogue.fields) or DEFAULT_RULE, not (memory or reverse)
    for entry in catalogue.messages:
        units = [(entry.context, entry.source.texts[0], entry.targets[0])]
        if entry.is_plural:
            units = list(plural_units(entry, rule, memory=memory and not reverse))
            units += sampled_units(entry, rule, langs) if len(rule) > 2 and is_corpus else ()
        for context, source, target in units:
            # A catalogue in the source's own language repeats its messages.
            if target.strip() and not entry.fuzzy and not (reverse and target == source):
                yield (entry.context, target, source) if reverse else (context, source, target)


def mark_up(document: Document) -> None:
    file, existing, langs = document.file, document.existing, document.langs
    given = Catalogue(file)
    is_own = existing is not None and existing.text == file.text
    other = existing if existing and existing.text.strip() and not is_own else None
    if not (template := is_template(given, langs, alone=not other)):
        check_language(given, langs)
    if other:
        update = Update(Catalogue(other), given, langs, template)
    else:
        # A catalogue that is its own target is a language's, unless it is a copy of the source's.
        template &= not is_own or (bool(language_in(given.fields)) and not rewordings(given))
        update = Update(given, None, langs, template)
    for entry in (gap.entry for gap in update.gaps):
        document.reserve(max(entry.source.texts, key=len), len(update.rule) * entry.is_plural)
    document.labels = [entry.source.texts[0] for entry in given.messages]
    update.fill(document, partial(_ask, document, update.rule))


def merge(new: File, old: File, langs: tuple[str, str]) -> Merged:
    """Return `old`, with `new`'s translations where it would have got drafts."""
    if not old.text.strip():
        return Merged(new.encode(new.text), 0)
    ours, theirs, document = Catalogue(new), Catalogue(old), Document(old, langs)
    update = Update(theirs, ours, langs, False)
    update.fill(document, _take)
    settled = {entry.key for entry in theirs.messages if not needs_draft(entry, update.rule)}
    kept = sum(entry.key in settled and bool(drafted_forms(entry)) for entry in ours.messages)
    return Merged(document.render(()), kept)


def _ask(
    document: Document, rule: PluralForms, gap: Gap, number: int, kept: Mapping[int, str]
) -> Callable[[], Draft]:
    entry, first = gap.entry, len(document.messages)
    grammar = grammar_of_flags(entry.flags)
    if entry.is_plural:
        forms = ask_forms(document, entry, number, rule, kept, grammar)
    else:
        text = entry.source.texts[0]
        forms = [document.ask_message(text, entry.context, number, grammar=grammar)]
    return partial(_answer, document, forms, document.messages[first:])


def _answer(document: Document, forms: list[Later], messages: list[Message]) -> Draft:
    remembered = bool(messages) and all(message.remembered for message in messages)
    approved = document.approve_matches and remembered and are_exact(messages)
    near = next((message.near for message in messages if message.near), None)
    return Draft([form() for form in forms], remembered, approved, match_notes(near))


def _take(gap: Gap, _: int, kept: Mapping[int, str]) -> Callable[[], Draft] | None:
    """Take the forms that the catalogue lacks from the given entry, if that has them."""
    if not (offer := gap.offer):
        return None
    forms = [kept.get(form, text) for form, text in enumerate(offer.targets)]
    forms += [text for form, text in kept.items() if form >= len(forms)]
    match = match_notes_in(offer.notes)
    return partial(Draft, forms, REMEMBERED in offer.notes, not offer.fuzzy, match)
