"""Systems whose files a client has stored: pretrained models, and those that mtfarm saved."""

from copy import deepcopy
from dataclasses import dataclass

from mtfarm.core.systems import system_of
from mtfarm.core.systems.multilingual import BundleSystem
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits
from mtfarm.workers.kinds.lm.ngrams import ImportLm
from mtfarm.workers.kinds.systems.bundle import Bundle


@dataclass(frozen=True)
class ImportSystem(InstantJob):
    """`parts` are the jobs of the system's parts."""

    kind = "import_system"
    title = "importing"
    product = "system"

    system: Json
    parts: tuple[Input, ...]
    lms: tuple[Input, ...]
    stats: Json

    @property
    def traits(self) -> Traits:
        form, engine = self.system["convention"], self.system["engine"]
        langs = form["source_lang"], form["target_lang"]
        ids = self.parts[0].traits.lms if "base" in self.system else tuple(m.id for m in self.lms)
        return Traits(langs, form["tokenized"], form["lowercase"], engine=engine, lms=ids)

    def derive(self, inputs: Inputs) -> Result:
        tree = deepcopy(self.system)
        for part, job in zip(system_of(tree).parts, self.parts, strict=True):
            part.update(job=job.id, tree=inputs[job])
        return Result(tree, self.stats)


def rebuilt(tree: Json) -> Job:
    """A job for the tree of a saved system or language model, over one for each part of it."""
    if "words" in tree:
        return ImportLm(tree, {"warnings": []})
    parts = tuple(rebuilt(part["tree"]) for part in system_of(tree).parts)
    if isinstance(system_of(tree), BundleSystem):
        return Bundle(parts)
    return ImportSystem(tree, parts, tuple(map(rebuilt, tree.get("lms", ()))), {"warnings": []})


@dataclass(frozen=True)
class ChoosePrecision(Job):
    """Gives a neural system the usual precision of the farm's devices, once."""

    kind = "choose_precision"
    title = "preparing"
    product = "system"
    queue = "gpu"

    system: Input

    @property
    def traits(self) -> Traits:
        return self.system.traits

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.device import best_device
        from mtfarm.core.neural.precision import model_precision

        context.require(system := context.inputs[self.system])
        folder = context.store.fetch_folder(system["files"])
        search = system["search"] | {"precision": model_precision(folder, best_device())}
        return Result(system | {"search": search}, context.inputs.stats(self.system) | search)
