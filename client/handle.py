"""What every call returns: a handle to a job, which may not have run yet."""

from dataclasses import dataclass
from typing import Any, Self

from mtfarm.db import requests, views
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

    @property
    def status(self) -> str:
        """One of waiting, ready, running, done, failed, cancelled and stale."""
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
        if (request := self._request) is not None:
            self._session.change(lambda graph: requests.withdraw(graph, request))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._label} {self.id[:8]} {self.status}>"

    @property
    def _label(self) -> str:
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
        return cls(session, job_id, name, job.subject, traits, request_id)

    @classmethod
    def _ask(
        cls, session: Session, job: Job, subject: str, name: str | None = None, priority: int = 0
    ) -> Self:
        request = session.submit(job, name or subject, name, priority)
        return cls(session, job.id, name, subject, job.traits, request)
