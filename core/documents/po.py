"""Gettext catalogues: their finished pairs, and translating the entries that have none."""

import gettext
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural
from translate.lang.data import get_language
from translate.storage import poparser, pypo

from mtfarm.core.documents.document import Document, Later
from mtfarm.core.documents.files import File
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import base_language, is_language
from mtfarm.core.text.spans import find_spans

_PLURALS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=\s*([^;]+)")


def read_pairs(file: File, langs: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """In either direction. Fuzzy entries are left out, and a plural gives its 1 and its 5."""
    catalogue = _parse(file)
    stated = (header := catalogue.parseheader()).get("Language") or langs[1]
    if not any(is_language(stated, lang) for lang in langs):
        raise InputError(f"{file.name} has translations into {stated}, not {' or '.join(langs)}.")
    step = 1 if is_language(stated, langs[1]) else -1
    count, form = _rule(header.get("Plural-Forms", "")) or (2, lambda n: int(n != 1))
    for unit in _entries(catalogue):
        sources, targets = _strings(unit.source), dict(enumerate(_strings(unit.target)))
        forms = [0] if len(sources) == 1 else [form(1) if count > 1 else -1, form(5)]
        for source, index in zip(sources, forms, strict=True):
            # A catalogue in the source's own language repeats its messages.
            echo = step == -1 and targets.get(index) == source
            if targets.get(index, "").strip() and not unit.isfuzzy() and not echo:
                yield (source, targets[index]) if step == 1 else (targets[index], source)


def mark_up(document: Document) -> None:
    file, target = document.file, document.langs[1]
    catalogue, changes = _parse(file), dict[str, str]()
    header, entries = catalogue.parseheader(), list(_entries(catalogue))
    empty = {id(unit): unit for unit in entries if not any(_strings(unit.target))}
    stated, rule = header.get("Language", ""), _rule(header.get("Plural-Forms", ""))
    # A catalogue without translations that names the source's language is a template.
    template = len(empty) == len(entries) and is_language(stated, document.langs[0])
    if not stated or (template and not is_language(stated, target)):
        changes["Language"] = target.replace("-", "_")
        rule = None if len(empty) == len(entries) else rule
    else:
        document.check_language(1, stated)
    if not rule and any(unit.hasplural() for unit in empty.values()):
        changes["Plural-Forms"] = _usual_plurals(target)
        rule = _rule(changes["Plural-Forms"])
    if not re.search(r"charset=\s*(?!CHARSET)\w", header.get("Content-Type", "")):
        changes["Content-Type"] = (
            f"text/plain; charset={file.codec.upper() if file.codec[:6] != 'utf-16' else 'UTF-8'}"
        )

    for unit, start, end in _places(file.text, catalogue.units):
        if id(unit) in empty:
            forms = _ask(document, _strings(unit.source), rule)
            document.edit(start, end, partial(_filled, unit, forms))
        elif unit is catalogue.header() and changes and empty:
            document.edit(start, end, partial(_header, catalogue, changes))
    if not catalogue.header() and empty:
        document.edit(0, 0, lambda: _header(catalogue, changes) + "\n\n")
    document.encode = partial(_encode, file)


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


def _places(text: str, units: list[Any]) -> Iterator[tuple[Any, int, int]]:
    """Each unit, and where its lines start and end."""
    lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    starts = [lines[unit.line_number - 1] for unit in units]
    for unit, start, limit in zip(units, starts, [*starts[1:], len(text)], strict=False):
        yield unit, start, start + len(text[start:limit].rstrip())


def _rule(plural_forms: str) -> tuple[int, Callable[[int], int]] | None:
    """The number of forms, and the form of each number."""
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


def _ask(
    document: Document, sources: list[str], rule: tuple[int, Callable[[int], int]] | None
) -> list[Later]:
    """The form of 1 takes the singular, unless it also serves 21 and that shows no number."""
    if len(sources) == 1 or not rule:
        return [document.ask(sources[0])]
    (count, form), plural = rule, document.ask(sources[1])
    shared = any(form(number) == form(1) for number in range(2, 200))
    one, many = ([span[0] for span in find_spans(source)] for source in sources)
    singular = plural if count == 1 or (shared and one != many) else document.ask(sources[0])
    return [singular if index == form(1) else plural for index in range(count)]


def _filled(unit: Any, forms: list[Later]) -> str:
    unit.target = [form() for form in forms]
    unit.markfuzzy()
    return str(unit).rstrip("\n")


def _header(catalogue: Any, changes: dict[str, str]) -> str:
    header = catalogue.header() or catalogue.create_unit()
    fields = catalogue.parseheader() | changes
    header.target = "".join(f"{name}: {value}\n" for name, value in fields.items())
    return str(header).rstrip("\n")


def _encode(file: File, text: str) -> bytes:
    """In UTF-8, if the catalogue's own encoding lacks a character."""
    with suppress(UnicodeEncodeError):
        return file.encode(text)
    return replace(file, codec="utf-8").encode(
        re.sub(r"(?<=charset=)[\w.:-]+", "UTF-8", text, count=1)
    )
