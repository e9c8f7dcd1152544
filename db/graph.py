"""The job graph, and how a change to one job spreads through it.

Demand flows down, from requests to inputs: it wakes jobs, sets their priority, and cancels those
that nothing needs. Outcomes flow up: a result readies the jobs that waited for it, and a failure
ends them. Every change happens inside `Database.transaction`, one at a time.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict

import sqlalchemy as sa

from mtfarm.db import catalog, networks
from mtfarm.db.database import Database
from mtfarm.db.sql import Now, among
from mtfarm.db.store import digest_of
from mtfarm.db.tables import (
    CANCELLED,
    DONE,
    DORMANT,
    FAILED,
    LIVE,
    READY,
    STALE,
    UNFINISHED,
    WAITING,
    WAITS_ON,
    edges,
    jobs,
    requests,
)


class Spec(TypedDict):
    """A job to record. All but `inputs` are columns of its row."""

    id: str
    kind: str
    version: int
    params: dict[str, Any]
    queue: str
    subject: str
    product: str | None
    traits: dict[str, Any]
    code: str
    edition: int
    devices: int
    memory: int
    nodes: int
    loads: str | None
    self_contained: bool
    rerun: str
    inputs: list[str]


#: A job that is done, and whose result is not known to be lost.
WHOLE = (jobs.c.status == DONE) & ~jobs.c.lost

# These run for every job, so they are built once.
_JOB: sa.BindParameter[str] = sa.bindparam("job")
_THESE = among(jobs.c.id)
_KNOWN = sa.select(*jobs.c["id", "code", "edition"]).where(_THESE)
_INSERT = jobs.insert().values(status=STALE)
_FED = sa.exists().where(edges.c.job_id == jobs.c.id).label("fed")
_STANDING = sa.select(*jobs.c["id", "status", "priority", "lost", "digest"], _FED).where(_THESE)
_INPUTS = sa.select(edges.c.input_id).where(_THESE, WAITS_ON)
_SET = jobs.update().where(_THESE)
_WAKE = _SET.values(status=WAITING, failures=0, losses=0, lost=False, progress=0).values(
    dict.fromkeys(["error", "bad_input", "cause_id", "finished_at"])
)
_input = jobs.alias()
_BLOCKERS = sa.select(sa.func.count()).where(
    WAITS_ON, edges.c.input_id == _input.c.id, _input.c.status != DONE
)
_DUE = {"ready_at": Now() + sa.bindparam("delay", type_=sa.Double), "published_at": None}
_COUNT = _BLOCKERS.correlate(jobs).scalar_subquery()
_RECOUNT = (
    _SET.where((jobs.c.status == WAITING) | (jobs.c.status == READY))
    .values(blockers=_COUNT, **_DUE)
    .values(status=sa.case(((_COUNT == 0) & jobs.c.follower_id.is_(None), READY), else_=WAITING))
    .returning(jobs.c.id, jobs.c.blockers, jobs.c.follower_id)
)
_MAKE_READY = _SET.values(status=READY, **_DUE)
_STORE_RESULT = (
    jobs.update()
    .where(jobs.c.id == _JOB)
    .values(status=DONE, progress=1, note="", checkpoint=None, error=None, finished_at=Now())
    .values(lost=False, digest=sa.func.coalesce(jobs.c.digest, sa.bindparam("new_digest")))
    .returning(jobs.c.digest, jobs.c.product, jobs.c.params)
)
_FULFIL_REQUESTS = (
    requests.update()
    .where(requests.c.job_id == _JOB, requests.c.status == LIVE)
    .values(status=DONE)
)
_UNBLOCK = (
    jobs.update()
    .where(jobs.c.id.in_(sa.select(edges.c.job_id).where(edges.c.input_id == _JOB)))
    .where(jobs.c.status == WAITING, sa.func.coalesce(jobs.c.follower_id, _JOB) == _JOB)
    .values(blockers=jobs.c.blockers - 1)
    .returning(jobs.c.id, jobs.c.blockers, jobs.c.follower_id)
)


class Graph:
    """The graph, within one transaction."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def add(self, specs: Sequence[Spec]) -> None:
        """Record the jobs that are new. They stay dormant until something needs them."""
        by_id, known = {spec["id"]: spec for spec in specs}, set()
        for row in self.connection.execute(_KNOWN, {"ids": list(by_id)}).all():
            known.add(row.id)
            # An earlier edition that names the same job can also run it.
            if (spec := by_id[row.id])["edition"] < row.edition or spec["code"] != row.code:
                self._set([row.id], code=spec["code"], edition=min(spec["edition"], row.edition))
        new = [spec for spec in by_id.values() if spec["id"] not in known]
        rows = [{key: value for key, value in spec.items() if key != "inputs"} for spec in new]
        links = [{"job_id": spec["id"], "input_id": i} for spec in new for i in spec["inputs"]]
        if rows:
            self.connection.execute(_INSERT, rows)
        if links:
            self.connection.execute(edges.insert(), links)

    def need(self, ids: Collection[str], priority: int, retrain: Collection[str] = ()) -> set[str]:
        """Have these jobs run at this priority or higher, with all that they lack.

        The descent stops at finished jobs whose results are not lost. A lost network is trained
        again only if it is in `retrain`. Any other is returned, and the jobs that wait for it fail.
        """
        unsettled: set[str] = set()
        networks_lost: list[Any] = []
        while ids:
            rows = self.connection.execute(_STANDING, {"ids": list(ids)}).all()
            lost = {r.id for r in rows if r.status == DONE and r.lost}
            woken = lost | {r.id for r in rows if r.status in DORMANT}
            if made_before := woken & {r.id for r in rows if r.digest}:
                networks_lost += networks.lost_under(self.connection, made_before, retrain)
                woken -= {network.top for network in networks_lost}
            raised = {r.id for r in rows if r.status in UNFINISHED and r.priority < priority}
            if woken:
                self.connection.execute(_WAKE, {"ids": list(woken), "priority": priority})
            self._set(raised, priority=priority)
            unsettled |= woken | self._dependents(lost & woken)
            ids = self.inputs((woken | raised) & {r.id for r in rows if r.fed})
        for network in networks_lost:
            self._fail_dependents(network.top, networks.explain_loss(network))
        self._recount(unsettled)
        return {network.id for network in networks_lost}

    def reconsider(self, ids: Collection[str]) -> None:
        """Demand for these jobs has fallen: lower their priority, or cancel them."""
        while ids:
            asked = sa.select(requests.c.job_id, requests.c.priority).where(
                among(requests.c.job_id, ids), requests.c.status == LIVE
            )
            needed = sa.select(edges.c.input_id, jobs.c.priority).where(
                among(edges.c.input_id, ids), WAITS_ON, jobs.c.status.in_(UNFINISHED)
            )
            demand: dict[str, int] = {}
            for job_id, priority in self.connection.execute(asked.union_all(needed)):
                demand[job_id] = max(priority, demand.get(job_id, priority))
            changed = [i for i, old in self._priorities(ids).items() if demand.get(i) != old]
            self._set(set(changed) - set(demand), status=CANCELLED, finished_at=Now())
            for priority in set(demand.values()):
                self._set([i for i in changed if demand.get(i) == priority], priority=priority)
            ids = self.inputs(changed)

    def complete(self, job_id: str, result: Any, stats: dict[str, Any]) -> None:
        """Give a job its result, which is also the result of every job that it follows."""
        digest = digest_of(result)
        values = {"result": result, "stats": stats, "new_digest": digest}
        pending = [job_id]
        while pending:
            job_id = pending.pop()
            job = self.connection.execute(_STORE_RESULT, {"job": job_id, **values}).one()
            self.connection.execute(_FULFIL_REQUESTS, {"job": job_id})
            if job.product:
                catalog.record(self.connection, job_id, job.product, job.params, result, stats)
            if job.digest != digest:
                self._set([job_id], digest=digest)
                self._outdate_dependents(job_id)
                continue
            free = [r for r in self.connection.execute(_UNBLOCK, {"job": job_id}) if not r.blockers]
            self._make_ready([row.id for row in free if not row.follower_id])
            pending += [row.id for row in free if row.follower_id]

    def supply(self, job_id: str, result: Any, stats: dict[str, Any]) -> None:
        """Give a job the result that a client has worked out, unless it has one."""
        if not self._ids(sa.select(jobs.c.id).where(jobs.c.id == job_id, WHOLE)):
            self.complete(job_id, result, stats)

    def lose(self, ids: Collection[str]) -> None:
        """These results lack a file. Those that a queued job waits for are made again now."""
        update = jobs.update().where(among(jobs.c.id, ids), WHOLE).values(lost=True)
        lost = self.connection.scalars(update.returning(jobs.c.id)).all()
        waiting = sa.select(edges.c.input_id, jobs.c.priority).where(
            among(edges.c.input_id, lost), WAITS_ON, jobs.c.status.in_(UNFINISHED)
        )
        rows = self.connection.execute(waiting).all()
        for priority in {row.priority for row in rows}:
            # The last round may have failed some of the jobs that waited.
            needed = self._ids(waiting.where(jobs.c.priority == priority))
            self.need(needed, priority)

    def find(self, ids: Collection[str]) -> None:
        """These results were lost, and have all their files again, so they need not be remade."""
        had = jobs.c.status.not_in(UNFINISHED) & jobs.c.digest.is_not(None)
        update = _SET.where(had).values(status=DONE, lost=False, cause_id=None, error=None)
        self.connection.execute(update, {"ids": list(ids)})

    def depend_on_first(self, job_id: str, makers: Sequence[str]) -> bool:
        """Make the first of these that is not built on the job an input of it, if there is one."""
        above = self._built_on(job_id) | {job_id}
        maker = next((maker for maker in makers if maker not in above), None)
        if maker and maker not in self.inputs([job_id]):
            self.connection.execute(edges.insert().values(job_id=job_id, input_id=maker))
        return bool(maker)

    def follow(self, job_id: str, specs: Sequence[Spec], follower_id: str) -> None:
        """End a job's own work: its result will be the follower's."""
        self.add(specs)
        if follower_id not in self.inputs([job_id]):
            self.connection.execute(edges.insert().values(job_id=job_id, input_id=follower_id))
        self._set([job_id], follower_id=follower_id, checkpoint=None)
        self.requeue(job_id)

    def requeue(self, job_id: str, delay: float = 0) -> None:
        """Put a job that was running back in line, behind any input that must be made again."""
        self._set([job_id], status=WAITING)
        self.need(self.inputs([job_id]), self._priorities([job_id])[job_id])
        self._recount([job_id], delay)

    def abort(self, job_id: str, status: str) -> None:
        """End a job as failed or cancelled, and with it every job that waits for it."""
        ended = self.waiting_for(job_id)
        self._set(ended, status=status, cause_id=job_id, finished_at=Now())
        live = among(requests.c.job_id, ended), requests.c.status == LIVE
        if status == FAILED:
            self._ask_for_other_pairs(*live)
        self.connection.execute(requests.update().where(*live).values(status=status))
        self.reconsider(self.inputs(ended))

    def waiting_for(self, job_id: str) -> set[str]:
        """A job, if it is unfinished, and every job that cannot finish before it does."""
        found: set[str] = set()
        level = set(self._priorities([job_id]))
        while level:
            found |= level
            level = set(self._priorities(self._dependents(level))) - found
        return found

    def inputs(self, ids: Collection[str]) -> set[str]:
        """What these jobs wait on."""
        if not ids:
            return set()
        return set(self.connection.scalars(_INPUTS, {"ids": list(ids)}))

    def _ask_for_other_pairs(self, *failing: sa.ColumnElement[bool]) -> None:
        """Pass each request for a system of several `pairs` on to the inputs that can still finish.

        One language's failure then stops no other's training.
        """
        asker = requests.c["priority", "project", "owner", "client"]
        query = sa.select(jobs.c.id, jobs.c.traits, *asker).join_from(requests, jobs)
        for row in self.connection.execute(query.where(*failing)).all():
            others = self._priorities(self.inputs([row.id])) if row.traits.get("pairs") else {}
            copy = {column.name: getattr(row, column.name) for column in asker} | {"status": LIVE}
            for job_id in others:
                self.connection.execute(requests.insert(), copy | {"job_id": job_id})

    def _fail_dependents(self, job_id: str, error: str) -> None:
        while waiting := self._priorities(self._dependents([job_id])):
            self._set([first := min(waiting)], error=error, bad_input=True)
            self.abort(first, FAILED)

    def _outdate_dependents(self, job_id: str) -> None:
        """A lost result came out differently the second time: discard what was built on the first.

        A job that only passed the result on, from its follower, keeps that follower. A result
        that is `self_contained` stays, with all that was built on it.
        """
        wanted = self._priorities(outdated := self._built_on(job_id, sparing=True))
        former_inputs = self.inputs(wanted)
        replanned = self._ids(
            sa.select(jobs.c.id).where(
                among(jobs.c.id, outdated),
                among(edges.c.input_id, outdated | {job_id}),
                edges.c.job_id == jobs.c.id,
                jobs.c.follower_id != edges.c.input_id,
            )
        )
        follower = sa.select(jobs.c.follower_id).where(jobs.c.id == edges.c.job_id)
        self.connection.execute(
            edges.delete().where(
                among(edges.c.job_id, replanned), edges.c.input_id == follower.scalar_subquery()
            )
        )
        self._set(replanned, follower_id=None)
        self._set(wanted, attempt=jobs.c.attempt + 1)  # No late checkpoint of these may count.
        self._set(outdated, status=STALE, checkpoint=None, digest=None)
        for priority in set(wanted.values()):
            self.need([i for i in wanted if wanted[i] == priority], priority)
        self.reconsider(former_inputs)

    def _built_on(self, job_id: str, *, sparing: bool = False) -> set[str]:
        leads = sa.func.coalesce(jobs.c.follower_id, "") == edges.c.input_id
        spared = (jobs.c.status == DONE) & jobs.c.self_contained & ~leads if sparing else sa.false()
        found: set[str] = set()
        level = {job_id}
        while level:
            users = sa.select(edges.c.job_id).where(among(edges.c.input_id, level))
            level = self._ids(users.where(edges.c.job_id == jobs.c.id, ~spared)) - found
            found |= level
        return found

    def _recount(self, ids: Collection[str], delay: float = 0) -> None:
        """Count what each of these jobs waits for, and move on those that wait for nothing."""
        if not ids:
            return
        for row in self.connection.execute(_RECOUNT, {"ids": list(ids), "delay": delay}).all():
            if row.follower_id and not row.blockers:
                outcome = sa.select(jobs.c.result, jobs.c.stats).where(jobs.c.id == row.follower_id)
                self.complete(row.id, *self.connection.execute(outcome).one())

    def _make_ready(self, ids: Collection[str]) -> None:
        if ids:
            self.connection.execute(_MAKE_READY, {"ids": list(ids), "delay": 0})

    def _dependents(self, ids: Collection[str]) -> set[str]:
        if not ids:
            return set()
        return self._ids(sa.select(jobs.c.id).where(among(edges.c.input_id, ids), WAITS_ON))

    def _priorities(self, ids: Iterable[str]) -> dict[str, int]:
        """Those of the jobs that are unfinished, with their priorities."""
        query = sa.select(jobs.c.id, jobs.c.priority).where(
            among(jobs.c.id, ids), jobs.c.status.in_(UNFINISHED)
        )
        return {row.id: row.priority for row in self.connection.execute(query)}

    def _ids(self, query: sa.Select[Any]) -> set[str]:
        return set(self.connection.scalars(query))

    def _set(self, ids: Collection[str], **values: Any) -> None:
        if ids:
            self.connection.execute(_SET.values(**values), {"ids": list(ids)})


@contextmanager
def changing(database: Database) -> Iterator[Graph]:
    with database.transaction() as connection:
        yield Graph(connection)
