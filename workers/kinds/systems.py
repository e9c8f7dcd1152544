"""What holds for a system of any engine."""

from collections.abc import Iterable
from dataclasses import dataclass

from mtfarm.db.store import Blob, Store
from mtfarm.workers.job import Input, Inputs, InstantJob, Json, Result, Traits


@dataclass(frozen=True)
class WithOptions(InstantJob):
    kind = "with_options"
    product = "system"

    system: Input
    options: Json

    @property
    def traits(self) -> Traits:
        return self.system.traits

    def derive(self, inputs: Inputs) -> Result:
        system = inputs[self.system]
        search = system["search"] | self.options
        return Result(system | {"search": search}, inputs.stats(self.system) | {"warnings": []})


def count_trained_on(store: Store, seen: Iterable[Blob], lines: Iterable[str]) -> int:
    """How many of these source lines were in a system's training data."""
    import numpy as np

    from mtfarm.core.holdout import count_seen

    return count_seen(lines, (np.load(store.fetch(blob), allow_pickle=False) for blob in seen))
