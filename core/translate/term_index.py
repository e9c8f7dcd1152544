"""Terms as keys, and an index that finds them in a text in any inflection.

A key is a text's words and signs, without capitals, spaces or typography.
"""

from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

import regex

from mtfarm.core.text.inflection import Inflection
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.spans import UNSPACED
from mtfarm.core.text.typography import INVISIBLE, typographic_key

_LETTERS = rf"[\w--[{UNSPACED}]]++"
#: A character of a script without spaces, a word, or a visible sign.
TOKEN = regex.compile(
    rf"(?V1)[{UNSPACED}]\p{{M}}*|{_LETTERS}(?:[{INVISIBLE}]++{_LETTERS})*+|[^\s{INVISIBLE}]"
)

Key = tuple[str, ...]
_Value = TypeVar("_Value")


def key_of(tokens: list[regex.Match[str]], spans: Sequence[str] = ()) -> Key:
    """A mark counts as its span."""
    names = dict(zip(MARKS, spans, strict=False))
    return tuple(_token_key(names.get(token[0], token[0])) for token in tokens)


def text_key(text: str) -> Key:
    return tuple(map(_token_key, TOKEN.findall(text)))


def _token_key(token: str) -> str:
    if token.isascii():
        return token.lower()
    token = '"' if token in ("«", "»") else typographic_key(token)
    return token.replace("İ", "i").replace("ı", "i").casefold()


class TermIndex(Generic[_Value]):
    """A trie of terms, in which each word of a term may be inflected."""

    def __init__(self, inflection: Inflection) -> None:
        self._inflection = inflection
        self._children: dict[tuple[int, str], int] = {}
        self._values: dict[int, list[_Value]] = {}

    def add(self, key: Key, value: _Value) -> None:
        node, children = 0, self._children
        for word in key:
            node = children.setdefault((node, self._inflection.key(word)), len(children) + 1)
        self._values.setdefault(node, []).append(value)

    def matches(self, text: Key) -> Iterator[tuple[range, list[_Value]]]:
        """Yield each run of tokens that has terms, by its first token, with those terms' values."""
        words = list(map(self._inflection.keys, text))
        for first in range(len(words)):
            nodes, end = [0], first
            while nodes and end < len(words):
                steps = ((node, word) for node in nodes for word in words[end])
                nodes, end = list(filter(None, map(self._children.get, steps))), end + 1
                if values := [value for node in nodes for value in self._values.get(node, ())]:
                    yield range(first, end), values
