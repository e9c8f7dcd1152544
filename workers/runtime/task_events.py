"""What a worker tells Flower: one task for each attempt at a job.

Celery's own events describe messages. A message may run no job, another job than the one that it
names, or several, so those events are switched off and these take their place.
"""

import os
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from textwrap import shorten
from typing import Any

from mtfarm.workers.job import Json

#: The list of tasks shows this much of an error, and a task's own page the whole.
_RESULT_CHARS = 80


class TaskEvents:
    """The events of one attempt. It sends none unless a job is claimed and `start` is called.

    `dispatcher` gives Celery's event dispatcher, which is a new one after each reconnection.
    `active` holds the worker's running attempts, in the form of Celery's `inspect active`.
    """

    def __init__(self, dispatcher: Callable[[], Any], active: dict[str, Json]) -> None:
        self._dispatcher, self._active = dispatcher, active
        self._id, self._started = "", 0.0

    def start(self, job: Any) -> None:
        self._id = f"{job.id[:8]}-{job.attempt}-{secrets.token_hex(2)}"
        self._started = time.monotonic()
        title = {"name": job.kind, "args": job.subject, "kwargs": job.id}
        process = {"acknowledged": True, "worker_pid": os.getpid()}
        self._active[self._id] = {"id": self._id} | title | process
        self._send("received", **title)
        self._send("started")

    def report(self, progress: float, note: str) -> None:
        # An event of an earlier state changes a task's fields, and leaves it STARTED.
        self._send("pending", result=f"{progress:.0%} {note}")

    def end(self, ending: Json) -> None:
        if not self._active.pop(self._id, None):
            return
        if (error := ending.get("error")) is not None:
            event = "failed"
        else:
            event = "succeeded" if ending["end"] in ("done", "followed") else "revoked"
        result = shorten(error or ending["end"], _RESULT_CHARS)
        self._send(event, result=result, exception=error, runtime=time.monotonic() - self._started)

    def _send(self, event: str, **fields: object) -> None:
        with suppress(Exception):  # Flower's view is never worth a job.
            self._dispatcher().send(f"task-{event}", uuid=self._id, **fields)
