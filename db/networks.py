"""Finding the trained networks whose files are gone, which no reader may have trained again."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from mtfarm.db.sql import among
from mtfarm.db.tables import DONE, DORMANT, RETRAINS, WAITS_ON, edges, jobs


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


def _unmade(job: sa.FromClause) -> sa.ColumnElement[bool]:
    return job.c.status.in_(DORMANT) | ((job.c.status == DONE) & job.c.lost)


def explain_loss(network: Any) -> str:
    return (
        f"The files of the trained network {network.id[:8]} ({network.subject}) are missing from "
        "the store, or damaged. Put them back from a backup, or train it again, which may give "
        f"another network: repeat the call that trained it, or run `mtfarm retry {network.id[:8]}`."
    )
