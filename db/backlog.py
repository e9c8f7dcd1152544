"""Which ready jobs have a message on the broker. The backlog itself stays in the database.

A queue's messages are for jobs that each of its workers can run. For any other job, a worker that
can run it and has a free slot sends the message to itself.
"""

from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from mtfarm.db.database import Database
from mtfarm.db.offers import Offer
from mtfarm.db.sql import Now
from mtfarm.db.tables import READY, jobs

DUE = (jobs.c.status == READY) & (jobs.c.ready_at <= Now())
ORDER = (jobs.c.priority.desc(), jobs.c.ready_at, jobs.c.id)

#: A message that an idle slot has not taken in this many seconds is presumed lost.
PATIENCE = 5.0

_QUEUED = sa.select(jobs.c.id).where(DUE, jobs.c.queue == sa.bindparam("name")).correlate(None)
_UNPUBLISHED = jobs.c.published_at.is_(None)


def mark_published(database: Database, queue: str, common: Offer, depth: int) -> list[Any]:
    """Those of a queue's first `depth` jobs that have no message. The caller now sends one each."""
    return _in_order(database.execute(_publishing(common), name=queue, depth=depth))


def mark_called(database: Database, queue: str, common: Offer, own: Offer, count: int) -> list[Any]:
    """The first `count` jobs without a message that this worker can run, and others cannot."""
    special = _QUEUED.where(_UNPUBLISHED, own.fits(jobs), ~common.fits(jobs))
    return _in_order(database.execute(_marking(special.order_by(*ORDER).limit(count)), name=queue))


def forget_lost_messages(database: Database, queue: str, idle: Offer) -> None:
    """A message for a job that this idle slot could run has not reached it, so it is lost."""
    unclaimed = _QUEUED.where(jobs.c.published_at < Now() - PATIENCE, idle.fits(jobs))
    update = jobs.update().where(jobs.c.id.in_(_unless_locked(unclaimed)))
    database.execute(update.values(published_at=None), name=queue)


@lru_cache(maxsize=16)
def _publishing(common: Offer) -> sa.Executable:
    front = _QUEUED.where(common.fits(jobs)).order_by(*ORDER).limit(sa.bindparam("depth"))
    return _marking(sa.select(jobs.c.id).where(jobs.c.id.in_(front), _UNPUBLISHED).correlate(None))


def _marking(chosen: sa.Select[Any]) -> sa.Executable:
    update = jobs.update().where(jobs.c.id.in_(_unless_locked(chosen))).values(published_at=Now())
    return update.returning(*jobs.c["id", "priority", "ready_at"])


def _unless_locked(query: sa.Select[Any]) -> sa.Select[Any]:
    return query.with_for_update(skip_locked=True, key_share=True)


def _in_order(rows: list[Any]) -> list[Any]:
    return sorted(rows, key=lambda job: (-job.priority, job.ready_at, job.id))
