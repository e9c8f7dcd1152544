"""One worker's attempt at one job: its lease, and the ways it can end.

Each claim raises the job's attempt number, and every later write checks it. A worker that was
frozen, cut off or given a message twice can therefore change nothing.
"""

import textwrap
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from mtfarm.db import losses
from mtfarm.db.database import Database
from mtfarm.db.graph import Graph, Spec, changing
from mtfarm.db.sql import Now
from mtfarm.db.store import Blob, blobs_in
from mtfarm.db.tables import (
    DONE,
    FAILED,
    GANG,
    OF_RUNNING_ATTEMPT,
    RUNNING,
    UNFINISHED,
    edges,
    gang_members,
    jobs,
)

#: Seconds before each new try of a job that raised or crashed. After the last, it has failed.
RETRY_DELAYS = (1.0, 4.0)

#: How often a job may lose its worker, its disk or an input. A checkpoint renews both allowances.
MAX_LOSSES = 20

#: A copy of the store has its marker too, and shows only by the files that it lacks.
ONE_STORE = (
    "On a shared farm, MTFARM_STORE must be the same shared folder or bucket on each client and "
    "worker, and not a copy."
)

LEASE = Now() + sa.bindparam("lease", type_=sa.Double)

_JOB: sa.BindParameter[str] = sa.bindparam("job")
_LATEST = (jobs.c.id == _JOB) & (jobs.c.attempt == sa.bindparam("number"))
HELD = _LATEST & (jobs.c.status == RUNNING)
_CHARGE = jobs.update().where(HELD).values(seconds=jobs.c.seconds + sa.bindparam("spent"))
_RENEW = _CHARGE.values(lease_until=LEASE).returning(jobs.c.id)
_input = jobs.alias()
_INPUT = (edges.c.job_id == _JOB) & (edges.c.input_id == _input.c.id)
_INPUTS = sa.select(*_input.c["id", "result", "stats", "traits"]).where(_INPUT)
_REMADE = sa.exists().where(_INPUT, _input.c.status.in_(UNFINISHED))
_END = _CHARGE.returning(_REMADE.label("remade"))


class Attempt:
    """A claimed job. Once the claim is lost, whatever would end the job does nothing."""

    #: For a job on several workers: this one's number, and where node 0 waits for the others.
    node = 0
    rendezvous: str | None = None

    def __init__(self, database: Database, job: Any, lease: float) -> None:
        self.job = job
        self.checkpoint: list[Blob] | None = job.checkpoint
        self._database = database
        self._lease = lease
        self._key = {"job": job.id, "number": job.attempt}
        #: The moment up to which the job's `seconds` count this attempt.
        self._charged = time.monotonic()

    def inputs(self) -> dict[str, Any]:
        """The result, stats and traits of each input, by its id."""
        rows = self._database.execute(_INPUTS, job=self.job.id) if self.job.fed else []
        return {row.id: [row.result, row.stats, row.traits] for row in rows}

    def renew(self, progress: float, note: str, seconds_left: float | None = None) -> bool:
        """Extend the lease. False if the job was cancelled or given to another worker."""
        values = {"progress": progress, "note": note, "seconds_left": seconds_left}
        values["spent"] = (now := time.monotonic()) - self._charged
        held = self._database.execute(_RENEW, lease=self._lease, **values, **self._key)
        self._charged = now
        return bool(held)

    def announce(self, rendezvous: str) -> None:
        """Tell the job's other workers, if it has any, where to find this one."""

    def give_notice(self) -> None:
        """Tell the job's other workers, if it has any, that this one is about to stop."""

    def save_log(self, log: str) -> None:
        self._database.execute(jobs.update().where(_LATEST).values(log=log), **self._key)

    def save_checkpoint(self, blobs: list[Blob]) -> list[Blob]:
        """Make these files the checkpoint, and return those that are no longer needed.

        A cancelled job keeps its checkpoint, in case it is revived.
        """
        update = jobs.update().where(_LATEST, jobs.c.status != DONE)
        update = update.values(checkpoint=blobs, losses=0, failures=0).returning(jobs.c.id)
        if self._database.execute(update, **self._key):
            blobs, self.checkpoint = self.checkpoint or [], blobs
        return blobs

    def finish(self, result: Any, stats: dict[str, Any]) -> bool:
        with self._ending() as graph:
            if graph:
                graph.complete(self.job.id, result, stats)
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
                _requeue(graph, self.job.id, f"{self._who_stopped(graph)} was stopped.")

    def fail(self, error: str, *, final: bool) -> None:
        """Count a failure. A `final` one is bad input. Of the others, the first is reported."""
        with self._ending() as graph:
            if graph:
                _count_failure(graph, self.job.id, error, final)

    def postpone(self, trouble: str) -> None:
        """Hand back a job that its machine or the store has let down."""
        with self._ending() as graph:
            if graph:
                _count_loss(graph, self.job.id, trouble, pause=True)

    def lack(self, paths: Collection[str]) -> None:
        """Hand back a job whose files are lost, behind the jobs that can make them again."""
        holders = losses.holders(self._database, paths)
        own = [blob["path"] for blob in blobs_in(self.job.params) if blob["path"] in paths]
        # The files among a product's parameters are a client's. A shard's are some job's result.
        makers = [] if self.job.product else losses.holders(self._database, own)
        with self._ending() as graph:
            if not graph:
                return
            graph.lose(holders)
            if not graph.waiting_for(self.job.id):  # It has failed for want of a network.
                return
            if own and not graph.depend_on_first(self.job.id, makers):
                error = (
                    f"{own[0]} is missing from the store, or damaged. It came from a file, "
                    f"so add that file again. {ONE_STORE}"
                )
                _count_failure(graph, self.job.id, error, True)
            else:
                _count_loss(graph, self.job.id, f"{min(paths)} was missing or damaged.")

    def _who_stopped(self, graph: Graph) -> str:
        leaving = gang_members.c.leaving
        return _who(graph, self.job.id, leaving) if self.job.nodes > 1 else "Its worker"

    @contextmanager
    def _ending(self) -> Iterator[Graph | None]:
        with changing(self._database) as graph:
            spent = 0 if self.node else time.monotonic() - self._charged
            held = graph.connection.execute(_END, self._key | {"spent": spent}).first()
            # An input that is being made again may have had no other job to wait for it.
            remade = graph.inputs([self.job.id]) if held and held.remade else ()
            yield graph if held else None
            graph.reconsider(remade)


