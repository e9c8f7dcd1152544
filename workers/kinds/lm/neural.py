"""Training a neural language model, in the three steps of `workers/kinds/nmt/networks.py`."""

from dataclasses import asdict, dataclass, replace

from mtfarm.core.neural.settings import NeuralLmSettings, Recipe
from mtfarm.core.select.dropped_data import lost_as_too_long
from mtfarm.workers.context import Context
from mtfarm.workers.job import Job, Json, Result, Traits
from mtfarm.workers.kinds.lm.any_model import TextJob
from mtfarm.workers.kinds.nmt.networks import FitNetwork, PlanNetwork, undertraining_warnings
from mtfarm.workers.kinds.systems.options import dev_overlap, keep_fingerprints
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class PrepareNeuralLm(TextJob):
    """Prepares a text for neural language models. Every architecture shares the result."""

    kind = "prepare_neural_lm"
    title = "preparing"
    traits_of = "text"

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.language.training import prepare

        text, words, fixed = self.read(context)
        stats = prepare(text, fixed, folder := context.folder("data"))
        seen = [keep_fingerprints(context, context.inputs[self.text])]
        value = {"files": context.keep_folder(folder), "words": asdict(words), "seen": seen}
        return Result(value, stats)


@dataclass(frozen=True)
class TrainNeuralLm(PlanNetwork):
    kind = "train_neural_lm"
    product = "lm"
    plans = ("fit_neural_lm",)

    settings: NeuralLmSettings

    @property
    def traits(self) -> Traits:
        return replace(self.data.traits, engine="neural")

    def run(self, context: Context) -> Job:
        from mtfarm.core.neural.language.training import plan

        recipe = plan(context.files_of(self.data), self.settings, context)
        return FitNeuralLm(self.data, self.dev, recipe)


@dataclass(frozen=True)
class FitNeuralLm(FitNetwork):
    kind = "fit_neural_lm"

    recipe: Recipe

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.language.shortlist import Shortlist
        from mtfarm.core.neural.language.training import train
        from mtfarm.core.text.token_ids import encode_text
        from mtfarm.core.text.tokenizer import Tokenizer

        data, prepared = context.files_of(self.data), context.inputs[self.data]
        text, words = context.inputs[self.dev], prepared["words"]
        lines = list(read_text(context.store, text))
        dev = encode_text(lines, Tokenizer(**words), Shortlist.load(data).frequency)
        stats = train(data, self.recipe, dev, folder := context.folder("model"), context)
        stats |= dev_overlap(context.store, prepared["seen"], text)
        stats["warnings"] += undertraining_warnings(stats) + lost_sentences(
            context.inputs.stats(self.data)
        )
        lm = {"engine": "neural", "words": words, "files": context.keep_folder(folder)}
        return Result(lm, context.inputs.stats(self.data) | stats)


def lost_sentences(stats: Json) -> list[str]:
    """A warning if a neural language model's data lacks many sentences of its text."""
    return lost_as_too_long(stats["too_long"], stats["sentences"] + stats["too_long"], "sentences")
