"""Finding the trainings that no reader may start: those of lost networks, and cancelled ones."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from mtfarm.db.database import Database
from mtfarm.db.sql import among
from mtfarm.db.tables import CANCELLED, DONE, DORMANT, RETRAINS, WAITS_ON, edges, jobs


def lost_under(
    connection: sa.Connection, ids: Collection[str], retrain: Collection[str]
) -> list[Any]:
    """The lost networks that making these jobs again would train, but for those in `retrain`.

    Each row has one of the jobs as its `top`, and a network's `id` and `subject`.
    """
    below = jobs.alias()
    found = sa.select(jobs.c.id.label("top"), jobs.c.id).where(among(jobs.c.id, ids))
    reached = found.cte(recursive=True)
    reached = reached.union(
        sa.select(reached.c.top, below.c.id).where(
            jobs.c.id == reached.c.id, WAITS_ON, edges.c.input_id == below.c.id, _unmade(below)
        )
    )
    query = sa.select(reached.c.top, *jobs.c["id", "subject"]).where(jobs.c.id == reached.c.id)
    # A network that has a digest was trained once, even if a second training has ended since.
    trained = (jobs.c.rerun == RETRAINS) & jobs.c.digest.is_not(None)
    return list(connection.execute(query.where(trained, _unmade(jobs), ~among(jobs.c.id, retrain))))


def cancelled_under(database: Database, ids: Collection[str]) -> list[Any]:
    """The `id` and `subject` of each cancelled training that reading these jobs would resume."""
    halted = sa.select(*jobs.c["id", "subject", "product", "self_contained"])
    halted = halted.where(jobs.c.status == CANCELLED)
    found = halted.where(among(jobs.c.id, ids)).cte(recursive=True)
    found = found.union(halted.where(edges.c.job_id == found.c.id, edges.c.input_id == jobs.c.id))
    trainings = found.c.self_contained & found.c.product.is_not(None)
    return database.execute(sa.select(found.c.id, found.c.subject).where(trainings))


def _unmade(job: sa.FromClause) -> sa.ColumnElement[bool]:
    return job.c.status.in_(DORMANT) | ((job.c.status == DONE) & job.c.lost)


def explain_loss(network: Any) -> str:
    return (
        f"The files of the trained network {network.id[:8]} ({network.subject}) are missing: gc "
        "removed them, or they were deleted or damaged. Put them back from a backup, or train it "
        "again, which may give another network: repeat the call that trained it, or run "
        f"`mtfarm retry {network.id[:8]}`."
    )
