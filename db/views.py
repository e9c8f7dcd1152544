"""What people ask about jobs: where one stands, what it came from, and what the farm is doing."""

from collections.abc import Collection
from graphlib import TopologicalSorter
from typing import Any

import sqlalchemy as sa

from mtfarm.db.database import SILENT, Database
from mtfarm.db.graph import WHOLE
from mtfarm.db.sql import Now, among
from mtfarm.db.tables import (
    DONE,
    LIVE,
    READY,
    RUNNING,
    UNFINISHED,
    WAITING,
    WAITS_ON,
    edges,
    jobs,
    requests,
    workers,
)

#: What people are told of a job that is done, and whose files are gone.
LOST = "lost"

#: To its owner, a job that has handed its work to a follower is still running.
STATUS = sa.case(
    ((jobs.c.status == WAITING) & jobs.c.follower_id.is_not(None), RUNNING),
    ((jobs.c.status == DONE) & jobs.c.lost, LOST),
    else_=jobs.c.status,
).label("status")
_STATUS_OF = sa.select(STATUS).where(jobs.c.id == sa.bindparam("job"))
_SECONDS = (sa.func.coalesce(jobs.c.finished_at, Now()) - jobs.c.started_at).label("seconds")
_NEEDS = jobs.c["queue", "code", "edition", "devices", "nodes"]
_SUMMARY = (*jobs.c["id", "kind", "subject"], STATUS, _SECONDS, jobs.c.worker)
_LAST = sa.select(sa.func.max(requests.c.id)).group_by(*requests.c["job_id", "project", "name"])
_LISTED = requests.c.id.in_(_LAST.correlate(None))


def job(database: Database, job_id: str) -> Any:
    return database.execute(sa.select(jobs).where(jobs.c.id == job_id))[0]


def status(database: Database, job_id: str) -> str:
    return str(database.execute(_STATUS_OF, job=job_id)[0].status)


def outcomes(database: Database, ids: Collection[str]) -> dict[str, Any]:
    """The result and stats of those of the jobs that have them whole."""
    query = sa.select(*jobs.c["id", "result", "stats"]).where(among(jobs.c.id, ids), WHOLE)
    return {row.id: [row.result, row.stats] for row in database.execute(query)}


def last_results(database: Database, kind: str, input_id: str) -> list[tuple[Any, Any]]:
    """The parameters and results of the last 20 whole jobs of a kind that have this input."""
    query = sa.select(*jobs.c["params", "result"]).join_from(
        edges, jobs, edges.c.job_id == jobs.c.id
    )
    query = query.where(edges.c.input_id == input_id, jobs.c.kind == kind, WHOLE)
    rows = database.execute(query.order_by(jobs.c.finished_at.desc()).limit(20))
    return [(row.params, row.result) for row in rows]


def request_status(database: Database, request_id: int) -> str:
    return str(database.execute(sa.select(requests.c.status).filter_by(id=request_id))[0].status)


def live_requests(database: Database) -> list[Any]:
    """A row for each job that a request still waits for."""
    query = sa.select(requests.c.job_id, sa.func.max(requests.c.name).label("name"), jobs.c.subject)
    query = query.join_from(requests, jobs).where(requests.c.status == LIVE)
    return database.execute(query.group_by(requests.c.job_id, jobs.c.subject))


def ended_requests(database: Database, ids: Collection[int]) -> list[Any]:
    """Those of these requests that are no longer live, with their jobs' stats."""
    query = sa.select(*requests.c["id", "job_id", "name", "status"], *jobs.c["subject", "stats"])
    query = query.join_from(requests, jobs).where(
        requests.c.id.between(min(ids, default=0), max(ids, default=0)),
        among(sa.cast(requests.c.id, sa.Text), map(str, ids)),
        requests.c.status != LIVE,
    )
    return database.execute(query.order_by(requests.c.id))


def behind(tops: sa.Select[Any]) -> sa.CTE:
    """The ids of the jobs that `tops` gives, and of all that those came from."""
    found = tops.cte(recursive=True)
    return found.union(sa.select(edges.c.input_id).where(edges.c.job_id == found.c[0]))


def lineage(database: Database, job_id: str) -> list[dict[str, Any]]:
    """A job and all that it came from, each after its inputs."""
    found = behind(sa.select(jobs.c.id).where(jobs.c.id == job_id))
    query = sa.select(*_SUMMARY, jobs.c.version, jobs.c.params, jobs.c.attempt)
    rows = database.execute(query.where(jobs.c.id == found.c.id))
    steps: dict[str, dict[str, Any]] = {row.id: row._asdict() | {"inputs": []} for row in rows}
    for edge in database.execute(sa.select(edges).where(among(edges.c.job_id, steps))):
        if edge.input_id in steps:  # else it was recorded between the two queries
            steps[edge.job_id]["inputs"].append(edge.input_id)
    order = TopologicalSorter({key: step["inputs"] for key, step in steps.items()})
    return [steps[key] for key in order.static_order()]


def ancestry(database: Database, ids: Collection[str]) -> set[str]:
    """These jobs and all that they came from."""
    found = behind(sa.select(jobs.c.id).where(among(jobs.c.id, ids)))
    return {row.id for row in database.execute(sa.select(found))}


def inputs(database: Database, job_id: str) -> list[str]:
    """The jobs that this one was given, and so not its follower."""
    given = edges.c.input_id != sa.func.coalesce(jobs.c.follower_id, "")
    query = sa.select(edges.c.input_id).where(edges.c.job_id == job_id, jobs.c.id == job_id, given)
    return [row.input_id for row in database.execute(query)]


