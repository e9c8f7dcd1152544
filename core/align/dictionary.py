"""A bilingual dictionary from word links."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.links import Links
from mtfarm.core.text.encoded import Encoded

_BLOCK_PAIRS = 100_000

#: Two words, their number of links, and that number as a share of each word's occurrences.
Row = tuple[str, str, int, float, float]


def linked_words(source: Encoded, target: Encoded, links: Links, first: int) -> NDArray[np.int64]:
    """Each link as `source word << 32 | target word`. The links start at the pair `first`."""
    pairs = first + np.repeat(np.arange(len(links)), np.diff(links.starts))
    ours = source.ids[source.starts[pairs] + links.source].astype(np.int64)
    keys: NDArray[np.int64] = ours << 32 | target.ids[target.starts[pairs] + links.target]
    return keys


def dictionary(
    sides: tuple[Encoded, Encoded], links: Links, signs: str, min_count: int, min_share: float
) -> Iterator[Row]:
    """Yield dictionary rows, sorted by source word and then by descending count.

    Tokens that differ only by `signs` at their ends are one word. A word must have a letter.
    """
    source, target = ([token.strip(signs) for token in side.words] for side in sides)
    seen, linked = (Counter[str](), Counter[str]()), Counter[tuple[str, str]]()
    for side, words, counter in zip(sides, (source, target), seen, strict=True):
        for word, count in zip(words, np.bincount(side.ids).tolist(), strict=False):
            counter[word] += count
    for first in range(0, len(links), _BLOCK_PAIRS):
        block = linked_words(*sides, links[first : first + _BLOCK_PAIRS], first)
        keys, counts = np.unique(block, return_counts=True)
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            linked[source[key >> 32], target[key & 0xFFFFFFFF]] += count
    rows = [
        (word, other, count, min(count / seen[0][word], 1), min(count / seen[1][other], 1))
        for (word, other), count in linked.items()
        if count >= max(min_count, min_share * seen[0][word])
        and any(map(str.isalpha, word))
        and any(map(str.isalpha, other))
    ]
    rows.sort(key=lambda row: (row[0].casefold(), row[0], -row[2], row[1]))
    return ((*row[:3], round(row[3], 4), round(row[4], 4)) for row in rows)
