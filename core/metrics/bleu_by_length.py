"""BLEU by the length of the source, as Cho et al. (2014) and Bahdanau et al. (2014) plot it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from mtfarm.core.metrics.list_layout import corpus_score, list_statistics
from mtfarm.core.text.training_pairs import count_words

#: Where the bands end, as shares of the sentences. The longest tenth has a band of its own.
SHARES = (0.2, 0.4, 0.6, 0.8, 0.9, 1)


class Band(NamedTuple):
    #: In source words.
    shortest: int
    longest: int
    lines: int
    #: Of each system.
    scores: list[float]


def by_length(
    source: Sequence[str],
    outputs: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    metric: BLEU,
) -> list[Band]:
    rows = list_statistics(list(zip(*outputs, strict=True)), references, metric)
    rows = rows.reshape(len(source), len(outputs), -1)
    lengths = np.array([round(count_words(line)) for line in source])
    numbers = np.quantile(lengths, SHARES, method="inverted_cdf").searchsorted(lengths)
    bands = []
    for number in np.unique(numbers):
        own, sums = lengths[numbers == number], rows[numbers == number].sum(0, np.int64)
        scores = [round(corpus_score(system), 2) for system in sums]
        bands.append(Band(int(own.min()), int(own.max()), len(own), scores))
    return bands
