"""Whether a translation has lost characters: of a name, or of another script."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import combinations
from typing import Self

import regex

from mtfarm.core.translate.check.fault import Fault, fault_of
from mtfarm.core.translate.check.locales import Language

_SCRIPTS = {"Jpan": "Hani Hira Kana", "Kore": "Hang Hani", "Hans": "Hani", "Hant": "Hani"}
_BEYOND_LATIN = re.compile("[^\0-ɏḀ-ỿ\u2000-\u206f]")
_ACCENTED = re.compile("[À-ÖØ-öø-ɏḀ-ỿ]")
_WORD = re.compile(r"[^\W\d_]+")

#: What decoders write for a character that they lack, and the marks that stand for codes.
_UNKNOWN = re.compile("[⁇\ufffd\ufdd0-\ufdef]")

#: Only so many words of a line are followed, so that a long line takes linear time.
_FOLLOWED = 50


class Letters:
    """The words of one source whose characters an engine may lack."""

    def __init__(self, source: str, foreign: list[str], names: list[str]) -> None:
        self._source, self._foreign, self._names = source, foreign, names

    @classmethod
    def of(cls, source: str, lang: Language) -> Self | None:
        foreign, names = [], []
        if _BEYOND_LATIN.search(source):
            foreign = _foreign_pattern(lang.script).findall(source)[:_FOLLOWED]
        if _ACCENTED.search(source):
            words = (word for word in source.split() if not (word.isascii() or word.islower()))
            names = [name for word in words if len(word) < 60 for name in _names_in(word)]
        return cls(source, foreign, names[:_FOLLOWED]) if foreign or names else None

    def lost(self, target: str) -> list[Fault]:
        lost = [
            word for word in self._foreign if word not in target and not _is_shouted(word, target)
        ]
        for name in self._names:
            if name not in target:
                for remains in _damaged(name):
                    if remains in target and _has(target, remains) > _has(self._source, remains):
                        lost.append(name)
        return fault_of("character", "Characters are lost", lost) if lost else []


def unknown_characters(source: str, target: str) -> list[Fault]:
    if target.isascii() or not _UNKNOWN.search(target) or _UNKNOWN.search(source):
        return []
    return [Fault("character", "It has a character that stands for an unknown one")]


@cache
def _foreign_pattern(script: str) -> regex.Pattern[str]:
    """Match words in other scripts. Those in Latin letters may be translated or transcribed."""
    own = "".join(rf"\p{{scx={name}}}" for name in _SCRIPTS.get(script, script).split())
    try:
        return regex.compile(rf"(?V1)[\p{{L}}--[\p{{Latin}}\p{{Common}}μ{own}]]+")
    except regex.error:  # Unicode has no script of that name.
        return regex.compile("(?!)")


@lru_cache(maxsize=4096)
def _names_in(word: str) -> list[str]:
    names = (name for name in _WORD.findall(word) if len(name) > 3 and name[0].isupper())
    return [name for name in names if _ACCENTED.search(name)]


@lru_cache(maxsize=4096)
def _damaged(name: str) -> list[str]:
    """Return what is left of a name when some of its accented letters are dropped or replaced."""

    def forms(letters: list[str]) -> Iterator[str]:
        for size in {1, 2, len(letters)}:
            for dropped in combinations(letters, size):
                for filler in "", " ", "?":
                    yield name.translate(dict.fromkeys(map(ord, dropped), filler)).strip()

    found = forms(sorted(set(_ACCENTED.findall(name)))[:6])
    return [form for form in set(found) if len(form) > 2 or (form and len(name) - len(form) > 1)]


def _is_shouted(word: str, target: str) -> bool:
    """Whether the word is there in capitals. A single letter, such as `π`, then means another."""
    return len(word) > 1 and word.upper() in target


def _has(text: str, word: str) -> bool:
    return re.search(rf"(?<![\w'’]){re.escape(word)}(?!\w|['’](?!s\b))", text) is not None
