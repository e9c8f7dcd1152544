"""Gang scheduling: a job with several `nodes` starts on that many workers at once, or not at all.

An idle worker volunteers for the first such job that its network can staff. A volunteer holds
nothing, and may withdraw to take any other job, so two gangs can never wait for each other. The
volunteer that completes the number claims the job for them all, in one transaction.

Node 0 holds the job's own lease, and each other node has one of its own. If any runs out, the whole
attempt is lost.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from mtfarm.db import roster
from mtfarm.db.attempts import HELD, LEASE, Attempt
from mtfarm.db.backlog import DUE, ORDER
from mtfarm.db.claims import CLAIM, CLAIMED, overtaken
from mtfarm.db.database import Database
from mtfarm.db.graph import Graph
from mtfarm.db.offers import IN_RESERVE, Offer
from mtfarm.db.sql import Now
from mtfarm.db.tables import GANG, OF_RUNNING_ATTEMPT, gang_members, jobs

#: A volunteer that has not said so again within these seconds is not counted on.
VOLUNTEERING = 6.0

_members = gang_members.c
_UNDRAFTED = _members.attempt.is_(None)
_RUNS = sa.exists().where(OF_RUNNING_ATTEMPT)
_NEEDS = jobs.c["id", "code", "edition", "devices", "memory", "nodes"]


class Member(Attempt):
    """One worker's part in an attempt on several. Any member's failure ends the attempt."""

    def __init__(self, database: Database, job: Any, lease: float, worker: str) -> None:
        super().__init__(database, job, lease)
        self.node, self._worker = job.node, worker
        self._gang = (_members.job_id == job.id) & (_members.attempt == job.attempt)


class Leader(Member):
    def renew(self, progress: float, note: str, seconds_left: float | None = None) -> bool:
        """Also false once another member's worker is stopping, or GPUs can take over from CPUs.

        The job then saves a checkpoint, and is handed back.
        """
        leaving = sa.select(_members.worker).where(self._gang, _members.leaving)
        held = super().renew(progress, note, seconds_left) and not self._database.execute(leaving)
        return held and not roster.superseded(self._database, self._worker, self.job)

    def announce(self, rendezvous: str) -> None:
        update = gang_members.update().where(self._gang)
        self._database.execute(update.values(rendezvous=rendezvous))

    def save_log(self, log: str) -> None:
        """Once the attempt has ended, the log may hold the cause from another member."""
        self._database.execute(jobs.update().where(HELD).values(log=log), **self._key)


class Follower(Member):
    """The result, the progress and the checkpoints are the leader's alone."""

    _log = ""

    def renew(self, progress: float, note: str, seconds_left: float | None = None) -> bool:
        update = self._own().where(_RUNS).values(lease_until=Now() + self._lease)
        found = self._database.execute(update.returning(_members.rendezvous))
        self.rendezvous = found[0].rendezvous if found else None
        return bool(found)

    def give_notice(self) -> None:
        self._database.execute(self._own().values(leaving=True))

    def save_log(self, log: str) -> None:
        self._log = log.removeprefix(self.job.log)

    def finish(self, result: Any, stats: dict[str, Any]) -> bool:
        self._database.execute(self._own().values(lease_until=None))
        return False

    def release(self) -> None:
        """The leader hands the job back, when it has saved its checkpoint."""
        self._database.execute(self._own().values(lease_until=None, leaving=True))

    @contextmanager
    def _ending(self) -> Iterator[Graph | None]:
        """Its output joins the job's log only if it is what ends the attempt."""
        with super()._ending() as graph:
            if graph:
                log = jobs.c.log + f"\n{self._log}"
                update = jobs.update().filter_by(id=self.job.id)
                graph.connection.execute(update.values(log=log, worker=self._worker))
            yield graph

    def _own(self) -> sa.Update:
        return gang_members.update().where(self._gang, _members.worker == self._worker)


