"""Training a neural system, in the three steps of `networks.py`."""

import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from mtfarm.core.neural.settings import SIZES, Recipe, SearchSettings, TrainSettings, usual_search
from mtfarm.workers.context import Context
from mtfarm.workers.engines import SYSTEM_FORMAT
from mtfarm.workers.job import Input, Job, Result, Traits, encode_fields
from mtfarm.workers.kinds.networks import FitNetwork, PlanNetwork, haste
from mtfarm.workers.kinds.systems import dev_overlap, keep_fingerprints
from mtfarm.workers.kinds.tokens import convention_of
from mtfarm.workers.texts import read_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PrepareNmt(Job):
    """Learns the subwords and turns the corpus into ids. Every architecture shares the result."""

    kind = "prepare_nmt"

    corpus: Input
    vocabulary_size: int | None
    init: Input | None
    units: str

    @property
    def traits(self) -> Traits:
        return self.corpus.traits

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.data import prepare

        store = context.store
        source, target, *_ = sides = context.inputs[self.corpus]["sides"]
        convention = convention_of(sides)
        stats = prepare(
            lambda: zip(read_text(store, source), read_text(store, target), strict=True),
            convention,
            folder := context.folder("data"),
            vocabulary_size=self.vocabulary_size,
            init=_model_folder(context, self.init),
            host=context,
            units=self.units,
        )
        seen = [keep_fingerprints(context, source)]
        seen += context.inputs[self.init]["seen"] if self.init else []
        files = context.keep_folder(folder)
        return Result({"files": files, "convention": asdict(convention), "seen": seen}, stats)


@dataclass(frozen=True)
class TrainNmt(PlanNetwork):
    kind = "train_nmt"
    product = "system"
    plans = ("fit_nmt",)

    init: Input | None
    settings: TrainSettings

    @property
    def devices(self) -> tuple[int, int]:
        return self.settings.gpus, SIZES[self.settings.size or "tiny"].training_mebibytes

    @property
    def traits(self) -> Traits:
        return replace(self.data.traits, references=0, engine="neural")

    def run(self, context: Context) -> Job:
        from mtfarm.core.neural.training import plan

        data = context.files_of(self.data)
        recipe = plan(data, self.settings, _model_folder(context, self.init), context)
        return FitNmt(self.data, self.dev, self.init, recipe, usual_search(recipe.arch))


@dataclass(frozen=True)
class FitNmt(FitNetwork):
    kind = "fit_nmt"

    init: Input | None
    recipe: Recipe
    search: SearchSettings

    @property
    def devices(self) -> tuple[int, int]:
        return self.recipe.gpus, SIZES[self.recipe.size].training_mebibytes

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.device import best_device, usual_precision
        from mtfarm.core.neural.training import train

        store, data = context.store, context.inputs[self.data]
        sides = context.inputs[self.dev]["sides"]
        source, *references = (list(read_text(store, side)) for side in sides)
        overlap = dev_overlap(store, data["seen"], sides[0])
        for warning in overlap["warnings"]:
            log.warning(warning)
        stats = train(
            store.fetch_folder(data["files"]),
            self.recipe,
            source,
            references,
            folder := context.folder("model"),
            _model_folder(context, self.init),
            context,
        )
        overlap["warnings"] += [] if self.init else haste(stats)
        search = replace(self.search, precision=usual_precision(best_device()))
        system = {"format": SYSTEM_FORMAT, "engine": "neural", "convention": data["convention"]}
        system |= {"search": encode_fields(search), "seen": data["seen"]}
        system["files"] = context.keep_folder(folder)
        return Result(system, context.inputs.stats(self.data) | stats | overlap)


def neural_system(
    corpus: Input, dev: Input, settings: TrainSettings, init: Input | None = None
) -> TrainNmt:
    data = PrepareNmt(corpus, settings.vocabulary_size, init, settings.units)
    return TrainNmt(data, dev, init, settings)


def _model_folder(context: Context, system: Input | None) -> Path | None:
    return context.files_of(system) if system else None
