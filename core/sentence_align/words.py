"""Scoring beads by their words, with a lexicon learned from the confident pairs (Moore 2002).

A word `t` of a translation is drawn from the text at large, or from one of the `l` given words:

    p(t | given) = (1 - k(t)) u(t) + Σ p(t | s) / l

`u` is its frequency, and `k` the share of its uses that the lexicon explains. The odds divide
that by `u(t)`, so a word that the lexicon lacks counts for nothing. Each direction gives half.

One link is taken off the count of every pair of words, or a wrong pair of sentences would vouch for
itself. Two words that are spelled the same are given one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.dictionary import linked_words
from mtfarm.core.align.forms import twins
from mtfarm.core.align.settings import AlignSettings
from mtfarm.core.align.training import align
from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import starts_of
from mtfarm.core.jit.kernels import kernel, step
from mtfarm.core.sentence_align.lattice import LONGEST, Band, Odds, cell
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.sampling import take

#: The lexicon is learned from at most this many pairs, spread evenly.
MAX_PAIRS = 40_000

_ALIGNING = AlignSettings("ibm2", iterations=2, prefix=0)
_MOST_EXPLAINED, _LEAST_PROBABILITY = 0.9, 0.01


class Direction(NamedTuple):
    """The given side's words and lexicon, and the words of the side that it generates."""

    given: NDArray[np.int32]
    given_starts: NDArray[np.int64]
    entry_starts: NDArray[np.int64]  # [given words + 1]
    translations: NDArray[np.int32]  # [entries]
    gains: NDArray[np.float32]  # [entries] p(t | s) over (1 - k(t)) u(t).
    words: NDArray[np.int32]
    starts: NDArray[np.int64]
    unexplained: NDArray[np.float64]  # [sentences] The sum of log(1 - k(t)).
    vocabulary: int


def learn(
    source: Encoded, target: Encoded, pairs: NDArray[np.int64], host: Host
) -> tuple[Direction, Direction]:
    """Learn the lexicon in both directions, from the sentence numbers of confident `pairs`."""
    pairs = pairs[:: len(pairs) // MAX_PAIRS + 1]
    ours, theirs = take(source, pairs[:, 0]), take(target, pairs[:, 1])
    links, _ = align(ours, theirs, _ALIGNING, host)
    linked = linked_words(ours, theirs, links, 0)
    same = twins(source.words, target.words)
    alike = np.flatnonzero(same >= 0) << 32 | same[same >= 0]
    keys, counts = np.unique(np.concatenate([linked, alike, alike]), return_counts=True)
    entries = keys >> 32, keys & 0xFFFFFFFF
    seen = [np.bincount(side.ids, minlength=len(side.words)) + 2 for side in (ours, theirs)]
    return (
        _direction(source, target, *entries, counts - 1, *seen),
        _direction(target, source, *entries[::-1], counts - 1, *seen[::-1]),
    )


def add_word_odds(lexicon: tuple[Direction, Direction], band: Band, odds: Odds) -> Odds:
    columns = np.arange(band.lows[0], band.highs[-1])
    firsts = band.first + np.searchsorted(band.highs, columns, "right")
    lasts = band.first + np.searchsorted(band.lows, columns, "right")
    _add_direction(lexicon[0], band.first, band.lows, band.highs, False, band, odds)
    _add_direction(lexicon[1], int(columns[0]), firsts, lasts, True, band, odds)
    return odds


def _direction(
    given: Encoded,
    text: Encoded,
    sources: NDArray[np.int64],
    targets: NDArray[np.int64],
    counts: NDArray[np.int64],
    given_seen: NDArray[np.int64],
    seen: NDArray[np.int64],
) -> Direction:
    probabilities = counts / given_seen[sources]
    kept = np.flatnonzero(probabilities >= _LEAST_PROBABILITY)
    kept = kept[np.argsort(sources[kept], kind="stable")]
    explained = np.bincount(targets[kept], counts[kept], len(seen)) / seen
    rest = 1 - np.minimum(explained, _MOST_EXPLAINED)
    frequencies = (np.bincount(text.ids, minlength=len(seen)) + 0.5) / (len(text.ids) + 1)
    return Direction(
        given.ids,
        given.starts,
        starts_of(np.bincount(sources[kept], minlength=len(given_seen))),
        targets[kept].astype(np.int32),
        (probabilities[kept] / (rest * frequencies)[targets[kept]]).astype(np.float32),
        text.ids,
        text.starts,
        np.diff(np.append(0, np.cumsum(np.log(rest)[text.ids]))[text.starts]),
        len(seen),
    )


@kernel
def _add_direction(
    model: Direction,
    first: int,
    lows: NDArray[np.int64],
    highs: NDArray[np.int64],
    reverse: bool,
    band: Band,
    odds: Odds,
) -> None:
    """Add one direction's odds. `gains[t, k]` is word `t`'s from `k + 1` given sentences."""
    gains = np.zeros((model.vocabulary, LONGEST), np.float32)
    touched = np.empty(model.vocabulary, np.int32)
    for row in range(max(1 - first, 0), len(lows)):
        i = first + row
        size = _spread(model, i, gains, touched)
        one = two = earlier_one = 0.0
        for j in range(max(lows[row] - 2, 1), highs[row]):
            earliest_one, earlier_one, earlier_two = earlier_one, one, two
            one = two = three = model.unexplained[j - 1]
            for place in range(model.starts[j - 1], model.starts[j]):
                word = np.uint32(model.words[place])
                one, two, three = one + gains[word, 0], two + gains[word, 1], three + gains[word, 2]
            if j >= lows[row]:
                here = cell(band, j, i) if reverse else cell(band, i, j)
                odds[here, 0] += one / 2
                odds[here, 1 + reverse] += two / 2
                odds[here, 2 - reverse] += (earlier_one + one) / 2
                odds[here, 3] += (earlier_two + two) / 2
                odds[here, 4 + reverse] += three / 2
                odds[here, 5 - reverse] += (earliest_one + earlier_one + one) / 2
        for word in touched[:size]:
            gains[word] = 0


@step
def _spread(
    model: Direction, end: int, gains: NDArray[np.float32], touched: NDArray[np.int32]
) -> int:
    """Write the gains of the sentences before `end`. List and count the words that have any."""
    starts, size = model.given_starts, 0
    for back in range(min(LONGEST, end)):
        for given in model.given[starts[end - back - 1] : starts[end - back]]:
            for entry in range(model.entry_starts[given], model.entry_starts[given + 1]):
                word = model.translations[entry]
                if gains[word, LONGEST - 1] == 0:
                    touched[size] = word
                    size += 1
                for k in range(back, LONGEST):
                    gains[word, k] += model.gains[entry]
    for k in range(LONGEST):
        length = max(starts[end] - starts[max(end - k - 1, 0)], 1)
        for word in touched[:size]:
            gains[word, k] = math.log(1 + gains[word, k] / length)
    return size
