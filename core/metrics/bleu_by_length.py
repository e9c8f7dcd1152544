"""BLEU by the length of the source, as Cho et al. (2014) and Bahdanau et al. (2014) plot it."""

from typing import NamedTuple

import numpy as np

from mtfarm.core.metrics.bleu import Bleu
from mtfarm.core.metrics.metric import Lines, Texts
from mtfarm.core.text.training_pairs import count_words

#: Where the bands end, as shares of the sentences. The longest tenth has a band of its own.
SHARES = (0.2, 0.4, 0.6, 0.8, 0.9, 1)


class Band(NamedTuple):
    #: The lengths of its sentences, in source words.
    shortest: int
    longest: int
    lines: int
    #: Each system's BLEU on those sentences.
    scores: list[float]


def by_length(source: Lines, outputs: Texts, references: Texts, metric: Bleu) -> list[Band]:
    rows = metric.list_statistics(source, list(zip(*outputs, strict=True)), references)
    rows = rows.reshape(len(source), len(outputs), -1)
    lengths = np.array([round(count_words(line)) for line in source])
    numbers = np.quantile(lengths, SHARES, method="inverted_cdf").searchsorted(lengths)
    bands = []
    for number in np.unique(numbers):
        own, sums = lengths[numbers == number], rows[numbers == number].sum(0, np.int64)
        scores = [round(score, 2) for score in metric.scores(sums).tolist()]
        bands.append(Band(int(own.min()), int(own.max()), len(own), scores))
    return bands
