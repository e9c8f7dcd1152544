"""Gettext catalogues: their finished pairs, and translating the entries that have none."""

import gettext
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import zip_longest
from typing import Any

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural
from translate.lang.data import get_language
from translate.storage import poparser, pypo

from mtfarm.core.documents.document import Document, Later, Message
from mtfarm.core.documents.files import File
from mtfarm.core.documents.units import singular_context
from mtfarm.core.errors import InputError
from mtfarm.core.text.format_arguments import arguments, differing_arguments
from mtfarm.core.text.languages import base_language, is_language, normal_code
from mtfarm.core.text.spans import find_spans

#: The number of plural forms, and the form of each number.
_Rule = tuple[int, Callable[[int], int]]

_REMEMBERED = "mtfarm: from the memory"
_PLURALS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=\s*([^;]+)")


def read_units(file: File, langs: tuple[str, str]) -> Iterator[tuple[str, str, str]]:
    """Yield each non-fuzzy (context, source, target). A plural gives its forms for 1 and 5."""
    catalogue = _parse(file)
    stated = (header := catalogue.parseheader()).get("Language") or langs[1]
    if not any(is_language(stated, lang) for lang in langs):
        raise InputError(f"{file.name} has translations into {stated}, not {' or '.join(langs)}.")
    reverse = not is_language(stated, langs[1])
    count, form = _rule(header.get("Plural-Forms", "")) or (2, lambda n: int(n != 1))
    only_for_one = not reverse and not _shares_singular(form)
    for unit in _entries(catalogue):
        sources, targets = _strings(unit.source), dict(enumerate(_strings(unit.target)))
        forms = [0] if len(sources) == 1 else [form(1) if count > 1 else -1, form(5)]
        for source, index in zip(sources, forms, strict=True):
            context, target = unit.getcontext(), targets.get(index, "")
            if only_for_one and source != sources[-1] and _needs_plural(sources, target):
                context = singular_context(context, sources[-1])
            # A catalogue in the source's own language repeats its messages.
            if target.strip() and not unit.isfuzzy() and not (reverse and target == source):
                yield (context, target, source) if reverse else (context, source, target)


def _needs_plural(sources: list[str], target: str) -> bool:
    """Whether the singular's translation has the right arguments only as a form of this plural.

    `%d file` may become `un fichier`, and `One file` may become `%d fichier`.
    """
    given = arguments(sources[0]) | arguments(sources[1])
    return (
        bool(differing_arguments(sources[0], target)) and arguments(target).keys() <= given.keys()
    )


def mark_up(document: Document) -> None:
    file = document.file
    catalogue = _parse(file)
    entries, count = list(_entries(catalogue)), _plural_count(catalogue.parseheader())
    document.labels = [_strings(unit.source)[0] for unit in entries]
    empty = {id(unit): n for n, unit in enumerate(entries, 1) if not _is_complete(unit, count)}
    changes, rule = _header_changes(document, catalogue, [entries[n - 1] for n in empty.values()])
    for unit, start, end in _places(file, catalogue.units):
        if id(unit) in empty:
            first, forms = len(document.messages), _ask(document, unit, empty[id(unit)], rule)
            document.edit(start, end, partial(_filled, unit, forms, document.messages[first:]))
        elif unit is catalogue.header() and changes and empty:
            document.edit(start, end, partial(_header, catalogue, changes))
    if not catalogue.header() and empty:
        document.edit(0, 0, lambda: _header(catalogue, changes) + "\n\n")
    document.encode = partial(_encode, file)


def keep_approved(new: File, old: File) -> tuple[bytes, int]:
    """Replace `new`'s fuzzy entries with `old`'s approved ones. Return the file and their count."""
    ours, theirs = _parse(new), _parse(old)
    header, old_header = ours.parseheader(), theirs.parseheader()
    lang, old_lang = header.get("Language", ""), old_header.get("Language")
    if lang and old_lang and not is_language(old_lang, normal_code(lang)):
        return new.encode(new.text), 0
    count = _plural_count(header)
    approved = {
        _key(unit): unit
        for unit in _entries(theirs)
        if not unit.isfuzzy() and _is_complete(unit, count)
    }
    document, kept = Document(new, ("", "")), 0
    document.encode = partial(_encode, new)
    for unit, start, end in _places(new, ours.units):
        if unit.isfuzzy() and not unit.isobsolete() and (found := approved.get(_key(unit))):
            unit.target, unit.othercomments = _strings(found.target), found.othercomments
            unit.markfuzzy(False)
            document.edit(start, end, partial(_written, unit))
            kept += 1
    return document.render(()), kept


def _key(unit: Any) -> tuple[str, ...]:
    return unit.getcontext(), *_strings(unit.source)


def _plural_count(header: dict[str, str]) -> int:
    rule = _rule(header.get("Plural-Forms", ""))
    return rule[0] if rule else 1


def _is_complete(unit: Any, plural_forms: int) -> bool:
    targets = _strings(unit.target)
    return all(targets) and (not unit.hasplural() or len(targets) >= plural_forms)


