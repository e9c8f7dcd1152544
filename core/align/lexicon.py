"""The word translation probabilities of both directions, as one sparse table.

Pairs that are unlikely in both directions are dropped after every iteration, so the table shrinks
as it sharpens. It needs no hash index: `look_up` visits a batch source word by source word, and
spreads each word's row over the target vocabulary once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.bitext import Bitext, Occurrences
from mtfarm.core.jit.kernels import kernel, step

#: Forward, the source generates the target: t(target | source). Reverse is t(source | target).
FORWARD, REVERSE = 0, 1

#: The least probability, and that of a pair which the table lacks.
FLOOR = 1e-7

#: An expected count of one. Counts are integers, so that their sums do not depend on the order.
ONE = 1 << 24

#: Added to each word's total, so that a rare word cannot claim all of its sentences. A vocabulary
#: below `_FULL_SMOOTHING` words gets less, or NULL would take every word of a tiny corpus.
SMOOTHING, _FULL_SMOOTHING = ONE // 2, 2000

#: Added to the count of two words that are spelled the same, as names, numbers and cognates are.
TWIN_PRIOR = ONE

#: An entry stays if it has this probability in either direction.
LEAST = 1e-3


class Lexicon(NamedTuple):
    """Source word `w` has the entries `starts[w] : starts[w + 1]`, in no particular order."""

    starts: NDArray[np.int64]  # [source words + 1]
    targets: NDArray[np.int32]  # [entries]
    probabilities: NDArray[np.float32]  # [entries + 1, directions] The last is every other pair.
    null_targets: NDArray[np.float32]  # [target words] t(target | NULL)
    null_sources: NDArray[np.float32]  # [source words] t(source | NULL)


@kernel
def look_up(
    lexicon: Lexicon, text: Bitext, index: Occurrences, cell_starts: NDArray[np.int64]
) -> NDArray[np.uint32]:
    """Return the index of each cell's lexicon entry, or `len(lexicon.targets)` if it has none."""
    absent = len(lexicon.targets)
    row = np.full(len(lexicon.null_targets), absent, np.uint32)
    cells = np.empty(cell_starts[-1], np.uint32)
    for word in range(len(lexicon.null_sources)):
        if index.starts[word] == index.starts[word + 1]:
            continue
        first = lexicon.starts[word]
        translations = lexicon.targets[first : lexicon.starts[word + 1]]
        for k, target in enumerate(translations):
            row[np.uint32(target)] = first + k
        _copy_row(row, word, text, index, cell_starts, cells)
        for target in translations:
            row[np.uint32(target)] = absent
    return cells


@step
def _copy_row(
    row: NDArray[np.uint32],
    word: int,
    text: Bitext,
    index: Occurrences,
    cell_starts: NDArray[np.int64],
    cells: NDArray[np.uint32],
) -> None:
    for k in range(index.starts[word], index.starts[word + 1]):
        pair = index.pairs[k]
        sentence = text.target[text.target_starts[pair] : text.target_starts[pair + 1]]
        line = cells[cell_starts[pair] + index.positions[k] * len(sentence) :]
        for j in range(len(sentence)):
            line[j] = row[np.uint32(sentence[j])]


def estimate(
    lexicon: Lexicon,
    counts: NDArray[np.int64],
    null_targets: NDArray[np.int64],
    null_sources: NDArray[np.int64],
    twins: NDArray[np.int32],
) -> Lexicon:
    """Do the M-step: normalize the counts. It first adds `TWIN_PRIOR` to them, in place."""
    counts[:-1][np.repeat(twins, np.diff(lexicon.starts)) == lexicon.targets] += TWIN_PRIOR
    table = _normalize(lexicon, counts)
    return Lexicon(*table, distribution(null_targets), distribution(null_sources))


def distribution(counts: NDArray[np.int64]) -> NDArray[np.float32]:
    shares: NDArray[np.float64] = np.maximum(counts / max(counts.sum(), 1), FLOOR)
    return shares.astype(np.float32)


@kernel
def _normalize(
    lexicon: Lexicon, counts: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32]]:
    source_totals, target_totals = _totals(lexicon, counts)
    smoothing = SMOOTHING * min(len(target_totals) / _FULL_SMOOTHING, 1.0)
    starts = np.zeros(len(lexicon.starts), np.int64)
    targets = np.empty(len(counts), np.int32)
    probabilities = np.empty((len(counts), 2), np.float32)
    kept = 0
    for word in range(len(source_totals)):
        for entry in range(lexicon.starts[word], lexicon.starts[word + 1]):
            targets[kept] = target = lexicon.targets[entry]
            forward = counts[entry, FORWARD] / (source_totals[word] + smoothing)
            reverse = counts[entry, REVERSE] / (target_totals[target] + smoothing)
            probabilities[kept, FORWARD] = max(forward, FLOOR)
            probabilities[kept, REVERSE] = max(reverse, FLOOR)
            kept += max(forward, reverse) >= LEAST
        starts[word + 1] = kept
    probabilities[kept, FORWARD] = probabilities[kept, REVERSE] = FLOOR
    return starts, targets[:kept], probabilities[: kept + 1]


@kernel
def _totals(
    lexicon: Lexicon, counts: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    source_totals = np.zeros(len(lexicon.null_sources), np.int64)
    target_totals = np.zeros(len(lexicon.null_targets), np.int64)
    for word in range(len(source_totals)):
        for entry in range(lexicon.starts[word], lexicon.starts[word + 1]):
            source_totals[word] += counts[entry, FORWARD]
            target_totals[lexicon.targets[entry]] += counts[entry, REVERSE]
    return source_totals, target_totals
