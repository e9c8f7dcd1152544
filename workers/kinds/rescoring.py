"""Making a rescored system: decode the dev set once, score its lists, and fit the weights.

    rescore → translate, and a score_shard for each shard and scorer → fit_rescoring

Beside what every system has, the result holds its `base` and its `scorers`, each as the id of its
`job` and that job's result, its `tree`. A scorer also has its `role`, its `queue`, the name of its
`feature`, and which `column` of its scores that is.
"""

from dataclasses import dataclass, replace

from mtfarm.core.rescore.settings import RescoreSettings, replaced_features
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.workers.context import Context
from mtfarm.workers.engines import ENGINES, SYSTEM_FORMAT
from mtfarm.workers.job import Input, Job, Json, Result, Traits, encode_fields
from mtfarm.workers.kinds.corpora import Side
from mtfarm.workers.kinds.reranking import ScoreShard, read_scores
from mtfarm.workers.kinds.shards import read_lists, shards_of
from mtfarm.workers.kinds.translation import SHARD_KINDS, Translate, plan_shard
from mtfarm.workers.kinds.tuning import dev_overlap, dev_task
from mtfarm.workers.language_models import queue_of


@dataclass(frozen=True)
class Rescoring(Job):
    """`settings.nbest` is the size of the lists."""

    system: Input
    scorers: tuple[Input, ...]
    roles: tuple[str, ...]
    dev: Input
    replaced: str | None
    settings: TuneSettings

    def entries(self) -> list[Json]:
        scorers = zip(self.scorers, self.roles, strict=True)
        return [{"job": job.id, "role": role, "queue": queue_of(job)} for job, role in scorers]


@dataclass(frozen=True)
class Rescore(Rescoring):
    kind = "rescore"
    product = "system"
    plans = (*SHARD_KINDS, "side", "translate", "fit_rescoring")

    @property
    def traits(self) -> Traits:
        return replace(self.system.traits, engine="rescored")

    def run(self, context: Context) -> Job:
        tree, nbest = context.inputs[self.system], self.settings.nbest
        if "weights" in tree:
            replaced_features(self.replaced, tree["weights"])
        shards = shards_of(context.inputs[self.dev]["sides"][0])
        lists = [plan_shard(self.system, tree, shard, nbest) for shard in shards]
        scores = tuple(
            tuple(ScoreShard.of(scorer, *pair) for pair in zip(lists, shards, strict=True))
            for scorer in self.entries()
        )
        task = self.system, self.scorers, self.roles, self.dev, self.replaced, self.settings
        return FitRescoring(*task, Translate(self.system, Side(self.dev, 0), nbest), scores)


@dataclass(frozen=True)
class FitRescoring(Rescoring):
    kind = "fit_rescoring"

    lists: Input
    #: For each scorer, its job for each shard.
    scores: tuple[tuple[Input, ...], ...]

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.lm.mixture import candidates
        from mtfarm.core.rescore.fitting import fit

        inputs, base, metric = context.inputs, context.inputs[self.system], self.settings.metric
        found = fit(
            lambda: read_lists(context.store, inputs[self.lists]["hypotheses"], links=False),
            [np.vstack([read_scores(context, job) for job in jobs]) for jobs in self.scores],
            *dev_task(context, base, self.dev, metric),
            base.get("weights"),
            ENGINES["rescored"].fixed or (),
            self.replaced,
            self.settings,
            context,
        )
        scorers, mixed = self.entries(), {}
        for scorer, job, name, column in zip(
            scorers, self.scorers, found.features, found.choices, strict=True
        ):
            scorer |= {"tree": (tree := inputs[job]), "feature": name, "column": column}
            if tree["engine"] == "mixture":
                mixed[name] = tree["weights"] or candidates(len(tree["members"]))[column]
        system = {
            "format": SYSTEM_FORMAT,
            "engine": "rescored",
            "convention": base["convention"],
            "search": encode_fields(RescoreSettings(self.settings.nbest)),
            "seen": base["seen"] + [blob for s in scorers for blob in s["tree"].get("seen", ())],
            "weights": found.weights,
            "base": {"job": self.system.id, "tree": base},
            "scorers": scorers,
        }
        stats = dev_overlap(context, system, self.dev, found.warning) | {
            "weights": found.weights,
            "interpolation": mixed,
            f"dev_{metric}": abs(found.score),
            f"base_{metric}": abs(found.first_score),
            f"oracle_{metric}": abs(found.oracle_score),
            "hypotheses": inputs.stats(self.lists)["hypotheses"],
        }
        return Result(system, stats)
