"""Which words are inflected forms of a base form.

A stemmer also joins derived words, such as `user` and `use`, so the languages of `endings.py` go by
its rows. Others go by Snowball where its stemmer removes little but inflection.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from mtfarm.core.text.endings import NOUNS, OTHERS, UNINFLECTED, Row
from mtfarm.core.text.languages import base_language, spaces_words
from mtfarm.core.text.stems import has_stemmer, stemmer

#: A longer word has no other forms.
LONGEST_WORD = 64

_CACHED_WORDS = 1 << 16
_LONGEST_ENDING = 9

#: Snowball's stemmers for these languages leave derivation alone.
_LIGHTLY_STEMMED = {"ar", "et", "fi", "hi", "hu", "ne", "ta", "tr"}

#: In these languages a noun inflects only for number.
_NUMBER_ONLY = {"en", "es", "fr", "it", "nl", "pt"}

#: The languages with a regular plural, and their words that end the part of a term that takes it:
#: prepositions, and what may be an infinitive.
_BEFORE_COMPLEMENT = {
    "es": re.compile("de|del|a|al|en|por|para|con|sin|sobre|entre|no|.*[aei]r"),
    "pt": re.compile("d[eoa]s?|a|ao|à|em|n[oa]s?|por|para|com|sem|sobre|entre|não|.*[aei]r"),
    "fr": re.compile("de|du|des|à|aux?|en|par|pour|sur|sans|avec|non|.*(?:[^i]er|ir|[dt]tre|dre)"),
}

_VOWELS = re.compile("[aeiouyàáâäåæąèéêęíîóôöøúüаеєиіїоуюя]+")


class _Rule(NamedTuple):
    """One ending of a row. `before` matches at the end of the base form's stem."""

    before: re.Pattern[str]
    base: str
    ending: str
    vowels: tuple[tuple[str, str], ...]


class Inflection:
    """Words are compared in lower case. This class itself knows no forms but the base form."""

    def key(self, base: str) -> str:
        """Return what `keys` has for every form of this word."""
        return base

    def keys(self, word: str) -> tuple[str, ...]:
        """Return the keys of the base forms that a word may have, its own first."""
        return (word,)

    def forms(self, base: str) -> list[str]:
        """Return the other forms that rules give a word, in its own case. Some may not exist."""
        return []


class _ByEndings(Inflection):
    def __init__(self, rows: Iterable[Row], uninflected: set[str]) -> None:
        self._rules = [rule for row in rows for rule in _rules(row)]
        self._uninflected, self._by_ending = uninflected, dict[str, list[_Rule]]()
        for rule in self._rules:
            self._by_ending.setdefault(rule.ending, []).append(rule)
        self._cached = lru_cache(_CACHED_WORDS)(self._bases)

    def keys(self, word: str) -> tuple[str, ...]:
        return self._cached(word) if _inflects(word) and word not in self._uninflected else (word,)

    def forms(self, base: str) -> list[str]:
        small, found = base.lower(), list[str]()
        for rule in self._rules if _inflects(base) and not base.isupper() else ():
            stem = small.removesuffix(rule.base)
            if small.endswith(rule.base) and rule.before.search(stem):
                found += (own + rule.ending for own in _with_vowels(stem, rule.vowels))
        others = (form for form in dict.fromkeys(found) if form not in self._uninflected)
        return [in_case_of(base, form) for form in others if form != small]

    def _bases(self, word: str) -> tuple[str, ...]:
        found = [word]
        for cut in range(len(word), max(len(word) - _LONGEST_ENDING, 0) - 1, -1):
            for rule in self._by_ending.get(word[cut:], ()):
                stems = _with_vowels(word[:cut], [(new, old) for old, new in rule.vowels])
                found += (stem + rule.base for stem in stems if rule.before.search(stem))
        return tuple(dict.fromkeys(found))


