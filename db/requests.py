"""What clients ask of the graph. Jobs are shared; each request belongs to one call."""

import os
import re
import socket
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import sqlalchemy as sa

from mtfarm.core.errors import InputError
from mtfarm.db.database import Database
from mtfarm.db.graph import Graph
from mtfarm.db.tables import CANCELLED, DONE, FAILED, LIVE, WITHDRAWN, jobs, requests
from mtfarm.db.views import STATUS

_START_OF_ID = re.compile("[0-9a-f]{8,}")

_SUCCESS = sa.func.max(requests.c.id).filter(requests.c.status == DONE)
_CURRENT = sa.select(sa.func.coalesce(_SUCCESS, sa.func.max(requests.c.id))).correlate(None)
#: The request that each name stands for: its last success, or else its last request.
NAMING = requests.c.id.in_(_CURRENT.where(requests.c.name.is_not(None)).group_by(requests.c.name))

_DONE = sa.exists().where(jobs.c.id == sa.bindparam("job"), jobs.c.status == DONE)
_RECORD = requests.insert().values(status=sa.case((_DONE, DONE), else_=LIVE))
_RECORD = _RECORD.returning(requests.c.id, requests.c.status)


def submit(graph: Graph, job_id: str, name: str | None = None, priority: int = 0) -> Any:
    """Ask for a recorded job, reviving it if need be. Returns the request's `id` and `status`."""
    graph.need([job_id], priority)
    request = {"job": job_id, "job_id": job_id, "name": name, "priority": priority}
    request["client"] = f"{socket.gethostname()}:{os.getpid()}"
    return graph.connection.execute(_RECORD, request).one()


def withdraw(graph: Graph, request_id: int) -> None:
    """Take back one request. Its jobs stop unless another needs them."""
    update = requests.update().where(requests.c.id == request_id, requests.c.status == LIVE)
    rows = graph.connection.scalars(update.values(status=WITHDRAWN).returning(requests.c.job_id))
    graph.reconsider(rows.all())


def retry(graph: Graph, job_id: str) -> list[str]:
    """Ask again for a job, and for all that its first cause ended. Returns the jobs asked for.

    The requests are reopened, so they keep their names, priorities and order.
    """
    cause = sa.select(jobs.c.cause_id).where(jobs.c.id == job_id).scalar_subquery()
    ended = sa.select(jobs.c.id).where(jobs.c.cause_id == cause, jobs.c.status != DONE)
    reopened = graph.connection.execute(
        requests.update()
        .where(requests.c.job_id.in_(ended), requests.c.status.in_([FAILED, CANCELLED]))
        .values(status=LIVE)
        .returning(requests.c.job_id, requests.c.priority)
    ).all()
    for request in reopened:
        graph.need([request.job_id], request.priority)
    if job_id not in {request.job_id for request in reopened}:
        last = graph.connection.execute(_latest(requests.c.job_id == job_id)).first()
        submit(graph, job_id, *((last.name, last.priority) if last else ()))
    return list({job_id: None} | {request.job_id: None for request in reopened})


def names(database: Database) -> list[dict[str, Any]]:
    """Each `name` in order, with the `product`, `id` and `status` of the job that it stands for."""
    query = sa.select(requests.c.name, *jobs.c["product", "id"], STATUS).join_from(requests, jobs)
    return [row._asdict() for row in sorted(database.execute(query.where(NAMING)))]


def forget(database: Database, unwanted: Collection[str]) -> None:
    """Drop names and their history, all or none, so that `gc` no longer spares their results."""
    if unknown := set(unwanted) - {row["name"] for row in names(database)}:
        raise _unknown(database, "name", min(unknown))
    database.execute(requests.update().where(requests.c.name.in_(unwanted)).values(name=None))


def resolve(database: Database, name_or_id: str, *, newest: bool = False) -> tuple[str, Any]:
    """The job that a name or the start of an id stands for, and its last request, if it has one.

    A name stands for its last success, or for its last request while it has none or with `newest`.
    """
    named = requests.c.name == name_or_id
    for condition in [named] if newest else [named & (requests.c.status == DONE), named]:
        if found := database.execute(_latest(condition)):
            return found[0].job_id, found[0]
    if not (ids := _ids_starting(database, name_or_id)):
        raise _unknown(database, "name or id", name_or_id)
    if len(ids) > 1:
        raise InputError(f"Several ids start with {name_or_id!r}. Give more of the id.")
    found = database.execute(_latest(requests.c.job_id == ids[0], requests.c.status == LIVE))
    found = found or database.execute(_latest(requests.c.job_id == ids[0]))
    return ids[0], found[0] if found else None


def _unknown(database: Database, what: str, given: str) -> InputError:
    near = get_close_matches(given, [row["name"] for row in names(database)], n=1)
    guess = f" Did you mean {near[0]!r}?" if near else ""
    return InputError(
        f"Nothing has the {what} {given!r} in {database}.{guess} `mtfarm names` lists the names."
    )


def _ids_starting(database: Database, start: str) -> list[str]:
    """At most two. Ids are hexadecimal, so they sort below the start and a "g"."""
    if not _START_OF_ID.fullmatch(start):
        return []
    matches = sa.select(jobs.c.id).where(jobs.c.id >= start, jobs.c.id < start + "g")
    return [row.id for row in database.execute(matches.limit(2))]


def _latest(*conditions: sa.ColumnElement[bool]) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(requests).where(*conditions).order_by(requests.c.id.desc()).limit(1)
