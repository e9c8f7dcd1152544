"""The base of WER, NIST and METEOR, which sacreBLEU lacks. They count BLEU's tokens."""

from abc import abstractmethod
from collections.abc import Sequence

from mtfarm.core.metrics.metric import Lines, Metric, Texts
from mtfarm.core.metrics.sacrebleu_adapter import bleu_scorer, preprocessor

#: A sentence's output and its references, as tokens.
Sentence = tuple[list[str], Sequence[list[str]]]


class WordMetric(Metric):
    @abstractmethod
    def word_statistics(self, sentences: list[Sentence]) -> list[list[float]]:
        """Return a row of statistics for each sentence."""

    def statistics(self, source: Lines, outputs: Lines, references: Texts) -> list[list[float]]:
        tokenize = preprocessor(bleu_scorer(self.lang, self.tokenized, self.lowercase))
        sides = ([tokenize(line).split() for line in side] for side in (outputs, *references))
        return self.word_statistics([(ours, theirs) for ours, *theirs in zip(*sides, strict=True)])

    def signature(self, references: int) -> str:
        tokenizer = bleu_scorer(self.lang, self.tokenized, self.lowercase).tokenizer_signature
        return f"{super().signature(references)}|tok:{tokenizer}"
