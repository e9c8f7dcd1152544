"""One client's link to a farm: it records requests, waits for them, and cleans up at exit."""

import atexit
import logging
import multiprocessing.util
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from weakref import WeakValueDictionary

from sqlalchemy.exc import OperationalError

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_integer
from mtfarm.core.io.forks import after_fork
from mtfarm.db import losses, names, requests, views
from mtfarm.db.attempts import ONE_STORE
from mtfarm.db.database import Database, outwait
from mtfarm.db.graph import Graph, changing
from mtfarm.db.requests import Request
from mtfarm.db.sqlite import HomeFault
from mtfarm.db.store import LostBlob, Store, StoreFault
from mtfarm.db.tables import DONE, FAILED, LIVE, STALE, UNFINISHED
from mtfarm.recovery import Recovery
from mtfarm.report.notices import JobFailed, failure_of, tell_of_move, warn_of
from mtfarm.report.progress import Display
from mtfarm.report.status import as_it_stands
from mtfarm.workers.job import Inputs, InstantJob, Job, Json, Result
from mtfarm.workers.runtime.settings import Settings, login

if TYPE_CHECKING:
    from mtfarm.workers.runtime.local_pool import LocalPool

log = logging.getLogger("mtfarm")

MAX_NAME = 200
MAX_PRIORITY = 1_000_000

_PATIENCE = 5.0  # Seconds of waiting before a local farm says what else it is doing.
_OUTAGE = 600.0  # Seconds for which a call outwaits a database that is away.
_T = TypeVar("_T")

#: The session that this process last opened on each farm.
_latest: "WeakValueDictionary[Settings, Session]" = WeakValueDictionary()

#: A forked child keeps its parent's stores, since collecting one would cut the parent off from S3.
_inherited: list[Store] = []


class Delivery(Protocol):
    def nudge(self) -> None: ...
    def idle(self, seconds: float) -> None: ...
    def close(self) -> None: ...


