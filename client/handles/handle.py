"""What every call returns: a handle to a job, which may not have run yet."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mtfarm.db import names, requests, views
from mtfarm.session import Session
from mtfarm.workers.job import Job, Json, Ref, Traits, decode_fields


@dataclass(frozen=True, eq=False, repr=False)
class Handle:
    """Whatever needs the result waits for it. Handles come from a `Farm`."""

    _session: Session
    #: The same for the same computation, in every client and on every farm.
    id: str
    name: str | None
    _subject: str
    _traits: Traits
    _request: int | None
    #: The project of that request, if it is one that this client may only read.
    _foreign: str | None = None

    @property
    def status(self) -> str:
        """One of waiting, ready, running, done, lost, failed, cancelled and stale."""
        return self._session.status(self.id)

    @property
    def stats(self) -> dict[str, Any]:
        """Figures about the result."""
        return dict(self._session.wait(self.id).stats)

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the job is done. Raises `JobFailed`, or `TimeoutError` after `timeout` s."""
        self._session.wait(self.id, timeout)
        return self

    def lineage(self) -> list[dict[str, Any]]:
        """This job and every job that it came from so far, each after its inputs."""
        return views.lineage(self._session.database, self.id)

    def cancel(self) -> None:
        """Withdraw this request. The job stops unless another request needs it."""
        if self._foreign:
            project = self._session.settings.project
            raise names.refusal(self.name or self.id[:8], self._foreign, project, "cancel")
        if (request := self._request) is not None:
            self._session.change(lambda graph: requests.withdraw(graph, request))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._label} {self.id[:8]} {self.status}>"

    @property
    def _label(self) -> str:
        if self.name and self._foreign:
            return f"{self._foreign}/{self.name}"
        return self.name or self._subject

    @property
    def _ref(self) -> Ref:
        return Ref(self.id, self._traits)

    @property
    def _result(self) -> Json:
        return self._session.result(self.id)

    @classmethod
    def _recorded(cls, session: Session, job_id: str, request: Any = None) -> Self:
        """The handle to a job in the database, as that row of `requests` asked for it."""
        job = views.job(session.database, job_id)
        name, request_id = (request.name, request.id) if request else (None, None)
        traits = decode_fields(Traits, job.traits)
        ours = not request or names.may_change(session.settings.project, request.project)
        foreign = None if ours else request.project
        return cls(session, job_id, name, job.subject, traits, request_id, foreign)

    @classmethod
    def _ask(
        cls,
        session: Session,
        job: Job,
        subject: str,
        name: str | None = None,
        priority: int = 0,
        given: Iterable[object] = (),
        recipe: Json | None = None,
    ) -> Self:
        """Of the arguments that were `given`, the paths are recorded, without their folders."""
        paths = (Path(path) for path in given if isinstance(path, str | os.PathLike))
        files = [path.name or path.resolve().name for path in paths] or None
        request = session.submit(job, name or subject, name, priority, files=files, recipe=recipe)
        return cls(session, job.id, name, subject, job.traits, request)
