"""Tuned systems whose tables are built again from more pairs, and which keep their weights.

Each job has the `tuned` system as an input, so that its lineage still shows the dev set.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mtfarm.core.systems.base import form_of
from mtfarm.workers.job import Input, Inputs, InstantJob, Json, Result, Traits


@dataclass(frozen=True)
class RebuiltTable(InstantJob):
    """An `untuned` phrase-based or hierarchical system, with the weights of the `tuned` one."""

    kind = "rebuilt_table"
    title = "adding"
    product = "system"
    traits_of = "untuned"

    tuned: Input
    untuned: Input

    def derive(self, inputs: Inputs) -> Result:
        weights = {"weights": inputs[self.tuned]["weights"]}
        return Result(inputs[self.untuned] | weights, inputs.stats(self.untuned) | weights)


@dataclass(frozen=True)
class RebuiltRescoring(InstantJob):
    """A rescored system that reranks another `base`, with the same scorers."""

    kind = "rebuilt_rescoring"
    title = "adding"
    product = "system"

    tuned: Input
    base: Input

    @property
    def traits(self) -> Traits:
        return replace(self.tuned.traits, lms=self.base.traits.lms)

    def derive(self, inputs: Inputs) -> Result:
        base = {"job": self.base.id, "tree": inputs[self.base]}
        return _over(inputs[self.tuned] | {"base": base}, [inputs[self.base]])


@dataclass(frozen=True)
class RebuiltCombination(InstantJob):
    """A combination with other `members`, each in the place of one of its own."""

    kind = "rebuilt_combination"
    title = "adding"
    product = "system"
    traits_of = "tuned"

    tuned: Input
    members: tuple[Input, ...]

    def derive(self, inputs: Inputs) -> Result:
        members = [{"job": job.id, "tree": inputs[job]} for job in self.members]
        return _over(inputs[self.tuned] | {"members": members}, [inputs[m] for m in self.members])


def _over(system: Json, children: Sequence[Json]) -> Result:
    """Give a system its first child's rules for text, and all that its children have seen."""
    seen = {blob["sha256"]: blob for tree in (system, *children) for blob in tree["seen"]}
    system = system | form_of(children[0]) | {"seen": list(seen.values())}
    return Result(system, {"weights": system["weights"], "warnings": []})
