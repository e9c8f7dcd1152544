"""An ensemble: one search with the mean probabilities of its `members`, which are neural."""

from typing import TYPE_CHECKING

from mtfarm.core.neural import added_characters
from mtfarm.core.systems.network import NetworkSystem
from mtfarm.core.systems.neural import NeuralSystem
from mtfarm.core.systems.runtime import Json

if TYPE_CHECKING:
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class EnsembleSystem(NetworkSystem):
    engine = "ensemble"
    keys = ("members",)

    @property
    def parts(self) -> list[Json]:
        return list(self.tree["members"])

    @property
    def networks(self) -> list[Json]:
        return [member["tree"] for member in self.parts]

    def check(self, checks: "TreeChecks") -> None:
        checks.members(self, NeuralSystem)
        parts = (tree["files"]["files"] for tree in self.networks)
        network = "config.json", "weights.safetensors", "network/", added_characters.FILE
        pieces = {frozenset(p[name] for name in p if not name.startswith(network)) for p in parts}
        checks.require(len(pieces) == 1, "an ensemble's members have different vocabularies")
