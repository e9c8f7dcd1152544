"""TER (Snover et al. 2006): insertions, deletions, substitutions and shifts, per reference word.

sacreBLEU would take minutes over n-best lists, so a kernel counts their edits. A row then has the
fewest edits and the references' mean length, both times the number of references.

Shifts are made greedily, the one that saves the most first, while any saves an edit. The limits
and the ties are sacreBLEU's, so the counts are too.

`table[i, j]` is the edit distance from the first i words to the reference's first j. Only a band
around the diagonal is filled.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.ter import TER

from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.metrics.list_layout import Int64s, interleaved, list_sizes, sentence_lengths
from mtfarm.core.metrics.metric import Lines, Scores, Statistics, Texts
from mtfarm.core.metrics.sacrebleu_adapter import SacreBleuMetric, preprocessor
from mtfarm.core.text.interning import intern_lines
from mtfarm.core.text.languages import spaces_words

LONGEST_SHIFT, FARTHEST_SHIFT, BAND, MOST_TRIALS = 10, 50, 25, 1000

_INFINITE = 1 << 30
_Int32s = NDArray[np.int32]


class Ter(SacreBleuMetric):
    """TER always ignores case, as it does by default in sacreBLEU and TERCOM."""

    key = "ter"

    @cached_property
    def scorer(self) -> TER:
        unspaced = not self.tokenized and not spaces_words(self.lang)
        return TER(normalized=unspaced, asian_support=unspaced)

    def list_statistics(self, source: Lines, lists: Texts, references: Texts) -> Statistics:
        tokenize, sizes = preprocessor(self.scorer), list_sizes(lists)
        # sacreBLEU tokenizes the references twice.
        references = [list(map(tokenize, side)) for side in references]
        text = intern_lines(map(tokenize, interleaved(lists, references)))
        edits = _count_edits(text.ids, text.starts, len(references), sizes)
        lengths = sentence_lengths(text.starts, len(references), sizes)[1].sum(1)
        return np.stack([edits * len(references), lengths], 1).astype(np.int32)

    @staticmethod
    @step
    def write_scores(sums: Statistics, scores: Scores) -> None:
        for row in range(len(sums)):
            edits, words = sums[row, 0], sums[row, 1]
            scores[row] = 100 * (edits / words if words else min(edits, 1))


@kernel
def _count_edits(ids: _Int32s, starts: Int64s, references: int, sizes: Int64s) -> Int64s:
    """Return each hypothesis's edits to its nearest reference. `list_layout.py` has the layout."""
    edits, first, row = np.full(sizes.sum(), _INFINITE, np.int64), 0, 0
    for size in sizes:
        for sentence in range(first + references, first + references + size):
            for other in range(first, first + references):
                words = ids[starts[sentence] : starts[sentence + 1]].copy()
                edits[row] = min(edits[row], _edits(words, ids[starts[other] : starts[other + 1]]))
            row += 1
        first += references + size
    return edits


@kernel
def _edits(words: _Int32s, reference: _Int32s) -> int:
    if not len(words) or not len(reference):
        return len(words) + len(reference)
    tables = np.full((2, len(words) + 1, len(reference) + 1), _INFINITE, np.int32)
    for j in range(len(reference) + 1):
        tables[0, 0, j] = j
    path, shifted = np.empty((3, max(tables.shape[1:])), np.int32), words.copy()
    shifts, trials = 0, wide(0)
    while True:
        distance = _fill(tables[0], words, reference, wide(0))
        _trace(tables[0], words, reference, path)
        best, trials = _best_shift(words, reference, tables, path, shifted, trials)
        saved, length, start, place = best
        if saved <= 0 or trials >= MOST_TRIALS:
            return shifts + distance
        _shift(words, -start, length, -place, shifted)
        words, shifted, shifts = shifted, words, shifts + 1


