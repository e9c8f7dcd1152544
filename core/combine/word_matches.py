"""Matching different words in hypothesis alignment: by stem, as synonyms, or as learned pairs.

Learned matches come from the members' translations of the dev set. Where two of them agree on both
sides of a word and differ in that word, they have offered two translations of one thing.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.combine.hypothesis_alignment import (
    EXACT,
    LEARNED,
    STEM,
    SYNONYM,
    Tokens,
    link_members,
)
from mtfarm.core.combine.tokens import Wording, word_of
from mtfarm.core.errors import InputError
from mtfarm.core.text.stems import stemmer
from mtfarm.core.text.tokenizer import Tokenizer

MAX_SYNONYMS = 100

#: A learned pair must occur in this many lines, and in this share of its rarer word's lines.
MIN_LINES, MIN_SHARE = 2, 0.05


class Likeness:
    def __init__(
        self,
        lang: str,
        synonyms: Iterable[Sequence[str]] = (),
        learned: Iterable[Sequence[str]] = (),
    ) -> None:
        self._stem = stemmer(lang)
        self._related: dict[str, dict[str, int]] = defaultdict(dict)
        for groups, kind in (learned, LEARNED), (synonyms, SYNONYM):
            for group in groups:
                for word in group:
                    self._related[word] |= dict.fromkeys(group, kind)

    def tokens(self, wording: Wording) -> Tokens:
        return Tokens(wording.words, wording.starts, self._matrix(wording.vocabulary))

    def _matrix(self, words: list[str]) -> NDArray[np.int8]:
        places, stems = {word: n for n, word in enumerate(words)}, dict[str, int]()
        numbers = np.array([stems.setdefault(self._stem(word), len(stems)) for word in words])
        matrix = np.where(numbers[:, None] == numbers, STEM, 0).astype(np.int8)
        for place, word in enumerate(words):
            related = self._related.get(word, {})
            for other in related.keys() & places.keys():
                matrix[place, places[other]] = max(matrix[place, places[other]], related[other])
        np.fill_diagonal(matrix, EXACT)
        return matrix


def learn_matches(wordings: Iterable[Wording], likeness: Likeness) -> list[list[str]]:
    pairs, lines = Counter[tuple[str, str]](), Counter[str]()
    for wording in filter(lambda wording: wording.fits, wordings):
        links, words = link_members(likeness.tokens(wording)), wording.vocabulary
        before, between, after = links[:-2], links[1:-1], links[2:]
        ours, member = np.nonzero((before >= 0) & (between < 0) & (after == before + 2))
        theirs = before[ours, member]
        found = wording.words[np.column_stack([ours, theirs]) + 1].tolist()
        pairs.update({(words[a], words[b]) for a, b in found if words[a] < words[b]})
        lines.update(words)
    return [
        [a, b]
        for (a, b), count in sorted(pairs.items())
        if count >= max(MIN_LINES, MIN_SHARE * min(lines[a], lines[b]))
    ]


def synonym_groups(lines: Iterable[str], form: Tokenizer) -> list[list[str]]:
    """Read a group of synonyms from each line, split at commas, semicolons or tabs. No phrases."""
    groups = []
    for line in lines:
        cells = (cell.strip().strip('"') for cell in re.split("[,;\t]", line))
        words = sorted({word_of(cell, form) for cell in cells if len(cell.split()) == 1})
        if 1 < len(words) <= MAX_SYNONYMS:
            groups.append(words)
    if not groups:
        raise InputError(
            f"The file of synonyms has no line with 2 to {MAX_SYNONYMS} words. Put each group on a "
            "line, with commas between its words."
        )
    return groups
