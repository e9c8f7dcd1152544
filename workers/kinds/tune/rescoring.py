"""Making a rescored system: decode the dev set once, score its lists, and fit the weights.

rescore → the lists of each shard, and a score_shard for each shard and scorer → fit_rescoring
"""

from dataclasses import dataclass, replace
from itertools import chain

from mtfarm.core.metrics.registry import METRICS
from mtfarm.core.rescore.settings import RescoreSettings, candidates, replaced_features
from mtfarm.core.systems.base import form_of
from mtfarm.core.systems.language_models import MixtureLm, scoring_queue
from mtfarm.core.systems.rescored import RescoredSystem
from mtfarm.core.systems.scorer import CHANNEL, DIRECT, Scorer
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import fallbacks_of
from mtfarm.workers.job import Input, Inputs, Job, Json, Result, Traits, encode_fields
from mtfarm.workers.kinds.systems.options import count_trained_on
from mtfarm.workers.kinds.translate.plan import SHARD_KINDS, JoinShards, plan_shard
from mtfarm.workers.kinds.translate.rescore_shard import ScoreShard, read_scores
from mtfarm.workers.kinds.translate.shard_sizes import sized_for
from mtfarm.workers.kinds.translate.shards import read_lists, shards_of
from mtfarm.workers.kinds.tune.weights import dev_doubts, dev_task
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class Rescoring(Job):
    """`settings.nbest` is the size of the lists."""

    system: Input
    scorers: tuple[Input, ...]
    roles: tuple[str, ...]
    dev: Input
    replaced: str | None
    settings: TuneSettings

    def entries(self, inputs: Inputs) -> list[Json]:
        entries = []
        for job, role in zip(self.scorers, self.roles, strict=True):
            tree = inputs[job]
            is_open = isinstance(Scorer(tree, role).model, MixtureLm) and not tree["weights"]
            queue = scoring_queue(job.traits.engine)
            entry: Json = {"job": job.id, "tree": tree, "role": role, "queue": queue}
            entry["mixtures"] = candidates(len(tree["members"])) if is_open else []
            entries.append(entry)
        return entries


@dataclass(frozen=True)
class Rescore(Rescoring):
    kind = "rescore"
    title = "rescoring"
    product = "system"
    plans = (*SHARD_KINDS, "join_shards", "fit_rescoring")
    surveys = True

    @property
    def traits(self) -> Traits:
        return replace(self.system.traits, engine=RescoredSystem.engine)

    def run(self, context: Context) -> Job:
        tree, nbest = context.inputs[self.system], self.settings.nbest
        if "weights" in tree:
            replaced_features(self.replaced, tree["weights"])
        store, source = context.store, context.inputs[self.dev]["sides"][0]
        scorers = self.entries(context.inputs)
        # The shards are those that the finished system would have, so that it reuses them.
        rescored = RescoredSystem.json(search={}, base={"tree": tree}, scorers=scorers)
        shards = sized_for(shards_of(source), rescored, nbest, context.farm["capacity"])
        lists = tuple(plan_shard(self.system, tree, shard, nbest, store) for shard in shards)
        scores = tuple(
            tuple(ScoreShard.of(scorer, *pair, store) for pair in zip(lists, shards, strict=True))
            for scorer in scorers
        )
        task = self.system, self.scorers, self.roles, self.dev, self.replaced, self.settings
        # A `Translate` might have other shards, and so other lists than those that are scored.
        return FitRescoring(*task, JoinShards(self.system, lists), scores)


@dataclass(frozen=True)
class FitRescoring(Rescoring):
    kind = "fit_rescoring"
    title = "tuning"

    lists: Input
    #: For each scorer, its job for each shard.
    scores: tuple[tuple[Input, ...], ...]

    @property
    def queue(self) -> str:
        return METRICS[self.settings.metric].queue

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.rescore.fitting import fit

        inputs, base, metric = context.inputs, context.inputs[self.system], self.settings.metric
        found = fit(
            lambda: read_lists(context.store, inputs[self.lists]["hypotheses"], links=False),
            [np.vstack([read_scores(context, job) for job in jobs]) for jobs in self.scores],
            *dev_task(context, base, self.dev, metric),
            base.get("weights"),
            RescoredSystem.fixed,
            self.replaced,
            self.settings,
            context,
        )
        scorers, mixed = self.entries(inputs), {}
        for scorer, name, column in zip(scorers, found.features, found.choices, strict=True):
            scorer |= {"feature": name, "column": column}
            if isinstance(Scorer.of(scorer).model, MixtureLm):
                mixed[name] = scorer["tree"]["weights"] or scorer["mixtures"][column]
        seen = {
            role: [b for s in scorers if s["role"] == role for b in s["tree"]["seen"]]
            for role in (DIRECT, CHANNEL)
        }
        system = RescoredSystem.json(
            **form_of(base),
            search=encode_fields(RescoreSettings(self.settings.nbest)),
            seen=base["seen"] + seen[DIRECT],
            weights=found.weights,
            base={"job": self.system.id, "tree": base},
            scorers=scorers,
        )
        stats: Json = dev_doubts(context, system, self.dev, found.warning) | {
            "weights": found.weights,
            "interpolation": mixed,
            f"dev_{metric}": found.score,
            f"base_{metric}": found.first_score,
            f"oracle_{metric}": found.oracle_score,
            "hypotheses": inputs.stats(self.lists)["hypotheses"],
        }
        stats |= fallbacks_of(map(inputs.stats, [self.lists, *chain(*self.scores)]))
        references = read_text(context.store, inputs[self.dev]["sides"][1])
        if overlap := count_trained_on(context.store, seen[CHANNEL], references):
            stats["warnings"].append(f"A reversed scorer was trained on {overlap:,} dev sentences.")
        return Result(system, stats)
