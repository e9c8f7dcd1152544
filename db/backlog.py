"""Which ready jobs have a message on the broker. The backlog itself stays in the database."""

from typing import Any

import sqlalchemy as sa

from mtfarm.db.database import Database
from mtfarm.db.sql import Now
from mtfarm.db.tables import READY, jobs

DUE = (jobs.c.status == READY) & (jobs.c.ready_at <= Now())
ORDER = (jobs.c.priority.desc(), jobs.c.ready_at, jobs.c.id)

#: A message that an idle slot has not taken in this many seconds is presumed lost.
PATIENCE = 5.0

_front = (
    sa.select(jobs.c.id)
    .where(DUE, jobs.c.queue == sa.bindparam("name"))
    .order_by(*ORDER)
    .limit(sa.bindparam("depth"))
    .correlate(None)
)
_unpublished = (
    sa.select(jobs.c.id)
    .where(jobs.c.id.in_(_front), jobs.c.published_at.is_(None))
    .with_for_update(skip_locked=True, key_share=True)
    .correlate(None)
)
_PUBLISH = (
    jobs.update()
    .where(jobs.c.id.in_(_unpublished))
    .values(published_at=Now())
    .returning(*jobs.c["id", "kind", "subject", "priority", "ready_at"])
)


def mark_published(database: Database, queue: str, depth: int) -> list[Any]:
    """Those of a queue's first `depth` jobs that have no message. The caller now sends one each."""
    rows = database.execute(_PUBLISH, name=queue, depth=depth)
    return sorted(rows, key=lambda job: (-job.priority, job.ready_at, job.id))


def forget_lost_messages(database: Database, queue: str) -> None:
    """Call when a slot of the queue is idle: a message that it has not received is lost."""
    unclaimed = (
        sa.select(jobs.c.id)
        .where(DUE, jobs.c.queue == queue, jobs.c.published_at < Now() - PATIENCE)
        .with_for_update(skip_locked=True, key_share=True)
        .correlate(None)
    )
    database.execute(jobs.update().where(jobs.c.id.in_(unclaimed)).values(published_at=None))
