"""Case conversion by language, and detecting all-caps sentences, which engines see lowercased.

The rules are Unicode's SpecialCasing and CLDR's tailorings, with the prefixes of Irish.
"""

import unicodedata
from collections.abc import Callable

import regex

from mtfarm.core.text.languages import base_language

_DOTLESS_I = {"tr", "az", "crh", "gag"}
_CAPITALS = regex.compile(r"\p{Lu}\p{Lu}")
_OTHER_LETTER = regex.compile(r"[^\P{Ll}ß]|[^\P{Lo}ªº]")

#: The sign for "micro" has no capital: `ΜG` would read as milligrams.
_MICRO = regex.compile(r"(µ|(?<!\p{Greek})μ(?=[a-zA-Z]))")

_DIALYTIKA = "\u0308"
_GREEK_ACCENTS = "\u0300\u0301\u0342"
#: An accent that parts two vowels, which would otherwise be read as one: `τσάι`.
_HIATUS = regex.compile(rf"(?i)(?<=[αεηιουω][{_GREEK_ACCENTS}][ιυ])(?!\p{{M}})")
#: Every Greek accent and breathing, except that of `ή` ("or"), which is how it differs from `η`.
_GREEK_MARK = regex.compile(
    rf"(?<=\p{{Greek}}\p{{M}}{{0,3}})(?!(?<=\b[ηΗ])\u0301(?!\w))[{_GREEK_ACCENTS}\u0313\u0314]"
)
_GREEK_VOWELS = dict(zip("αεηιουωϊϋ", "άέήίόύώΐΰ", strict=True))
#: Lithuanian keeps the dot of an `i` under an accent. A capital has none.
_KEPT_DOT = regex.compile(r"(?<=\p{Soft_Dotted}\u0328?)\u0307")
#: The letters that Irish grammar puts before a word stay small: `i mBÉAL`, `an tUISCE`.
_IRISH_PREFIX = regex.compile(
    r"\b((?i:m(?=b)|g(?=c)|n(?=[dg])|bh(?=f)|b(?=p)|d(?=t)|t(?=s[aeiouáéíóúlnr]))"
    r"|[nt]-(?=[aeiouáéíóú])|[hnt](?=[AEIOUÁÉÍÓÚ]))"
)
_DUTCH_IJ = regex.compile("[ií]j")


def in_capitals(sentence: str) -> bool:
    """Whether the sentence is in all caps. A Chinese sentence with an acronym in it is not."""
    return not _OTHER_LETTER.search(sentence) and bool(_CAPITALS.search(sentence))


def lower(text: str, lang: str) -> str:
    if base_language(lang) in _DOTLESS_I:
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def upper(text: str, lang: str) -> str:
    """Return the text in capitals, as its language writes them."""
    parts = _MICRO.split(text)
    parts[::2] = map(_UPPER.get(base_language(lang), str.upper), parts[::2])
    return "".join(parts)


def capitalize(word: str, lang: str) -> str:
    """Return the word with its first letter in title case. Georgian has no such case."""
    lang, start, size = base_language(lang), word[:1].title(), 1
    if word.startswith("i") and lang in _DOTLESS_I:
        start = "İ"
    elif lang == "nl" and _DUTCH_IJ.match(word):
        start, size = word[:2].upper(), 2
    elif lang == "ga" and (prefix := _IRISH_PREFIX.match(word)):
        size = prefix.end() + 1
        start = _irish_prefix(prefix[0]) + word[size - 1].upper()
    elif lang == "hy" and word.startswith("և"):
        start = "Եվ"
    elif lang == "lt" and _KEPT_DOT.match(word, 1):
        size = 2
    elif _MICRO.match(word):
        return word
    return start + word[size:]


def other_spellings(word: str, lang: str) -> list[str]:
    """Return what else a lowercased word may have been, where capitals lose a part of spelling."""
    lang = base_language(lang)
    if lang == "el":
        places = (n for n, letter in enumerate(word) if letter in _GREEK_VOWELS)
        return [word[:n] + _GREEK_VOWELS[word[n]] + word[n + 1 :] for n in places]
    places = (found.start() for found in regex.finditer("ss", word) if lang == "de")
    return [f"{word[:n]}ß{word[n + 2 :]}" for n in places]


def _greek_upper(text: str) -> str:
    text = _HIATUS.sub(_DIALYTIKA, unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", _GREEK_MARK.sub("", text).upper())


def _irish_upper(text: str) -> str:
    parts = enumerate(_IRISH_PREFIX.split(text))
    return "".join(_irish_prefix(part) if n % 2 else part.upper() for n, part in parts)


def _irish_prefix(prefix: str) -> str:
    """Before a capital, a prefix needs no hyphen."""
    return prefix.lower().removesuffix("-")


_UPPER: dict[str, Callable[[str], str]] = {
    "el": _greek_upper,
    "ga": _irish_upper,
    "hy": lambda text: text.replace("և", "եվ").upper(),
    "lt": lambda text: unicodedata.normalize("NFC", _KEPT_DOT.sub("", text).upper()),
} | dict.fromkeys(_DOTLESS_I, lambda text: text.replace("i", "İ").upper())
