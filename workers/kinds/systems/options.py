"""What holds for a system of any engine."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mtfarm.core.errors import InputError
from mtfarm.core.systems.base import joint_protection
from mtfarm.db.store import Blob, Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits
from mtfarm.workers.records import keep_array, read_array
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class WithOptions(InstantJob):
    """`base` takes the place of the system that a rescored one reranks."""

    kind = "with_options"
    title = "adding"
    product = "system"

    system: Input
    options: Json
    weights: Json
    base: Input | None
    protect: Json | None = field(default=None, metadata={"legacy": None})
    fuzzy: Json | None = field(default=None, metadata={"legacy": None})

    @property
    def traits(self) -> Traits:
        return self.system.traits

    def derive(self, inputs: Inputs) -> Result:
        system = inputs[self.system]
        changes = {"search": system["search"] | self.options}
        stats: Json = inputs.stats(self.system) | {"warnings": []}
        stats.pop("fallbacks", None)
        if self.base:
            changes["base"] = {"job": self.base.id, "tree": inputs[self.base]}
        if self.protect:
            changes["protect"] = joint_protection(self.protect, system.get("protect"))
        if self.fuzzy:
            changes["fuzzy"] = self.fuzzy
        if self.weights:
            if odd := sorted(self.weights.keys() - system["weights"].keys()):
                names = ", ".join(system["weights"])
                raise InputError(f"{odd[0]!r} is not a feature of this system. It has {names}.")
            stats["weights"] = changes["weights"] = system["weights"] | self.weights
        return Result(system | changes, stats)


@dataclass(frozen=True)
class Fingerprint(Job):
    """What a system that is trained on this source text has `seen`."""

    kind = "fingerprint"
    title = "preparing"

    text: Input

    def run(self, context: Context) -> Result:
        return Result({"seen": [keep_fingerprints(context, context.inputs[self.text])]}, {})


def keep_fingerprints(context: Context, text: Json) -> Blob:
    import numpy as np

    from mtfarm.core.text.holdout import fingerprints

    prints = np.unique(fingerprints(read_text(context.store, text)))
    return keep_array(context, "seen", prints)


def count_trained_on(store: Store, seen: Iterable[Blob], lines: Iterable[str]) -> int:
    """How many of these source lines were in a system's training data."""
    from mtfarm.core.text.holdout import count_seen

    return count_seen(lines, (read_array(store, blob) for blob in seen))


def dev_overlap(store: Store, seen: Iterable[Blob], dev: Json) -> Json:
    """The stats on the lines of a dev text that a model was trained on, with their `warnings`."""
    overlap = count_trained_on(store, seen, read_text(store, dev))
    doubt = (
        f"The training data has {overlap:,} of the {dev['lines']:,} dev sentences, which flatters "
        "dev scores and favours the models that have learned them by heart."
    )
    return {"dev_overlap": overlap, "warnings": [doubt] if overlap else []}
