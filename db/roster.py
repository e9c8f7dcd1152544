"""The workers that are alive, by their heartbeats."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from mtfarm.db.database import ALIVE, SILENT, Database
from mtfarm.db.offers import Offer
from mtfarm.db.sql import Now, among
from mtfarm.db.tables import DONE, OF_RUNNING_ATTEMPT, RUNNING, gang_members, jobs, workers

_OPEN = ALIVE & ~workers.c.draining & workers.c.trouble.is_(None)
# With the status as a parameter, a plan could not use the index of running jobs.
_RUNNING = jobs.c.status == sa.literal_column(f"'{RUNNING}'")
#: A worker's name for each job that it runs, alone or as a further node.
_AT_WORK = sa.union_all(
    sa.select(jobs.c.worker).where(_RUNNING),
    sa.select(gang_members.c.worker).where(OF_RUNNING_ATTEMPT, gang_members.c.node > 0),
).subquery()


class Peer(NamedTuple):
    """A worker, as a possible node of a job on several."""

    network: str
    queues: list[str]
    offer: Offer


@dataclass
class Crew:
    """The workers that take jobs from one queue. Equal offers are listed once."""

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
    """Remove this worker, and any that died a day or more ago."""
    gone = (workers.c.name == name) | (workers.c.heartbeat_at < Now() - 86_400)
    database.execute(workers.delete().where(gone))


def alive(database: Database) -> list[Any]:
    """Each live worker's row but for its offer, with the number of jobs that keep it `busy`."""
    busy = sa.select(_AT_WORK.c.worker, sa.func.count().label("jobs"))
    counts = busy.group_by(_AT_WORK.c.worker).subquery()
    columns = (column for column in workers.c if column is not workers.c.offer)
    query = sa.select(*columns, SILENT, sa.func.coalesce(counts.c.jobs, 0).label("busy"))
    query = query.outerjoin_from(workers, counts, counts.c.worker == workers.c.name)
    return database.execute(query.where(ALIVE).order_by(workers.c.name))


def pause(count: int) -> float:
    """Seconds between a worker's looks at the whole farm, so that all make at most 25 a second."""
    return max(1, count / 25)


def crews(database: Database) -> dict[str, Crew]:
    """The crew of each queue that has one."""
    alike = [sa.cast(column, sa.Text) for column in workers.c["queues", "offer"]]
    query = sa.select(*alike, sa.func.count(), sa.func.sum(workers.c.slots)).where(_OPEN)
    found: dict[str, Crew] = {}
    for queues, offer, count, slots in database.execute(query.group_by(*alike)):
        for crew in (found.setdefault(queue, Crew()) for queue in json.loads(queues)):
            crew.workers, crew.slots = crew.workers + count, crew.slots + slots
            crew.offers.append(Offer.from_json(json.loads(offer)))
    return found


def peers(database: Database) -> list[Peer]:
    """The workers that take jobs."""
    rows = database.execute(sa.select(*workers.c["network", "queues", "offer"]).where(_OPEN))
    return [Peer(row.network, row.queues, Offer.from_json(row.offer)) for row in rows]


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
