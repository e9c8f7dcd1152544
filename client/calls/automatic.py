"""The one call of `Farm` that goes from a corpus to the best system."""

from collections.abc import Sequence

from mtfarm.calls import Calls
from mtfarm.calls.arguments import check_handle, check_match, listed, ref_of
from mtfarm.core.auto.budget import ENGINES, AutoSettings, Capacity
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import usable_cores
from mtfarm.db import roster, views
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.system import System
from mtfarm.workers.kinds.systems.automatic import Train, TrainMembers, plan_for
from mtfarm.workers.runtime import machine

_PLANNED_EARLIER = "This training was planned earlier, and keeps its plan. Another seed plans anew."


class AutomaticCalls(Calls):
    def train(
        self,
        corpus: Corpus,
        *,
        dev: Corpus | None = None,
        test: Corpus | None = None,
        minutes: float | None = None,
        engines: str | Sequence[str] | None = None,
        init: System | None = None,
        seed: int = AutoSettings.seed,
        name: str | None = None,
        priority: int = 0,
    ) -> System:
        """Clean a corpus, train and combine what the time allows, and give the best system.

        It holds out `dev` and `test` unless they are given. `engines` are among "phrase", "hiero"
        and "neural", and `init` is a neural system to fine-tune. `.stats["why"]` says why it won.
        """
        job = self._train(corpus, dev, test, minutes, engines, init, seed)
        return System._ask(self._session, job, f"best of {corpus._label}", name, priority)

    def plan(
        self,
        corpus: Corpus,
        *,
        dev: Corpus | None = None,
        test: Corpus | None = None,
        minutes: float | None = None,
        engines: str | Sequence[str] | None = None,
        init: System | None = None,
        seed: int = AutoSettings.seed,
    ) -> str:
        """What `train` would do with these arguments. Nothing is trained.

        A training that has begun keeps its plan. Any other is planned for the farm as it is now.
        """
        job = self._train(corpus, dev, test, minutes, engines, init, seed)
        if reasons := self._recorded_plan(job):
            return "\n".join([_PLANNED_EARLIER, *reasons])
        if self._session.settings.home:
            farm = Capacity(cores := len(usable_cores()), len(machine.gpus()), cores)
        else:
            farm = Capacity(**roster.capacity(self._session.database))
        if not farm.cores:
            return "No live worker serves the cpu queue. The plan is made once one does."
        return str(plan_for(corpus._result, job.settings, farm, bool(init)))

    def _recorded_plan(self, job: Train) -> list[str]:
        """The sentences of the plan that this job has made, if it has made one."""
        steps = views.lineage(self._session.database, job.id)
        for step in steps:
            if step["kind"] == TrainMembers.kind and step["id"] in steps[-1]["inputs"]:
                return list(step["params"]["plan"]["reasons"])
        return []

    def _train(
        self,
        corpus: Corpus,
        dev: Corpus | None,
        test: Corpus | None,
        minutes: float | None,
        engines: str | Sequence[str] | None,
        init: System | None,
        seed: int,
    ) -> Train:
        allowed = ENGINES if engines is None else tuple(listed(engines))
        settings = AutoSettings(minutes, allowed, seed)
        check_handle(self._session, "corpus", corpus, Corpus)
        for argument, part in ("dev", dev), ("test", test):
            if part is not None:
                check_handle(self._session, argument, part, Corpus)
                check_match(corpus, part)
        if init is not None:
            check_handle(self._session, "init", init, System)
            if not settings.trains_networks:
                raise InputError('init= is fine-tuned, so engines must include "neural".')
            init = init._to_fine_tune(corpus)
        return Train(corpus._ref, ref_of(dev), ref_of(test), ref_of(init), settings)
