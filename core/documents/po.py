"""Gettext catalogues: their finished pairs, and translating the entries that have none."""

import re
from collections.abc import Iterator
from functools import partial

from mtfarm.core.documents.document import Document, Later, Message
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import Merged
from mtfarm.core.documents.po_header import language_in, rule_in
from mtfarm.core.documents.po_plurals import ask_forms, plural_units, sampled_units
from mtfarm.core.documents.po_syntax import Catalogue, Entry, header_fields
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language, normal_code
from mtfarm.core.text.placeholders import grammar_of_flags
from mtfarm.core.text.plural_rules import PluralForms, parse_plural_forms, usual_plural_forms

_REMEMBERED = "# mtfarm: from the memory"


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
    rule, is_corpus = _rule(catalogue) or usual_plural_forms("en"), not (memory or reverse)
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
    catalogue = Catalogue(document.file)
    entries, rule = catalogue.messages, _rule(catalogue)
    document.labels = [entry.source.texts[0] for entry in entries]
    document.encode = catalogue.encode
    empty = {n: entry for n, entry in enumerate(entries, 1) if not _is_complete(entry, rule)}
    changes = _header_changes(document, catalogue, list(empty.values()))
    rule = parse_plural_forms(changes.get("Plural-Forms", "")) or rule
    if empty and not catalogue.header:
        document.edit(0, 0, lambda: catalogue.header_with(changes) + "\n\n")
    elif empty and changes and catalogue.header:
        document.edit(*catalogue.header.span, partial(catalogue.header_with, changes))
    for number, entry in empty.items():
        first, grammar = len(document.messages), grammar_of_flags(entry.flags)
        if entry.is_plural and rule:
            forms = ask_forms(document, entry, number, rule, grammar)
        else:
            text = entry.source.texts[0]
            forms = [document.ask_message(text, entry.context, number, grammar=grammar)]
        messages = document.messages[first:]
        document.edit(*entry.span, partial(_filled, catalogue, entry, forms, messages))


def merge(new: File, old: File, langs: tuple[str, str]) -> Merged:
    """Replace `new`'s fuzzy entries with `old`'s approved ones. Return the file and their count."""
    ours, theirs = Catalogue(new), Catalogue(old)
    lang, old_lang = ours.fields.get("Language", ""), theirs.fields.get("Language")
    if lang and old_lang and not is_language(old_lang, normal_code(lang)):
        return Merged(new.encode(new.text), 0)
    rule = _rule(ours)
    approved = {
        (entry.domain, entry.source): entry
        for entry in theirs.messages
        if not entry.fuzzy and _is_complete(entry, rule)
    }
    document, kept = Document(new, ("", "")), 0
    document.encode = ours.encode
    for entry in ours.messages:
        if entry.fuzzy and (found := approved.get((entry.domain, entry.source))):
            write = partial(ours.edited, entry, found.targets, fuzzy=False, notes=found.notes)
            document.edit(*entry.span, write)
            kept += 1
    return Merged(document.render(()), kept)


def _rule(catalogue: Catalogue) -> PluralForms | None:
    return rule_in(catalogue.fields)


def _is_complete(entry: Entry, rule: PluralForms | None) -> bool:
    return all(entry.targets) and not (entry.is_plural and rule and len(entry.targets) < len(rule))


def _header_changes(document: Document, catalogue: Catalogue, empty: list[Entry]) -> dict[str, str]:
    """The fields that the header needs once the `empty` entries are filled."""
    header, (source, target), changes = catalogue.fields, document.langs, {}
    stated, rule = language_in(header) or "", _rule(catalogue)
    untouched = not any(any(entry.targets) for entry in catalogue.messages)
    # A catalogue without translations that names the source's language is a template.
    template = untouched and is_language(stated, source) and not is_language(stated, target)
    if not stated or template:
        changes["Language"] = target.replace("-", "_")
        rule = None if untouched else rule
    else:
        document.check_language(1, stated)
    if not rule and any(entry.is_plural for entry in empty):
        changes["Plural-Forms"] = usual_plural_forms(target).text
    if not re.search(r"charset=\s*(?!CHARSET)\w", header.get("Content-Type", "")):
        codec = document.file.codec
        charset = "UTF-8" if codec.startswith("utf-16") else codec.upper()
        changes["Content-Type"] = f"text/plain; charset={charset}"
    return changes


def _filled(catalogue: Catalogue, entry: Entry, forms: list[Later], messages: list[Message]) -> str:
    notes = [note for note in entry.notes if note != _REMEMBERED]
    if messages and all(message.remembered for message in messages):
        notes.append(_REMEMBERED)
    return catalogue.edited(entry, [form() for form in forms], fuzzy=True, notes=notes)
