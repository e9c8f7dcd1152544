"""Telling a table's header from its first pair.

A header names both sides, each by its language or its role. `English, Englisch` and `no, no`
name one thing twice, so they are pairs.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from babel import Locale, localedata

from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.languages import base_language, parse_language, same_language
from mtfarm.core.text.term_status import is_status

_ROLES = (
    {"source", "src", "original", "input", "msgid", "quelle", "ausgangstext", "quelltext"},
    {"target", "tgt", "trg", "translation", "translations", "translated", "reference", "ref"}
    | {"output", "msgstr", "ziel", "zieltext", "übersetzung", "cible", "traduction", "traducción"},
)
#: Words for what a column holds. Such a column is the source, if only the target is named.
_CONTENTS = {"text", "sentence", "segment", "string", "term", "word", "phrase", "entry"}
_CONTENTS |= {"begriff", "benennung", "satz", "wort", "terme", "texte", "término", "texto"}
_FILLERS = {*_CONTENTS, *(f"{word}s" for word in _CONTENTS), "language", "lang", "in", "preferred"}

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=(?:Text|Term|Sentence|String)\b)")
_CODE = re.compile(r"(?i)[a-z]{2,3}(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?")
_MARGINS = " \xa0_-–:./"

#: The role, which is 0 for the source and 1 for the target, and the language.
Label = tuple[int | None, str | None]


def header_columns(
    cells: Sequence[str], langs: tuple[str, str], where: str
) -> tuple[int, int] | None:
    """The source's and the target's column, if this row is a header."""
    labels = [label_of(cell, langs) for cell in cells]
    names = [cell.strip().casefold() for cell in cells]
    if {(0, None), (1, None)} <= {*labels}:  # Then these number the rows, and are no languages.
        labels = [
            (None, None) if n in ("id", "no") else own for n, own in zip(names, labels, strict=True)
        ]
    named = [language for _, language in labels if language]
    sources, targets = (_columns(labels, side, langs[side]) for side in (0, 1))
    sources = sources or [column for column, name in enumerate(names) if name in _CONTENTS]
    if len(sources) == len(targets) == 1 and sources != targets:
        return sources[0], targets[0]
    if len(set(named)) > 1:
        raise (InputError if sources and targets else NoPairs)(
            f"{where} looks like a header for {', '.join(named)}, but langs is {langs}. Correct "
            f"langs, or start the file with a header that names {langs[0]} and {langs[1]} once."
        )
    return None


def status_columns(
    cells: Sequence[str], sides: tuple[int, int], langs: tuple[str, str]
) -> list[tuple[int, str]]:
    """Return the number and the name of each column that can forbid a row's target.

    It names the target's language or role, as `Status (de)` does, or neither. If each language has
    a column of one name, the target's is the first after the target.
    """
    found: dict[str, int] = {}
    for column in sorted(range(len(cells)), key=lambda column: column < sides[1]):
        cell = cells[column][:100].casefold()
        names = [word for word in _WORD.findall(cell) if is_status(word)]
        if names and column not in sides:
            role, tag = label_of(cell.replace(names[0], ""), langs)
            if role != 0 and (not tag or _matches(tag, langs[1])):
                found.setdefault(names[0], column)
    return [(column, name) for name, column in found.items()]


def _columns(labels: list[Label], side: int, lang: str) -> list[int]:
    """The columns with this exact locale, or else this language, or else this role."""
    return (
        [i for i, (_, tag) in enumerate(labels) if tag == lang]
        or [i for i, (_, tag) in enumerate(labels) if tag and _matches(tag, lang)]
        or [i for i, (role, tag) in enumerate(labels) if role == side and not tag]
    )


def _matches(tag: str, lang: str) -> bool:
    return tag == base_language(lang) or same_language(tag, lang)


def label_of(cell: str, langs: tuple[str, ...]) -> Label:
    """The role and the language in a cell such as `Source`, `term_de` or `German translation`."""
    text = _HUMP.sub(" ", cell[:100]).casefold().translate({ord("["): "(", ord("]"): ")"})
    words = set(_WORD.findall(text))
    roles = [side for side, own in enumerate(_ROLES) if words & own]
    # After a hyphen or an underscore, `in` is the code of India.
    dropped = _FILLERS.union(*_ROLES) - ({"in"} if re.search("[-_]in", text) else set())
    text = _WORD.sub(lambda word: "" if word[0] in dropped else word[0], text)
    text = re.sub(r"\(\s*\)", "", text).strip(_MARGINS)
    if text.startswith("("):
        text = text[1:].removesuffix(")")
    role = roles[0] if len(roles) == 1 else None
    if not text:
        return role, None
    name, _, note = (own.strip(_MARGINS) for own in text.removesuffix(")").partition("("))
    language = language_of(name, langs)
    if language and (noted := language_of(note, langs)) and _matches(language, noted):
        language = noted
    return (role, language) if language else (None, None)


@lru_cache(maxsize=1024)
def language_of(text: str, langs: tuple[str, ...], *, any_code: bool = False) -> str | None:
    """Return the tag for a language's code, or its name in English or one of `langs`.

    Most words of three letters are the code of some language, so without `any_code` only those of
    `langs` count.
    """
    names, text = _language_names(langs), text.strip().casefold()
    # German inflects them, as in `deutscher Begriff`.
    if tag := names.get(text) or names.get(re.sub("(?<=sch)e[rsn]?$", "", text)):
        return tag
    try:
        tag = parse_language(text) if _CODE.fullmatch(text) else None
    except InputError:
        return None
    is_sure = any_code or len(text) != 3
    return tag if tag and (is_sure or any(_matches(tag, lang) for lang in langs)) else None


@cache
def _language_names(langs: tuple[str, ...]) -> dict[str, str]:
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
