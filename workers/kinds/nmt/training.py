"""Training a neural system, in the three steps of `networks.py`."""

import logging
from dataclasses import dataclass, field, replace

from mtfarm.core.neural.settings import Recipe, SearchSettings, TrainSettings, usual_search
from mtfarm.core.systems.base import form_of
from mtfarm.core.systems.neural import NeuralSystem
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Result, Traits, encode_fields
from mtfarm.workers.kinds.nmt.networks import FitNetwork, PlanNetwork, undertraining_warnings
from mtfarm.workers.kinds.nmt.preparation import PrepareNmt, lost_pairs, model_folder
from mtfarm.workers.kinds.systems.options import dev_overlap
from mtfarm.workers.texts import read_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _PlanNmt(PlanNetwork):
    init: Input | None
    settings: TrainSettings

    def _plan(self, context: Context) -> "FitNmt":
        from mtfarm.core.neural.training import plan

        data = context.files_of(self.data)
        recipe = plan(data, self.settings, model_folder(context, self.init), context)
        search, memory = usual_search(recipe.arch), self._memory(context, recipe)
        return FitNmt(self.data, self.dev, self.init, recipe, search, memory)

    def _memory(self, context: Context, settings: TrainSettings | Recipe) -> int:
        from mtfarm.core.neural.memory import training_mebibytes

        pieces = context.inputs.stats(self.data)["vocabulary_size"]
        return training_mebibytes(settings, pieces, model_folder(context, self.init))


@dataclass(frozen=True)
class TrainNmt(_PlanNmt):
    """Plans the training without building a network, whose memory a client cannot know."""

    kind = "train_nmt"
    product = "system"
    plans = ("time_nmt", "fit_nmt")

    @property
    def traits(self) -> Traits:
        return replace(self.data.traits, references=0, engine=NeuralSystem.engine)

    def run(self, context: Context) -> Job:
        if not self.settings.minutes:
            return self._plan(context)
        memory = self._memory(context, self.settings)
        return TimeNmt(self.data, self.dev, self.init, self.settings, memory)


@dataclass(frozen=True)
class TimeNmt(_PlanNmt):
    """Plans a run of so many minutes, by timing updates on a device that can hold the network."""

    kind = "time_nmt"
    plans = ("fit_nmt",)

    memory: int = field(default=0, metadata={"keyed": False})

    @property
    def devices(self) -> tuple[int, int]:
        return self.settings.gpus, self.memory

    def run(self, context: Context) -> Job:
        return self._plan(context)


@dataclass(frozen=True)
class FitNmt(FitNetwork):
    kind = "fit_nmt"

    init: Input | None
    recipe: Recipe
    search: SearchSettings
    memory: int = field(default=0, metadata={"keyed": False})

    @property
    def devices(self) -> tuple[int, int]:
        return self.recipe.gpus, self.memory

    @property
    def nodes(self) -> int:
        return self.recipe.nodes

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.device import best_device
        from mtfarm.core.neural.precision import model_precision
        from mtfarm.core.neural.training import assist, train

        store, data = context.store, context.inputs[self.data]
        prepared, init = store.fetch_folder(data["files"]), model_folder(context, self.init)
        if context.node.number:
            assist(prepared, self.recipe, init, context)
            return Result({}, {})
        sides = context.inputs[self.dev]["sides"]
        source, *references = (list(read_text(store, side)) for side in sides)
        overlap = dev_overlap(store, data["seen"], sides[0])
        overlap["warnings"] += lost_pairs(context.inputs.stats(self.data))
        for warning in overlap["warnings"]:
            log.warning(warning)
        folder = context.folder("model")
        stats = train(prepared, self.recipe, source, references, folder, init, context)
        overlap["warnings"] += [] if self.init else undertraining_warnings(stats)
        search = replace(self.search, precision=model_precision(folder, best_device()))
        system = NeuralSystem.json(**form_of(data))
        system |= {"search": encode_fields(search), "seen": data["seen"]}
        system["files"] = context.keep_folder(folder)
        return Result(system, context.inputs.stats(self.data) | stats | overlap)


def neural_system(
    corpus: Input, dev: Input, settings: TrainSettings, init: Input | None = None
) -> TrainNmt:
    data = PrepareNmt(corpus, settings.vocabulary_size, init, settings.units)
    return TrainNmt(data, dev, init, settings)
