"""The one call of `Farm` that goes from a corpus to the best system."""

from collections.abc import Sequence
from dataclasses import replace

from mtfarm.calls import Calls
from mtfarm.calls.arguments import check_handle, check_match, listed, ref_of
from mtfarm.core.auto.budget import ENGINES, AutoSettings, Capacity
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import usable_cores
from mtfarm.core.io.plurals import counted
from mtfarm.core.text.language_pairs import closest_pairs, spelled
from mtfarm.db import roster, views
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.system import System
from mtfarm.workers.kinds.systems.automatic import MIN_PAIRS, Train, TrainMembers, cleaned
from mtfarm.workers.kinds.systems.bundle import Bundle
from mtfarm.workers.runtime import machine

#: One corpus, or one for each language pair.
Corpora = Corpus | Sequence[Corpus]

#: Cleaning so many pairs takes a moment, and could leave too few.
_SMALL_CORPUS = 10_000

_PLANNED_EARLIER = "This training was planned earlier, and keeps its plan. Another seed plans anew."


class AutomaticCalls(Calls):
    def train(
        self,
        corpus: Corpora,
        *,
        dev: Corpora | None = None,
        test: Corpora | None = None,
        minutes: float | None = None,
        engines: str | Sequence[str] | None = None,
        init: System | None = None,
        seed: int = AutoSettings.seed,
        name: str | None = None,
        priority: int = 0,
    ) -> System:
        """Clean a corpus, train and combine what the time allows, and give the best system.

        It holds out `dev` and `test` unless they are given. After scoring, the winner's tables
        learn what was held out, but never what was given. `engines` are among "phrase", "hiero"
        and "neural", and `init` is a neural system to fine-tune. `.stats["why"]` says why it won.

        A list of corpora gives a system with those `pairs`, which are trained side by side within
        the `minutes`. Each takes the `dev` and the `test` that have its languages.
        """
        jobs = self._trainings(corpus, dev, test, minutes, engines, init, seed)
        subject = f"best of {listed(corpus)[0]._label}"
        if len(jobs) == 1:
            return System._ask(self._session, jobs[0], subject, name, priority)
        for job in jobs:
            self._session.record(job, f"{name or subject}:{'-'.join(job.traits.langs)}")
        return System._ask(self._session, Bundle(tuple(jobs)), subject, name, priority)

    def plan(
        self,
        corpus: Corpora,
        *,
        dev: Corpora | None = None,
        test: Corpora | None = None,
        minutes: float | None = None,
        engines: str | Sequence[str] | None = None,
        init: System | None = None,
        seed: int = AutoSettings.seed,
    ) -> str:
        """What `train` would do with these arguments. Nothing is trained.

        A training that has begun keeps its plan. Any other is planned for the farm as it is now.
        """
        jobs = self._trainings(corpus, dev, test, minutes, engines, init, seed)
        if len(jobs) == 1:
            return self._plan(jobs[0])
        return "\n\n".join(f"{'→'.join(job.traits.langs)}: {self._plan(job)}" for job in jobs)

    def _check_cleaned(
        self, corpora: list[Corpus], dev: Corpora | None, test: Corpora | None
    ) -> None:
        """Wait for the cleaning of the small corpora, and refuse those of which too little is left.

        Their trainings begin with the same jobs, so this costs them nothing.
        """
        jobs, cleanings = self._trainings(corpora, dev, test, None, None, None, 1), {}
        for corpus in corpora:
            if corpus.stats["lines"] <= _SMALL_CORPUS:
                self._session.record(cleaning := cleaned(corpus._ref), f"{corpus._label} cleaned")
                cleanings[corpus] = cleaning.id
        sizes = {own: self._clean_pairs(job_id) for own, job_id in cleanings.items()}
        _check_sizes(jobs, list(map(sizes.get, corpora)), "clean pair")

    def _clean_pairs(self, cleaning: str) -> int:
        try:
            return int(self._session.wait(cleaning).stats["lines"])
        except InputError:  # A corpus cannot be empty.
            return 0

    def _plan(self, job: Train) -> str:
        if reasons := self._recorded_plan(job):
            return "\n".join([_PLANNED_EARLIER, *reasons])
        if self._session.settings.home:
            farm = Capacity(cores := len(usable_cores()), len(machine.gpus()), cores)
        else:
            farm = Capacity(**roster.capacity(self._session.database))
        if not farm.cores:
            return "No live worker serves the cpu queue. The plan is made once one does."
        return str(job.plan_for(self._session.result(job.corpus.id), farm))

    def _recorded_plan(self, job: Train) -> list[str]:
        """The sentences of the plan that this job has made, if it has made one."""
        steps = views.lineage(self._session.database, job.id)
        for step in steps:
            if step["kind"] == TrainMembers.kind and step["id"] in steps[-1]["inputs"]:
                return list(step["params"]["plan"]["reasons"])
        return []

    def _trainings(
        self,
        corpus: Corpora,
        dev: Corpora | None,
        test: Corpora | None,
        minutes: float | None,
        engines: str | Sequence[str] | None,
        init: System | None,
        seed: int,
    ) -> list[Train]:
        """Without `minutes`, each is the job that it would be alone, so more pairs can be added."""
        allowed = ENGINES if engines is None else tuple(listed(engines))
        settings, corpora = AutoSettings(minutes, allowed, seed), listed(corpus)
        for each in corpora or [corpus]:
            check_handle(self._session, "corpus", each, Corpus)
        devs, tests = self._matched("dev", dev, corpora), self._matched("test", test, corpora)
        if init is not None:
            check_handle(self._session, "init", init, System)
            if not settings.trains_networks:
                raise InputError('init= is fine-tuned, so engines must include "neural".')
        jobs = [
            Train(
                each._ref, ref_of(d), ref_of(t), ref_of(init and init._to_fine_tune(each)), settings
            )
            for each, d, t in zip(corpora, devs, tests, strict=True)
        ]
        if len(jobs) > 1:
            _check_side_by_side(corpora)
            sizes = [each.stats["lines"] if each.status == "done" else None for each in corpora]
            _check_sizes(jobs, sizes, "pair")
        return [replace(job, side_by_side=len(jobs)) for job in jobs] if minutes else jobs

    def _matched(
        self, argument: str, given: Corpora | None, corpora: list[Corpus]
    ) -> list[Corpus | None]:
        """Return the dev or test set of each corpus, or `None` for one that must hold it out."""
        pairs = [(corpus._traits.langs[0], corpus._traits.langs[1]) for corpus in corpora]
        matched: list[Corpus | None] = [None] * len(corpora)
        for part in () if given is None else listed(given):
            check_handle(self._session, argument, part, Corpus)
            found = closest_pairs(pairs, *part._traits.langs) if corpora[1:] else pairs
            if len(found) != 1:
                raise InputError(
                    f"The {argument} set {part._label} is {'→'.join(part._traits.langs)}. It must "
                    f"have the languages of one corpus, and those are {spelled(pairs)}."
                )
            check_match(corpora[number := pairs.index(found[0])], part)
            if matched[number]:
                raise InputError(f"There are two {argument} sets for {spelled(found)}. Give one.")
            matched[number] = part
        return matched


def _check_sizes(jobs: list[Train], sizes: list[int | None], unit: str) -> None:
    """Refuse, all at once, the trainings whose corpora are known to have too few pairs."""
    scarce = [
        f"{'→'.join(job.traits.langs)} has {counted(size, unit)}"
        for job, size in zip(jobs, sizes, strict=True)
        if size is not None and size < (1 if job.dev and job.test else MIN_PAIRS)
    ]
    if scarce:
        raise InputError(
            f"Nothing was trained, since {' and '.join(scarce)}. Each target needs {MIN_PAIRS}. "
            "Add translations, such as a memory or another project's, or leave that target out."
        )


def _check_side_by_side(corpora: list[Corpus]) -> None:
    traits = [corpus._traits for corpus in corpora]
    if len({(own.tokenized, own.lowercase) for own in traits}) > 1:
        raise InputError("Add all the corpora with the same tokenized= and lowercase=.")
    pairs = [own.langs for own in traits]
    if twice := [pair for pair in pairs if pairs.count(pair) > 1]:
        raise InputError(
            f"Several corpora are {'→'.join(twice[0])}. Give one for each language pair: "
            "a + b joins two."
        )
