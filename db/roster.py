"""The workers that are alive, by their heartbeats."""

from collections import Counter
from typing import Any

import sqlalchemy as sa

from mtfarm.db.database import Database
from mtfarm.db.sql import Now
from mtfarm.db.tables import DONE, RUNNING, jobs, workers

#: A worker that has been silent for this many seconds gets no more messages sent on its account.
SILENCE = 15.0

_ALIVE = workers.c.heartbeat_at > Now() - SILENCE
_BUSY = (jobs.c.status == RUNNING) & (jobs.c.worker == workers.c.name)


def beat(database: Database, worker: dict[str, Any]) -> None:
    update = workers.update().where(workers.c.name == worker["name"]).values(heartbeat_at=Now())
    if not database.execute(update.returning(workers.c.name)):
        database.execute(workers.insert().values(worker))


def leave(database: Database, name: str) -> None:
    """Remove this worker, and any that died a day or more ago."""
    gone = (workers.c.name == name) | (workers.c.heartbeat_at < Now() - 86_400)
    database.execute(workers.delete().where(gone))


def alive(database: Database) -> list[Any]:
    """Each live worker's row, with the number of its slots that are `busy`."""
    busy = sa.select(sa.func.count()).where(_BUSY).scalar_subquery().label("busy")
    return database.execute(sa.select(workers, busy).where(_ALIVE).order_by(workers.c.name))


def slots_by_queue(database: Database) -> Counter[str]:
    slots: Counter[str] = Counter()
    for worker in database.execute(sa.select(workers.c.queues, workers.c.slots).where(_ALIVE)):
        slots.update(dict.fromkeys(worker.queues, worker.slots))
    return slots


def capacity(database: Database) -> dict[str, int]:
    """The live `gpus` and `cores`, and the `trainer_cores` of the best machine on the `gpu` queue.

    A core is a slot of the `cpu` queue that has no GPU.
    """
    rows, cores = database.execute(sa.select(workers).where(_ALIVE)), Counter[str]()
    for row in rows:
        cores[row.machine] += row.slots - len(row.devices) if "cpu" in row.queues else 0
    trainers = [max(cores[row.machine], 1) for row in rows if "gpu" in row.queues]
    gpus = sum(len(row.devices) for row in rows)
    return {"cores": cores.total(), "gpus": gpus, "trainer_cores": max(trainers, default=0)}


def survey(database: Database, since: float | None) -> dict[str, Any]:
    """The `capacity`, the time `now`, and for how many seconds since then any job was `busy`."""
    now = reached = database.execute(sa.select(Now()))[0][0]
    ran = (jobs.c.started_at >= (since or now)) & jobs.c.follower_id.is_(None)
    spans = sa.select(jobs.c.started_at, jobs.c.finished_at).where(ran, jobs.c.status == DONE)
    busy = 0.0
    for start, end in database.execute(spans.order_by(jobs.c.finished_at.desc())):
        busy, reached = busy + max(min(end, reached) - start, 0), min(start, reached)
    return {"capacity": capacity(database), "now": now, "busy": busy}


def running_on(database: Database, machine: str) -> int:
    """How many jobs share a machine's cores."""
    query = sa.select(sa.func.count()).where(_BUSY, _ALIVE, workers.c.machine == machine)
    return int(database.execute(query)[0][0])
