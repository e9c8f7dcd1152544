"""A whole engine in one file: it translates word for word, from the dictionary in its `files`."""

import json
from dataclasses import dataclass

from mtfarm.core.systems.decoder import DecodingSystem
from mtfarm.core.translate.engine import Carries, Hypothesis


@dataclass(frozen=True)
class Dictionary:
    carries = Carries.PLACEHOLDERS

    words: dict

    @classmethod
    def load(cls, folder):
        return cls(dict(json.loads((folder / "words.json").read_bytes())))

    def fits(self, sentence):
        return True

    def translate(self, sentences, nbest, *, pairs=None):
        """It fails on a word that it does not know."""
        return [[self._translate(sentence.split())] for sentence in sentences]

    def _translate(self, words):
        text = " ".join(self.words[word] for word in words)
        return Hypothesis(text, 0.0, {"words": len(words)}, [(n, n) for n in range(len(words))])


class WordForWord(DecodingSystem):
    engine = "word for word"
    keys = ("files",)

    def load(self, runtime):
        return runtime.model(Dictionary.load, runtime.folder(self.tree["files"]))

    def check(self, checks):
        checks.parts.run(Dictionary.load, self.tree["files"])