class _ByStems(Inflection):
    def __init__(self, lang: str) -> None:
        self._stem = stemmer(lang)

    def key(self, base: str) -> str:
        return self.keys(base)[0]

    def keys(self, word: str) -> tuple[str, ...]:
        if len(word) > LONGEST_WORD or len(stem := self._stem(word)) < 2:
            return (word,)
        # A stemmer may cut more from a base form than from its other forms.
        return tuple(dict.fromkeys((stem, self._stem(stem))))


class _ByBeginning(Inflection):
    """Without rules or a stemmer, a form is a word with a short ending, less its last vowel."""

    def __init__(self, shortest: int) -> None:
        self._shortest = shortest

    def key(self, base: str) -> str:
        return base[:-1] if len(base) > self._shortest and _VOWELS.match(base[-1]) else base

    def keys(self, word: str) -> tuple[str, ...]:
        cuts = range(max(len(word) - 3, self._shortest), len(word) + 1) if _inflects(word) else ()
        return tuple(dict.fromkeys((self.key(word), *(word[:cut] for cut in cuts))))


_NONE = Inflection()


@cache
def strict_inflection(lang: str | None) -> Inflection:
    """Return the forms of nouns, for where a false match would put a wrong word in a text."""
    if lang and (base := base_language(lang)) in NOUNS:
        return _ByEndings(NOUNS[base], UNINFLECTED.get(base, set()))
    return _ByStems(lang) if lang and base in _LIGHTLY_STEMMED and has_stemmer(lang) else _NONE


@cache
def wide_inflection(lang: str | None) -> Inflection:
    """Return the forms of all words, for where a missed one would have a right word replaced."""
    if not lang or not spaces_words(lang):
        return _NONE
    if (base := base_language(lang)) in NOUNS:
        return _ByEndings(NOUNS[base] + OTHERS[base], UNINFLECTED.get(base, set()))
    if base == "vi":
        return _NONE
    # A Korean letter is a syllable, and particles are written on to the word.
    return _ByStems(lang) if has_stemmer(lang) else _ByBeginning(2 if base == "ko" else 4)


def inflects_only_for_number(lang: str) -> bool:
    return base_language(lang) in _NUMBER_ONLY


def regular_plural(term: str, lang: str) -> str:
    """Return a term's plural in a language where that can be told, and otherwise the term."""
    if not (ends := _BEFORE_COMPLEMENT.get(base_language(lang))):
        return term
    words, inflection = term.split(" "), strict_inflection(lang)
    head = takewhile(lambda word: word.isalpha() and not ends.fullmatch(word.lower()), words)
    plurals = [
        next(iter(inflection.forms(word)), word) if word.islower() or not n else word
        for n, word in enumerate(head)
    ]
    return " ".join(plurals + words[len(plurals) :])


def in_case_of(model: str, word: str) -> str:
    """Return the word with the capitals of `model`, as far as the two begin alike."""
    same = len(list(takewhile(bool, map(eq, map(str.lower, model), map(str.lower, word)))))
    if not same and model[:1].isupper():
        return word[:1].upper() + word[1:]
    return model[:same] + word[same:]


def _inflects(word: str) -> bool:
    return len(word) <= LONGEST_WORD and word.isalpha()


def _rules(row: Row) -> Iterator[_Rule]:
    before, _, base = row.base.rpartition("/")
    # A stem has two letters or more, unless the row is for a whole word.
    pattern = re.compile("^$" if before == "^" else f"(?:{before})(?<=..)$")
    changes = (change.partition(">") for change in row.vowels.split())
    vowels = tuple((old, new) for old, _, new in changes)
    for ending in row.endings.split():
        yield _Rule(pattern, base, ending.strip("-"), vowels)


def _with_vowels(stem: str, changes: Sequence[tuple[str, str]]) -> list[str]:
    """Return the stem with each change that fits its last vowel, or as it is if there are none."""
    if not changes:
        return [stem]
    return [
        stem[: last.start()] + new + stem[last.end() :]
        for last in list(_VOWELS.finditer(stem))[-1:]
        for old, new in changes
        if last[0] == old
    ]
