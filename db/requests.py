"""What clients ask of the graph. Jobs are shared; each request belongs to one call."""

import os
import socket
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from mtfarm.db import names, networks
from mtfarm.db.graph import Graph
from mtfarm.db.sql import among
from mtfarm.db.tables import CANCELLED, DONE, FAILED, LIVE, SHARED, WITHDRAWN, jobs, requests

_DONE = sa.exists().where(jobs.c.id == sa.bindparam("job"), jobs.c.status == DONE)
_RECORD = requests.insert().values(status=sa.case((_DONE, DONE), else_=LIVE))
_RECORD = _RECORD.returning(requests.c.id, requests.c.status)


@dataclass(frozen=True)
class Request:
    """What a client says when it asks for a job. These are columns of `requests`."""

    name: str | None = None
    priority: int = 0
    project: str = SHARED
    owner: str | None = None
    files: list[str] | None = None
    recipe: dict[str, Any] | None = None


class NetworksLost(Exception):
    """A request needs trained networks whose files are gone. Its transaction must be undone."""

    def __init__(self, ids: Collection[str]) -> None:
        super().__init__()
        self.ids = set(ids)


def submit(graph: Graph, job_id: str, request: Request, retrain: Collection[str] = ()) -> Any:
    """Ask for a recorded job, reviving it if need be. Returns the request's `id` and `status`.

    Of the lost networks that it needs, only those in `retrain` may be trained again.
    """
    _need(graph, job_id, request.priority, retrain)
    row = vars(request) | {"job": job_id, "job_id": job_id}
    row["client"] = f"{socket.gethostname()}:{os.getpid()}"
    return graph.connection.execute(_RECORD, row).one()


def withdraw(graph: Graph, request_id: int) -> None:
    """Take back one request. Its jobs stop unless another needs them."""
    _withdraw(graph, requests.c.id == request_id)


def cancel(graph: Graph, job_id: str, project: str | None = None) -> set[str]:
    """Stop a job and all that waits for it. Returns the projects whose requests needed it.

    If it is for one `project` alone and another needs it too, the job goes on for that other.
    """
    passed_on = _passed_on(graph, job_id)
    waiting = among(requests.c.job_id, graph.waiting_for(job_id)) | passed_on
    waiting &= requests.c.status == LIVE
    projects = set(graph.connection.scalars(sa.select(requests.c.project).where(waiting)))
    if project is None or projects <= {project}:
        graph.abort(job_id, CANCELLED)
        _withdraw(graph, passed_on)
    else:
        _withdraw(graph, waiting & (requests.c.project == project))
    return projects


def retry(
    graph: Graph, job_id: str, asker: Request, last: Any = None, retrain: Collection[str] = ()
) -> list[str]:
    """Ask again for a job, and for all that its first cause ended. Returns the jobs asked for.

    The requests are reopened, so they keep their names, priorities and order. Those of other
    projects stay ended, as do those that need another lost network. If the job has none to reopen,
    it takes the place of `last`, the row of the request that is meant.
    """
    cause = sa.select(jobs.c.cause_id).where(jobs.c.id == job_id).scalar_subquery()
    fellows = sa.select(jobs.c.id).where(jobs.c.cause_id == cause, jobs.c.status != DONE)
    ended = set(graph.connection.scalars(fellows))
    ended -= {row.top for row in networks.lost_under(graph.connection, ended - {job_id}, retrain)}
    reopened = graph.connection.execute(
        requests.update()
        .where(among(requests.c.job_id, ended), requests.c.status.in_([FAILED, CANCELLED]))
        .where(requests.c.project.in_([asker.project, SHARED]))
        .values(status=LIVE)
        .returning(requests.c.job_id, requests.c.priority)
    ).all()
    for request in reopened:
        _need(graph, request.job_id, request.priority, retrain)
    if job_id not in {request.job_id for request in reopened}:
        submit(graph, job_id, _in_place_of(graph, last, asker) if last else asker, retrain)
    return list({job_id: None} | {request.job_id: None for request in reopened})


def _passed_on(graph: Graph, job_id: str) -> sa.ColumnElement[bool]:
    """Select the requests that a system of several pairs left with its members when one failed."""
    traits = graph.connection.scalar(sa.select(jobs.c.traits).where(jobs.c.id == job_id))
    members = graph.inputs([job_id] if traits and traits.get("pairs") else [])
    first = requests.alias()
    follows = sa.exists().where(
        first.c.job_id == job_id,
        first.c.id < requests.c.id,
        first.c.client == requests.c.client,
        first.c.project == requests.c.project,
    )
    return among(requests.c.job_id, members) & requests.c.name.is_(None) & follows


def _in_place_of(graph: Graph, last: Any, asker: Request) -> Request:
    """A request with the priority of `last`, and its name unless that is foreign or moved on."""
    request = replace(asker, priority=last.priority)
    if last.name and names.may_change(asker.project, last.project):
        newest = graph.connection.execute(names.last_request(last)).first()
        if newest and newest.id == last.id:
            return replace(request, name=last.name, project=last.project)
    return request


def _need(graph: Graph, job_id: str, priority: int, retrain: Collection[str]) -> None:
    if lost := graph.need([job_id], priority, retrain):
        raise NetworksLost(lost)


def _withdraw(graph: Graph, which: sa.ColumnElement[bool]) -> None:
    update = requests.update().where(which, requests.c.status == LIVE).values(status=WITHDRAWN)
    graph.reconsider(graph.connection.scalars(update.returning(requests.c.job_id)).all())
