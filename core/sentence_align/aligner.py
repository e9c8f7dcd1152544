"""Sentence alignment in passes: by lengths, and then by lengths and words (Moore 2002).

All documents share one lexicon, which each pass learns again from the last one's confident pairs.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.forms import as_forms
from mtfarm.core.align.settings import AlignSettings
from mtfarm.core.io.host import Host
from mtfarm.core.io.inner_host import Quiet
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.sentence_align.lattice import Band, Odds, Path
from mtfarm.core.sentence_align.lengths import Lengths, length_odds
from mtfarm.core.sentence_align.search import NARROW, WIDE, Scorer, confidences, diagonal, search
from mtfarm.core.sentence_align.words import Direction, add_word_odds, learn
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.token_ids import encode_sentences
from mtfarm.core.text.tokenizer import Tokenizer

PASSES = 3

#: The next pass learns from the pairs of single sentences that are at least this probable.
_CONFIDENT = 0.6


class Bead(NamedTuple):
    """Source and target sentences that align, by their numbers. One side may be empty."""

    document: int
    source: range
    target: range
    confidence: float


def align_sentences(
    source: Sequence[str],
    target: Sequence[str],
    sizes: Sequence[tuple[int, int]],
    sides: tuple[Tokenizer, Tokenizer],
    host: Host,
) -> list[Bead]:
    """Align each pair of documents, and return all their beads in order.

    `source` and `target` have all documents' sentences, and `sizes` each pair's two counts.
    """
    characters = [np.array(list(map(len, side))) for side in (source, target)]
    texts = _forms(source, sides[0]), _forms(target, sides[1])
    corners = np.cumsum([(0, 0), *sizes], axis=0)
    paths, pairs = list(map(diagonal, corners, corners[1:])), np.empty((0, 2), np.int64)
    quiet = Quiet(lambda: host.threads, lambda: host.stopping)
    for done in range(PASSES):
        host.progress(done, PASSES, "aligning by words" if done else "aligning by lengths")
        lexicon = learn(*texts, pairs, quiet) if done else None
        scorer = partial(_odds, Lengths.fit(characters[0], characters[1], pairs), lexicon)
        found = list(in_threads(partial(_align, scorer, NARROW if done else WIDE), paths, host))
        paths = [path for path, _ in found]
        pairs = np.concatenate([_confident(path, chances) for path, chances in found])
    return [
        Bead(document, range(start[0], end[0]), range(start[1], end[1]), chance)
        for document, (path, chances) in enumerate(found)
        for (start, end), chance in zip(pairwise(path.tolist()), chances.tolist(), strict=True)
    ]


def _forms(sentences: Sequence[str], words: Tokenizer) -> Encoded:
    text = encode_sentences(sentences, words)
    return as_forms(text, np.ones(len(text), np.bool_), AlignSettings.prefix)


def _confident(path: Path, chances: NDArray[np.float64]) -> NDArray[np.int64]:
    """The pairs of single sentences that the next pass may learn from."""
    single = (np.diff(path, axis=0) == 1).all(axis=1)
    return path[:-1].compress(single & (chances >= _CONFIDENT), axis=0)


def _odds(lengths: Lengths, lexicon: tuple[Direction, Direction] | None, band: Band) -> Odds:
    odds = length_odds(lengths, band)
    return add_word_odds(lexicon, band, odds) if lexicon else odds


def _align(scorer: Scorer, width: int, guide: Path) -> tuple[Path, NDArray[np.float64]]:
    return (path := search(guide, width, scorer)), confidences(path, scorer)
