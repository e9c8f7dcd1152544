"""Systems with several directions. Each direction is an ordinary system, and only those translate.

On a side that has several languages, the `convention` has ISO 639's code for that, `mul`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mtfarm.core.systems.base import System, system_of
from mtfarm.core.systems.runtime import Json
from mtfarm.core.text.language_pairs import Pair, joint_langs

if TYPE_CHECKING:
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class Multilingual(System):
    """A subclass has a model for each direction, or derives each from one model."""

    @property
    def directions(self) -> dict[Pair, System]:
        raise NotImplementedError


class BundleSystem(Multilingual):
    """Its `members` are a system for each direction."""

    engine = "bundle"
    keys = ("members",)

    @classmethod
    def of(cls, members: Sequence[Json]) -> Json:
        """Return the tree of a bundle of these parts, which are tokenized and cased alike."""
        forms = [member["tree"]["convention"] for member in members]
        source, target = joint_langs([(f["source_lang"], f["target_lang"]) for f in forms])
        convention = forms[0] | {"source_lang": source, "target_lang": target}
        return cls.json(convention=convention, search={}, seen=[], members=list(members))

    @property
    def parts(self) -> list[Json]:
        return list(self.tree["members"])

    @property
    def directions(self) -> dict[Pair, System]:
        members = (system_of(part["tree"]) for part in self.parts)
        return {pair: own for member in members for pair, own in member.directions.items()}

    def check(self, checks: "TreeChecks") -> None:
        members = checks.listed(self.tree, "members")
        for member in members:
            checks.keys(member, "tree")
            own = checks.system(member["tree"])
            checks.require(not isinstance(own, Multilingual), "a member has several directions")
        checks.require(0 < len(members) == len(self.directions), "a direction is missing or twice")
        checks.require(self.tree == self.of(members), "a bundle does not match its members")
