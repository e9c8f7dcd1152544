"""The workers that are alive, by their heartbeats.

A worker without GPUs that serves the `gpu` queue is *in reserve* while the farm has GPU workers,
and takes none of that queue's jobs. Those count even if they are drained, broken or restarting,
since a job that waits for them ends far sooner than one on a CPU.
"""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from mtfarm.db.database import ALIVE, SILENCE, SILENT, Database
from mtfarm.db.offers import RESTART_MINUTES, Offer
from mtfarm.db.sql import Now, among
from mtfarm.db.tables import DONE, OF_RUNNING_ATTEMPT, RUNNING, farm, gang_members, jobs, workers

_OPEN = ALIVE & ~workers.c.draining & workers.c.trouble.is_(None)
# With the status as a parameter, a plan could not use the index of running jobs.
_RUNNING = jobs.c.status == sa.literal_column(f"'{RUNNING}'")
#: A worker's name for each job that it runs, alone or as a further node.
_AT_WORK = sa.union_all(
    sa.select(jobs.c.worker).where(_RUNNING),
    sa.select(gang_members.c.worker).where(OF_RUNNING_ATTEMPT, gang_members.c.node > 0),
).subquery()

#: A dead worker's row is kept for this many seconds.
_DAY = 86_400


def _has_gpus(rows: sa.FromClause) -> sa.ColumnElement[bool]:
    return sa.cast(rows.c.devices, sa.Text) != "[]"


def _gpus_within(seconds: float) -> sa.ColumnElement[bool]:
    """Whether a GPU worker was alive so recently. A local home has no `farm`, and never waits."""
    others = workers.alias()
    recent = others.c.heartbeat_at > Now() - (SILENCE + seconds)
    return sa.exists().select_from(farm) & sa.exists().where(_has_gpus(others), recent)


GPUS_JOINED = _gpus_within(60 * RESTART_MINUTES)
_SERVES_GPU = sa.cast(workers.c.queues, sa.Text).contains('"gpu"')
_IN_RESERVE = (_SERVES_GPU & ~_has_gpus(workers) & GPUS_JOINED).label("in_reserve")


class Peer(NamedTuple):
    """A worker, as a possible node of a job on several."""

    network: str
    queues: list[str]
    offer: Offer


@dataclass
class Crew:
    """The workers that take jobs from one queue. Equal offers are listed once.

    A worker in reserve has its offer here, marked as such, but none of its slots.
    """

    workers: int = 0
    slots: int = 0
    offers: list[Offer] = field(default_factory=list)


def beat(database: Database, worker: dict[str, Any]) -> bool:
    """Say that a worker is alive, and in what `trouble`. Returns whether it is to drain."""
    update = workers.update().where(workers.c.name == worker["name"])
    update = update.values(heartbeat_at=Now(), trouble=worker["trouble"])
    if not (found := database.execute(update.returning(workers.c.draining))):
        database.execute(workers.insert().values(worker))
    return bool(found and found[0].draining)


def drain(database: Database, names: Collection[str], draining: bool) -> None:
    database.execute(workers.update().where(among(workers.c.name, names)).values(draining=draining))


def leave(database: Database, name: str) -> None:
    """Remove this worker, and any that died a day or more ago.

    One with GPUs is only marked as dead, so that its jobs wait while it restarts.
    """
    this = workers.c.name == name
    database.execute(workers.update().where(this).values(heartbeat_at=Now() - SILENCE - 1))
    gone = (this & ~_has_gpus(workers)) | (workers.c.heartbeat_at < Now() - _DAY)
    database.execute(workers.delete().where(gone))


def alive(database: Database) -> list[Any]:
    """Each live worker's row but for its offer, whether it is `in_reserve`, and its `busy` jobs."""
    busy = sa.select(_AT_WORK.c.worker, sa.func.count().label("jobs"))
    counts = busy.group_by(_AT_WORK.c.worker).subquery()
    columns = (column for column in workers.c if column is not workers.c.offer)
    query = sa.select(
        *columns, SILENT, _IN_RESERVE, sa.func.coalesce(counts.c.jobs, 0).label("busy")
    )
    query = query.outerjoin_from(workers, counts, counts.c.worker == workers.c.name)
    return database.execute(query.where(ALIVE).order_by(workers.c.name))


