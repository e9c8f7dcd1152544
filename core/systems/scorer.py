"""A model that gives each hypothesis of n-best lists a score, for a rescored system."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, cast

from mtfarm.core.systems.base import system_of
from mtfarm.core.systems.language_models import JointLm, StoredLm, TargetLm, lm_of
from mtfarm.core.systems.network import NetworkSystem
from mtfarm.core.systems.runtime import Json, Runtime
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Carries, Hypothesis

if TYPE_CHECKING:
    from mtfarm.core.rescore.scorers import Columns

#: What a scorer gives: log p(hypothesis), log p(hypothesis | source) or log p(source | hypothesis).
LM, DIRECT, CHANNEL = "lm", "direct", "channel"


@dataclass(frozen=True, eq=False)
class Scorer:
    tree: Json
    role: str
    mixtures: Sequence[Sequence[float]] = ()

    @classmethod
    def of(cls, part: Json) -> Self:
        return cls(part["tree"], part["role"], part["mixtures"])

    @property
    def model(self) -> StoredLm | NetworkSystem:
        return (
            lm_of(self.tree) if "words" in self.tree else cast(NetworkSystem, system_of(self.tree))
        )

    @property
    def source_lang(self) -> str:
        """The language of the lines that are translated. A scorer in the role `LM` has none."""
        return str(
            self.tree["convention"]["target_lang" if self.role == CHANNEL else "source_lang"]
        )

    def score(
        self, lines: Sequence[str], lists: Sequence[Sequence[Hypothesis]], runtime: Runtime
    ) -> tuple["Columns", Json]:
        """Return a row of scores for each hypothesis, and a neural system's report."""
        import numpy as np

        from mtfarm.core.rescore.scorers import list_pairs, lm_scores, translation_scores
        from mtfarm.core.text.tokenizer import Tokenizer

        model, texts = self.model, [[h.text for h in found] for found in lists]
        if isinstance(model, TargetLm):
            tokenizer = Tokenizer(**self.tree["words"])
            return lm_scores(model.load(runtime), tokenizer, texts, runtime.host, self.mixtures), {}
        convention, reverse = Convention(**self.tree["convention"]), self.role == CHANNEL
        if isinstance(model, JointLm):
            sides = list_pairs(lines, texts, reverse=reverse)
            scores = model.load(runtime).score(*sides, convention, runtime.host)
            return scores.astype(np.float32)[:, None], {}
        engine, rules = cast(NetworkSystem, model).load(runtime), cast(NetworkSystem, model).rules
        marks = engine.carries is not Carries.NOTHING
        columns = translation_scores(
            engine.score, rules, lines, texts, reverse=reverse, marks=marks
        )
        return columns, engine.report()
