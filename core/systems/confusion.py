"""A combination that builds a new translation from its members' words, in a confusion network.

It has the `matches` that link those words, its `lms`, and a `lexicon` or `None`.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.combine.settings import MAX_LMS, ConfusionSettings, first_weights
from mtfarm.core.io.checks import check_integer
from mtfarm.core.systems.combination import Combination, Vote
from mtfarm.core.systems.language_models import open_ngrams
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.text.convention import Convention

if TYPE_CHECKING:
    from mtfarm.core.combine.confusion import Combiner
    from mtfarm.core.combine.lexical import LexicalScores
    from mtfarm.core.combine.word_matches import Likeness
    from mtfarm.core.systems.saved.tree_checks import TreeChecks
    from mtfarm.core.text.tokenizer import Tokenizer


class ConfusionSystem(Combination):
    engine = "confusion"
    keys = ("members", "boundaries", "matches", "lms", "lexicon", "weights")
    settings = ConfusionSettings
    reads_links = False

    def load(self, runtime: Runtime) -> "Combiner":
        from mtfarm.core.combine.confusion import Combiner
        from mtfarm.core.text.tokenizer import Tokenizer

        tree, lexicon = self.tree, None
        target = replace(Tokenizer.target(self.convention), version=tree["boundaries"])
        lms = [
            (runtime.model(open_ngrams, runtime.folder(lm["files"])), Tokenizer(**lm["words"]))
            for lm in tree["lms"]
        ]
        if stored := tree["lexicon"]:
            source = Tokenizer.source(Convention(**stored["convention"]))
            lexicon = runtime.model(_lexicon, runtime.folder(stored["files"]), source)
        likeness = runtime.model(_likeness, runtime.file(tree["matches"]), target.lang)
        return Combiner(target, likeness, tree["weights"], self.search, lms, lexicon)

    def voting(self, nbest: int, runtime: Runtime) -> Vote:
        combine = self.load(runtime).combine
        return lambda source, votes: combine(source, [found[0].text for found in votes], nbest)

    def check(self, checks: "TreeChecks") -> None:
        members, lms = checks.members(self), checks.listed(self.tree, "lms")
        check_integer("The number of language models", len(lms), 0, MAX_LMS)
        for lm in lms:
            checks.target_lm(lm, ["ngram"], self.convention)
        checks.parts.matches(self.tree["matches"])
        if (lexicon := self.tree["lexicon"]) is not None:
            checks.keys(lexicon, "files convention")
            checks.direction(lexicon, self.convention)
            checks.parts.aligner(lexicon["files"])
        checks.features(self.tree, first_weights(members, len(lms), bool(lexicon)))


def _likeness(file: Path, lang: str) -> "Likeness":
    from mtfarm.core.combine.word_matches import Likeness

    return Likeness(lang, **json.loads(file.read_bytes()))


def _lexicon(folder: Path, source: "Tokenizer") -> "LexicalScores":
    from mtfarm.core.align.model import Model
    from mtfarm.core.combine.lexical import LexicalScores

    return LexicalScores(Model.load(folder), source)
