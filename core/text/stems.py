"""Stemming of lower-case words."""

from collections.abc import Callable
from functools import cache, lru_cache

import Stemmer

from mtfarm.core.text.languages import base_language

#: Without a stemmer for the language, a word's stem is this many of its first letters.
PREFIX = 5


def has_stemmer(lang: str) -> bool:
    try:
        Stemmer.Stemmer(base_language(lang), 0)
    except KeyError:
        return False
    return True


@cache
def stemmer(lang: str) -> Callable[[str], str]:
    """Return the language's Snowball stemmer or, without one, a function that keeps a prefix."""
    if not has_stemmer(lang):
        return lambda word: word[:PREFIX] if word.isalpha() else word
    stem: Callable[[str], str] = Stemmer.Stemmer(base_language(lang), 0).stemWord
    return lru_cache(maxsize=1 << 16)(stem)
