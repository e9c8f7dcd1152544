"""A result described for `show`, and a system's recipe for its saved folder."""

from collections.abc import Mapping
from datetime import datetime
from importlib.metadata import version

from mtfarm.core.auto.choice import SCORED_BEFORE
from mtfarm.db import results, views
from mtfarm.db.recipes import Steps, machine_seconds
from mtfarm.session import Session
from mtfarm.workers.job import Json
from mtfarm.workers.runtime.settings import QUEUES


def describe(session: Session, job_id: str) -> Json:
    database, project = session.database, session.settings.project
    job, labels = views.job(database, job_id), results.Labels(database, project)
    *before, step = (reader := Steps(database, project)).of(job_id)
    products = {each["id"]: each["product"] for each in before}
    inputs = [
        given
        | {"product": products[given["id"]], "name": labels.name(given["id"])}
        | {"subject": reader.subject(given["id"])}
        for given in step["inputs"]
    ]
    calls = results.calls_for(database, [job_id])[job_id]
    total = machine_seconds(database, [job_id])
    given = [each["id"] for each in inputs if each["role"] != "chosen"]
    return {
        "id": job_id,
        "names": labels.names(job_id),
        "subject": job.subject,
        "product": job.product,
        "kind": job.kind,
        "status": session.status(job_id),
        "langs": results.langs_of(job),
        **results.pairs_of(job),
        **(results.Search().asker(calls) or {}),
        "date": local_time(job.finished_at),
        "settings": step["settings"],
        "files": list(dict.fromkeys(name for each in [step, *before] for name in each["files"])),
        "inputs": inputs,
        "stats": job.stats or {},
        "scores": [dated(row) for row in _scores(session, labels, job_id)],
        "machine_seconds": _by_queue(total - machine_seconds(database, given)),
        "total_machine_seconds": _by_queue(total),
        "recipe": step.get("recipe"),
    }


def recipe_of(session: Session, job_id: str) -> Json:
    """It leaves the farm, so it has no logins, no folders, and no settings of the users' tools."""
    database, project = session.database, session.settings.project
    steps = (reader := Steps(database, project)).of(job_id)
    for settings in (step["settings"] for step in steps if "call" in step["settings"]):
        settings["call"] = {key: settings["call"][key] for key in ("name", "version")}
    scores = [
        {key: row[key] for key in ("metric", "score", "signature", "warnings", "corpus_id")}
        | {"files": [name for step in reader.of(row["corpus_id"]) for name in step["files"]]}
        for row in _scores(session, results.Labels(database, project), job_id)
    ]
    seconds = _by_queue(machine_seconds(database, [job_id]))
    return {
        "mtfarm": version("mtfarm"),
        "steps": steps,
        "scores": scores,
        "machine_seconds": seconds,
    }


def dated(row: Json) -> Json:
    return row | {"date": local_time(row["date"])}


def local_time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def _scores(session: Session, labels: results.Labels, job_id: str) -> list[Json]:
    scored = _scored_as(session, job_id)
    rows = results.scores(session.database, labels, results.Search(), scored)
    return [row | {"warnings": row["warnings"] + scored.get(row["system_id"], [])} for row in rows]


def _scored_as(session: Session, job_id: str) -> dict[str, list[str]]:
    """Return the jobs whose scores count as this one's, each with any warning to add to them.

    A system from `train` has the scores of the one that it chose, and a bundle its members'.
    """
    job = views.job(session.database, job_id)
    stats = job.stats or {}
    if results.pairs_of(job):
        members = (_scored_as(session, row["id"]) for row in stats.get("pairs", ()))
        return {same: warnings for member in members for same, warnings in member.items()}
    before = {stats["scored"]: [SCORED_BEFORE]} if stats.get("taken_back") else {}
    return before | ({job_id: [], stats["system"]: []} if "candidates" in stats else {job_id: []})


def _by_queue(seconds: Mapping[str, float]) -> dict[str, float]:
    return {queue: round(seconds.get(queue, 0), 3) for queue in QUEUES}
