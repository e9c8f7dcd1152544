"""Taking a job, in one atomic update that raises its attempt number and starts its lease."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from mtfarm.db.attempts import LEASE, Attempt
from mtfarm.db.backlog import DUE, ORDER
from mtfarm.db.database import Database
from mtfarm.db.offers import Offer
from mtfarm.db.sql import Now
from mtfarm.db.tables import READY, RUNNING, jobs

_CLAIM: sa.Update = (
    jobs.update()
    .values(status=RUNNING, attempt=jobs.c.attempt + 1, lease_until=LEASE, started_at=Now())
    .values(progress=0, note="", seconds_left=None)
    .returning(*jobs.c["id", "attempt", "kind", "params", "subject", "log", "checkpoint"])
    .returning(*jobs.c["product", "queue", "code", "devices", "memory"])
    .returning(sa.literal_column("EXISTS (SELECT 1 FROM edges WHERE job_id = id)").label("fed"))
)


class Claims:
    """Takes jobs for one worker. It has `free` what it has now, and `whole` when it is idle."""

    def __init__(self, database: Database, worker: str, lease: float) -> None:
        self._database = database
        self._worker = worker
        self._lease = lease

    def take(self, job_id: str, free: Offer, whole: Offer) -> Attempt | None:
        """The job that a message names, unless it is taken, too large, or overtaken since."""
        values = {"job": job_id, "worker": self._worker, "lease": self._lease}
        if rows := self._database.execute(_claiming(free, whole), **values):
            return Attempt(self._database, rows[0], self._lease)
        passed_over = jobs.update().where(jobs.c.id == job_id, jobs.c.status == READY)
        self._database.execute(passed_over.values(published_at=None))
        return None

    def take_sibling(self, job: Any, free: Offer, whole: Offer) -> Attempt | None:
        """The first job of that one's queue that has no message, if it is of the same kind."""
        values = {"name": job.queue, "like": job.kind, "worker": self._worker, "lease": self._lease}
        rows = self._database.execute(_claiming_sibling(free, whole), **values)
        return Attempt(self._database, rows[0], self._lease) if rows else None

    def take_next(self, queues: Sequence[str], free: Offer, whole: Offer) -> Attempt | None:
        """The most urgent job that there is room for."""
        while found := self._database.execute(_next(tuple(queues), free, whole)):
            if attempt := self.take(found[0].id, free, whole):
                return attempt
        return None


@lru_cache(maxsize=64)
def _claiming(free: Offer, whole: Offer) -> sa.Executable:
    return _CLAIM.where(jobs.c.id == sa.bindparam("job"), _takable(free, whole))


@lru_cache(maxsize=64)
def _claiming_sibling(free: Offer, whole: Offer) -> sa.Executable:
    unsent = DUE, jobs.c.queue == sa.bindparam("name"), jobs.c.published_at.is_(None)
    first = sa.select(jobs.c.id).where(*unsent).order_by(*ORDER).limit(1).correlate(None)
    chosen = jobs.c.id == first.with_for_update(skip_locked=True, key_share=True).scalar_subquery()
    return _CLAIM.where(chosen, jobs.c.kind == sa.bindparam("like"), _takable(free, whole))


@lru_cache(maxsize=64)
def _next(queues: tuple[str, ...], free: Offer, whole: Offer) -> sa.Select[Any]:
    query = sa.select(jobs.c.id).where(jobs.c.queue.in_(queues), _takable(free, whole))
    return query.order_by(*ORDER).limit(1)


def _takable(free: Offer, whole: Offer) -> sa.ColumnElement[bool]:
    """A more urgent job goes first. If it needs several devices, they are kept free for it."""
    rival = jobs.alias()
    ahead = sa.exists().where(
        rival.c.status == READY,
        rival.c.queue == jobs.c.queue,
        rival.c.priority > jobs.c.priority,
        rival.c.ready_at <= Now(),
        free.fits(rival) | ((rival.c.devices > 1) & whole.fits(rival)),
    )
    return DUE & free.fits(jobs) & ~ahead
