"""Searching the catalogue: the finished results and scores, and who asked for them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from mtfarm.db import names
from mtfarm.db.database import Database
from mtfarm.db.sql import among
from mtfarm.db.tables import DONE, corpora, edges, evaluations, jobs, models, requests, translations
from mtfarm.db.views import STATUS

Json = dict[str, Any]


@dataclass(frozen=True)
class Search:
    """`owner` is a login or a project. The times bound when a result was finished."""

    owner: str | None = None
    since: float | None = None
    before: float | None = None

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        found = [jobs.c.status == DONE]
        found += [jobs.c.finished_at >= self.since] if self.since is not None else []
        return found + ([jobs.c.finished_at < self.before] if self.before is not None else [])

    def asker(self, calls: list[Any]) -> Json | None:
        """Whose a result is, given its requests in order, or `None` if it is not `owner`'s.

        It is the first's to name it, or else the first's to ask for it.
        """
        calls = [call for call in calls if self.owner in (None, call.owner, call.project)]
        if call := min(calls, key=lambda call: call.name is None, default=None):
            return {"owner": call.owner, "project": call.project}
        return None if self.owner else {"owner": None, "project": None}


class Labels:
    """What a client of one project calls results."""

    def __init__(self, database: Database, project: str) -> None:
        self._names = defaultdict(list)
        for row in names.listing(database, project):
            self._names[row["id"]].append(row["name"])

    def names(self, job_id: str) -> list[str]:
        return self._names.get(job_id, [])

    def name(self, job_id: str) -> str | None:
        return next(iter(self.names(job_id)), None)


def products(
    database: Database, labels: Labels, kinds: Collection[str], search: Search
) -> list[Json]:
    """The finished products of these kinds that somebody asked for, the oldest first."""
    wanted = [jobs.c.product.in_(kinds), *search.conditions()]
    calls = _by_job(database, sa.select(requests).join(jobs).where(*wanted))
    query = (
        sa.select(*jobs.c["id", "product", "subject", "traits", "finished_at"], STATUS)
        .add_columns(sa.func.coalesce(corpora.c.lines, translations.c.lines).label("lines"))
        .add_columns(*models.c["engine", "bytes", "dev_bleu"])
        .outerjoin(corpora, corpora.c.job_id == jobs.c.id)
        .outerjoin(models, models.c.job_id == jobs.c.id)
        .outerjoin(translations, translations.c.job_id == jobs.c.id)
        .where(among(jobs.c.id, calls))
    )
    return [
        {"kind": job.product, "id": job.id, "name": labels.name(job.id), "subject": job.subject}
        | {
            "langs": langs_of(job),
            **pairs_of(job),
            **asker,
            "date": job.finished_at,
            "status": job.status,
        }
        | {key: getattr(job, key) for key in ("lines", "engine", "bytes", "dev_bleu")}
        for job in database.execute(query.order_by(jobs.c.finished_at, jobs.c.id))
        if (asker := search.asker(calls[job.id]))
    ]


def scores(
    database: Database, labels: Labels, search: Search, of: Collection[str] | None = None
) -> list[Json]:
    """Each score of a system on a test set, once for each signature, the oldest first.

    With `of`, they are the scores of those systems, on those corpora and in those evaluations.
    """
    system, corpus = jobs.alias(), jobs.alias()
    query = (
        sa.select(evaluations, jobs.c.finished_at, jobs.c.result, corpus.c.traits)
        .add_columns(system.c.subject.label("system"), corpus.c.subject.label("corpus"))
        .where(jobs.c.id == evaluations.c.job_id, *search.conditions())
        .where(system.c.id == evaluations.c.system_id, corpus.c.id == evaluations.c.corpus_id)
        .order_by(jobs.c.finished_at, *evaluations.c["job_id", "position", "metric"])
    )
    if of is not None:
        keys = evaluations.c["job_id", "system_id", "corpus_id"]
        query = query.where(sa.or_(*(among(key, of) for key in keys)))
    rows, found = database.execute(query), dict[tuple[str, ...], Json]()
    calls = calls_for(database, {row.job_id for row in rows})
    for row in rows:
        if asker := search.asker(calls[row.job_id]):
            # What `train` compares and holds out has no name, so it is told by that training.
            above = next((call.above for call in calls[row.job_id]), row.job_id)
            within = "" if above == row.job_id else f" of {labels.name(above) or above[:8]}"
            system_label = labels.name(row.system_id) or row.system + within
            corpus_label = labels.name(row.corpus_id) or row.corpus + within
            found.setdefault(
                (row.system_id, row.corpus_id, row.metric, row.signature),
                {"kind": "score", "id": row.job_id, "name": labels.name(row.job_id)}
                | {"system": system_label, "system_id": row.system_id}
                | {"corpus": corpus_label, "corpus_id": row.corpus_id}
                | {"metric": row.metric, "score": row.score, "signature": row.signature}
                | {"warnings": row.result["systems"][row.position]["warnings"]}
                | {"langs": row.traits["langs"], **asker, "date": row.finished_at},
            )
    return list(found.values())


def langs_of(job: Any) -> list[str]:
    """A product's languages, the source first. A joint model's traits have the target first."""
    langs = list(job.traits.get("langs", ()))
    return langs[::-1] if job.product == "lm" else langs


def pairs_of(job: Any) -> Json:
    """The `pairs` of a system that has several, and nothing for any other product."""
    return {"pairs": job.traits["pairs"]} if job.traits.get("pairs") else {}


def calls_for(database: Database, ids: Collection[str]) -> defaultdict[str, list[Any]]:
    """The requests for each job or, for a step of another job, the nearest requests above it."""
    start = sa.select(jobs.c.id.label("job_id"), jobs.c.id.label("above"))
    reached = start.where(among(jobs.c.id, ids)).cte(recursive=True)
    unasked = ~sa.exists().where(requests.c.job_id == edges.c.input_id)
    reached = reached.union(
        sa.select(reached.c.job_id, edges.c.job_id).where(
            edges.c.input_id == reached.c.above, unasked
        )
    )
    query = sa.select(reached.c.job_id, reached.c.above, *requests.c["name", "project", "owner"])
    return _by_job(database, query.where(requests.c.job_id == reached.c.above))


def _by_job(database: Database, query: sa.Select[*tuple[Any, ...]]) -> defaultdict[str, list[Any]]:
    calls = defaultdict(list)
    for call in database.execute(query.order_by(requests.c.id)):
        calls[call.job_id].append(call)
    return calls