class Volunteer:
    """A worker's way into gangs. Only workers of one `network` train together."""

    def __init__(self, database: Database, worker: str, network: str, lease: float) -> None:
        self._database, self._worker, self._network, self._lease = database, worker, network, lease
        #: The job that it has volunteered for, until it withdraws or learns that it is drafted.
        self._job: str | None = None
        #: The first job that it could join if it were idle.
        self.awaited: str | None = None

    def offer(self, queues: Sequence[str], free: Offer, whole: Offer) -> Member | None:
        """Volunteer if there is room, or withdraw. Returns its part in a gang that has formed."""
        job = self._first(queues, whole)
        self.awaited = job.id if job else None
        urgent = sa.select(jobs.c.id).where(jobs.c.id == self.awaited, ~overtaken(free, whole))
        wanted = job and free.takes(job) and self._database.execute(urgent, awaited=None)
        if not wanted and not self._job:
            return None
        with self._database.transaction() as connection:
            member = self._withdraw(connection)
            if wanted and not member and self._enlist(connection, job):
                member = self._drafted(connection, job.id)
        self._job = job.id if wanted and not member else None
        return member

    def withdraw(self) -> Member | None:
        """Take back its offer, before it takes another job. Returns its part if it is too late."""
        if not self._job:
            return None
        with self._database.transaction() as connection:
            member = self._withdraw(connection)
        self._job = None
        return member

    def _first(self, queues: Sequence[str], whole: Offer) -> Any:
        waiting = sa.select(*_NEEDS, jobs.c.queue).where(DUE, GANG, jobs.c.queue.in_(queues))
        found = [
            job for job in self._database.execute(waiting.order_by(*ORDER)) if whole.takes(job)
        ]
        workers = roster.peers(self._database) if found else []
        staffed = (job for job in found if roster.staff(job, workers)[self._network] >= job.nodes)
        return next(staffed, None)

    def _withdraw(self, connection: sa.Connection) -> Member | None:
        connection.execute(gang_members.delete().where(_members.worker == self._worker, _UNDRAFTED))
        return self._drafted(connection, self._job) if self._job else None

    def _enlist(self, connection: sa.Connection, job: Any) -> bool:
        """Join the job's volunteers, and start it if they are enough. Returns whether it has."""
        over = sa.case((_UNDRAFTED, _members.lease_until < Now()), else_=~_RUNS)
        connection.execute(gang_members.delete().where(over))
        if not connection.scalar(sa.select(jobs.c.id).where(jobs.c.id == job.id, DUE)):
            return False
        row = {"job_id": job.id, "worker": self._worker, "network": self._network}
        connection.execute(gang_members.insert().values(lease_until=Now() + VOLUNTEERING, **row))
        fellows = sa.select(_members.worker).filter_by(job_id=job.id, network=self._network)
        gang = connection.scalars(fellows.order_by(_members.worker)).all()
        if len(gang) < job.nodes:
            return False
        claim = {"worker": gang[0], "lease": self._lease}
        attempt = connection.execute(CLAIM.where(jobs.c.id == job.id), claim).one().attempt
        for node, worker in enumerate(gang[: job.nodes]):
            draft = gang_members.update().filter_by(job_id=job.id, worker=worker)
            draft = draft.values(attempt=attempt, node=node, lease_until=LEASE if node else None)
            connection.execute(draft, {"lease": self._lease})
        return True

    def _drafted(self, connection: sa.Connection, job_id: str) -> Member | None:
        mine = _members.job_id == job_id, _members.worker == self._worker, OF_RUNNING_ATTEMPT
        if not (job := connection.execute(sa.select(*CLAIMED, _members.node).where(*mine)).first()):
            return None
        return (Follower if job.node else Leader)(self._database, job, self._lease, self._worker)


def obstacle(database: Database, job: Any) -> str | None:
    """Why the live workers cannot form the job's gang, if it needs one and they cannot."""
    if job.nodes == 1:
        return None
    counts = roster.staff(job, peers := roster.peers(database))
    if max(counts.values(), default=0) >= job.nodes:
        return None
    needs = f"It needs {job.nodes} workers of the {job.queue} queue"
    if job.queue == "gpu" and any(peer.offer.in_reserve for peer in peers):
        needs = f"{IN_RESERVE} {needs}"
    if counts.total() < job.nodes:
        return f"{needs} at once, and {counts.total()} of those alive can run it."
    return (
        f"{needs} that can reach each other, all with GPUs or all without. On different machines, "
        "start each with its own address: mtfarm worker --queue gpu --address ADDRESS"
    )
