"""A metric's statistics for every hypothesis of n-best lists, and its score from their sums.

The tokens and the rows are sacreBLEU's; only the counting is ours. A row's width tells its metric.

| Metric | A row |
|---|---|
| BLEU | The hypothesis's length and the nearest reference's; for n = 1…4 the matches; the n-grams |
| chrF | For n = 1…6 the character n-grams of the hypothesis, of the best reference, and of both |
| TER | The fewest edits, and the references' mean length: both times the number of references |
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER

from mtfarm.core.jit.kernels import step
from mtfarm.core.metrics.ngram_matches import count_matches
from mtfarm.core.metrics.ter import count_edits
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.interning import intern_lines, rewrite

ORDER, CHARACTER_ORDER, BETA = 4, 6, 2
LENGTH, REFERENCE_LENGTH, MATCHES, TOTALS, BLEU_WIDTH = 0, 1, 2, 2 + ORDER, 2 + 2 * ORDER

_Int32s = NDArray[np.int32]
_Int64s = NDArray[np.int64]
_Texts = Sequence[Sequence[str]]


def list_statistics(lists: _Texts, references: _Texts, metric: Metric) -> _Int32s:
    """A row for each text of each list in turn. `references` has the lines of each reference."""
    sizes = np.array([len(texts) for texts in lists], np.int64)
    return _COUNTERS[type(metric)](lists, references, metric, sizes).astype(np.int32)


@step
def corpus_score(sums: _Int64s) -> float:
    """In per cent. Higher is better, so TER is negative."""
    if len(sums) == BLEU_WIDTH:
        return _bleu(sums)
    if len(sums) == 3 * CHARACTER_ORDER:
        return _chrf(sums)
    return -100 * float(sums[0] / sums[1] if sums[1] else min(sums[0], 1))


@step
def _bleu(sums: _Int64s) -> float:
    """With sacreBLEU's smoothing of an order that has no match."""
    if sums[MATCHES] == 0 or sums[TOTALS + ORDER - 1] == 0:
        return 0.0
    product = smoothed = 1.0
    for n in range(ORDER):
        if sums[MATCHES + n] == 0:
            smoothed /= 2
        product *= (float(sums[MATCHES + n]) or smoothed) / sums[TOTALS + n]
    brevity = min(0.0, 1 - sums[REFERENCE_LENGTH] / sums[LENGTH])
    return 100 * math.exp(brevity + math.log(product) / ORDER)


@step
def _chrf(sums: _Int64s) -> float:
    """Precision and recall are means over the orders that both sides have."""
    precision = recall = orders = 0.0
    for n in range(0, len(sums), 3):
        if sums[n] and sums[n + 1]:
            precision += sums[n + 2] / sums[n]
            recall += sums[n + 2] / sums[n + 1]
            orders += 1
    if not precision:
        return 0.0
    precision, recall = precision / orders, recall / orders
    return 100 * ((1 + BETA**2) * precision * recall / (BETA**2 * precision + recall))


def row_scores(rows: NDArray[np.integer]) -> NDArray[np.float64]:
    """The score of each row alone."""
    _score_rows(rows.astype(np.int64, copy=False), scores := np.empty(len(rows)))
    return scores


@step
def _score_rows(rows: _Int64s, scores: NDArray[np.float64]) -> None:
    for row in range(len(rows)):
        scores[row] = corpus_score(rows[row])


def _bleu_rows(lists: _Texts, references: _Texts, metric: Metric, sizes: _Int64s) -> _Int64s:
    text = _words(_in_turn(lists, references), metric)
    ours, theirs = _lengths(text.starts, len(references), sizes)
    count_matches(text.ids, text.starts, len(references), sizes, matches := _zeros(sizes, ORDER))
    # Of two references that are as near, the shorter counts.
    nearest = (2 * np.abs(theirs - ours) + (theirs > ours)).argmin(1, keepdims=True)
    totals = np.maximum(ours - np.arange(ORDER), 0)
    return np.hstack([ours, np.take_along_axis(theirs, nearest, 1), matches, totals])


def _chrf_rows(lists: _Texts, references: _Texts, metric: Metric, sizes: _Int64s) -> _Int64s:
    rows = np.empty((len(references), sizes.sum(), CHARACTER_ORDER, 3), np.int64)
    for reference, table in zip(references, rows, strict=True):
        texts = map(metric._preprocess_segment, _in_turn(lists, [reference]))
        letters = ["".join(text.split()) for text in texts]
        ids = np.frombuffer("".join(letters).encode("utf-32-le"), np.int32).copy()
        starts = np.cumsum([0, *map(len, letters)])
        count_matches(ids, starts, 1, sizes, matches := _zeros(sizes, CHARACTER_ORDER))
        lengths = _lengths(starts, 1, sizes)
        ours, theirs = (np.maximum(n - np.arange(CHARACTER_ORDER), 0) for n in lengths)
        table[:] = np.stack([ours * (theirs > 0), theirs, matches], -1)
    scores = row_scores(rows.reshape(-1, 3 * CHARACTER_ORDER))
    best = rows[scores.reshape(rows.shape[:2]).argmax(0), np.arange(sizes.sum())]
    return np.reshape(best, (-1, 3 * CHARACTER_ORDER))


def _ter_rows(lists: _Texts, references: _Texts, metric: Metric, sizes: _Int64s) -> _Int64s:
    prepare = metric._preprocess_segment
    references = [list(map(prepare, side)) for side in references]  # Twice, as sacreBLEU does.
    text = intern_lines(map(prepare, _in_turn(lists, references)))
    edits = count_edits(text.ids, text.starts, len(references), sizes)
    lengths = _lengths(text.starts, len(references), sizes)[1].sum(1)
    return np.stack([edits * len(references), lengths], 1)


def _in_turn(lists: _Texts, references: _Texts) -> Iterator[str]:
    """Each line's references, and then its hypotheses."""
    lines = zip(*references, lists, strict=True)
    return chain.from_iterable([*line[:-1], *line[-1]] for line in lines)


def _lengths(starts: _Int64s, references: int, sizes: _Int64s) -> tuple[_Int64s, _Int64s]:
    """For each hypothesis of sentences `_in_turn`, its length [1] and its references'."""
    lengths, firsts = np.diff(starts), np.cumsum(sizes + references) - sizes - references
    places = firsts[:, None] + np.arange(references)
    return np.delete(lengths, places.ravel())[:, None], np.repeat(lengths[places], sizes, 0)


def _zeros(sizes: _Int64s, order: int) -> _Int32s:
    return np.zeros((sizes.sum(), order), np.int32)


def _words(sentences: Iterable[str], metric: Metric) -> Encoded:
    """Each distinct word is tokenized once, unless the rules see where a sentence ends."""
    prepare = metric._preprocess_segment
    if isinstance(metric, BLEU) and metric.tokenizer_signature == "zh":
        return intern_lines(map(prepare, sentences))
    return rewrite(intern_lines(sentences), lambda word: prepare(word).split())


_COUNTERS: dict[type[Metric], Callable[[_Texts, _Texts, Metric, _Int64s], _Int64s]] = {
    BLEU: _bleu_rows,
    CHRF: _chrf_rows,
    TER: _ter_rows,
}
