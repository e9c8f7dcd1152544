"""How a result was made, told as the calls that a person would write.

A step is a job that somebody asked for, or a corpus, model or score. The jobs between two steps,
such as the preparing of a network's data, lend their settings to the step above them.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa

from mtfarm.db import views
from mtfarm.db.database import Database
from mtfarm.db.sql import among
from mtfarm.db.store import is_blob
from mtfarm.db.tables import jobs, requests

Json = dict[str, Any]

_STEPS = ("corpus", "alignment", "lm", "system", "evaluation")

#: Parameters that only hold a call's settings together.
_GROUPS = ("settings", "search", "options")

#: Parameters that no call sets.
_INTERNAL = {"boundaries", "shard_batches", "stats", "files", "left_out", "chunks", "system"}
_INTERNAL |= {"unchanged"}


class Steps:
    """Reads the steps of results. Files have the names under which `project` added them."""

    def __init__(self, database: Database, project: str) -> None:
        self._database, self._project = database, project
        self._jobs: dict[str, tuple[Any, list[Any]]] = {}

    def of(self, job_id: str) -> list[Json]:
        """A job's step and those that it came from, each after its inputs.

        A step has its `id`, `kind`, `product`, `settings`, `inputs`, `files` and `figures`, and
        the `recipe` of a saved system that was imported. An input has a `role` and an `id`.
        """
        steps: dict[str, Json] = {}

        def visit(step_id: str) -> None:
            if step_id not in steps:
                step = self._step(step_id)
                for given in step["inputs"]:
                    visit(given["id"])
                steps[step_id] = step

        visit(job_id)
        return list(steps.values())

    def subject(self, job_id: str) -> str:
        return str(self._job(job_id)[0].subject)

    def _step(self, job_id: str) -> Json:
        job, calls = self._job(job_id)
        settings, roles, stats = dict[str, Any](), dict[str, str](), job.stats or {}
        self._gather(job.params, settings, roles, set())
        if "candidates" in stats:  # `train` chose one of the systems that it planned.
            roles.setdefault(stats["system"], "chosen")
        step = {"id": job_id, "kind": job.kind, "product": job.product, "settings": settings}
        step["inputs"] = [{"role": role, "id": given} for given, role in roles.items()]
        step["files"] = next((call.files for call in calls if call.files), [])
        step["figures"] = {
            key: value
            for key, value in stats.items()
            if key == "recipe" or not isinstance(value, dict | list | None)
        }
        return step | next(({"recipe": call.recipe} for call in calls if call.recipe), {})

    def _gather(self, params: Json, settings: Json, roles: dict[str, str], seen: set[str]) -> None:
        """Add a job's settings and inputs, then those of the jobs below it that are no steps."""
        below = []
        for key, value in params.items():
            given = [part["$job"] for part in _parts(value) if "$job" in part]
            for job, calls in map(self._job, given):
                if calls or job.product in _STEPS:
                    roles.setdefault(job.id, key)
                elif job.id not in seen:
                    seen.add(job.id)
                    below.append(job)
            if not given and key not in _INTERNAL and not any(map(is_blob, _parts(value))):
                for name, setting in (value if key in _GROUPS else {key: value}).items():
                    settings.setdefault(name, setting)
        for job in below:
            self._gather(job.params, {} if job.product else settings, roles, seen)

    def _job(self, job_id: str) -> tuple[Any, list[Any]]:
        """A job's row and its requests, with the project's own first."""
        if job_id not in self._jobs:
            calls = sa.select(*requests.c["files", "recipe"]).where(requests.c.job_id == job_id)
            calls = calls.order_by(requests.c.project != self._project, requests.c.id)
            self._jobs[job_id] = views.job(self._database, job_id), self._database.execute(calls)
        return self._jobs[job_id]


def machine_seconds(database: Database, ids: Collection[str]) -> Counter[str]:
    """For each queue, the seconds for which these jobs and all they came from held its slots."""
    found = views.behind(sa.select(jobs.c.id).where(among(jobs.c.id, ids)))
    seconds = sa.func.sum(jobs.c.seconds * jobs.c.devices * jobs.c.nodes).label("seconds")
    query = sa.select(jobs.c.queue, seconds).where(jobs.c.id == found.c.id).group_by(jobs.c.queue)
    return Counter({row.queue: row.seconds for row in database.execute(query)})


def _parts(value: Any) -> Iterator[Json]:
    """Every dict in a JSON value."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _parts(part)
