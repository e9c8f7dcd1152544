"""A slot runs one job at a time in its runner, and keeps the database informed.

The local pool and the Celery worker both run jobs through here. Only delivery differs.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlalchemy.exc import DBAPIError, OperationalError

from mtfarm.db.attempts import Attempt
from mtfarm.workers.job import Json
from mtfarm.workers.kinds import KINDS
from mtfarm.workers.process import LOG_BYTES, RunnerProcess

if TYPE_CHECKING:
    from mtfarm.workers.worker import Worker

log = logging.getLogger(__name__)

#: Seconds that a job has to save a checkpoint after it is asked to stop.
GRACE = 30.0

_FIRST_BEAT, _BEAT, _POLL = 0.05, 1.0, 0.1

Report = Callable[[float, str], None]


class Slot:
    def __init__(self, worker: "Worker", device: str) -> None:
        self._worker = worker
        self._device = device
        self._runner: RunnerProcess | None = None
        self._threads = 1
        self._logged = ""

    def run(self, attempt: Attempt, report: Report = lambda *_: None) -> Json:
        """Run a claimed job to its end, record that end, and return it."""
        self._logged = ""
        try:
            ending = self._supervise(attempt, self._start(attempt), report)
        except Exception as error:
            log.exception("Could not supervise job %s", attempt.job.id)
            self.close()
            ending = _failure(error)
        self._persist(self._save_log, attempt)
        try:
            self._persist(self._record, attempt, ending)
        except Exception as error:
            log.exception("Could not record the end of job %s", attempt.job.id)
            self._persist(self._record, attempt, ending := _failure(error))
        if ending["end"] == "failed" and not ending["final"]:
            self.close()  # The next try gets a clean process, and a clean GPU.
        return ending

    def close(self) -> None:
        if self._runner:
            self._runner.close()
            self._runner = None

    def _start(self, attempt: Attempt) -> RunnerProcess:
        if self._runner and not self._runner.alive:
            self.close()
        self._runner = self._runner or RunnerProcess(self._worker.settings, self._device)
        self._runner.clear_output()
        job = attempt.job
        order = {key: getattr(job, key) for key in ("id", "attempt", "kind", "version", "subject")}
        order |= {"params": job.params, "inputs": self._persist(attempt.inputs)}
        order |= {"checkpoint": attempt.checkpoint, "threads": self._threads}
        order["checkpoint_seconds"] = self._worker.settings.checkpoint_seconds
        if job.kind in KINDS and KINDS[job.kind].surveys:
            order["farm"] = self._persist(self._worker.survey, job.params.get("started"))
        self._runner.send({"run": order})
        return self._runner

    def _supervise(self, attempt: Attempt, runner: RunnerProcess, report: Report) -> Json:
        resumable = attempt.job.kind in KINDS and KINDS[attempt.job.kind].resumable
        progress, note, held = 0.0, "", True
        next_beat, deadline = time.monotonic() + _FIRST_BEAT, None
        while "end" not in (message := runner.receive(_POLL)):
            progress, note = message.get("progress", progress), message.get("note", note)
            if "checkpoint" in message:
                self._persist(attempt.save_checkpoint, message["checkpoint"])
            if (now := time.monotonic()) >= next_beat:
                next_beat = now + _BEAT
                with suppress(DBAPIError):  # While the database is away, the job runs on.
                    held = attempt.renew(progress, note)
                    self._save_log(attempt)
                    self._threads = self._worker.threads_each()
                runner.send({"threads": self._threads})
                report(progress, note)
            if deadline is None and (not held or self._worker.stopping.is_set()):
                runner.send({"stop": True})
                deadline = now + GRACE * resumable
            if deadline is not None and now >= deadline:
                runner.kill()
                return {"end": "stopped"}
        if message["end"] == "failed" and self._worker.stopping.is_set():
            return {"end": "stopped"}  # Whatever stops this worker may be what broke the job.
        return message

    def _record(self, attempt: Attempt, ending: Json) -> None:
        match ending["end"]:
            case "done":
                attempt.finish(ending["value"], ending["stats"])
            case "followed":
                attempt.follow(ending["specs"], ending["follower"])
            case "failed":
                attempt.fail(ending["error"], final=ending["final"])
            case _:
                attempt.release()

    def _save_log(self, attempt: Attempt) -> None:
        if self._runner and (output := self._runner.output()) != self._logged:
            heading = f"--- attempt {attempt.job.attempt} on {self._worker.name}\n"
            attempt.save_log((attempt.job.log + heading + output)[-LOG_BYTES:])
            self._logged = output

    def _persist(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Outwait a database that is restarting, rather than lose finished work."""
        while True:
            try:
                return action(*arguments)
            except OperationalError as error:
                if self._worker.stopping.is_set():
                    raise
                log.warning("Waiting for the database: %s", error.orig)
                time.sleep(1)


def _failure(error: Exception) -> Json:
    return {"end": "failed", "error": f"{type(error).__name__}: {error}", "final": False}
