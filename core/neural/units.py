"""Vocabularies of words, of characters, and of both (Wu et al. 2016, section 4.2).

A token is a run of letters and digits, or one other character, with the space before it if there is
one. In a script without spaces, each character is a token. A piece is a letter for its role, and
then its text:

    words        W and a frequent token. Any other token is `UNKNOWN`, which is never written
    characters   M and a character
    mixed        W as above. Other tokens are spelled: B begins one, E ends it, and M is between

A character that has no piece is spelled in bytes.
"""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import regex

from mtfarm.core.neural.added_characters import Added
from mtfarm.core.neural.vocabulary import CONTROLS, END, UNITS_FILE, UNKNOWN, Spelled
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.spans import UNSPACED

_TOKEN = regex.compile(rf" ?(?:[^\W{UNSPACED}]+|[^ ])| ")
_FIRST_BYTE = END + 1
_FIRST_PIECE = _FIRST_BYTE + 256


class Units(Spelled):
    def __init__(self, units: str, pieces: list[str]) -> None:
        self._units, self._pieces = units, pieces
        self._ids = {piece: number for number, piece in enumerate(pieces, _FIRST_PIECE)}
        spellings = [b""] * _FIRST_BYTE + [bytes([byte]) for byte in range(256)]
        marks = [self._ids[f"W{mark}"] for mark in MARKS if f"W{mark}" in self._ids]
        if units == "characters":  # One of Chinese can take six of English.
            self.longest, self.stretch = 4 * self.longest, 8
        super().__init__(spellings + [piece[1:].encode() for piece in pieces], marks)

    @classmethod
    def learn(cls, units: str, words: Mapping[str, int], size: int, *, marks: bool) -> Self:
        """Learn at most `size` pieces from `count_words`.

        A token that is seen once has none, so that a model learns what to do with such tokens.
        """
        tokens = Counter[str]()
        for word, count in words.items():
            for token in _tokens(f" {word}"):
                tokens[token] += count
        tokens = Counter({t: n for t, n in tokens.items() if not set(t) & set(CONTROLS + MARKS)})
        pieces = [f"W{mark}" for mark in MARKS] * marks + ["W "] * (units == "words")
        room, letters = size - _FIRST_PIECE - len(pieces), Counter[str]()
        if units != "words":
            for token, count in tokens.items():
                for piece in _spelled(units, token):
                    letters[piece] += count
        pieces += [piece for piece, _ in letters.most_common(room // (1 + (units == "mixed")))]
        if units != "characters":
            frequent = [f"W{t}" for t, count in tokens.most_common() if count > 1]
            pieces = list(dict.fromkeys(pieces + frequent))
        return cls(units, pieces[: size - _FIRST_PIECE])

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / UNITS_FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / UNITS_FILE).write_text(json.dumps({"units": self._units, "pieces": self._pieces}))

    def with_characters(self, added: Added) -> Self:
        """A vocabulary of words spells nothing, so it goes on lacking them."""
        return self if self._units == "words" else super().with_characters(added)

    def _split(self, text: str) -> list[int]:
        ids = []
        for token in _tokens(text):
            if (word := f"W{token}") in self._ids or self._units == "words":
                ids.append(self._ids.get(word, UNKNOWN))
                continue
            for piece in _spelled(self._units, token):
                ids += [self._ids[piece]] if piece in self._ids else self._byte_ids(piece[1:])
        return ids

    def _sizes_of(self, ids: list[int], text: str) -> list[int]:
        if UNKNOWN not in ids:
            return super()._sizes_of(ids, text)
        return [len(token.strip(" ").encode()) for token in _tokens(self._spaced(text))] + [0]

    def _byte_ids(self, text: str) -> list[int]:
        return [_FIRST_BYTE + byte for byte in text.encode()]


def _tokens(text: str) -> list[str]:
    """A mark is a token by itself, and so is a space before it."""
    tokens: list[str] = _TOKEN.findall(text)
    return [part for token in tokens for part in (token if token[-1] in MARKS else [token])]


def _spelled(units: str, token: str) -> list[str]:
    if units == "characters":
        return [f"M{character}" for character in token]
    start = 1 + token.startswith(" ")
    middle, end = token[start:-1], token[start:][-1:]
    return [f"B{token[:start]}", *(f"M{c}" for c in middle), *(f"E{c}" for c in end)]
