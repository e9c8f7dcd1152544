"""Word edit similarity, by which a memory's near matches are ranked."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from mtfarm.core.text.spans import UNSPACED

_PUNCTUATION = regex.compile(r"""[.,;:!?"'()¿¡«»„“”‘’…，。、；：！？（）「」।،؟]++""")
_ASCII_PUNCTUATION = str.maketrans("", "", ".,;:!?\"'()")
_WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*+|[^\s{UNSPACED}]++")

#: The similarity of two texts that differ only in case or punctuation.
_NEARLY = 0.99


class NearMatch(NamedTuple):
    """A memory's pair, and the similarity of its source to the text that it was found for."""

    source: str
    target: str
    similarity: float

    @property
    def percent(self) -> int:
        return round(100 * self.similarity)


def compared_words(text: str) -> list[str]:
    """Return the words without case or punctuation. In Chinese, each character is a word."""
    if text.isascii():
        return text.lower().translate(_ASCII_PUNCTUATION).split()
    return _WORD.findall(_PUNCTUATION.sub("", text.casefold()))


def similarity(text: str, other: str) -> float:
    """Return 1 less the word edit distance over the longer length. Only equal texts have 1."""
    from rapidfuzz.distance import Levenshtein

    if text.split() == other.split():
        return 1.0
    words = map(compared_words, (text, other))
    return min(round(Levenshtein.normalized_similarity(*words), 4), _NEARLY)


def joined_matches(text: str, matches: Sequence[NearMatch]) -> NearMatch | None:
    """Return the matches of a text's parts as one, with their similarity to the whole text."""
    if not matches:
        return None
    source = " ".join(match.source for match in matches)
    return NearMatch(source, " ".join(match.target for match in matches), similarity(text, source))
