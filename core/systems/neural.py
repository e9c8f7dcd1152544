"""A neural system: one network in its `files`, which `core/neural` trains or imports."""

from typing import TYPE_CHECKING

from mtfarm.core.systems.network import NetworkSystem
from mtfarm.core.systems.runtime import Json

if TYPE_CHECKING:
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class NeuralSystem(NetworkSystem):
    engine = "neural"
    keys = ("files",)

    @property
    def networks(self) -> list[Json]:
        return [self.tree]

    def check(self, checks: "TreeChecks") -> None:
        convention = checks.parts.translator(self.tree["files"])
        checks.require(convention == self.convention, "a network has another convention")
