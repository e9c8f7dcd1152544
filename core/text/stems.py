"""Stemming of lower-case words."""

from collections.abc import Callable
from functools import cache, lru_cache

import Stemmer

from mtfarm.core.text.languages import base_language

#: Without a stemmer for the language, a word's stem is this many of its first letters.
PREFIX = 5


@cache
def stemmer(lang: str) -> Callable[[str], str]:
    """Return the language's Snowball stemmer or, without one, a function that keeps a prefix."""
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer(base_language(lang), 0).stemWord
    except KeyError:
        return lambda word: word[:PREFIX] if word.isalpha() else word
    return lru_cache(maxsize=1 << 16)(stem)
