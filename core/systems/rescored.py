"""A system that reranks the n-best lists of its `base`, with a feature for each of its `scorers`.

Beside its `job` and `tree`, a scorer has its `role`, its `queue`, the name of its `feature`, and
which `column` of its scores that is. An interpolation with open weights has a column for each of
its `mixtures`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mtfarm.core.phrase.settings import FIXED_FEATURES
from mtfarm.core.rescore.settings import RescoreSettings
from mtfarm.core.systems.base import System, Task, Translated, system_of
from mtfarm.core.systems.runtime import Json, Runtime
from mtfarm.core.systems.scorer import Scorer

if TYPE_CHECKING:
    from mtfarm.core.rescore.scorers import Columns
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class RescoredSystem(System):
    engine = "rescored"
    keys = ("base", "scorers", "weights")
    settings = RescoreSettings
    fixed = FIXED_FEATURES

    @property
    def base(self) -> System:
        return system_of(self.tree["base"]["tree"])

    @property
    def scorers(self) -> list[Scorer]:
        return list(map(Scorer.of, self.tree["scorers"]))

    @property
    def parts(self) -> list[Json]:
        return [self.tree["base"], *self.tree["scorers"]]

    @property
    def children(self) -> list[tuple[Json, int]]:
        return [(self.tree["base"], self.search.nbest)]

    @property
    def queues(self) -> set[str]:
        return {self.queue, *(scorer["queue"] for scorer in self.tree["scorers"])}

    def layers(self, key: str) -> list[Json]:
        return super().layers(key) + self.base.layers(key)

    def load(self, runtime: Runtime) -> object:
        return [scorer.model.load(runtime) for scorer in self.scorers]

    def step(self, task: Task, below: Sequence[Translated], runtime: Runtime) -> Translated:
        """The farm runs the two halves of this as jobs of their own, each on its queue."""
        (found,) = below
        scored = [scorer.score(task.lines, found.lists, runtime) for scorer in self.scorers]
        result = self.rerank(found, [columns for columns, _ in scored], task.nbest)
        return replace(result, reports=[report for _, report in scored])

    def rerank(self, found: Translated, scores: Sequence["Columns"], nbest: int) -> Translated:
        """Rank the base's lists by the weights, given what each scorer made of them."""
        from mtfarm.core.rescore.reranking import extended, rerank

        scored = zip(self.tree["scorers"], scores, strict=True)
        columns = {scorer["feature"]: own[:, scorer["column"]] for scorer, own in scored}
        lists = extended(found.lists, columns, own=not self.base.tunable())
        return Translated(
            [rerank(own, self.tree["weights"], nbest) for own in lists], found.failures
        )

    def check(self, checks: "TreeChecks") -> None:
        checks.keys(self.tree["base"], "tree")
        base, weights = checks.system(self.tree["base"]["tree"]), self.tree["weights"]
        checks.require(
            base.convention == self.convention, "a rescored system has another convention"
        )
        for scorer in (scorers := checks.listed(self.tree, "scorers")):
            checks.scorer(scorer, self.convention)
        # A scorer may have replaced some of the base's features. Without weights, it may have any.
        own = [name for name in weights if not base.tunable() or name in base.tree["weights"]]
        checks.features(self.tree, [*own, *(scorer["feature"] for scorer in scorers)])
