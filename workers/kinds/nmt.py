"""Training a neural system, in the three steps of `networks.py`."""

import logging
from dataclasses import dataclass, replace

from mtfarm.core.neural.settings import SIZES, Recipe, SearchSettings, TrainSettings, usual_search
from mtfarm.workers.context import Context
from mtfarm.workers.engines import SYSTEM_FORMAT
from mtfarm.workers.job import Input, Job, Result, Traits, encode_fields
from mtfarm.workers.kinds.networks import FitNetwork, PlanNetwork, haste
from mtfarm.workers.kinds.nmt_data import PrepareNmt, model_folder
from mtfarm.workers.kinds.systems import dev_overlap
from mtfarm.workers.texts import read_text

log = logging.getLogger(__name__)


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
        recipe = plan(data, self.settings, model_folder(context, self.init), context)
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
        from mtfarm.core.neural.device import best_device
        from mtfarm.core.neural.precision import usual_precision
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
            model_folder(context, self.init),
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