class Session:
    def __init__(self, settings: Settings) -> None:
        if settings.home:
            _make_home(settings.home)
        self.settings = settings
        self.database = Database(settings.database)
        self.store = Store(settings.store, settings.cache, settings.cache_bytes)
        if not settings.home:
            self.database.patience = _OUTAGE
            losses.check_store(self.database, self.store)
        self._asker = Request(project=settings.project, owner=login())
        self._delivery: Delivery | None = None
        self._pool: LocalPool | None = None
        #: This client's requests whose outcome it has not seen, each with its job.
        self._open: dict[int, str] = {}
        #: For each of those, the errors that the user has been told since it was made.
        self._told: dict[int, set[str]] = {}
        #: The requests that were open when it stopped, by job. Waiting for one opens it again.
        self._paused: dict[str, int] = {}
        #: Other clients' jobs whose warnings this one passes on when it first waits for them.
        self.unheard: set[str] = set()
        # The requests of a parent process and its other children are no news to a child.
        self._told_of_others = bool(multiprocessing.parent_process())
        _latest[settings] = self
        after_fork(self, Session._leave_parent)

    def submit(
        self, job: Job, subject: str, name: str | None = None, priority: int = 0, **origin: Any
    ) -> int:
        """Record a job and those under it, and ask for it. Returns the request.

        The `origin` is the `files` and the `recipe` of a `Request`.
        """
        _check_request(name, priority)
        asked = replace(self._asker, priority=priority, **origin)
        if name:
            project, own_name = names.destination(self.database, name, asked.project)
            asked = replace(asked, project=project, name=own_name)
        self._recovery.refuse_cancelled(job.refs())
        if job.product in ("system", "lm") and not isinstance(job, InstantJob):
            self._recovery.check(job.id)

        def ask(graph: Graph, retrain: Collection[str]) -> tuple[Any, Any]:
            former = asked.name and names.last_success(graph.connection, asked.project, asked.name)
            return requests.submit(graph, job.id, asked, retrain), former

        result, (request, former) = self._recovery.request(
            lambda retrain: self._record(job, subject, partial(ask, retrain=retrain)), job.refs
        )
        if name and former and former.id != job.id:
            tell_of_move(name, former, done=request.status == DONE)
        if result:
            warn_of(subject, result.stats)
        else:
            self._open[request.id] = job.id
            if request.status == LIVE:
                self._nudge()
        return int(request.id)

    def record(self, job: Job, subject: str) -> None:
        """Record a job without asking for it. It runs once something needs it or waits for it."""
        self._record(job, subject, lambda graph: None)

    def status(self, job_id: str, *, look: bool = True) -> str:
        """A job's status as people are told it. With `look`, the store says whether it is lost."""
        job = {"id": job_id, "status": views.status(self.database, job_id)}
        if look and job["status"] in (DONE, views.LOST):
            result = views.job(self.database, job_id).result
            with suppress(StoreFault):  # A store that cannot be read has lost nothing yet.
                return DONE if self.store.holds(result) else views.LOST
        return str(as_it_stands(self.settings, self.database, job)["status"])

    def result(self, job_id: str) -> Json:
        """Wait for a job's result, and have it made again if any of its files is lost."""
        losses_of = Counter[str]()
        while True:
            job = self.wait(job_id)
            if not (missing := self._recovery.mark_missing(job.result)):
                if job.lost:
                    self.change(partial(Graph.find, ids=[job_id]))
                return dict(job.result)
            _count_loss(losses_of, missing[0])
            self._revive(job_id)
            log.warning("The files of %s are gone, so it is being made again.", job.subject)

    def reading(self, read: Callable[[], _T]) -> _T:
        """Read a result. Each file that proves to be damaged is made again by the next read."""
        losses_of = Counter[str]()
        while True:
            try:
                return read()
            except LostBlob as lost:
                _count_loss(losses_of, lost.path)

    def retry(self, job_id: str, last: Any = None) -> list[str]:
        """Revive a job and whatever ended with it. Returns the jobs that are asked for again.

        `last` is the row of the request that is meant.
        """
        self._recovery.check(job_id)
        again = partial(requests.retry, job_id=job_id, asker=self._asker, last=last)
        revived = self._recovery.request(
            lambda retrain: self.change(partial(again, retrain=retrain)),
            lambda: views.inputs(self.database, job_id),
        )
        self._nudge()
        return revived

    def change(self, action: Callable[[Graph], _T]) -> _T:
        """Change the graph in one transaction."""

        def run() -> _T:
            with changing(self.database) as graph:
                return action(graph)

        return outwait(run, lambda waited: waited < self.database.patience)

    def wait(self, job_id: str, timeout: float | None = None) -> Any:
        """A job's row, once it is done."""
        if job_id in self._paused:
            self._open[self._paused.pop(job_id)] = job_id
        try:
            self._watch(job_id, timeout)
        except KeyboardInterrupt:
            self.close(wait=False)
            raise
        job = views.job(self.database, job_id)
        self._report_ended(failures=job.status == DONE)
        if job.status != DONE:
            raise self._telling(failure_of(self.database, job))
        if job_id in self.unheard:
            self.unheard.discard(job_id)
            warn_of(job.subject, job.stats)
        return job

    def close(self, *, wait: bool) -> None:
        """Stop a local pool, after this client's requests if `wait`. Later use starts another."""
        try:
            if wait and self.settings.home and self._delivery:
                for request, job_id in list(self._open.items()):
                    if views.request_status(self.database, request) == LIVE:
                        self._watch(job_id, None)
            if wait:
                self._report_ended()
        finally:
            atexit.unregister(self._at_exit)
            delivery, pool = self._delivery, self._pool
            self._delivery = self._pool = None
            if delivery:
                delivery.close()
                self._report_paused(quietly=bool(pool and pool.health.fault))
            self.database.close()

    def _record(
        self, job: Job, subject: str, then: Callable[[Graph], _T]
    ) -> tuple[Result | None, _T]:
        """Record a job and do `then`, as one. Also gives its result, if a client can derive it."""
        derived = self._derive(tree := job.tree())

        def add(graph: Graph) -> _T:
            graph.add([step.spec(subject) for step in tree])
            for job_id, result in derived.items():
                graph.supply(job_id, *result)
            return then(graph)

        return derived.get(job.id), self.change(add)

    def _revive(self, job_id: str) -> None:
        """Have a result made again for a reader, who may train no network."""
        ask = partial(requests.submit, job_id=job_id, request=self._asker)
        self._recovery.request(lambda _: self.change(ask), lambda: [job_id])
        self._nudge()

    @property
    def _recovery(self) -> Recovery:
        return Recovery(self.database, self.store, self.change)

    def _derive(self, tree: list[Job]) -> dict[str, Result]:
        """The results of the instant jobs whose inputs exist."""
        instant = [job for job in tree if isinstance(job, InstantJob)]
        wanted = {i for job in instant for i in job.inputs}
        known = views.outcomes(self.database, wanted) if wanted else {}
        derived = {}
        for job in instant:
            if job.inputs.keys() <= known.keys():
                known[job.id] = derived[job.id] = job.derive(Inputs(known))
        return derived

    def _nudge(self) -> None:
        if not self._delivery:
            self._delivery = self._start_delivery()
            atexit.register(self._at_exit)
            if multiprocessing.parent_process():  # Its forked children exit without `atexit`.
                multiprocessing.util.Finalize(None, self._at_exit, exitpriority=0)
        self._delivery.nudge()

    def _start_delivery(self) -> Delivery:
        if self.settings.home:
            from mtfarm.workers.runtime.local_pool import LocalPool

            self._pool = LocalPool(self.settings, self.database, self.store)
            return self._pool
        from mtfarm.workers.runtime.delivery import Publisher

        return Publisher(self.settings.broker or "", self.database)

    def _watch(self, job_id: str, timeout: float | None) -> None:
        started = time.monotonic()
        # Jobs outlast a restart of their server, and so does this. A home's faults are raised.
        outages = () if self.settings.home else (OperationalError,)
        with Display(self.database, job_id, shared=bool(self.settings.broker)) as display:
            while True:
                with suppress(*outages):
                    status = views.status(self.database, job_id)
                    if status == STALE:
                        self._revive(job_id)
                    elif status not in UNFINISHED:
                        return
                    if not self._delivery:
                        self._nudge()
                    display.update()
                waited = time.monotonic() - started
                if waited > _PATIENCE and (pool := self._pool):
                    pool.health.check()
                    held_up = pool.health.fault or pool.standby.met_suspended
                    if not (held_up or self._told_of_others):
                        self._report_others(job_id)
                if timeout is not None and waited >= timeout:
                    raise TimeoutError(f"Job {job_id} is unfinished after {timeout:g} s.")
                idle = self._delivery.idle if self._delivery else time.sleep
                idle(min(0.005 + waited / 50, 0.25))

    def _report_ended(self, *, failures: bool = True) -> None:
        """Pass on, once, the warnings and failures of requests that the user has not waited for."""
        for request in views.ended_requests(self.database, list(self._open)):
            self._open.pop(request.id, None)
            told = self._told.pop(request.id, ())
            if request.status == DONE:
                warn_of(request.name or request.subject, request.stats)
            if request.status == FAILED and failures:
                failure = failure_of(self.database, views.job(self.database, request.job_id))
                if failure.cause not in told:
                    log.warning("%s", self._telling(failure))

    def _telling(self, failure: JobFailed) -> JobFailed:
        """Requests that fail alike, as the parts of a split do, are then not reported again."""
        for request in self._open:
            self._told.setdefault(request, set()).add(failure.cause)
        return failure

    def _report_others(self, job_id: str) -> None:
        """An abandoned training resumes by itself, and may hold the slot that this waits for."""
        self._told_of_others = True
        for other in views.live_requests(self.database):
            if other.job_id not in {job_id, *self._open.values()}:
                log.warning(
                    "This home is also working on an earlier request, %s. %s",
                    other.name or other.subject,
                    _how_to_drop(other.job_id),
                )

    def _report_paused(self, *, quietly: bool) -> None:
        self._paused |= {job_id: request for request, job_id in self._open.items()}
        asked, self._open, self._told = set(self._open.values()), {}, {}
        if quietly or not asked or not (file := self.database.file):
            return
        with file.hurrying(), suppress(HomeFault):
            for request in views.live_requests(self.database):
                if request.job_id in asked:
                    log.warning(
                        "Unfinished work is saved: %s resumes when this home next runs a job. %s",
                        request.name or request.subject,
                        _how_to_drop(request.job_id),
                    )

    def _at_exit(self) -> None:
        # Python sets `last_value` when a script ends with an exception. A child is still raising.
        failed = hasattr(sys, "last_value") or sys.exception()
        try:
            with suppress(KeyboardInterrupt):
                self.close(wait=not failed)
        except HomeFault as fault:
            log.error("%s", fault)

    def _leave_parent(self) -> None:
        """Make a forked child a client of its own. The pool and the requests stay the parent's."""
        atexit.unregister(self._at_exit)
        self._delivery = self._pool = None
        self._open, self._told, self._paused, self._told_of_others = {}, {}, {}, True
        _inherited.append(self.store)
        self.store = Store(self.settings.store, self.settings.cache, self.settings.cache_bytes)