def expire(database: Database, *, everything: bool = False) -> None:
    """Take back the jobs whose lease ran out, or all that run. Safe from many workers at once."""
    lapsed = gang_members.c.lease_until < Now()
    silent = GANG & sa.exists().where(OF_RUNNING_ATTEMPT, lapsed)
    expired = sa.true() if everything else (jobs.c.lease_until < Now()) | silent
    first = sa.select(jobs.c.id, jobs.c.nodes).where(jobs.c.status == RUNNING, expired).limit(1)
    if not database.execute(first):
        return
    with changing(database) as graph:
        # One at a time, since giving up on one job can cancel another.
        while job := graph.connection.execute(first.with_for_update(key_share=True)).first():
            who = _who(graph, job.id, lapsed) if job.nodes > 1 else "Its worker"
            _count_loss(graph, job.id, f"{who} was killed, cut off or out of memory.")


def _who(graph: Graph, job_id: str, at_fault: sa.ColumnElement[bool]) -> str:
    """The gang's member that meets the condition, or else its leader, to begin a sentence."""
    members = sa.select(gang_members.c.worker).where(jobs.c.id == job_id, OF_RUNNING_ATTEMPT)
    first = members.order_by(sa.case((at_fault, 0), else_=1), gang_members.c.node)
    return f"One of its workers, {graph.connection.scalar(first)},"


def _count_failure(graph: Graph, job_id: str, error: str, final: bool) -> None:
    update = jobs.update().where(jobs.c.id == job_id).returning(jobs.c.failures)
    first = sa.case(
        (jobs.c.failures == 0, sa.literal(error, jobs.c.error.type)), else_=jobs.c.error
    )
    update = update.values(failures=jobs.c.failures + 1, error=error if final else first)
    failures = graph.connection.execute(update.values(bad_input=final)).scalar_one()
    if final or failures > len(RETRY_DELAYS):
        graph.abort(job_id, FAILED)
    else:
        _requeue(graph, job_id, error, RETRY_DELAYS[failures - 1])


def _count_loss(graph: Graph, job_id: str, cause: str, *, pause: bool = False) -> None:
    update = jobs.update().where(jobs.c.id == job_id)
    counting = update.values(losses=jobs.c.losses + 1).returning(jobs.c.losses)
    if (count := graph.connection.execute(counting).scalar_one()) < MAX_LOSSES:
        _requeue(graph, job_id, cause, min(count**2, 60) if pause else 0)
    else:
        error = f"Its work was lost {count} times. The last time: {cause}"
        graph.connection.execute(update.values(error=error, bad_input=False))
        graph.abort(job_id, FAILED)


def _requeue(graph: Graph, job_id: str, why: str, delay: float = 0) -> None:
    """Put a job back in line, and say in its log why the attempt ended."""
    job = graph.connection.execute(
        sa.select(*jobs.c["attempt", "worker", "log"]).filter_by(id=job_id)
    ).one()
    why = textwrap.shorten(why, 300, placeholder=" …")
    line = f"--- attempt {job.attempt} on {job.worker} ended: {why}\n"
    log = f"{job.log.rstrip()}\n{line}".lstrip()
    graph.connection.execute(jobs.update().filter_by(id=job_id).values(log=log))
    graph.requeue(job_id, delay)
