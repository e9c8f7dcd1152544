"""Word links from a decoder's attention to the source.

A deep decoder's first layers attend to the source of the piece that they have just read, and do so
more sharply than any layer attends to that of the next (Chen et al. 2020, "Accurate word alignment
induction from neural machine translation"). A shallow decoder has no layer to spare for that.
Each target word is linked to the source word that has most of its pieces' mean weight.
"""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

#: The layers from which a decoder is deep.
DEEP = 4

#: A link needs this share of the most that any target word gives its source word. An article also
#: attends to its noun's source, but less than the noun does.
MUTUAL = 0.8


def aligning_layer(layers: int) -> int:
    """The layer of a Transformer's decoder whose heads are averaged."""
    return 1 if layers >= DEEP else layers - 1


def without_punctuation(words: list[int], pieces: Iterable[str]) -> list[int]:
    """Return each piece's word, or -1 for a piece that is only the punctuation of its word.

    A full stop attends to the source's, and so would link the last words of the two sentences.
    """
    rows = [(word, _is_punctuation(piece)) for word, piece in zip(words, pieces, strict=True)]
    spelled = {word for word, is_sign in rows if not is_sign}
    return [-1 if is_sign and word in spelled else word for word, is_sign in rows]


@lru_cache(1 << 16)
def _is_punctuation(piece: str) -> bool:
    return {unicodedata.category(character)[0] for character in piece.strip(" ▁")} == {"P"}


def word_links(
    weights: NDArray[np.float32], source_words: list[int], target_words: list[int], deep: bool
) -> list[tuple[int, int]]:
    """From `weights` [T, S] and the word of each piece, or -1. Each side's last piece is END.

    CTranslate2's beam search gives a wrong first row, so no search's is read. In its place stands
    what the other rows leave unattended, the more so the earlier it is.
    """
    if not (width := max(source_words) + 1) or not (height := max(target_words) + 1):
        return []
    rows = weights[: len(target_words), : len(source_words)]
    if deep:
        rows = rows[1:]
    else:
        rows = rows[:-1].copy()
        rows[0] = np.exp(-rows[1:].sum(0)) / np.arange(2, len(source_words) + 2)
    cells = np.add.outer((np.array(target_words[:-1]) + 1) * (width + 1), source_words) + 1
    sums = np.bincount(cells.ravel(), rows.ravel(), (height + 1) * (width + 1))
    sizes = np.bincount(cells[:, 0] // (width + 1), minlength=height + 1).clip(1)
    words = (sums.reshape(height + 1, width + 1) / sizes[:, None])[1:, 1:]
    best = words.argmax(1)
    (kept,) = (words.max(1) >= MUTUAL * words.max(0)[best]).nonzero()
    return sorted(zip(best[kept].tolist(), kept.tolist(), strict=True))