@step
def _fill(table: _Int32s, words: _Int32s, reference: _Int32s, known: int) -> int:
    """Fill the rows after `known`, and return the edit distance."""
    slope = len(reference) / len(words)
    band = math.ceil(slope / 2 + BAND) if slope > 2 * BAND else BAND
    for i in range(known + 1, len(words) + 1):
        above, row, word, centre = table[i - 1], table[i], words[i - 1], math.floor(i * slope)
        end = len(row) if i == len(words) else min(centre + band, len(row))
        if centre <= band:
            row[0] = above[0] + 1
        for j in range(max(centre - band, 1), end):
            row[j] = min(above[j - 1] + (word != reference[j - 1]), above[j] + 1, row[j - 1] + 1)
    return wide(table[-1, -1])


@step
def _trace(table: _Int32s, words: _Int32s, reference: _Int32s, path: _Int32s) -> None:
    """Write what the best path does with each prefix, as running counts.

    The rows are the wrong words before i, the unmatched reference words before j, and how many
    words are used up once the first j reference words are.
    """
    wrong, unmatched, used = path[0], path[1], path[2]
    i, j = len(words), len(reference)
    while i or j:
        differ = i > 0 and j > 0 and words[i - 1] != reference[j - 1]
        if i and j and table[i, j] == table[i - 1, j - 1] + differ:
            wrong[i], unmatched[j], used[j] = differ, differ, i
            i, j = i - 1, j - 1
        elif i and table[i, j] == table[i - 1, j] + 1:
            wrong[i], i = 1, i - 1
        else:
            unmatched[j], used[j], j = 1, i, j - 1
    wrong[0] = unmatched[0] = used[0] = 0
    for i in range(len(words)):
        wrong[i + 1] += wrong[i]
    for j in range(len(reference)):
        unmatched[j + 1] += unmatched[j]


@step
def _best_shift(
    words: _Int32s,
    reference: _Int32s,
    tables: _Int32s,
    path: _Int32s,
    shifted: _Int32s,
    trials: int,
) -> tuple[tuple[int, int, int, int], int]:
    """Return the greatest (edits saved, length, −start, −place), and the trials made so far.

    A phrase with a wrong word may move to where the reference has it with an unmatched word.
    """
    wrong, unmatched, used = path[0], path[1], path[2]
    best = 0, 0, 0, 0
    for i in range(len(words)):
        for j in range(max(i - FARTHEST_SHIFT, 0), min(i + FARTHEST_SHIFT + 1, len(reference))):
            for n in range(1, min(LONGEST_SHIFT, len(words) - i, len(reference) - j) + 1):
                if words[i + n - 1] != reference[j + n - 1]:
                    break
                settled = wrong[i + n] == wrong[i] or unmatched[j + n] == unmatched[j]
                if settled or i < used[j + 1] <= i + n:
                    continue
                for k in range(j, j + n + 1):
                    if k == j or used[k] != used[k - 1]:
                        place = wide(used[k])
                        _shift(words, i, n, place, shifted)
                        saved = _saving(tables, shifted, reference, min(i, place))
                        trial, trials = (saved, n, -i, -place), trials + 1
                        best = trial if trial > best else best
                if trials >= MOST_TRIALS:
                    return best, trials
    return best, trials


@step
def _saving(tables: _Int32s, shifted: _Int32s, reference: _Int32s, same: int) -> int:
    """Return the edits that a shift saves. It leaves the first `same` words where they were."""
    for j in range(tables.shape[2]):
        tables[1, same, j] = tables[0, same, j]
    return wide(tables[0, -1, -1]) - _fill(tables[1], shifted, reference, same)


@step
def _shift(words: _Int32s, start: int, length: int, place: int, shifted: _Int32s) -> None:
    """Move a phrase to before word `place`. If that is within it, the phrase starts there."""
    target = place - length if place > start + length else min(place, len(words) - length)
    for i in range(len(words)):
        if target <= i < target + length:
            shifted[i] = words[start + i - target]
        else:
            other = i - length * (i >= target)
            shifted[i] = words[other + length * (other >= start)]
