"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), as Heafield et al. (2013) estimate it.

With a(c w) the adjusted count of word w after context c, and c' that context less its first word,

    p(w | c) = (a(c w) - D(a(c w))) / Σ a(c ·) + backoff(c) p(w | c')

where backoff(c) is all that the discounts and pruning have taken. Each order has three discounts D,
for counts of 1, 2 and more. Unigrams are interpolated with the uniform distribution.

Unlike KenLM's lmplz, this leaves out blank lines, and never refuses a text for being small.
"""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import compress, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.lm import blocks
from mtfarm.core.lm.counting import MANY, Statistics, count_partition
from mtfarm.core.lm.partitions import chunks, deal
from mtfarm.core.lm.query import BEGIN, END, SPECIALS, UNKNOWN
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.lm.smoothing import Directory, smooth_run, unigram_table
from mtfarm.core.text.encoded import Encoded

MAX_TOKENS = 2**31 - 1

#: For an order whose counts of counts give no discounts. They are lmplz's.
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


class _Vocabulary(NamedTuple):
    """Words that are pruned still have ids, after the model's own, until counting is over."""

    words: list[str]
    ids: NDArray[np.int32]  # [the text's words]
    frequencies: NDArray[np.int64]  # [all ids] `END` has one for each sentence.


def estimate(
    text: Encoded,
    settings: LmSettings,
    folder: Path,
    *,
    scratch: Path,
    host: Host,
    vocabulary: Collection[str] | None = None,
) -> dict[str, Any]:
    """Write the model of a text into a folder, and give its stats.

    With a `vocabulary`, the model has exactly those words, and the text's others count as <unk>.
    """
    if not 0 < len(text.ids) <= MAX_TOKENS - len(text):
        raise InputError(
            f"The text has {len(text.ids):,} words, and a language model needs from 1 to "
            f"{MAX_TOKENS:,}. Give it {'less' if len(text.ids) else 'some'} text."
        )
    known = _number_words(text, vocabulary, settings.thresholds[0])
    directory = Directory(len(known.words), settings.order, int(known.frequencies.sum()), scratch)
    bounds, statistics = _count(text, known, settings, directory, folder, scratch, host)

    estimated = [_discounts(counts) for counts in statistics.spectrum.tolist()]
    discounts = np.array([(0.0, *(found or FALLBACK_DISCOUNTS)) for found in estimated])
    probabilities, contexts = _unigrams(known, statistics.unigrams, discounts[0], settings)
    unigrams = unigram_table(probabilities, contexts, directory)
    _smooth(bounds, discounts, unigrams, directory, folder, scratch, host)
    ngrams = [len(known.words), *directory.entries[1:].tolist()]
    blocks.describe(folder, known.words, ngrams, int(unigrams["state"][BEGIN]))
    sentences = int(known.frequencies[END])
    return {
        "sentences": sentences,
        "blank": len(text) - sentences,
        "words": len(text.ids),
        "vocabulary": len(known.words) - len(SPECIALS),
        "ngrams": ngrams,
        "discounts": discounts[:, 1:].tolist(),
        "warnings": _warnings([n for n, found in enumerate(estimated, 1) if not found]),
    }


def _number_words(text: Encoded, fixed: Collection[str] | None, threshold: int) -> _Vocabulary:
    counts, sentences = np.zeros(len(text.words), np.int64), 0
    for first, last in chunks(text):
        starts = text.starts[first : last + 1]
        counts += np.bincount(text.ids[starts[0] : starts[-1]], minlength=len(counts))
        sentences += int(np.count_nonzero(np.diff(starts)))
    if fixed is None:
        kept = blocks.scrambled(compress(text.words, (counts > threshold).tolist()))
        pruned = list(compress(text.words, (counts <= threshold).tolist()))
    else:
        kept, pruned = blocks.scrambled(set(fixed)), []
    numbers = {word: number for number, word in enumerate(kept + pruned, len(SPECIALS))}
    ids = np.array([numbers.get(word, UNKNOWN) for word in text.words], np.int32)
    frequencies = np.bincount(ids, counts, len(SPECIALS) + len(numbers)).astype(np.int64)
    frequencies[END] = sentences
    return _Vocabulary([*SPECIALS, *kept], ids, frequencies)


def _count(
    text: Encoded,
    known: _Vocabulary,
    settings: LmSettings,
    directory: Directory,
    folder: Path,
    scratch: Path,
    host: Host,
) -> tuple[list[int], Statistics]:
    """Write the blocks of adjusted counts. Gives each partition's bounds in the cells."""
    words = len(known.frequencies)
    total = Statistics.zeros(settings.order, words)

    def runs() -> Iterator[NDArray[np.void]]:
        if settings.order == 1:
            total.unigrams[:] = known.frequencies
            return
        tokens, partitions = deal(text, known.ids, known.frequencies, scratch, host)
        count = partial(
            count_partition, tokens, settings.thresholds, words, len(known.words), scratch
        )
        for done, (cells, statistics) in enumerate(in_threads(count, partitions, host)):
            host.progress(0.5 + 3 * done / len(partitions), 5, "counting")
            total.spectrum[:] += statistics.spectrum
            total.unigrams[:] += statistics.unigrams
            directory.add(cells)
            yield cells

    bounds = blocks.write_blocks(folder, len(known.words), runs())
    total.spectrum[0] = np.bincount(np.minimum(total.unigrams, MANY), minlength=MANY + 1)
    return bounds, total


def _smooth(
    bounds: list[int],
    discounts: NDArray[np.float64],
    unigrams: NDArray[np.void],
    directory: Directory,
    folder: Path,
    scratch: Path,
    host: Host,
) -> None:
    """Rewrite the blocks of counts as the model's."""
    with blocks.rewriting(folder, 0, bounds[0], scratch) as root:
        root["weight"][1:-1] = np.log(unigrams["probability"])
        root["state"][1:-1] = unigrams["state"]

    def smooth(run: tuple[int, int]) -> None:
        with blocks.rewriting(folder, *run, scratch) as cells:
            smooth_run(cells, run[0], discounts, unigrams, directory)

    for done, _ in enumerate(in_threads(smooth, pairwise(bounds), host)):
        host.progress(3.5 + 1.5 * done / len(bounds), 5, "smoothing")


def _discounts(spectrum: list[int]) -> tuple[float, ...] | None:
    """Estimate discounts from counts of counts (Chen and Goodman, eq. 26), or None if unusable."""
    if not all(spectrum[1:4]):
        return None
    y = spectrum[1] / (spectrum[1] + 2 * spectrum[2])
    found = tuple(n - (n + 1) * y * spectrum[n + 1] / spectrum[n] for n in (1, 2, 3))
    return found if min(found) > 1e-9 else None


def _warnings(orders: list[int]) -> list[str]:
    if not orders:
        return []
    return [
        "The text is too small or too repetitive to estimate the discounts of "
        f"{', '.join(f'{n}-grams' for n in orders)}, so they are {FALLBACK_DISCOUNTS}. "
        "Give more text, remove repeated lines, or lower the order."
    ]


def _unigrams(
    known: _Vocabulary,
    adjusted: NDArray[np.int64],
    discounts: NDArray[np.float64],
    settings: LmSettings,
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each word's probability, and whether it has a block as a context."""
    words = len(known.words)
    kept = known.frequencies[:words] > settings.thresholds[0]
    kept[: len(SPECIALS)] = known.frequencies[: len(SPECIALS)] > 0
    counts = adjusted[:words] * kept
    shares = (counts - discounts[np.minimum(counts, 3)]) / adjusted.sum()
    probabilities: NDArray[np.float64] = shares + (1 - shares.sum()) / (words - 1)
    probabilities[BEGIN] = 1.0  # It is never predicted. This is how lmplz writes that.
    kept[BEGIN], kept[END] = True, False
    return probabilities, kept & (settings.order > 1)
