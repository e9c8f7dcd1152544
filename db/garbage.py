"""Which files of the store nothing needs, and removing them. Rows stay, and are marked as lost.

Spared are the results that a name points to, which list every file that they load; those that have
ever had a name and could not be made again, and the work of networks and tools behind any name;
all that unfinished jobs need, which includes those that were cancelled or failed behind a name;
whatever was made, used or asked for in the grace period; and files that clients added.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from mtfarm.db import names, views
from mtfarm.db.database import Database
from mtfarm.db.graph import changing
from mtfarm.db.sql import Now, among
from mtfarm.db.store import Store, blobs_in
from mtfarm.db.tables import CANCELLED, FAILED, REPEATS, RETRAINS, UNFINISHED, edges, jobs, requests

_BATCH = 1000
_VARIES = jobs.c.rerun != REPEATS
_EVER_NAMED = sa.select(requests.c.job_id).where(requests.c.name.is_not(None)).correlate(None)


@dataclass
class Garbage:
    #: When it was surveyed, on the database's clock.
    time: float
    kept_bytes: int = 0
    #: The size of each file to remove, and what made it.
    sizes: dict[str, int] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    #: The jobs whose results have each of those files.
    holders: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: The cause for each file that the store would not remove. Those count as kept.
    refused: dict[str, str] = field(default_factory=dict)

    def rows(self) -> list[dict[str, Any]]:
        """The `files` and `bytes` of each `kind`, the largest first."""
        files, sizes = Counter[str](), Counter[str]()
        for path, size in self.sizes.items():
            files[self.kinds[path]] += 1
            sizes[self.kinds[path]] += size
        return [{"kind": k, "files": files[k], "bytes": size} for k, size in sizes.most_common()]


def survey(
    database: Database,
    store: Store,
    grace: float,
    versions: Mapping[str, int],
    *,
    added: bool = False,
) -> Garbage:
    """`versions` has the version of each kind of job that this mtfarm can run.

    With `added`, files that clients added are spared only as any other result is.
    """
    garbage = Garbage(database.execute(sa.select(Now()))[0][0])
    folders = ("jobs", "checkpoints", "texts", "imports")
    files = {path: file for folder in folders for path, file in store.listing(folder).items()}
    kinds, makers, since = dict[str, str](), dict[str, str](), garbage.time - grace
    with database.engine.connect() as connection:
        needed, unrunnable = set(_in_use(connection, since)), list[str]()
        for job in _every_job(connection):
            kinds[job.id] = job.kind
            for blob in blobs_in(job.result):
                garbage.holders[blob["path"]].append(job.id)
                makers.setdefault(blob["path"], job.kind)
            given = set(_paths(job.params)) if job.product else set()
            needed |= set() if added else given
            bereft = given if added else any(path not in files for path in given)
            outdated = versions.get(job.kind) != job.version
            if bereft or outdated or (job.rerun == RETRAINS and job.lost):
                unrunnable.append(job.id)
        needed.update(_named(connection, unrunnable))
    for path, (size, written) in files.items():
        top, job_id, *_ = path.split("/")
        if top in ("jobs", "checkpoints"):
            kind = job_id not in needed and kinds.get(job_id)
            kind = kind and (kind if top == "jobs" else "checkpoint")
        else:  # A file that no row lists may belong to an import that is still under way.
            kind = makers.get(path) or (added and written < since and "unlisted")
        if kind and path not in needed:
            garbage.sizes[path], garbage.kinds[path] = size, kind
        else:
            garbage.kept_bytes += size
    return garbage


def remove(database: Database, store: Store, garbage: Garbage) -> None:
    """Whatever has come into use since the survey is spared, and taken out of `garbage`."""
    with changing(database) as graph:
        needed = set(_in_use(graph.connection, garbage.time))
        asked = sa.select(requests.c.job_id).where(requests.c.created_at >= garbage.time)
        needed.update(_results(graph.connection, _VARIES & _behind(asked)))
        for path in [path for path in garbage.sizes if needed & {path, path.split("/")[1]}]:
            garbage.kept_bytes += garbage.sizes.pop(path)
        graph.lose({job for path in garbage.sizes for job in garbage.holders.get(path, ())})
        resumed = {path.split("/")[1] for path in garbage.sizes if path.startswith("checkpoints/")}
        graph.connection.execute(
            jobs.update().where(among(jobs.c.id, resumed)).values(checkpoint=None)
        )
    garbage.refused = store.remove_files(list(garbage.sizes))
    garbage.kept_bytes += sum(map(garbage.sizes.pop, garbage.refused))


def _in_use(connection: sa.Connection, since: float) -> Iterator[str]:
    """The ids of the jobs that are unfinished or recent, and the paths that they have or read."""
    asked = sa.select(requests.c.job_id).where(requests.c.created_at >= since)
    working = jobs.c.status.in_(UNFINISHED) | (jobs.c.finished_at >= since)
    working |= among(jobs.c.id, _resumable(connection))
    columns = jobs.c["id", "result", "params"]
    for job in connection.execute(sa.select(*columns).where(working | jobs.c.id.in_(asked))):
        yield from (job.id, *_paths([job.result, job.params]))
    read = sa.select(edges.c.input_id).where(edges.c.job_id == jobs.c.id, working).correlate(None)
    yield from _results(connection, jobs.c.id.in_(read))


def _resumable(connection: sa.Connection) -> Sequence[str]:
    """The cancelled and failed jobs that were asked for under a name, which a retry takes up."""
    halted = sa.select(jobs.c.id).where(jobs.c.status.in_([CANCELLED, FAILED]))
    found = halted.where(jobs.c.id.in_(_EVER_NAMED)).cte(recursive=True)
    found = found.union(halted.where(edges.c.job_id == found.c.id, edges.c.input_id == jobs.c.id))
    return connection.scalars(sa.select(found)).all()


def _named(connection: sa.Connection, unrunnable: Collection[str]) -> Iterator[str]:
    """The paths that names keep.

    A result whose name has moved on may go only if all that it came from could run again.
    """
    above = sa.select(jobs.c.id).where(among(jobs.c.id, unrunnable)).cte(recursive=True)
    above = above.union(sa.select(edges.c.job_id).where(edges.c.input_id == above.c.id))
    named = jobs.c.id.in_(sa.select(requests.c.job_id).where(names.current()))
    irreplaceable = jobs.c.id.in_(_EVER_NAMED) & jobs.c.id.in_(sa.select(above))
    # PostgreSQL would scan a subquery for each job if these were joined by OR.
    for kept in (named, irreplaceable, _VARIES & _behind(_EVER_NAMED)):
        yield from _results(connection, kept)


def _behind(tops: sa.Select[Any]) -> sa.ColumnElement[bool]:
    """Whether a job is among those that a query of `requests` gives, or is behind one."""
    return jobs.c.id.in_(sa.select(views.behind(tops)))


def _results(connection: sa.Connection, which: sa.ColumnElement[bool]) -> Iterator[str]:
    for result in connection.scalars(sa.select(jobs.c.result).where(which)):
        yield from _paths(result)


def _every_job(connection: sa.Connection) -> Iterator[Any]:
    """A few at a time, since a farm's results may not fit in memory together."""
    columns = jobs.c["id", "kind", "version", "product", "rerun", "lost", "params", "result"]
    query, last = sa.select(*columns).order_by(jobs.c.id), ""
    while rows := connection.execute(query.where(jobs.c.id > last).limit(_BATCH)).all():
        yield from rows
        last = rows[-1].id


def _paths(value: Any) -> Iterator[str]:
    return (blob["path"] for blob in blobs_in(value))
