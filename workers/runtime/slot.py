"""A slot runs one job at a time in its runner, and keeps the database informed.

The local pool and the Celery worker both run jobs through here. Only delivery differs.
"""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from sqlalchemy.exc import DBAPIError

from mtfarm.core.io.host import Interrupted
from mtfarm.db.attempts import Attempt
from mtfarm.db.database import outwait
from mtfarm.db.sqlite import HomeFault
from mtfarm.db.store import StoreFault
from mtfarm.workers.job import Json
from mtfarm.workers.kinds import KINDS
from mtfarm.workers.runtime.machine import Gpu, GpuFault
from mtfarm.workers.runtime.runner import failure
from mtfarm.workers.runtime.runner_process import LOG_BYTES, RunnerProcess

if TYPE_CHECKING:
    from mtfarm.workers.runtime.worker import Worker

log = logging.getLogger(__name__)

#: Seconds in which a job that is asked to stop must begin its checkpoint, and must have saved it.
GRACE, SAVING_GRACE = 30.0, 600.0

_FIRST_BEAT, _BEAT, _POLL = 0.25, 1.0, 0.05

#: Seconds within which a lease that has run out is noticed.
_REAPING = 4.0

Report = Callable[[float, str], None]


class Slot:
    def __init__(self, worker: "Worker", gpu: Gpu | None) -> None:
        self.gpu = gpu
        #: The models that its runner holds, as `Job.loads` names them.
        self.loaded: frozenset[str] = frozenset()
        self._worker = worker
        self._runner: RunnerProcess | None = None
        self._threads = 1
        self._logged = ""

    def run(self, attempt: Attempt, report: Report, others: Sequence["Slot"] = ()) -> Json:
        """Run a claimed job, on the GPUs of `others` too. Record its end, and return that."""
        self._logged, slots = "", [self, *others]
        for slot in slots if others else ():
            slot.close()
        gpus = [slot.gpu for slot in slots if slot.gpu]
        try:
            ending = self._try_gpus(attempt, gpus) or self._supervise(
                attempt, self._start(attempt, slots), report
            )
        except Exception as error:
            _log_failure("supervise", attempt, error)
            self.close()
            ending = failure(error)
        self._persist(self._save_log, attempt)
        self.loaded = frozenset(ending.get("loaded", ()))
        if others or attempt.job.nodes > 1 or ("error" in ending and not ending.get("final")):
            self.close()  # The next job gets a clean process, and a clean GPU.
        if ending["end"] == "deserted" and self._outlasts_peers(attempt):
            ending = {"end": "failed", "error": ending["cause"], "final": False}
        if trouble := "error" in ending and self._persist(self._worker.examine):
            ending = {"end": "let down", "error": trouble}
        elif ending["end"] == "failed" and not ending["final"]:
            ending = self._try_gpus(attempt, gpus, again=True) or ending
        elif ending["end"] == "done" and attempt.job.queue == "gpu" and not gpus:
            self._note_fallback(ending["stats"])
        try:
            self._persist(self._record, attempt, ending)
        except Exception as error:
            _log_failure("record the end of", attempt, error)
            self._persist(self._record, attempt, ending := failure(error))
        if trouble:
            self._persist(self._worker.rest, trouble)
        elif ending.get("broken"):
            self._persist(self._worker.rest, ending["error"], gpus)
        return ending

    def close(self) -> None:
        if self._runner:
            self._runner.close()
            self._runner, self.loaded = None, frozenset()

    def _outlasts_peers(self, attempt: Attempt) -> bool:
        """Whether an attempt whose ranks lost each other is still held, well past a lease.

        By then a worker at fault would have reported its error, or its lease would have run out.
        """
        deadline = time.monotonic() + 1.5 * self._worker.settings.lease_seconds + _REAPING
        while self._persist(attempt.renew, 0, "lost another of its workers"):
            if time.monotonic() >= deadline:
                return True
            if self._worker.stopping.wait(_BEAT):
                break
        return False

    def _try_gpus(self, attempt: Attempt, gpus: list[Gpu], *, again: bool = False) -> Json | None:
        """How the job ends if one of its GPUs is broken.

        A worker hands it back for another. A local farm has no other, so there the job fails.
        """

        def renew() -> None:
            with suppress(DBAPIError):
                attempt.renew(0, "checking the GPU")

        try:
            self._worker.try_gpus(gpus, renew, again=again)
        except Interrupted:
            return {"end": "stopped"}
        except GpuFault as fault:
            if self._worker.settings.home:
                return failure(fault, final=True)
            return {"end": "let down", "error": str(fault), "broken": True}
        return None

    def _note_fallback(self, stats: Json) -> None:
        """Say so if a job of the `gpu` queue has run on the CPU although the farm has GPUs."""
        if fallback := self._persist(self._worker.cpu_fallback):
            stats["fallbacks"] = [*stats.get("fallbacks", ()), fallback]

    def _start(self, attempt: Attempt, slots: Sequence["Slot"]) -> RunnerProcess:
        if self._runner and not self._runner.alive:
            self.close()
        if not self._runner:
            devices = ",".join(slot.gpu.uuid for slot in slots if slot.gpu)
            self._runner = RunnerProcess(self._worker.settings, devices)
        self._runner.clear_output()
        job = attempt.job
        order = {key: getattr(job, key) for key in ("id", "attempt", "kind", "subject", "params")}
        order |= {"inputs": self._persist(attempt.inputs), "checkpoint": attempt.checkpoint}
        order["checkpoint_seconds"] = self._worker.settings.checkpoint_seconds
        if job.nodes > 1:  # The ranks of any other job listen on loopback.
            order["node"] = asdict(replace(self._worker.node, number=attempt.node))
        if KINDS[job.kind].surveys:
            order["farm"] = self._persist(self._worker.survey, job.params.get("started"))
        if field := KINDS[job.kind].recalls:
            input_id = job.params[field]["$job"]
            order["earlier"] = self._persist(self._worker.earlier, job.kind, input_id)
        self._runner.send({"run": order | {"threads": self._threads}})
        return self._runner

    def _supervise(self, attempt: Attempt, runner: RunnerProcess, report: Report) -> Json:
        progress, held, grace = _Progress(), True, _Grace(KINDS[attempt.job.kind].resumable)
        next_beat = time.monotonic() + _FIRST_BEAT
        while "end" not in (message := runner.receive(_POLL)):
            grace.saving = message.get("saving", grace.saving)
            if "progress" in message:
                progress.update(message["progress"], message["note"])
            if "rendezvous" in message:
                self._persist(attempt.announce, message["rendezvous"])
            if "checkpoint" in message:
                # The log is never behind the checkpoint from which the next attempt resumes.
                self._persist(self._save_log, attempt)
                # The runner removes it, since a slow store must not keep this from its lease.
                runner.send({"drop": self._persist(attempt.save_checkpoint, message["checkpoint"])})
            if (now := time.monotonic()) >= next_beat:
                next_beat = now + _BEAT
                with suppress(DBAPIError):  # While the database is away, the job runs on.
                    held = attempt.renew(progress.share, progress.note, progress.seconds_left)
                    self._save_log(attempt)
                    self._threads = self._worker.threads_each()
                runner.send({"threads": self._threads, "rendezvous": attempt.rendezvous})
                report(progress.share, progress.note)
            if not grace.begun and (not held or self._worker.stopping.is_set()):
                runner.send({"stop": True})
                grace.begin()
                with suppress(DBAPIError):
                    attempt.give_notice()
            if grace.is_over():
                runner.kill()
                return {"end": "stopped"}
        if "error" in message and self._worker.stopping.is_set():
            return {"end": "stopped"}  # Whatever stops this worker may be what broke the job.
        return message

    def _record(self, attempt: Attempt, ending: Json) -> None:
        match ending["end"]:
            case "done":
                if attempt.finish(ending["value"], ending["stats"]) and attempt.checkpoint:
                    with suppress(StoreFault):
                        self._worker.store.remove(f"checkpoints/{attempt.job.id}")
            case "followed":
                attempt.follow(ending["specs"], ending["follower"])
            case "failed":
                attempt.fail(ending["error"], final=ending["final"])
            case "lacking":
                attempt.lack(set(ending["paths"]))
            case "let down":
                attempt.postpone(ending["error"])
            case _:
                attempt.release()

    def _save_log(self, attempt: Attempt) -> None:
        if self._runner and (output := self._runner.output()) != self._logged:
            heading = f"--- attempt {attempt.job.attempt} on {self._worker.name}\n"
            attempt.save_log((attempt.job.log + heading + output)[-LOG_BYTES:])
            self._logged = output

    def _persist(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Outwait a database that is restarting, rather than lose finished work."""
        return outwait(lambda: action(*arguments), lambda _: not self._worker.stopping.is_set())


def _log_failure(action: str, attempt: Attempt, error: Exception) -> None:
    """A full disk or the like needs no traceback, and a local pool reports its home's faults."""
    if not isinstance(error, HomeFault):
        unforeseen = not isinstance(error, OSError)
        log.error("Could not %s job %s: %s", action, attempt.job.id, error, exc_info=unforeseen)


class _Grace:
    """The time that a job has to stop. It is not killed in the middle of saving a checkpoint."""

    def __init__(self, resumable: bool) -> None:
        self.begun = self.saving = False
        self._seconds = GRACE * resumable
        self._deadline = self._limit = math.inf

    def begin(self) -> None:
        self.begun, now = True, time.monotonic()
        self._deadline, self._limit = now + self._seconds, now + SAVING_GRACE

    def is_over(self) -> bool:
        now = time.monotonic()
        if self.saving:  # The one that it is saving may be followed by its last.
            self._deadline = max(self._deadline, now + self._seconds)
        return now >= min(self._deadline, self._limit)


class _Progress:
    """A job's reports, and the time left at its pace since its share last fell or began."""

    def __init__(self) -> None:
        self.share, self.note = 0.0, ""
        self.seconds_left: float | None = None
        self._first: tuple[float, float] | None = None

    def update(self, share: float, note: str) -> None:
        if not self._first or share < self.share:
            self._first = time.monotonic(), share
        seconds, gained = time.monotonic() - self._first[0], share - self._first[1]
        self.share, self.note = share, note
        self.seconds_left = seconds * (1 - share) / gained if gained else None
