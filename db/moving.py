"""Copying one farm's jobs, files and names into another, which may already have some of them.

Ids are the same on every farm, but results need not be. Where the destination has another result
for a job, it keeps that, and nothing that was built on ours is copied.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any

import sqlalchemy as sa

from mtfarm.db import catalog, views
from mtfarm.db.database import Database
from mtfarm.db.sql import Now
from mtfarm.db.store import LostBlob, Store, blobs_in
from mtfarm.db.tables import (
    CANCELLED,
    DONE,
    DORMANT,
    KEPT,
    LIVE,
    SHARED,
    UNFINISHED,
    edges,
    jobs,
    requests,
)

_IDS, _NOW = sa.select(jobs.c.id), sa.select(Now())


@dataclass
class Moved:
    jobs: int = 0
    bytes: int = 0
    names: list[str] = field(default_factory=list)
    #: What was left behind, and why.
    notes: list[str] = field(default_factory=list)


class Move:
    """Safe to repeat after it is interrupted. The origin must be idle, and keeps all it has.

    The origin's shared names, which are a local home's usual ones, become those of `project`.
    """

    def __init__(
        self,
        origin: tuple[Database, Store],
        destination: tuple[Database, Store],
        project: str = SHARED,
    ) -> None:
        self._project = project
        (self._ours, self._our_store), (self._theirs, self._their_store) = origin, destination
        self._moved = Moved()
        self._present: set[str] = set()
        self._left: set[str] = set()

    def run(self, progress: Callable[[int, int], None] = lambda *_: None) -> Moved:
        inputs: dict[str, list[str]] = {row.id: [] for row in self._ours.execute(_IDS)}
        for edge in self._ours.execute(sa.select(edges)):
            inputs[edge.job_id].append(edge.input_id)
        for number, job_id in enumerate(TopologicalSorter(inputs).static_order(), 1):
            job = views.job(self._ours, job_id)
            if self._left.intersection(inputs[job_id]) or not self._copy(job, inputs[job_id]):
                self._left.add(job_id)
            progress(number, len(inputs))
        self._copy_requests()
        return self._moved

    def _copy(self, job: Any, inputs: list[str]) -> bool:
        """Whether the destination has this job as we do, afterwards."""
        same = sa.select(*jobs.c["status", "digest", "lost", "attempt"]).filter_by(id=job.id)
        theirs = next(iter(self._theirs.execute(same)), None)
        if theirs and not _supersedes(job, theirs):
            if job.digest in (None, theirs.digest):
                return True
            how = "has another result for" if theirs.digest else "is working on"
            self._moved.notes.append(f"The farm {how} {job.kind} {job.id[:8]} ({job.subject}).")
            return False
        row = job._asdict() | {"published_at": None}
        # An outdated result may list files that are now another's in the destination.
        row["result"] = job.result if job.digest else None
        row["lost"] = not self._upload(row["result"]) and job.status == DONE
        self._upload([job.params, job.checkpoint])
        row["attempt"] = max(job.attempt, theirs.attempt if theirs else 0)
        if job.status in UNFINISHED:
            row |= {"status": CANCELLED, "finished_at": self._theirs.execute(_NOW)[0][0]}
        with self._theirs.transaction() as connection:
            if unchanged := connection.execute(same).first() == theirs:
                _write(connection, row, inputs, new=not theirs)
                self._moved.jobs += 1
        return unchanged or self._copy(job, inputs)

    def _upload(self, value: Any) -> bool:
        """Whether we had every file. A file of the same name there may be of a failed attempt."""
        whole = True
        for blob in blobs_in(value):
            by_content = blob["path"].startswith(("texts/", "imports/"))
            if blob["path"] in self._present or (by_content and self._their_store.holds(blob)):
                continue
            try:
                self._their_store.put(self._our_store.fetch(blob), blob["path"])
            except LostBlob:
                whole = False
            else:
                self._present.add(blob["path"])
                self._moved.bytes += blob["size"]
        return whole

    def _copy_requests(self) -> None:
        """Copy who asked for each job, and each name with its history unless the farm has it."""
        histories = defaultdict(list)
        for request in self._ours.execute(sa.select(requests).order_by(requests.c.id)):
            project = self._project if request.project == SHARED else request.project
            histories[project, request.name].append(_request(request) | {"project": project})
        for (project, name), history in histories.items():
            known = sa.select(requests.c.job_id).filter_by(project=project, name=name)
            theirs = {row.job_id for row in self._theirs.execute(known)}
            rows = [row for row in history if row["job_id"] not in self._left]
            if name is None:
                self._insert({r["job_id"]: r for r in rows if r["job_id"] not in theirs}.values())
                continue
            current = ([r for r in history if r["status"] == DONE] or history)[-1]["job_id"]
            if current in self._left:
                self._moved.notes.append(f"{name!r} stays behind, since it rests on one of those.")
            elif theirs and current not in theirs:
                note = f"The farm already has the name {name!r}. Ours is there as {current[:8]}."
                self._moved.notes.append(note)
            elif not theirs:
                self._moved.names.append(name)
                self._insert(rows)
            if theirs:
                self._insert([r | {"status": KEPT} for r in rows if r["job_id"] not in theirs])

    def _insert(self, rows: Collection[dict[str, Any]]) -> None:
        if rows:
            with self._theirs.transaction() as connection:
                connection.execute(requests.insert(), list(rows))


def _supersedes(ours: Any, theirs: Any) -> bool:
    """Whether we have a result that they lack, or have taken an unfinished job further."""
    if theirs.status in DORMANT and not theirs.digest:
        return bool(ours.digest or ours.attempt > theirs.attempt)
    lacking = theirs.lost or theirs.status in DORMANT
    return bool(lacking and ours.digest == theirs.digest and ours.status == DONE and not ours.lost)


def _write(connection: sa.Connection, row: dict[str, Any], inputs: list[str], *, new: bool) -> None:
    job_id = row["id"]
    connection.execute(jobs.insert() if new else jobs.update().filter_by(id=job_id), row)
    connection.execute(edges.delete().filter_by(job_id=job_id))
    if inputs:
        connection.execute(edges.insert(), [{"job_id": job_id, "input_id": i} for i in inputs])
    if row["product"] and row["status"] == DONE:
        described = (row[key] for key in ("product", "params", "result", "stats"))
        catalog.record(connection, job_id, *described)


def _request(request: Any) -> dict[str, Any]:
    row = {key: value for key, value in request._asdict().items() if key != "id"}
    return row | {"status": CANCELLED if request.status == LIVE else request.status}
