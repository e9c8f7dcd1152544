"""Training a joint model, in the three steps of `workers/kinds/nmt/networks.py`.

The result is a language model's, with its `arch`, and the `convention` and `seen` of a system.
"""

from dataclasses import asdict, dataclass

from mtfarm.core.joint.settings import JointSettings
from mtfarm.core.neural.settings import Recipe
from mtfarm.core.systems.language_models import joint_engine
from mtfarm.core.text.convention import Convention
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Result, Traits
from mtfarm.workers.kinds.align.words import load_links
from mtfarm.workers.kinds.data.tokens import convention_of, load_sides
from mtfarm.workers.kinds.nmt.networks import FitNetwork, PlanNetwork, undertraining_warnings
from mtfarm.workers.kinds.systems.options import dev_overlap, keep_fingerprints
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class PrepareJoint(Job):
    kind = "prepare_joint"
    title = "preparing"

    alignment: Input
    arch: str

    @property
    def traits(self) -> Traits:
        """The languages are reversed: a language model's first is the one that it predicts."""
        corpus = self.alignment.traits
        engine = joint_engine(self.arch)
        return Traits(corpus.langs[::-1], corpus.tokenized, corpus.lowercase, engine=engine)

    def run(self, context: Context) -> Result:
        from mtfarm.core.joint.training import prepare
        from mtfarm.core.text.tokenizer import Tokenizer

        store, alignment = context.store, context.inputs[self.alignment]
        aligned = *load_sides(store, alignment), load_links(store, alignment)
        stats = prepare(self.arch, *aligned, folder := context.folder("data"), context)
        convention = convention_of(alignment["texts"])
        lm = {
            "engine": "joint",
            "arch": self.arch,
            "convention": asdict(convention),
            "words": asdict(Tokenizer.target(convention)),
            "seen": [keep_fingerprints(context, alignment["texts"][0])],
        }
        return Result(lm | {"files": context.keep_folder(folder)}, stats)


@dataclass(frozen=True)
class TrainJoint(PlanNetwork):
    kind = "train_joint"
    product = "lm"
    plans = ("fit_joint",)
    traits_of = "data"

    settings: JointSettings

    def run(self, context: Context) -> Job:
        from mtfarm.core.joint.training import plan

        recipe = plan(context.files_of(self.data), self.settings, context)
        return FitJoint(self.data, self.dev, recipe)


@dataclass(frozen=True)
class FitJoint(FitNetwork):
    kind = "fit_joint"

    recipe: Recipe

    def run(self, context: Context) -> Result:
        from mtfarm.core.joint.training import train

        store, lm = context.store, context.inputs[self.data]
        sides = context.inputs[self.dev]["sides"][:2]
        source, target = (list(read_text(store, side)) for side in sides)
        dev, convention = (source, target), Convention(**lm["convention"])
        data, folder = context.files_of(self.data), context.folder("model")
        stats = train(data, self.recipe, dev, convention, folder, context)
        stats |= dev_overlap(store, lm["seen"], sides[0])
        stats["warnings"] += undertraining_warnings(stats)
        files = context.keep_folder(folder)
        return Result(lm | {"files": files}, context.inputs.stats(self.data) | stats)
