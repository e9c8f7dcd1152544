"""Tuning, for any engine that has weights: translate the dev set, optimize, and again.

    tune → reweigh → translate → optimize → tune_on → reweigh → translate → optimize → tune_on → …

Each `translate` has its n-best lists as a row in the database, and each `optimize` keeps the merged
lists, so a lost worker costs one step.
"""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from mtfarm.core.metrics.registry import METRICS, load_metric
from mtfarm.core.systems import system_of
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.systems.options import dev_overlap
from mtfarm.workers.kinds.translate.plan import Translate
from mtfarm.workers.kinds.translate.shards import read_lists
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.core.metrics.metric import Metric


@dataclass(frozen=True)
class Tune(Job):
    kind = "tune"
    title = "tuning"
    product = "system"
    plans = ("side", "translate", "optimize", "tune_on")
    traits_of = "system"

    system: Input
    dev: Input
    settings: TuneSettings

    def run(self, context: Context) -> Job:
        return _iteration(self.system, self.dev, self.settings, self.system, None)


@dataclass(frozen=True)
class TuneOn(Job):
    """Plans another iteration after the `last`, or gives the system its final weights."""

    kind = "tune_on"
    title = "tuning"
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
        system, metric = inputs[self.system], self.settings.metric
        sign = METRICS[metric].sign
        history = [
            {"weights": i["weights"], metric: sign * i["score"], "hypotheses": i["hypotheses"]}
            for i in last["history"]
        ]
        outdated = {f"dev_{name}" for name in METRICS}
        stats = {k: v for k, v in inputs.stats(self.system).items() if k not in outdated} | {
            "weights": last["weights"],
            f"dev_{metric}": next(i[metric] for i in history if i["weights"] == last["weights"]),
            "iterations": history,
            "stopped": last["stopped"],
        }
        stats |= dev_doubts(context, system, self.dev, last["warning"])
        # An untuned combination is no product, so its warnings can reach the user only from here.
        stats["warnings"] += stats.pop("untold_warnings", [])
        return Result(system | {"weights": last["weights"]}, stats)


@dataclass(frozen=True)
class Reweigh(InstantJob):
    kind = "reweigh"
    title = "tuning"
    traits_of = "system"

    system: Input
    weights: Json

    def derive(self, inputs: Inputs) -> Result:
        return Result(inputs[self.system] | {"weights": self.weights}, {})


@dataclass(frozen=True)
class Optimize(Job):
    """Merges the `lists` that `system` gave with those before, and finds the next weights."""

    kind = "optimize"
    title = "tuning"

    system: Input
    lists: Input
    dev: Input
    settings: TuneSettings
    previous: Input | None

    @property
    def queue(self) -> str:
        return METRICS[self.settings.metric].queue

    def run(self, context: Context) -> Result:
        from mtfarm.core.tune.pool import Pool
        from mtfarm.core.tune.tuning import Iteration, advance

        inputs, system = context.inputs, context.inputs[self.system]
        source, references, metric = dev_task(context, system, self.dev, self.settings.metric)
        progress = advance(
            read_lists(context.store, inputs[self.lists]["hypotheses"], links=False),
            source,
            references,
            metric,
            system["weights"],
            system_of(system).fixed,
            self.settings,
            context,
            Pool.load(context.files_of(self.previous), metric) if self.previous else None,
            [Iteration(**i) for i in inputs[self.previous]["history"]] if self.previous else (),
        )
        score = metric.sign * progress.history[-1].score
        print(f"Iteration {len(progress.history)}: dev {self.settings.metric} {score:.2f}")
        progress.pool.save(folder := context.folder("pool"))
        value = {key: getattr(progress, key) for key in ("weights", "stopped", "warning")}
        value["history"] = [asdict(iteration) for iteration in progress.history]
        return Result(value | {"files": context.keep_folder(folder)}, {})


def dev_task(
    context: Context, system: Json, dev: Input, key: str
) -> tuple[list[str], list[list[str]], "Metric"]:
    """Return dev's source, its references and the metric, which ignores case in lower-case text."""
    sides = context.inputs[dev]["sides"]
    source, *references = (list(read_text(context.store, side)) for side in sides)
    lowercase = system["convention"]["lowercase"] or sides[1]["lowercase"]
    metric = load_metric(key, sides[1]["lang"], sides[1]["tokenized"], lowercase)
    return source, references, metric


def dev_doubts(context: Context, system: Json, dev: Input, warning: str | None) -> Json:
    """Return the stats of `dev_overlap`, with the tuner's warning first if there is one."""
    stats = dev_overlap(context.store, system["seen"], context.inputs[dev]["sides"][0])
    return stats | {"warnings": [warning, *stats["warnings"]]} if warning else stats


def _iteration(
    system: Input, dev: Input, settings: TuneSettings, weighted: Input, previous: Input | None
) -> Job:
    lists = Translate(weighted, Side(dev, 0), settings.nbest)
    return TuneOn(system, dev, settings, Optimize(weighted, lists, dev, settings, previous))