@cache
def _session_on(settings: Settings) -> Session:
    return _latest.get(settings) or Session(settings)


# `multiprocessing` can then send farms and handles between processes. Plain `pickle` still refuses
# them, since it would write the farm's passwords into a file.
ForkingPickler.register(Session, lambda session: (_session_on, (session.settings,)))


def _make_home(home: Path) -> None:
    """A new home is for its owner alone, and Git leaves it out, since it holds copies of texts."""
    try:
        if not home.is_dir():
            home.mkdir(0o700, parents=True, exist_ok=True)
            (home / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(f"Cannot use {home} as a home: {error.strerror}.") from None


def _how_to_drop(job_id: str) -> str:
    return f'To drop it: farm.get("{job_id[:8]}").cancel(), or mtfarm cancel {job_id[:8]}'


def _check_request(name: str | None, priority: int) -> None:
    check_integer("priority", priority, -MAX_PRIORITY, MAX_PRIORITY)
    if name is not None and not (
        isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_NAME
    ):
        raise InputError(f"name must be 1 to {MAX_NAME} printable characters, not {name!r:.80}.")


def _count_loss(losses_of: Counter[str], path: str) -> None:
    """Gives up on a job whose files are bad a third time."""
    losses_of[maker := re.sub(r"^(jobs/[^/]+).*", r"\1", path)] += 1
    if losses_of[maker] > 2:
        raise StoreFault(f"{path} is missing or damaged each time that it is made. {ONE_STORE}")