def _header_changes(
    document: Document, catalogue: Any, empty: list[Any]
) -> tuple[dict[str, str], _Rule | None]:
    """The fields that the header needs once the `empty` entries are filled, and its rule then."""
    header, (source, target), changes = catalogue.parseheader(), document.langs, {}
    stated, rule = header.get("Language", ""), _rule(header.get("Plural-Forms", ""))
    untouched = not any(any(_strings(unit.target)) for unit in _entries(catalogue))
    # A catalogue without translations that names the source's language is a template.
    template = untouched and is_language(stated, source) and not is_language(stated, target)
    if not stated or template:
        changes["Language"] = target.replace("-", "_")
        rule = None if untouched else rule
    else:
        document.check_language(1, stated)
    if not rule and any(unit.hasplural() for unit in empty):
        changes["Plural-Forms"] = _usual_plurals(target)
        rule = _rule(changes["Plural-Forms"])
    if not re.search(r"charset=\s*(?!CHARSET)\w", header.get("Content-Type", "")):
        codec = document.file.codec
        charset = "UTF-8" if codec.startswith("utf-16") else codec.upper()
        changes["Content-Type"] = f"text/plain; charset={charset}"
    return changes, rule


def _parse(file: File) -> Any:
    catalogue = pypo.pofile(noheader=True)
    lines = [line.rstrip("\r") + "\n" for line in file.text.split("\n")]
    try:
        poparser.parse_units(poparser.PoParseState(lines, catalogue.create_unit), catalogue)
    except ValueError as error:
        raise InputError(f"{file.name} is not a valid PO file. {error!s:.200}") from None
    return catalogue


def _entries(catalogue: Any) -> Iterator[Any]:
    return (unit for unit in catalogue.unit_iter() if unit.source)


def _strings(message: Any) -> list[str]:
    return [str(string) for string in getattr(message, "strings", [message or ""])]


def _places(file: File, units: list[Any]) -> Iterator[tuple[Any, int, int]]:
    """Each unit, and where its lines start and end."""
    text, lines = file.text, file.line_starts()
    starts = [lines[unit.line_number - 1] for unit in units]
    for unit, start, limit in zip(units, starts, [*starts[1:], len(text)], strict=False):
        yield unit, start, start + len(text[start:limit].rstrip())


def _rule(plural_forms: str) -> _Rule | None:
    if found := _PLURALS.search(plural_forms):
        with suppress(ValueError, ZeroDivisionError):
            count, form = int(found[1]), gettext.c2py(found[2])
            if all(0 <= form(number) < count for number in range(200)):
                return count, form
    return None


def _usual_plurals(lang: str) -> str:
    if known := get_language(lang) or get_language(base_language(lang)):
        return f"nplurals={known[1]}; plural={known[2]};"
    with suppress(UnknownLocaleError, ValueError):
        return get_plural(lang.replace("-", "_")).plural_forms
    return "nplurals=2; plural=(n != 1);"


def _ask(document: Document, unit: Any, entry: int, rule: _Rule | None) -> list[Later]:
    """Return each plural form's existing translation, or request one where it has none."""
    sources, given = _strings(unit.source), _strings(unit.target)

    @cache
    def ask(source: str) -> Later:
        plural = sources[-1] if source != sources[-1] else None
        return document.ask_message(source, unit.getcontext(), entry, plural)

    wanted = _sources_of_forms(sources, rule) if len(sources) > 1 and rule else sources[:1]
    forms = zip_longest(wanted, given, fillvalue="")
    return [partial(str, had) if had else ask(source) for source, had in forms if source or had]


def _sources_of_forms(sources: list[str], rule: _Rule) -> list[str]:
    """Return the source string to translate for each plural form.

    The form for n = 1 takes the singular, and the others the plural. It takes the plural too if it
    is the only form, or if it also serves 21 and the two strings' placeholders differ.
    """
    count, form = rule
    one, many = ([span[0] for span in find_spans(source)] for source in sources)
    plural = sources[1] or sources[0]
    singular = plural if count == 1 or (_shares_singular(form) and one != many) else sources[0]
    return [singular if index == form(1) else plural for index in range(count)]


def _shares_singular(form: Callable[[int], int]) -> bool:
    """Whether the form of 1 also serves a higher number, such as 21."""
    return any(form(number) == form(1) for number in range(2, 200))


def _filled(unit: Any, forms: list[Later], messages: list[Message]) -> str:
    unit.target = [form() for form in forms]
    unit.markfuzzy()
    unit.othercomments = [line for line in unit.othercomments if _REMEMBERED not in line]
    if messages and all(message.remembered for message in messages):
        unit.addnote(_REMEMBERED, "translator")
    return _written(unit)


def _written(unit: Any) -> str:
    return str(unit).rstrip("\n")


def _header(catalogue: Any, changes: dict[str, str]) -> str:
    header = catalogue.header() or catalogue.create_unit()
    fields = catalogue.parseheader() | changes
    header.target = "".join(f"{name}: {value}\n" for name, value in fields.items())
    return _written(header)


def _encode(file: File, text: str) -> bytes:
    """Encode the catalogue as it was, or as UTF-8 if its own encoding lacks a character."""
    with suppress(UnicodeEncodeError):
        return file.encode(text)
    text = re.sub(r"(?<=charset=)[\w.:-]+", "UTF-8", text, count=1)
    return replace(file, codec="utf-8").encode(text)
