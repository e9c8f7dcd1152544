"""Training a neural language model: prepare the text on a CPU, plan on the device, then fit."""

from dataclasses import asdict, dataclass, replace

from mtfarm.core.neural.settings import NeuralLmSettings, Recipe
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.kinds.language_models import TextJob
from mtfarm.workers.kinds.systems import count_trained_on, keep_fingerprints
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class PrepareNeuralLm(TextJob):
    """Every architecture shares the result."""

    kind = "prepare_neural_lm"

    @property
    def traits(self) -> Traits:
        return self.text.traits

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.language.training import prepare

        text, words, fixed = self.read(context)
        stats = prepare(text, fixed, folder := context.folder("data"))
        value = {"files": context.keep_folder(folder), "words": asdict(words)}
        return Result(
            value | {"seen": [keep_fingerprints(context, context.inputs[self.text])]}, stats
        )


@dataclass(frozen=True)
class TrainNeuralLm(Job):
    """Makes the choices that depend on the device, once. They become its follower's recipe."""

    kind = "train_neural_lm"
    product = "lm"
    plans = ("fit_neural_lm",)
    exclusive = True

    data: Input
    dev: Input
    settings: NeuralLmSettings

    @property
    def queue(self) -> str:
        return "gpu"

    @property
    def traits(self) -> Traits:
        return replace(self.data.traits, engine="neural")

    def run(self, context: Context) -> Job:
        from mtfarm.core.neural.language.training import plan

        recipe = plan(context.files_of(self.data), self.settings, context)
        return FitNeuralLm(self.data, self.dev, recipe)


@dataclass(frozen=True)
class FitNeuralLm(Job):
    kind = "fit_neural_lm"
    resumable = True
    exclusive = True

    data: Input
    dev: Input
    recipe: Recipe

    @property
    def queue(self) -> str:
        return "gpu"

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.language.shortlist import Shortlist
        from mtfarm.core.neural.language.training import train
        from mtfarm.core.text.encoding import encode_text
        from mtfarm.core.text.words import Words

        data, words = context.files_of(self.data), context.inputs[self.data]["words"]
        lines = list(read_text(context.store, context.inputs[self.dev]))
        dev = encode_text(lines, Words(**words), Shortlist.load(data).frequency)
        stats = train(data, self.recipe, dev, folder := context.folder("model"), context)
        lm = {"engine": "neural", "words": words, "files": context.keep_folder(folder)}
        seen = count_trained_on(context.store, context.inputs[self.data]["seen"], lines)
        return Result(lm, context.inputs.stats(self.data) | stats | self.overlap(seen, len(lines)))

    @staticmethod
    def overlap(seen: int, lines: int) -> Json:
        doubt = f"The text has {seen:,} of the {lines:,} dev lines, which flatters dev."
        return {"dev_overlap": seen, "warnings": [doubt] if seen else []}
