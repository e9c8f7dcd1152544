"""BLEU's statistics for every hypothesis of n-best lists, and BLEU from their sums.

A row of statistics is sacreBLEU's: the hypothesis's length, the nearest reference's, and for
n = 1…4 the matched n-grams, then all n-grams. The tokens are sacreBLEU's too; only the counting
is ours.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU

from mtfarm.core.kernels import kernel, step
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.interning import intern_lines, rewrite

ORDER = 4
LENGTH, REFERENCE_LENGTH, MATCHES, TOTALS, WIDTH = 0, 1, 2, 2 + ORDER, 2 + 2 * ORDER

_Int32s = NDArray[np.int32]
_Int64s = NDArray[np.int64]


def list_statistics(
    lists: Sequence[Sequence[str]], references: Sequence[Sequence[str]], metric: BLEU
) -> _Int32s:
    """A row for each text of each list in turn. `references` has the lines of each reference."""
    lines = zip(*references, lists, strict=True)
    text = _tokenize(chain.from_iterable([*line[:-1], *line[-1]] for line in lines), metric)
    sizes = np.array([len(texts) for texts in lists], np.int64)
    statistics = np.zeros((sizes.sum(), WIDTH), np.int32)
    _count(text.ids, text.starts, len(references), sizes, statistics)
    return statistics


@step
def corpus_bleu(sums: _Int64s) -> float:
    """From 0 to 100, with sacreBLEU's smoothing of an order that has no match."""
    if sums[MATCHES] == 0 or sums[TOTALS + ORDER - 1] == 0:
        return 0.0
    product = smoothed = 1.0
    for n in range(ORDER):
        if sums[MATCHES + n] == 0:
            smoothed /= 2
        product *= (float(sums[MATCHES + n]) or smoothed) / sums[TOTALS + n]
    brevity = min(0.0, 1 - sums[REFERENCE_LENGTH] / sums[LENGTH])
    return 100 * math.exp(brevity + math.log(product) / ORDER)


def _tokenize(sentences: Iterable[str], metric: BLEU) -> Encoded:
    """Each distinct word once, unless the tokenizer's rules see where a sentence ends."""
    prepare = metric._preprocess_segment
    if metric.tokenizer_signature == "zh":
        return intern_lines(map(prepare, sentences))
    return rewrite(intern_lines(sentences), lambda word: prepare(word).split())


@kernel
def _count(
    ids: _Int32s, starts: _Int64s, references: int, sizes: _Int64s, statistics: _Int32s
) -> None:
    """The sentences are each line's references, and then its `sizes[line]` hypotheses.

    A line's reference n-grams are slots in a hash table. A slot's key is made of the slot of its
    first n - 1 words and its last word, and its limit is its highest count in one reference.
    """
    first = row = 0
    for size in sizes:
        middle = first + references
        slots = 16
        while slots < 2 * ORDER * (starts[middle] - starts[first]):
            slots *= 2
        keys, limits, counts, owners = np.zeros((4, slots), np.int64)
        for sentence in range(first, middle + size):
            words = ids[starts[sentence] : starts[sentence + 1]]
            if sentence < middle:
                _add_reference(words, sentence, keys, limits, counts, owners)
            else:
                _match(words, sentence, keys, limits, counts, owners, statistics[row])
                statistics[row, REFERENCE_LENGTH] = _nearest(len(words), starts[first : middle + 1])
                row += 1
        first = middle + size


@step
def _add_reference(
    words: _Int32s, sentence: int, keys: _Int64s, limits: _Int64s, counts: _Int64s, owners: _Int64s
) -> None:
    for start in range(len(words)):
        slot = len(keys)
        for word in words[start : start + ORDER]:
            slot, key = _find(keys, slot, word)
            keys[slot] = key
            limits[slot] = max(limits[slot], _tally(slot, sentence, counts, owners))


@step
def _match(
    words: _Int32s,
    sentence: int,
    keys: _Int64s,
    limits: _Int64s,
    counts: _Int64s,
    owners: _Int64s,
    row: _Int32s,
) -> None:
    row[LENGTH] = len(words)
    for n in range(ORDER):
        row[TOTALS + n] = max(len(words) - n, 0)
    for start in range(len(words)):
        slot = len(keys)
        for n in range(min(ORDER, len(words) - start)):
            slot, _ = _find(keys, slot, words[start + n])
            if not keys[slot]:
                break
            row[MATCHES + n] += _tally(slot, sentence, counts, owners) <= limits[slot]


@step
def _find(keys: _Int64s, prefix: int, word: int) -> tuple[int, int]:
    """The n-gram's slot, or the free one that it would take, and its key, which is never 0."""
    key = (prefix + 1) << 32 | word
    slot = (prefix * 40_503 + word * 2_654_435_761) & (len(keys) - 1)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot, key


@step
def _tally(slot: int, sentence: int, counts: _Int64s, owners: _Int64s) -> int:
    """Count one more occurrence in this sentence. An earlier sentence's count is void."""
    count: int = counts[slot] + 1 if owners[slot] == sentence else 1
    counts[slot], owners[slot] = count, sentence
    return count


@step
def _nearest(length: int, starts: _Int64s) -> int:
    """The reference length that is nearest, and in a tie the shorter."""
    best: int = starts[1] - starts[0]
    for n in range(2, len(starts)):
        other = starts[n] - starts[n - 1]
        if (abs(other - length), other) < (abs(best - length), best):
            best = other
    return best
