"""A combination that chooses one of its members' hypotheses, by minimum Bayes risk."""

from typing import TYPE_CHECKING

from mtfarm.core.combine.settings import RiskSettings, risk_weights
from mtfarm.core.systems.combination import Combination, Vote
from mtfarm.core.systems.runtime import Runtime

if TYPE_CHECKING:
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class MbrSystem(Combination):
    engine = "mbr"
    keys = ("members", "weights")
    settings = RiskSettings

    def voting(self, nbest: int, runtime: Runtime) -> Vote:
        from mtfarm.core.combine.mbr import least_risky

        return lambda _, votes: least_risky(votes, self.tree["weights"], nbest)

    def check(self, checks: "TreeChecks") -> None:
        checks.features(self.tree, risk_weights(checks.members(self)))
