"""Telling a table's header from its first pair.

A header names both sides, each by its language or its role. `English, Englisch` and `no, no`
name one thing twice, so they are pairs.
"""

import re
from collections.abc import Sequence
from functools import cache

from babel import Locale, localedata

from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.languages import base_language, parse_language, same_language

_ROLES = (
    {"source", "src", "original", "input", "msgid", "quelle", "ausgangstext", "quelltext"},
    {"target", "tgt", "trg", "translation", "translated", "reference", "output", "msgstr"}
    | {"ziel", "zieltext", "übersetzung", "cible", "traduction", "traducción"},
)
_FILLER = re.compile(r"(?i)(?<![^\W_])(?:text|sentence|segment|string|language|lang)s?(?![^\W_])")
_CODE = re.compile(r"(?i)[a-z]{2,3}(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?")


def header_columns(
    cells: Sequence[str], langs: tuple[str, str], where: str
) -> tuple[int, int] | None:
    """The source's and the target's column, if this row is a header."""
    labels = [_label(cell, langs) for cell in cells]
    named = [language for _, language in labels if language]
    sources, targets = (_columns(labels, side, langs[side]) for side in (0, 1))
    if len(sources) == len(targets) == 1 and sources != targets:
        return sources[0], targets[0]
    if len(set(named)) > 1:
        raise (InputError if sources and targets else NoPairs)(
            f"{where} looks like a header for {', '.join(named)}, but langs is {langs}. Correct "
            f"langs, or start the file with a header that names {langs[0]} and {langs[1]} once."
        )
    return None


def _columns(labels: list[tuple[int | None, str | None]], side: int, lang: str) -> list[int]:
    """The columns with this exact locale, or else this language, or else this role."""
    return (
        [i for i, (_, tag) in enumerate(labels) if tag == lang]
        or [i for i, (_, tag) in enumerate(labels) if tag and _matches(tag, lang)]
        or [i for i, (role, tag) in enumerate(labels) if role == side and not tag]
    )


def _matches(tag: str, lang: str) -> bool:
    return tag == base_language(lang) or same_language(tag, lang)


def _label(cell: str, langs: tuple[str, str]) -> tuple[int | None, str | None]:
    """The role and the language in a cell such as `Source`, `de_DE` or `Target (German)`."""
    text = _FILLER.sub("", cell[:100]).casefold().strip(" \xa0_-:")
    role = None
    first, *others = re.split(r"[\s_:(-]+", text, maxsplit=1)
    for side, words in enumerate(_ROLES):
        if first in words:
            role, text = side, "".join(others).strip("() ")
    if not text:
        return role, None
    name, _, note = text.removesuffix(")").partition(" (")
    language = _language(name, langs)
    if language and (noted := _language(note, langs)) and _matches(language, noted):
        language = noted
    return (role, language) if language else (None, None)


def _language(text: str, langs: tuple[str, str]) -> str | None:
    if tag := _language_names(langs).get(text):
        return tag
    try:
        tag = parse_language(text) if _CODE.fullmatch(text) else None
    except InputError:
        return None
    # Most words of three letters are the code of some language.
    return tag if tag and (len(text) != 3 or any(_matches(tag, lang) for lang in langs)) else None


@cache
def _language_names(langs: tuple[str, str]) -> dict[str, str]:
    """Tags by their names in English and in the corpus's own languages."""
    locales = [
        Locale(code) for code in ("en", *map(base_language, langs)) if localedata.exists(code)
    ]
    return {
        name.casefold(): code.replace("_", "-")
        for locale in locales
        for code, name in locale.languages.items()
        if len(code.partition("_")[0]) == 2 or code in map(base_language, langs)
    }
