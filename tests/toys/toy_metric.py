"""A whole metric, which reads the source: the share of output words that were left untranslated.

It is given as a logarithm, so lower is better and scores are negative.
"""

import math

from mtfarm.core.metrics.metric import Metric


class Copying(Metric):
    key = "copying"

    def statistics(self, source, outputs, references):
        pairs = zip(map(str.split, source), map(str.split, outputs), strict=True)
        return [[sum(word in theirs for word in ours) + 0.5, len(ours)] for theirs, ours in pairs]

    def score(self, sums):
        return 10 * math.log(sums[0] / sums[1])
