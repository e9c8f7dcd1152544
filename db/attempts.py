"""One worker's attempt at one job: the claim, the lease, and the ways it can end.

Each claim raises the job's attempt number, and every later write checks it. A worker that was
frozen, cut off or given a message twice can therefore change nothing.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from mtfarm.db.backlog import DUE, ORDER
from mtfarm.db.database import Database
from mtfarm.db.graph import Graph, Spec, changing
from mtfarm.db.sql import Now
from mtfarm.db.store import Blob, Store
from mtfarm.db.tables import DONE, FAILED, READY, RUNNING, edges, jobs

#: Seconds before each new try of a job that raised or crashed. After the last, it has failed.
RETRY_DELAYS = (1.0, 4.0)

#: How often a job may lose its worker without saving a checkpoint in between.
MAX_LOSSES = 20

_JOB: sa.BindParameter[str] = sa.bindparam("job")
_LEASE = Now() + sa.bindparam("lease", type_=sa.Double)
_LATEST = (jobs.c.id == _JOB) & (jobs.c.attempt == sa.bindparam("number"))
_HELD = _LATEST & (jobs.c.status == RUNNING)
_CHECK_HELD = sa.select(jobs.c.failures).where(_HELD)
_CLAIM: sa.Update = (
    jobs.update()
    .where(DUE)
    .values(status=RUNNING, attempt=jobs.c.attempt + 1, lease_until=_LEASE, started_at=Now())
    .values(progress=0, note="")
    .returning(
        *jobs.c["id", "attempt", "kind", "version", "params", "subject", "log", "checkpoint"]
    )
    .returning(sa.literal_column("EXISTS (SELECT 1 FROM edges WHERE job_id = id)").label("fed"))
)
_rival = jobs.alias()
_CLAIM_BY_ID = _CLAIM.where(
    jobs.c.id == _JOB,
    ~sa.exists().where(
        _rival.c.status == READY,
        _rival.c.queue == jobs.c.queue,
        _rival.c.priority > jobs.c.priority,
        _rival.c.ready_at <= Now(),
    ),
)


class Attempt:
    """A claimed job. Once the claim is lost, whatever would end the job does nothing."""

    def __init__(self, database: Database, store: Store, job: Any, lease: float) -> None:
        self.job = job
        self.checkpoint: list[Blob] | None = job.checkpoint
        self._database = database
        self._store = store
        self._lease = lease
        self._key = {"job": job.id, "number": job.attempt}

    def inputs(self) -> dict[str, Any]:
        """The result, stats and traits of each input, by its id."""
        if not self.job.fed:
            return {}
        query = sa.select(*jobs.c["id", "result", "stats", "traits"]).where(
            edges.c.job_id == self.job.id, edges.c.input_id == jobs.c.id
        )
        return {
            row.id: [row.result, row.stats, row.traits] for row in self._database.execute(query)
        }

    def renew(self, progress: float, note: str) -> bool:
        """Extend the lease. False if the job was cancelled or given to another worker."""
        update = jobs.update().where(_HELD).values(lease_until=_LEASE, progress=progress, note=note)
        return bool(
            self._database.execute(update.returning(jobs.c.id), lease=self._lease, **self._key)
        )

    def save_log(self, log: str) -> None:
        self._database.execute(jobs.update().where(_LATEST).values(log=log), **self._key)

    def save_checkpoint(self, blobs: list[Blob]) -> None:
        """Make these files the checkpoint. A cancelled job keeps it, in case it is revived."""
        update = jobs.update().where(_LATEST, jobs.c.status != DONE)
        update = update.values(checkpoint=blobs, losses=0).returning(jobs.c.id)
        if self._database.execute(update, **self._key):
            blobs, self.checkpoint = self.checkpoint or [], blobs
        if blobs:
            self._store.remove("/".join(blobs[0]["path"].split("/")[:3]))

    def finish(self, result: Any, stats: dict[str, Any]) -> bool:
        with self._ending() as graph:
            if graph:
                graph.complete(self.job.id, result, stats)
        if graph and self.checkpoint:
            self._store.remove(f"checkpoints/{self.job.id}")
        return bool(graph)

    def follow(self, specs: Sequence[Spec], follower_id: str) -> bool:
        with self._ending() as graph:
            if graph:
                graph.follow(self.job.id, specs, follower_id)
        return bool(graph)

    def release(self) -> None:
        """Hand the job back, at no cost to its retries."""
        with self._ending() as graph:
            if graph:
                graph.requeue(self.job.id)

    def fail(self, error: str, *, final: bool) -> None:
        """Count a failure. A `final` one is bad input. Of the others, the first is reported."""
        with self._ending() as graph:
            if not graph:
                return
            update = jobs.update().where(jobs.c.id == self.job.id).returning(jobs.c.failures)
            first = sa.func.coalesce(jobs.c.error, sa.literal(error, jobs.c.error.type))
            update = update.values(failures=jobs.c.failures + 1, error=error if final else first)
            failures = graph.connection.execute(update.values(bad_input=final)).scalar_one()
            if final or failures > len(RETRY_DELAYS):
                graph.abort(self.job.id, FAILED)
            else:
                graph.requeue(self.job.id, RETRY_DELAYS[failures - 1])

    @contextmanager
    def _ending(self) -> Iterator[Graph | None]:
        with changing(self._database, self._store) as graph:
            yield graph if graph.connection.execute(_CHECK_HELD, self._key).first() else None


class Claims:
    """Takes jobs for one worker, each in one atomic update."""

    def __init__(self, database: Database, store: Store, worker: str, lease: float) -> None:
        self._database = database
        self._store = store
        self._worker = worker
        self._lease = lease

    def take(self, job_id: str) -> Attempt | None:
        """The job that a message names, unless it is taken or a more urgent one has come since."""
        attempt = self._claim(_CLAIM_BY_ID, job=job_id)
        if not attempt:
            passed_over = jobs.update().where(jobs.c.id == job_id, jobs.c.status == READY)
            self._database.execute(passed_over.values(published_at=None))
        return attempt

    def take_next(self, queues: Collection[str], skip: Collection[str] = ()) -> Attempt | None:
        """The most urgent job in these queues that is not of a kind to skip."""
        query = sa.select(jobs.c.id).where(DUE, jobs.c.queue.in_(queues), jobs.c.kind.not_in(skip))
        while found := self._database.execute(query.order_by(*ORDER).limit(1)):
            if attempt := self._claim(_CLAIM.where(jobs.c.id == found[0].id)):
                return attempt
        return None

    def _claim(self, update: sa.Executable, **values: Any) -> Attempt | None:
        rows = self._database.execute(update, worker=self._worker, lease=self._lease, **values)
        return Attempt(self._database, self._store, rows[0], self._lease) if rows else None


def expire(database: Database, store: Store, *, everything: bool = False) -> None:
    """Take back the jobs whose lease ran out, or all that run. Safe from many workers at once."""
    lost = (jobs.c.status == RUNNING) & (sa.true() if everything else jobs.c.lease_until < Now())
    if not database.execute(sa.select(jobs.c.id).where(lost).limit(1)):
        return
    with changing(database, store) as graph:
        # One at a time, since giving up on one job can cancel another.
        one = sa.select(jobs.c.id).where(lost).limit(1).correlate(None).scalar_subquery()
        count = jobs.update().where(jobs.c.id == one).values(losses=jobs.c.losses + 1)
        while job := graph.connection.execute(count.returning(jobs.c.id, jobs.c.losses)).first():
            if job.losses < MAX_LOSSES:
                graph.requeue(job.id)
                continue
            error = f"Its worker was lost {job.losses} times. Does it exhaust the machine's memory?"
            graph.connection.execute(jobs.update().where(jobs.c.id == job.id).values(error=error))
            graph.abort(job.id, FAILED)
