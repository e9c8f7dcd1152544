"""Failing the jobs that are too large for a farm which no other worker can join."""

import sqlalchemy as sa

from mtfarm.db import roster
from mtfarm.db.database import Database
from mtfarm.db.graph import changing
from mtfarm.db.offers import obstacle
from mtfarm.db.tables import FAILED, READY, jobs

_READY = jobs.c.status == READY
_NEEDS = jobs.c["id", "queue", "code", "edition", "devices", "memory"]


def fail_oversized(database: Database) -> None:
    """Fail each ready job that needs more memory than the live workers' devices have."""
    if not (waiting := database.execute(sa.select(*_NEEDS).where(_READY, jobs.c.memory > 0))):
        return
    crews = roster.crews(database)
    for job in waiting:
        offers = crews.get(job.queue, roster.Crew()).offers
        if any(offer.computes(job) for offer in offers) and (why := obstacle(job, offers)):
            error = f"{why} Use a smaller model, or a farm with a larger device."
            update = jobs.update().where(jobs.c.id == job.id, _READY).returning(jobs.c.id)
            with changing(database) as graph:
                if graph.connection.scalar(update.values(error=error, bad_input=True)):
                    graph.abort(job.id, FAILED)
