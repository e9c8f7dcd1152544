"""WER, NIST and METEOR, which sacreBLEU lacks. They count BLEU's tokens.

WER is the edits to each sentence's nearest reference, over those references' words. NIST is that of
`mteval` (Doddington 2002), to 5-grams. METEOR is NLTK's: a mean over sentences of Banerjee and
Lavie's (2005) score, with exact and stem matches. It has no synonyms, which need WordNet.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from importlib.metadata import version
from operator import or_
from types import SimpleNamespace

from sacrebleu.metrics.bleu import BLEU

from mtfarm.core.text.languages import base_language
from mtfarm.core.text.stems import stemmer

_Tokens = list[str]
_Ngrams = Counter[tuple[str, ...]]

NIST_ORDER = 5


class WordMetric(ABC):
    """A `Measure`."""

    def __init__(self, tokens: BLEU, lang: str) -> None:
        self._tokens, self.lang = tokens, lang

    def statistics(
        self, outputs: Sequence[str], references: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        split = [
            [self._tokens._preprocess_segment(line).split() for line in side]
            for side in [outputs, *references]
        ]
        return self._rows(split[0], list(zip(*split[1:], strict=True)))

    def signature(self, references: int) -> str:
        case = "lc" if self._tokens.lowercase else "mixed"
        return f"nrefs:{references}|case:{case}|tok:{self._tokens.tokenizer_signature}"

    @abstractmethod
    def _rows(
        self, outputs: list[_Tokens], references: list[tuple[_Tokens, ...]]
    ) -> list[list[float]]:
        """Given each sentence's output, and its references."""


class Wer(WordMetric):
    def _rows(
        self, outputs: list[_Tokens], references: list[tuple[_Tokens, ...]]
    ) -> list[list[float]]:
        from rapidfuzz.distance.Levenshtein import distance

        pairs = zip(outputs, references, strict=True)
        return [
            min([distance(ours, theirs), len(theirs)] for theirs in options)
            for ours, options in pairs
        ]

    def score(self, sums: list[float]) -> float:
        return 100 * (sums[0] / sums[1] if sums[1] else min(sums[0], 1))


class Nist(WordMetric):
    """A row has the two lengths, and for each order the matches' information and the n-grams."""

    def _rows(
        self, outputs: list[_Tokens], references: list[tuple[_Tokens, ...]]
    ) -> list[list[float]]:
        counts: _Ngrams = Counter()
        for reference in (reference for options in references for reference in options):
            counts.update(_ngrams(reference))
            counts[()] += len(reference)
        rows = []
        for words, options in zip(outputs, references, strict=True):
            information = [0.0] * NIST_ORDER
            for ngram, count in (_ngrams(words) & reduce(or_, map(_ngrams, options))).items():
                information[len(ngram) - 1] += count * math.log2(counts[ngram[:-1]] / counts[ngram])
            totals = [max(len(words) - n, 0) for n in range(NIST_ORDER)]
            rows.append([len(words), sum(map(len, options)) / len(options), *information, *totals])
        return rows

    def score(self, sums: list[float]) -> float:
        ours, theirs, *orders = sums
        if not ours or not theirs:
            return 0.0
        # Output that is two thirds as long as the references gets half the score.
        brevity = math.pow(0.5, math.log(min(ours / theirs, 1), 1.5) ** 2)
        return brevity * sum(
            i / max(n, 1) for i, n in zip(orders, orders[NIST_ORDER:], strict=False)
        )


class Meteor(WordMetric):
    def _rows(
        self, outputs: list[_Tokens], references: list[tuple[_Tokens, ...]]
    ) -> list[list[float]]:
        from nltk.stem.porter import PorterStemmer
        from nltk.translate.meteor_score import meteor_score

        stems = PorterStemmer() if self._is_english else SimpleNamespace(stem=stemmer(self.lang))
        options = {"stemmer": stems, "wordnet": SimpleNamespace(synsets=lambda word: [])}
        return [
            [meteor_score(*pair, **options), 1] for pair in zip(references, outputs, strict=True)
        ]

    def score(self, sums: list[float]) -> float:
        return 100 * sums[0] / sums[1]

    def signature(self, references: int) -> str:
        stems = "porter" if self._is_english else base_language(self.lang)
        form = super().signature(references).replace("case:mixed", "case:lc")
        return f"{form}|stem:{stems}|synonyms:no|nltk:{version('nltk')}"

    @property
    def _is_english(self) -> bool:
        return base_language(self.lang) == "en"


def _ngrams(words: _Tokens) -> _Ngrams:
    return Counter(
        tuple(words[start : start + n])
        for n in range(1, NIST_ORDER + 1)
        for start in range(len(words) - n + 1)
    )
