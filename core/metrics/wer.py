"""Word error rate: the edits to each sentence's nearest reference, over those references' words."""

from rapidfuzz.distance.Levenshtein import distance

from mtfarm.core.metrics.word_metric import Sentence, WordMetric


class Wer(WordMetric):
    key = "wer"

    def word_statistics(self, sentences: list[Sentence]) -> list[list[float]]:
        return [
            min([distance(output, reference), len(reference)] for reference in references)
            for output, references in sentences
        ]

    def score(self, sums: list[float]) -> float:
        edits, words = sums
        return 100 * (edits / words if words else min(edits, 1))
