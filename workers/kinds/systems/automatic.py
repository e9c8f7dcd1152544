"""From a corpus to the best system, in stages that each plan the next.

    train → clean → train_members → the systems → rescore_members → combine_members → choose
          → take_back → the tables again, with the held-out pairs → conclude

The plan depends on the farm, so `train` makes it once. The time spent is that in which any job has
run since it `started`, so a pause does not count. A system that would be late is skipped.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypeVar

from mtfarm.core.align.settings import MAX_WORDS
from mtfarm.core.auto.budget import ENGINES, RESCORING_NBEST, AutoSettings, Budget, Capacity, Plan
from mtfarm.core.auto.choice import SCORED_BEFORE, choose
from mtfarm.core.auto.small_corpus import with_advice
from mtfarm.core.errors import InputError
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.neural.settings import NeuralLmSettings, TrainSettings
from mtfarm.core.select.dropped_data import LOSS_SHARE, lost_in_cleaning
from mtfarm.core.select.settings import CleanSettings
from mtfarm.core.systems import engine_named
from mtfarm.core.systems.confusion import ConfusionSystem
from mtfarm.core.systems.network import NetworkSystem
from mtfarm.core.systems.rescored import RescoredSystem
from mtfarm.core.systems.scorer import CHANNEL, DIRECT, LM
from mtfarm.core.text.convention import BOUNDARIES
from mtfarm.core.text.languages import spaces_words
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import fallbacks_of
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.kinds.data.cleaning import Clean
from mtfarm.workers.kinds.data.corpora import Side, reversed_corpus
from mtfarm.workers.kinds.data.subsets import Exclude, Sample, Split
from mtfarm.workers.kinds.evaluate.scores import evaluation
from mtfarm.workers.kinds.lm.neural import PrepareNeuralLm, TrainNeuralLm, lost_sentences
from mtfarm.workers.kinds.nmt.training import neural_system
from mtfarm.workers.kinds.smt.hiero import hiero_system
from mtfarm.workers.kinds.smt.phrase import phrase_system
from mtfarm.workers.kinds.systems.rebuilt import RebuiltCombination, RebuiltRescoring, RebuiltTable
from mtfarm.workers.kinds.tune.combination import prepare_confusion
from mtfarm.workers.kinds.tune.rescoring import Rescore
from mtfarm.workers.kinds.tune.weights import Tune
from mtfarm.workers.records import read_records

MIN_PAIRS = 20

_TABLES: dict[str, Callable[[Input], Job]] = {"phrase": phrase_system, "hiero": hiero_system}
_ROLES = {"neural": DIRECT, "brnn": LM, "channel": CHANNEL}
_TRANSLATING = "side", "translate", "evaluate"
_BUILDING_TABLES = (
    *("side", "fingerprint", "encode_corpus", "align", "train_lm"),
    *("prepare_table", "train_table", "train_phrase"),
    *("prepare_grammar", "train_grammar", "train_hiero"),
)
_Stage = TypeVar("_Stage", bound="Stage")


@dataclass(frozen=True)
class Train(Job):
    kind = "train"
    title = "planning"
    product = "system"
    plans = ("sample", "clean", "train_members")
    surveys = True
    self_contained = True  # Planning again would train other networks, and orphan the first ones.

    corpus: Input
    dev: Input | None
    test: Input | None
    init: Input | None
    settings: AutoSettings
    boundaries: int = BOUNDARIES
    #: How many trainings share the farm for these minutes, counting this one.
    side_by_side: int = field(default=1, metadata={"legacy": 1})

    @property
    def traits(self) -> Traits:
        """The system's traits are the corpus's, since its engine is not known yet."""
        return replace(self.corpus.traits, references=0)

    def run(self, context: Context) -> Job:
        farm = Capacity(**context.farm["capacity"])
        print(plan := self.plan_for(context.inputs[self.corpus], farm))
        corpus = self.corpus
        if plan.pairs < context.inputs.stats(corpus)["lines"]:
            corpus = Sample(corpus, plan.pairs, self.settings.seed)
        pool = context.titled(cleaned(corpus), "cleaned")
        return TrainMembers(
            pool, self.dev, self.test, self.init, self.settings, plan, context.farm["now"]
        )

    def plan_for(self, corpus: Json, farm: Capacity) -> Plan:
        """Plan the training. In a script without spaces, a word is taken to be six bytes."""
        source = corpus["sides"][0]
        words, size = source["words"], sum(chunk["file"]["size"] for chunk in source["chunks"])
        if not source["tokenized"] and not spaces_words(source["lang"]):
            words = size // 6
        init, holds_out = bool(self.init), not (self.dev and self.test)
        size = source["lines"], words
        plan = Budget(*size, self.settings, farm, init, self.side_by_side, holds_out).plan()
        # A pretrained model reads only raw text.
        if init or source["tokenized"]:
            return plan
        return with_advice(plan, words, self.corpus.traits.langs)


def cleaned(corpus: Input) -> Job:
    return Clean(corpus, CleanSettings())


@dataclass(frozen=True)
class TrainMembers(Job):
    kind = "train_members"
    title = "planning"
    self_contained = True
    plans = (
        *("split", "exclude", "sample", "add_corpus", *_BUILDING_TABLES, "tune"),
        *("prepare_nmt", "train_nmt", "prepare_neural_lm", "train_neural_lm", "rescore_members"),
    )

    cleaned: Input
    dev: Input | None
    test: Input | None
    init: Input | None
    settings: AutoSettings
    plan: Plan
    started: float

    def run(self, context: Context) -> Job:
        (train, dev, test), plan, seed = self._parts(context), self.plan, self.settings.seed
        jobs: dict[str, Job] = {}
        part = Sample(train, plan.phrase_pairs, seed) if plan.phrase_pairs < plan.pairs else train
        for name in plan.tables:
            system = _TABLES[name](part)
            untuned = context.titled(system, f"{name}, untuned")
            jobs[name] = Tune(untuned, dev, TuneSettings(seed=seed, iterations=6))
        for name, minutes in plan.models.items():
            settings: Any = {"minutes": minutes, "seed": seed}
            if _ROLES[name] == LM:
                text = PrepareNeuralLm(text=Side(train, 1))
                jobs[name] = TrainNeuralLm(text, Side(dev, 1), NeuralLmSettings(**settings))
            elif _ROLES[name] == DIRECT:
                jobs[name] = neural_system(train, dev, TrainSettings(**settings), self.init)
            else:
                back = reversed_corpus(train), reversed_corpus(dev)
                jobs[name] = neural_system(*back, TrainSettings(**settings))
        cleaning = context.inputs.stats(self.cleaned)
        records = read_records(context.store, context.inputs[self.cleaned]["dropped"])
        copies = (source for _, reason, source, _ in records if reason == "untranslated")
        lost = lost_in_cleaning(cleaning["dropped"], cleaning["lines"], copies)
        warnings = [*plan.warnings, *cleaning["warnings"], *lost]
        notes = {"dropped": cleaning["dropped"], "warnings": warnings, "skipped": []}
        titled = tuple(context.titled(job, name) for name, job in jobs.items())
        pool = self._pool if plan.take_back_seconds else None
        notes |= {"held_out": sum(self._held_out(context))} if pool else {}
        return RescoreMembers(
            tuple(jobs), titled, dev, test, self.settings, plan, self.started, notes, pool=pool
        )

    @property
    def _pool(self) -> Input:
        """What may be learned: the clean pairs, less the sources of a given dev or test."""
        given = tuple(part for part in (self.dev, self.test) if part)
        return Exclude(self.cleaned, given) if given else self.cleaned

    def _held_out(self, context: Context) -> tuple[int, ...]:
        """Return the sizes of dev and test, or of whichever of them is not given."""
        missing = [self.dev, self.test].count(None)
        pairs = context.inputs.stats(self.cleaned)["lines"]
        if missing and pairs < MIN_PAIRS:
            raise InputError(
                f"The corpus has {pairs} clean pairs, and holding out dev and test needs "
                f"{MIN_PAIRS}. Give more, or give dev= and test=."
            )
        return (min(self.plan.dev_pairs, pairs // 10),) * missing

    def _parts(self, context: Context) -> tuple[Input, Input, Input]:
        """Return train, dev and test. A given dev set that is too large for the time is sampled."""
        pool, seed, wanted = self._pool, self.settings.seed, self.plan.dev_pairs
        sizes = self._held_out(context)
        train, *held = (
            [Split(pool, sizes, seed, n) for n in range(len(sizes) + 1)] if sizes else [pool]
        )
        dev, test = self.dev or held.pop(0), self.test or held.pop(0)
        if self.dev and context.inputs.stats(self.dev)["lines"] > 1.5 * wanted:
            dev = Sample(self.dev, wanted, seed)
        return (
            context.titled(train, "train"),
            context.titled(dev, "dev"),
            context.titled(test, "test"),
        )


@dataclass(frozen=True)
class Stage(Job):
    """`names` has a name for each of the `models` so far, the cheapest first."""

    surveys = True
    self_contained = True

    names: tuple[str, ...]
    models: tuple[Input, ...]
    dev: Input
    test: Input
    settings: AutoSettings
    plan: Plan
    started: float
    notes: Json
    #: The training pairs and the held-out ones together, if the plan takes those back.
    pool: Input | None = field(default=None, kw_only=True, metadata={"legacy": None})

    @property
    def by_name(self) -> dict[str, Input]:
        return dict(zip(self.names, self.models, strict=True))

    @property
    def systems(self) -> dict[str, Input]:
        return {name: job for name, job in self.by_name.items() if name not in ("brnn", "channel")}

    def adding(self, name: str, job: Job, seconds: float, context: Context) -> Self:
        """Add a system, unless making it would overrun the time limit by more than a tenth."""
        seconds += self.plan.take_back_seconds
        if context.farm["busy"] + seconds > 1.1 * 60 * (self.settings.minutes or math.inf):
            return replace(self, notes=self.notes | {"skipped": [*self.notes["skipped"], name]})
        return replace(
            self, names=(*self.names, name), models=(*self.models, context.titled(job, name))
        )

    def then(self, stage: type[_Stage], *more: Any) -> _Stage:
        shared = (getattr(self, own.name) for own in fields(Stage) if not own.kw_only)
        return stage(*shared, *more, pool=self.pool)


@dataclass(frozen=True)
class RescoreMembers(Stage):
    kind = "rescore_members"
    title = "rescoring"
    plans = ("rescore", "combine_members")

    def run(self, context: Context) -> Job:
        models, scorers = self.by_name, [name for name in _ROLES if name in self.names]
        if not self.plan.tables or not scorers:
            return self.then(CombineMembers)
        jobs, roles = tuple(models[n] for n in scorers), tuple(_ROLES[n] for n in scorers)
        settings = TuneSettings(nbest=RESCORING_NBEST, seed=self.settings.seed)
        job = Rescore(models[self.plan.tables[0]], jobs, roles, self.dev, None, settings)
        stage = self.adding("rescored", job, self.plan.rescoring_seconds, context)
        return stage.then(CombineMembers)


@dataclass(frozen=True)
class CombineMembers(Stage):
    kind = "combine_members"
    title = "combining"
    plans = ("side", "translate", "prepare_confusion", "tune", "compare_members")

    def run(self, context: Context) -> Job:
        if len(self.systems.keys() & ENGINES) < 2:
            return self.then(CompareMembers)
        untuned = prepare_confusion(tuple(self.systems.values()), self.dev)
        job = Tune(untuned, self.dev, TuneSettings(seed=self.settings.seed, iterations=4))
        stage = self.adding("combined", job, self.plan.combining_seconds, context)
        return stage.then(CompareMembers)


@dataclass(frozen=True)
class CompareMembers(Stage):
    kind = "compare_members"
    title = "scoring"
    plans = (*_TRANSLATING, "choose", "take_back")

    def run(self, context: Context) -> Job:
        """Evaluate on test, and on dev with each system as the baseline of those after it."""
        systems = tuple(self.systems.values())

        def scoring(part: Input, *metrics: str) -> ScoreSettings:
            return ScoreSettings(metrics, systems[0].traits.lowercase or part.traits.lowercase)

        bleu = scoring(self.dev, "bleu")
        on_dev = tuple(evaluation(systems[n:], self.dev, bleu) for n in range(len(systems)))
        on_test = evaluation(systems, self.test, scoring(self.test, "bleu", "chrf"))
        choice = self.then(Choose, on_dev, context.titled(on_test, "scores on test"))
        return self.then(TakeBack, choice) if self.pool else choice


@dataclass(frozen=True)
class Choose(Stage):
    """Its result is that of the cheapest system that no dearer one beats significantly on dev."""

    kind = "choose"
    title = "scoring"

    on_dev: tuple[Input, ...]
    on_test: Input

    def run(self, context: Context) -> Result:
        def bleus(job: Input) -> list[Json]:
            return [system["scores"]["bleu"] for system in context.inputs[job]["systems"]]

        names, jobs = list(self.systems), list(self.systems.values())
        chosen, why = choose(names, list(map(bleus, self.on_dev)))
        why += [f"There was no time left for the {name} system." for name in self.notes["skipped"]]
        scores = zip(names, jobs, bleus(self.on_dev[0]), bleus(self.on_test), strict=True)
        candidates = [
            {"name": name, "id": job.id, "dev_bleu": dev["score"], "test_bleu": test["score"]}
            for name, job, dev, test in scores
        ]
        members = (text for job in jobs for text in context.inputs.stats(job)["warnings"])
        warnings = [*self.notes["warnings"], *members, *self._dropped_data_warnings(context)]
        stats = {
            "dropped": self.notes["dropped"],
            "warnings": list(dict.fromkeys(warnings)),
            "chosen": names[chosen],
            "why": why,
            "plan": list(self.plan.reasons),
            "candidates": candidates,
            "dev_bleu": candidates[chosen]["dev_bleu"],
            "test_bleu": candidates[chosen]["test_bleu"],
            "system": jobs[chosen].id,
            "scored": jobs[chosen].id,
            "taken_back": 0,
            "evaluation": self.on_test.id,
            "dev": self.dev.id,
            "test": self.test.id,
        }
        print("\n".join(why))
        stats |= fallbacks_of(map(context.inputs.stats, self.models))
        return Result(context.inputs[jobs[chosen]], stats)

    def _dropped_data_warnings(self, context: Context) -> Iterator[str]:
        """Warn of the data that was left out by steps whose own warnings no system passes on."""
        for name, job in self.by_name.items():
            stats = context.inputs.stats(job)
            unlinked = stats.get("unlinked_sentences", 0)
            if _ROLES.get(name) == LM:
                yield from lost_sentences(stats)
            elif unlinked > LOSS_SHARE * self.plan.phrase_pairs:
                yield (
                    f"{unlinked:,} pairs have no word links, and so gave no phrases. Alignment "
                    f"leaves out those with over {MAX_WORDS} tokens on a side."
                )


@dataclass(frozen=True)
class TakeBack(Stage):
    """Builds the chosen system's tables again from the whole `pool`. Its networks stay the same."""

    kind = "take_back"
    title = "planning"
    plans = (
        *_BUILDING_TABLES,
        *("rebuilt_table", "rebuilt_rescoring", "rebuilt_combination", "conclude"),
    )

    choice: Input

    def run(self, context: Context) -> Result | Job:
        assert self.pool
        stats = context.inputs.stats(self.choice)
        if issubclass(engine_named(context.inputs[self.choice]["engine"]), NetworkSystem):
            why = (
                "It has not learned the held-out pairs, since a network is not trained again. "
                "Give the corpus as a memory to use them."
            )
            return Result(context.inputs[self.choice], stats | {"why": [*stats["why"], why]})
        final = self._rebuilt(stats["chosen"], self.pool, context)
        return Conclude(self.choice, final, self.notes["held_out"])

    def _rebuilt(self, name: str, pool: Input, context: Context) -> Input:
        tuned = self.by_name[name]
        engine = engine_named(tuned.traits.engine or "")
        if name in _TABLES:
            untuned = context.titled(_TABLES[name](pool), f"{name} on all pairs, untuned")
            job: Job = RebuiltTable(tuned, untuned)
        elif issubclass(engine, RescoredSystem):
            job = RebuiltRescoring(tuned, self._rebuilt(self.plan.tables[0], pool, context))
        elif issubclass(engine, ConfusionSystem):
            members = (self._rebuilt(own, pool, context) for own in self.systems if own != name)
            job = RebuiltCombination(tuned, tuple(members))
        else:
            return tuned
        return context.titled(job, f"{name} on all pairs")


@dataclass(frozen=True)
class Conclude(Job):
    """Its result is the `final` system, with the scores of the `choice` that it was built from."""

    kind = "conclude"
    title = "adding"
    self_contained = True

    choice: Input
    final: Input
    held_out: int

    def run(self, context: Context) -> Result:
        stats = context.inputs.stats(self.choice)
        why = (
            f"Its tables were then built again, with {self.held_out:,} more pairs. {SCORED_BEFORE}"
        )
        print(why)
        more = {"system": self.final.id, "taken_back": self.held_out, "why": [*stats["why"], why]}
        return Result(context.inputs[self.final], stats | more)
