"""METEOR (Banerjee and Lavie 2005), as NLTK computes it, and averaged over the sentences.

Words match exactly or by their stems. Synonyms do not match, since they would need WordNet.
"""

from importlib.metadata import version
from types import SimpleNamespace

from nltk.stem.porter import PorterStemmer
from nltk.translate.meteor_score import meteor_score

from mtfarm.core.metrics.word_metric import Sentence, WordMetric
from mtfarm.core.text.languages import base_language
from mtfarm.core.text.stems import stemmer


class Meteor(WordMetric):
    key = "meteor"

    def word_statistics(self, sentences: list[Sentence]) -> list[list[float]]:
        stems = PorterStemmer() if self._is_english else SimpleNamespace(stem=stemmer(self.lang))
        options = {"stemmer": stems, "wordnet": SimpleNamespace(synsets=lambda word: [])}
        return [[meteor_score(theirs, ours, **options), 1] for ours, theirs in sentences]

    def score(self, sums: list[float]) -> float:
        return 100 * sums[0] / sums[1]

    def signature(self, references: int) -> str:
        stems = "porter" if self._is_english else base_language(self.lang)
        form = super().signature(references).replace("case:mixed", "case:lc")
        return f"{form}|stem:{stems}|synonyms:no|nltk:{version('nltk')}"

    @property
    def _is_english(self) -> bool:
        return base_language(self.lang) == "en"