def experiment(database: Database, job_id: str) -> list[dict[str, Any]]:
    """The `lineage`, with each job's `product`, `stats` and `label`, and whether it was `reused`.

    That means finished before the client that last asked for the job made its first request.
    The `seconds` of a job that only planned others, or that no worker ran, are `None`.
    """
    steps = {step["id"]: step for step in lineage(database, job_id)}
    asked = sa.select(requests).where(among(requests.c.job_id, steps)).order_by(requests.c.id)
    calls = database.execute(asked)
    names = {call.job_id: call.name for call in calls if call.name}
    last = [call for call in calls if call.job_id == job_id] or calls
    began = min((call.created_at for call in calls if call.client == last[-1].client), default=0)
    columns = jobs.c["id", "product", "stats", "follower_id", "finished_at"]
    for row in database.execute(sa.select(*columns).where(among(jobs.c.id, steps))):
        step = steps[row.id]
        step |= {
            "product": row.product,
            "stats": row.stats,
            "label": names.get(row.id, step["subject"]),
        }
        step["reused"] = row.finished_at is not None and row.finished_at < began
        step["seconds"] = None if row.follower_id else step["seconds"]
    return list(steps.values())


def logs(database: Database, ids: Collection[str]) -> dict[str, str]:
    query = sa.select(jobs.c.id, jobs.c.log).where(among(jobs.c.id, ids), jobs.c.log != "")
    return {row.id: row.log for row in database.execute(query)}


def stages(database: Database, ids: Collection[str]) -> list[Any]:
    """The work that these jobs still wait for, with sibling shards as one row, and its needs.

    Shards that have finished tell how many `seconds_left` the others will take.
    """
    found = sa.select(jobs.c.id).where(among(jobs.c.id, ids)).cte(recursive=True)
    found = found.union(
        sa.select(edges.c.input_id).where(
            jobs.c.id == found.c.id, jobs.c.status == WAITING, WAITS_ON
        )
    )
    done, running, ready = (jobs.c.status == status for status in (DONE, RUNNING, READY))
    count = sa.func.count()
    work = (count - sa.func.sum(jobs.c.progress)) * sa.func.avg(_SECONDS).filter(done)
    own_estimate = sa.case((count == 1, sa.func.max(jobs.c.seconds_left).filter(running)))
    seconds_left = sa.func.coalesce(work / sa.func.nullif(count.filter(running), 0), own_estimate)
    query = (
        sa.select(
            *jobs.c["kind", "subject"],
            *_NEEDS,
            sa.func.max(jobs.c.memory).label("memory"),
            count.label("jobs"),
            count.filter(done).label("done"),
            count.filter(running).label("running"),
            sa.func.avg(jobs.c.progress).label("progress"),
            seconds_left.label("seconds_left"),
            sa.func.max(jobs.c.note).label("note"),
        )
        .join(found, found.c.id == jobs.c.id)
        .group_by(*jobs.c["kind", "subject"], *_NEEDS)
        .having(count.filter(running | ready) > 0)
    )
    return database.execute(query.order_by(sa.func.min(jobs.c.created_at)))


def needs(database: Database) -> list[Any]:
    """Each thing that ready jobs need of a worker, with how many `jobs` do, and one `subject`."""
    alike = (jobs.c.kind, *_NEEDS, jobs.c.memory)
    query = sa.select(*alike, sa.func.count().label("jobs"))
    query = query.add_columns(sa.func.min(jobs.c.subject).label("subject"))
    return database.execute(query.where(jobs.c.status == READY).group_by(*alike).order_by(*alike))


def count_requests(database: Database, omit: Collection[str]) -> int:
    """How many rows `recent_requests` has with no limit."""
    query = sa.select(sa.func.count()).join_from(requests, jobs)
    return int(database.execute(query.where(_LISTED, jobs.c.kind.not_in(omit)))[0][0])


def recent_requests(database: Database, limit: int | None, omit: Collection[str]) -> list[Any]:
    """The last request for each job and name, leaving out the kinds in `omit`.

    The `limit` keeps the live ones first, then the latest.
    """
    cause = jobs.alias()
    query = (
        sa.select(
            *_SUMMARY, *requests.c["name", "project", "owner"], jobs.c.priority, cause.c.error
        )
        .add_columns(requests.c.id.label("request"))
        .join_from(requests, jobs)
        .outerjoin(cause, cause.c.id == jobs.c.cause_id)
        .where(_LISTED, jobs.c.kind.not_in(omit))
        .order_by((requests.c.status == LIVE).desc(), requests.c.id.desc())
    )
    return sorted(database.execute(query.limit(limit)), key=lambda row: row.request)


def running(database: Database) -> list[Any]:
    query = sa.select(*_SUMMARY, *jobs.c["queue", "attempt", "progress", "seconds_left", "note"])
    query = query.add_columns(SILENT).outerjoin(workers, workers.c.name == jobs.c.worker)
    return database.execute(query.where(jobs.c.status == RUNNING).order_by(jobs.c.started_at))


def queues(database: Database) -> list[Any]:
    """How many unfinished jobs each queue has in each status."""
    query = sa.select(jobs.c.queue, jobs.c.status, sa.func.count().label("jobs"))
    query = query.where(jobs.c.status.in_(UNFINISHED))
    return database.execute(query.group_by(jobs.c.queue, jobs.c.status))
