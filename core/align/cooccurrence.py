"""The first lexicon: one iteration of IBM Model 1 from uniform probabilities.

That iteration's posteriors depend only on the sentences' lengths, so it can go source word by
source word, and prune each row as soon as it is whole. The table of all pairs of words that ever
meet, which is what fills an aligner's memory, is never built.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.bitext import BATCH_CELLS, Bitext, Occurrences, occurrences
from mtfarm.core.align.lexicon import FLOOR, FORWARD, ONE, REVERSE, Lexicon, distribution
from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads, kernel, step

#: A word pair is kept if it has this probability in either direction. The threshold doubles until
#: at most `MAX_ENTRIES` pairs remain.
LEAST = 0.002
MAX_ENTRIES = 1 << 25


class _Side(NamedTuple):
    """Sums over the occurrences of each word of a side."""

    cells: NDArray[np.float64]  # The words opposite it.
    generated: NDArray[np.float64]  # The words that it is expected to generate.
    from_null: NDArray[np.float64]  # The times that NULL is expected to generate it.


class _Entries(NamedTuple):
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    probabilities: NDArray[np.float32]

    def above(self, least: float) -> "_Entries":
        kept = np.maximum(*self.probabilities.T) >= least
        return _Entries(self.sources[kept], self.targets[kept], self.probabilities[kept])


def first_lexicon(text: Bitext, source_words: int, target_words: int, host: Host) -> Lexicon:
    source = _Side(*_sums(text.source, text.source_starts, text.target_starts, source_words))
    target = _Side(*_sums(text.target, text.target_starts, text.source_starts, target_words))
    index = occurrences(text, source_words)
    firsts = np.flatnonzero(np.diff(np.cumsum(source.cells) // BATCH_CELLS, prepend=-1)).tolist()

    def count(words: tuple[int, int]) -> _Entries:
        room = np.minimum(source.cells[slice(*words)], target_words).sum()
        found = _rows(text, index, source, target, *words, int(room), LEAST)
        return _Entries(found.sources.copy(), found.targets.copy(), found.probabilities.copy())

    least, parts = LEAST, [count((0, 0))]
    for part in in_threads(count, pairwise([*firsts, source_words]), host):
        parts.append(part if least == LEAST else part.above(least))
        while sum(len(part.targets) for part in parts) > MAX_ENTRIES:
            least *= 2
            parts = [part.above(least) for part in parts]
    sources = np.concatenate([part.sources for part in parts])
    absent = np.full((1, 2), FLOOR, np.float32)
    return Lexicon(
        np.searchsorted(sources, np.arange(source_words + 1, dtype=np.int32)),
        np.concatenate([part.targets for part in parts]),
        np.concatenate([*(part.probabilities for part in parts), absent]),
        distribution((target.from_null * ONE).astype(np.int64)),
        distribution((source.from_null * ONE).astype(np.int64)),
    )


@kernel
def _sums(
    ids: NDArray[np.int32], starts: NDArray[np.int64], opposite: NDArray[np.int64], words: int
) -> NDArray[np.float64]:
    sums = np.zeros((3, words), np.float64)
    for pair in range(len(starts) - 1):
        length, other = starts[pair + 1] - starts[pair], opposite[pair + 1] - opposite[pair]
        for word in ids[starts[pair] : starts[pair + 1]]:
            sums[0, word] += other
            sums[1, word] += other / (length + 1)
            sums[2, word] += 1 / (other + 1)
    return sums


@kernel
def _rows(
    text: Bitext,
    index: Occurrences,
    source: _Side,
    target: _Side,
    first: int,
    end: int,
    room: int,
    least: float,
) -> _Entries:
    """The likely entries of the source words from `first` to `end`."""
    sources, targets = np.empty(room, np.int32), np.empty(room, np.int32)
    probabilities = np.empty((room, 2), np.float32)
    counts = np.zeros((len(target.cells), 2), np.float64)
    met = np.empty(len(target.cells) + 1, np.int32)
    kept = 0
    for word in range(first, end):
        for other in met[: _count_row(text, index, word, counts, met)]:
            forward = counts[other, FORWARD] / source.generated[word]
            reverse = counts[other, REVERSE] / target.generated[other]
            counts[other, FORWARD] = counts[other, REVERSE] = 0
            sources[kept], targets[kept] = word, other
            probabilities[kept, FORWARD] = max(forward, FLOOR)
            probabilities[kept, REVERSE] = max(reverse, FLOOR)
            kept += max(forward, reverse) >= least
    return _Entries(sources[:kept], targets[:kept], probabilities[:kept])


@step
def _count_row(
    text: Bitext, index: Occurrences, word: int, counts: NDArray[np.float64], met: NDArray[np.int32]
) -> int:
    """Add up a source word's counts. List its co-occurring words in `met`, and return how many."""
    size = 0
    for pair in index.pairs[index.starts[word] : index.starts[word + 1]]:
        sentence = text.target[text.target_starts[pair] : text.target_starts[pair + 1]]
        forward = 1 / (text.source_starts[pair + 1] - text.source_starts[pair] + 1)
        reverse = 1 / (len(sentence) + 1)
        for j in range(len(sentence)):
            met[np.uint32(size)] = other = np.uint32(sentence[j])
            size += counts[other, FORWARD] == 0
            counts[other, FORWARD] += forward
            counts[other, REVERSE] += reverse
    return size
