"""Taking a job, in one atomic update that raises its attempt number and starts its lease."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from mtfarm.db import roster
from mtfarm.db.attempts import LEASE, Attempt
from mtfarm.db.backlog import DUE, ORDER
from mtfarm.db.database import Database
from mtfarm.db.graph import Graph
from mtfarm.db.offers import Offer
from mtfarm.db.sql import Now, among
from mtfarm.db.tables import READY, RUNNING, jobs

#: What a worker learns of the job that it has claimed.
CLAIMED: tuple[sa.ColumnElement[Any], ...] = (
    *jobs.c["id", "attempt", "kind", "params", "subject", "log", "checkpoint", "product"],
    *jobs.c["queue", "code", "edition", "devices", "memory", "nodes", "loads"],
    sa.literal_column("EXISTS (SELECT 1 FROM edges WHERE edges.job_id = id)").label("fed"),
)
CLAIM: sa.Update = (
    jobs.update()
    .values(status=RUNNING, attempt=jobs.c.attempt + 1, lease_until=LEASE, started_at=Now())
    .values(progress=0, note="", seconds_left=None)
    .returning(*CLAIMED)
)

_UNSENT = jobs.c.published_at.is_(None)
_LEFT_TO_GPUS = (
    sa.bindparam("stands_in", type_=sa.Boolean) & (jobs.c.queue == "gpu") & roster.GPUS_JOINED
)


class StandIn(Attempt):
    """An attempt by a worker that serves the `gpu` queue on its CPU."""

    _superseded = False

    def __init__(self, database: Database, job: Any, lease: float, worker: str) -> None:
        super().__init__(database, job, lease)
        self._worker = worker

    def renew(self, progress: float, note: str, seconds_left: float | None = None) -> bool:
        """Also false once GPUs can take over. The job then saves a checkpoint for them."""
        held = super().renew(progress, note, seconds_left)
        self._superseded |= roster.superseded(self._database, self._worker, self.job)
        return held and not self._superseded

    def _who_stopped(self, graph: Graph) -> str:
        return (
            "GPUs joined, so its run on a CPU" if self._superseded else super()._who_stopped(graph)
        )


class Claims:
    """Takes jobs for one worker.

    `free` is the capacity that is unused now, and `whole` the worker's total.
    """

    def __init__(self, database: Database, worker: str, lease: float) -> None:
        self._database = database
        self._worker = worker
        self._lease = lease
        #: A job on several workers, for which this one leaves less urgent jobs alone.
        self.awaited: str | None = None
        #: Whether this worker serves a shared farm's `gpu` queue without GPUs.
        self.stands_in = False

    def take(
        self, job_id: str, free: Offer, whole: Offer, loaded: Collection[str] = ()
    ) -> Attempt | None:
        """The job that a message names, unless it is taken, too large, or overtaken since.

        If it needs a model that is not among those `loaded`, an equally urgent job that needs one
        of those is taken in its place.
        """
        attempt = (
            self._claim(_claiming_loaded(free, whole), job=job_id, ids=[*loaded])
            if loaded
            else None
        )
        attempt = attempt or self._claim(_claiming(free, whole), job=job_id)
        if not attempt or attempt.job.id != job_id:
            passed_over = jobs.update().where(jobs.c.id == job_id, jobs.c.status == READY)
            self._database.execute(passed_over.values(published_at=None))
        return attempt

    def take_sibling(self, job: Any, free: Offer, whole: Offer) -> Attempt | None:
        """The first job of that one's queue that has no message, if it is of the same kind."""
        return self._claim(_claiming_sibling(free, whole), name=job.queue, like=job.kind)

    def take_next(
        self, queues: Sequence[str], free: Offer, whole: Offer, loaded: Collection[str] = ()
    ) -> Attempt | None:
        """The most urgent job that there is room for."""
        query = _next(tuple(queues), free, whole)
        while found := self._database.execute(
            query, awaited=self.awaited, stands_in=self.stands_in
        ):
            if attempt := self.take(found[0].id, free, whole, loaded):
                return attempt
        return None

    def _claim(self, statement: sa.Executable, **values: Any) -> Attempt | None:
        values |= {"worker": self._worker, "lease": self._lease, "awaited": self.awaited}
        if not (rows := self._database.execute(statement, stands_in=self.stands_in, **values)):
            return None
        if self.stands_in:
            return StandIn(self._database, rows[0], self._lease, self._worker)
        return Attempt(self._database, rows[0], self._lease)


@lru_cache(maxsize=64)
def _claiming(free: Offer, whole: Offer) -> sa.Executable:
    return CLAIM.where(jobs.c.id == sa.bindparam("job"), _takable(free, whole))


@lru_cache(maxsize=64)
def _claiming_sibling(free: Offer, whole: Offer) -> sa.Executable:
    first = _first(DUE, jobs.c.queue == sa.bindparam("name"), _UNSENT)
    return CLAIM.where(first, jobs.c.kind == sa.bindparam("like"), _takable(free, whole))


@lru_cache(maxsize=64)
def _claiming_loaded(free: Offer, whole: Offer) -> sa.Executable:
    named = jobs.alias()
    cold = named.c.id == sa.bindparam("job"), named.c.status == READY, ~among(named.c.loads)

    def its(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return sa.select(column).where(*cold, named.c.loads.is_not(None)).scalar_subquery()

    equal = (jobs.c.queue == its(named.c.queue)) & (jobs.c.priority == its(named.c.priority))
    return CLAIM.where(_first(DUE, equal, _UNSENT, among(jobs.c.loads)), _takable(free, whole))


def _first(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Whether a job is the first in line of those that meet the conditions."""
    first = sa.select(jobs.c.id).where(*conditions).order_by(*ORDER).limit(1).correlate(None)
    return jobs.c.id == first.with_for_update(skip_locked=True, key_share=True).scalar_subquery()


@lru_cache(maxsize=64)
def _next(queues: tuple[str, ...], free: Offer, whole: Offer) -> sa.Select[Any]:
    query = sa.select(jobs.c.id).where(jobs.c.queue.in_(queues), _takable(free, whole))
    return query.order_by(*ORDER).limit(1)


def _takable(free: Offer, whole: Offer) -> sa.ColumnElement[bool]:
    return DUE & free.fits(jobs) & ~overtaken(free, whole) & ~_LEFT_TO_GPUS


def overtaken(free: Offer, whole: Offer) -> sa.ColumnElement[bool]:
    """Whether a more urgent job goes first. If that needs several devices, they are kept for it.

    The parameter `awaited` names a job on several workers that counts too.
    """
    rival = jobs.alias()
    awaited = rival.c.id == sa.bindparam("awaited", type_=sa.Text)
    return sa.exists().where(
        rival.c.status == READY,
        rival.c.queue == jobs.c.queue,
        rival.c.priority > jobs.c.priority,
        rival.c.ready_at <= Now(),
        free.fits(rival) | ((rival.c.devices > 1) & whole.fits(rival)) | awaited,
    )
