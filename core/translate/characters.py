"""Carrying the characters that a network's vocabulary lacks.

A character with a near form that the network can read is folded to that: `Ö` to `ö`, `ï` to `i`,
`“` to `"`. A word that comes back as it was folded gets its own spelling again. A name, and a word
or sign with no near form, is protected like a placeholder.
"""

import unicodedata
from collections.abc import Callable

import regex

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.spans import UNSPACED
from mtfarm.core.translate.numbers import is_numeral
from mtfarm.core.translate.remasking import Range, filled

#: Marks of punctuation that can stand for one another, the plainest first.
_ALIKE = ['"“”„«»', "'’‘‚", "-–—‐‑", ",，、", ".。…"]
_STOPS = "?!:;？！：；"

_WORD = regex.compile(
    rf"(?V1)[{UNSPACED}]\p{{M}}*|[\p{{L}}\p{{M}}\p{{N}}--[{UNSPACED}]]+|°[CF]\b|\S"
)
_LONGEST_UNIT = 4
_PER_UNIT = regex.compile(r"(?<=[µμ][a-zA-Z]{1,3})/[a-zA-Z]{1,3}\b")
_CURRENCY_CODE = regex.compile("[A-Z]{3} ")


class Alphabet:
    """Remembers which characters an engine lacks. `lacks` says that of one character."""

    def __init__(self, lacks: Callable[[str], bool] | None = None) -> None:
        self._lacks = lacks
        self._known, self._lacking = {" ", *MARKS}, set[str]()

    def lacking(self, text: str) -> set[str]:
        if not self._lacks or self._known.issuperset(text):
            return set()
        for character in set(text) - self._known - self._lacking:
            lacked = not character.isspace() and self._lacks(character)
            (self._lacking if lacked else self._known).add(character)
        return self._lacking.intersection(text)

    def near_form(self, character: str, *, accents: bool = True) -> str | None:
        """Return a character that the engine has, and that can be read for this one."""
        forms = [character.lower(), *next((row for row in _ALIKE if character in row), "")]
        if accents and character.isalpha():
            forms += [base := unicodedata.normalize("NFD", character)[0], base.lower()]
        return next((form for form in forms if len(form) == 1 and not self.lacking(form)), None)


def unreadable(sentence: Sentence, alphabet: Alphabet) -> list[Range]:
    """Return the ranges to protect, since the engine can neither read them nor their near forms."""
    if not (lacking := alphabet.lacking(text := sentence.text)):
        return []
    found: list[Range] = []
    for word in _WORD.finditer(text):
        # A model would not copy a folded name letter for letter, so names are protected.
        accents = word[0][0].islower()
        if any(not alphabet.near_form(c, accents=accents) for c in lacking.intersection(word[0])):
            if word.end() == len(text) and word[0] in _STOPS:
                continue
            touches = found and found[-1][1] == word.start()
            end = rate.end() if (rate := _PER_UNIT.match(text, word.end())) else word.end()
            found.append((found.pop()[0] if touches else word.start(), end))
    return with_their_numbers(sentence, found)


def with_their_numbers(sentence: Sentence, ranges: list[Range]) -> list[Range]:
    """Widen each short range, such as a unit or a currency sign, over the number beside it."""
    text, found = sentence.text, list[Range]()

    def is_number(place: int) -> bool:
        mark = text[place : place + 1] if place >= 0 else ""
        return bool(mark) and mark in MARKS and is_numeral(filled(sentence, mark).lstrip("−±"))

    for start, end in ranges:
        unit = text[start:end].partition("/")[0]
        if 0 < len(unit) <= _LONGEST_UNIT and not regex.match(r"(?![%‰])\p{P}", unit):
            before = start - 1 - text[:start].endswith((" ", "\xa0", "\u202f"))
            if is_number(end):
                end += 1
            elif is_number(before):
                start = before
            elif _CURRENCY_CODE.fullmatch(text, start, end + 1) and is_number(end + 1):
                end += 2
        if found and start < found[-1][1]:  # A number between two signs, as in `−40 °F`.
            start, end = found[-1][0], max(end, found.pop()[1])
        found.append((start, end))
    return found


class Folded:
    """A `text` with near forms for the characters that the engine lacks, and the way back."""

    def __init__(self, text: str, alphabet: Alphabet) -> None:
        forms = {ord(c): alphabet.near_form(c) or c for c in alphabet.lacking(text)}
        #: A final stop that the engine lacks, such as a question mark. It reads a full stop.
        self._stop = text[-1] if text[-1] in _STOPS and ord(text[-1]) in forms else ""
        self.text = text.removesuffix(self._stop).translate(forms) + "." * bool(self._stop)
        words = {word for word in _WORD.findall(text) if word[0].isalpha()}
        self._spellings = {
            folded: word for word in sorted(words) if (folded := word.translate(forms)) not in words
        }

    def restore(self, text: str) -> str:
        if self._spellings:
            text = _WORD.sub(lambda word: self._spellings.get(word[0], word[0]), text)
        if self._stop and text.strip() and not text.endswith(tuple(_STOPS)):
            text = text.rstrip(".。") + unicodedata.normalize("NFKC", self._stop)
        return text
