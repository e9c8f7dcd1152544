"""Case conversion by language, and detecting all-caps sentences, which engines see lowercased."""

import regex

from mtfarm.core.text.languages import base_language

_DOTLESS_I = {"tr", "az"}
_CAPITALS = regex.compile(r"\p{Lu}\p{Lu}")
_OTHER_LETTER = regex.compile(r"[^\P{Ll}ß]|[^\P{Lo}ªº]")


def in_capitals(sentence: str) -> bool:
    """Whether the sentence is in all caps. A Chinese sentence with an acronym in it is not."""
    return not _OTHER_LETTER.search(sentence) and bool(_CAPITALS.search(sentence))


def lower(text: str, lang: str) -> str:
    if base_language(lang) in _DOTLESS_I:
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def upper(text: str, lang: str) -> str:
    if base_language(lang) in _DOTLESS_I:
        text = text.replace("i", "İ")
    return text.upper()


def capitalize(word: str, lang: str) -> str:
    """The word with its first letter in title case, and the others as they are."""
    dotted = word.startswith("i") and base_language(lang) in _DOTLESS_I
    return ("İ" if dotted else word[:1].title()) + word[1:]