def pause(count: int) -> float:
    """Seconds between a worker's looks at the whole farm, so that all make at most 25 a second."""
    return max(1, count / 25)


def crews(database: Database) -> dict[str, Crew]:
    """The crew of each queue that has one."""
    texts = [sa.cast(workers.c[name], sa.Text).label(name) for name in ("queues", "offer")]
    rows = sa.select(*texts, _IN_RESERVE, workers.c.slots).where(_OPEN).subquery()
    alike = rows.c["queues", "offer", "in_reserve"]
    query = sa.select(*alike, sa.func.count(), sa.func.sum(rows.c.slots)).group_by(*alike)
    found: dict[str, Crew] = {}
    for queues, offer, reserved, count, slots in database.execute(query):
        for queue in json.loads(queues):
            crew, in_reserve = found.setdefault(queue, Crew()), reserved and queue == "gpu"
            crew.workers += count
            crew.slots += 0 if in_reserve else slots
            crew.offers.append(Offer.from_json(json.loads(offer), in_reserve))
    return found


def peers(database: Database) -> list[Peer]:
    """The workers that take jobs."""
    query = sa.select(*workers.c["network", "queues", "offer"], _IN_RESERVE).where(_OPEN)
    rows = database.execute(query)
    return [
        Peer(row.network, row.queues, Offer.from_json(row.offer, row.in_reserve)) for row in rows
    ]


def staff(job: Any, peers: Sequence[Peer]) -> Counter[str]:
    """How many of the workers on each network could be a node of the job."""
    serving = (
        p
        for p in peers
        if job.queue in p.queues and not (job.queue == "gpu" and p.offer.in_reserve)
    )
    return Counter(peer.network for peer in serving if peer.offer.takes(job))


def gpus_joined(database: Database) -> bool:
    """Whether workers without GPUs are now in reserve."""
    return bool(database.execute(sa.select(GPUS_JOINED))[0][0])


def had_gpus(database: Database) -> bool:
    """Whether a shared farm has had a GPU worker in the last day."""
    return bool(database.execute(sa.select(_gpus_within(_DAY)))[0][0])


def superseded(database: Database, worker: str, job: Any) -> bool:
    """Whether GPU workers have joined that can take over this job from a worker without GPUs."""
    if job.queue != "gpu":
        return False
    found = database.execute(sa.select(_IN_RESERVE).where(workers.c.name == worker))
    if not (found and found[0].in_reserve):
        return False
    return any(count >= job.nodes for count in staff(job, peers(database)).values())


def capacity(database: Database) -> dict[str, int]:
    """The live `gpus` and `cores`, and the `trainer_cores` of the best machine on the `gpu` queue.

    A core is a slot of the `cpu` queue that has no GPU.
    """
    rows, cores = database.execute(sa.select(workers).where(_OPEN)), Counter[str]()
    for row in rows:
        cores[row.machine] += row.slots - len(row.devices) if "cpu" in row.queues else 0
    trainers = [max(cores[row.machine], 1) for row in rows if "gpu" in row.queues]
    gpus = sum(len(row.devices) for row in rows)
    return {"cores": cores.total(), "gpus": gpus, "trainer_cores": max(trainers, default=0)}


def survey(database: Database, since: float | None) -> dict[str, Any]:
    """The `capacity`, the time `now`, and for how many seconds since then any job was `busy`."""
    now = reached = database.execute(sa.select(Now()))[0][0]
    if not since:
        return {"capacity": capacity(database), "now": now, "busy": 0.0}
    ran = (jobs.c.started_at >= since) & jobs.c.follower_id.is_(None)
    spans = sa.select(jobs.c.started_at, jobs.c.finished_at).where(ran, jobs.c.status == DONE)
    busy = 0.0
    for start, end in database.execute(spans.order_by(jobs.c.finished_at.desc())):
        busy, reached = busy + max(min(end, reached) - start, 0), min(start, reached)
    return {"capacity": capacity(database), "now": now, "busy": busy}


def running_on(database: Database, machine: str) -> int:
    """How many jobs share a machine's cores."""
    query = sa.select(sa.func.count()).where(_AT_WORK.c.worker == workers.c.name)
    query = query.where(ALIVE, workers.c.machine == machine)
    return int(database.execute(query)[0][0])
