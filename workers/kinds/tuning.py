"""Tuning, for any engine that has weights: translate the dev set, optimize, and again.

    tune → reweigh → translate → optimize → tune_on → reweigh → translate → optimize → tune_on → …

Each `translate` has its n-best lists as a row in the database, and each `optimize` keeps the merged
lists, so a lost worker costs one step.
"""

from dataclasses import asdict, dataclass

from mtfarm.core.tune.settings import TuneSettings
from mtfarm.workers.context import Context
from mtfarm.workers.engines import ENGINES
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits
from mtfarm.workers.kinds.corpora import Side
from mtfarm.workers.kinds.systems import count_trained_on
from mtfarm.workers.kinds.translation import Translate, read_lists
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class Tune(Job):
    kind = "tune"
    product = "system"
    plans = ("side", "translate", "optimize", "tune_on")

    system: Input
    dev: Input
    settings: TuneSettings

    @property
    def traits(self) -> Traits:
        return self.system.traits

    def run(self, context: Context) -> Job:
        return _iteration(self.system, self.dev, self.settings, self.system, None)


@dataclass(frozen=True)
class TuneOn(Job):
    """Plans another iteration after the `last`, or gives the system its final weights."""

    kind = "tune_on"
    plans = ("reweigh", "side", "translate", "optimize", "tune_on")

    system: Input
    dev: Input
    settings: TuneSettings
    last: Input

    def run(self, context: Context) -> Result | Job:
        inputs, last = context.inputs, context.inputs[self.last]
        if not last["stopped"]:
            weighted = Reweigh(self.system, last["weights"])
            return _iteration(self.system, self.dev, self.settings, weighted, self.last)
        system, source = inputs[self.system], inputs[self.dev]["sides"][0]
        warnings = [last["warning"]] if last["warning"] else []
        lines = read_text(context.store, source)
        if overlap := count_trained_on(context.store, system["seen"], lines):
            warnings.append(
                f"The training data has {overlap:,} of the {source['lines']:,} dev sentences, "
                "which flatters dev BLEU and favours long phrases."
            )
        stats = inputs.stats(self.system) | {
            "weights": last["weights"],
            "dev_bleu": next(i["bleu"] for i in last["history"] if i["weights"] == last["weights"]),
            "iterations": last["history"],
            "stopped": last["stopped"],
            "dev_overlap": overlap,
            "warnings": warnings,
        }
        return Result(system | {"weights": last["weights"]}, stats)


@dataclass(frozen=True)
class Reweigh(InstantJob):
    kind = "reweigh"

    system: Input
    weights: Json

    @property
    def traits(self) -> Traits:
        return self.system.traits

    def derive(self, inputs: Inputs) -> Result:
        return Result(inputs[self.system] | {"weights": self.weights}, {})


@dataclass(frozen=True)
class Optimize(Job):
    """Merges the `lists` that `system` gave with those before, and finds the next weights."""

    kind = "optimize"

    system: Input
    lists: Input
    dev: Input
    settings: TuneSettings
    previous: Input | None

    def run(self, context: Context) -> Result:
        from mtfarm.core.metrics.scoring import bleu
        from mtfarm.core.tune.pool import Pool
        from mtfarm.core.tune.tuning import Iteration, advance

        store, inputs, system = context.store, context.inputs, context.inputs[self.system]
        _, *references = inputs[self.dev]["sides"]
        lowercase = system["convention"]["lowercase"] or references[0]["lowercase"]
        progress = advance(
            read_lists(store, inputs[self.lists], links=False),
            [list(read_text(store, reference)) for reference in references],
            bleu(references[0]["lang"], references[0]["tokenized"], lowercase),
            system["weights"],
            ENGINES[system["engine"]].fixed or (),
            self.settings,
            context,
            Pool.load(context.files_of(self.previous)) if self.previous else None,
            [Iteration(**i) for i in inputs[self.previous]["history"]] if self.previous else (),
        )
        print(f"Iteration {len(progress.history)}: dev BLEU {progress.history[-1].bleu:.2f}")
        progress.pool.save(folder := context.folder("pool"))
        value = {key: getattr(progress, key) for key in ("weights", "stopped", "warning")}
        value["history"] = [asdict(iteration) for iteration in progress.history]
        return Result(value | {"files": context.keep_folder(folder)}, {})


def _iteration(
    system: Input, dev: Input, settings: TuneSettings, weighted: Input, previous: Input | None
) -> Job:
    lists = Translate(weighted, Side(dev, 0), settings.nbest)
    return TuneOn(system, dev, settings, Optimize(weighted, lists, dev, settings, previous))
