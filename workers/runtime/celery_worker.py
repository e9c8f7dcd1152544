"""`mtfarm worker`: a Celery worker whose tasks claim a job and watch it run in a slot.

Tasks only supervise runner processes, so threads serve as Celery's pool. One process then holds
the heartbeat, the reaper and the slots, and a signal reaches them all.
"""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from celery import signals
from celery.concurrency.thread import TaskPool
from celery.exceptions import SecurityWarning
from celery.worker.control import inspect_command
from sqlalchemy.exc import DBAPIError

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import usable_cores
from mtfarm.db import losses
from mtfarm.db.database import Database
from mtfarm.db.store import Store
from mtfarm.workers.job import Json
from mtfarm.workers.runtime import machine
from mtfarm.workers.runtime.address import node_at
from mtfarm.workers.runtime.delivery import TASK, Publisher, check_login
from mtfarm.workers.runtime.reaper import Reaper
from mtfarm.workers.runtime.settings import Settings
from mtfarm.workers.runtime.slot_pool import SlotPool
from mtfarm.workers.runtime.task_events import TaskEvents
from mtfarm.workers.runtime.worker import HEARTBEAT, Worker

log = logging.getLogger(__name__)

#: A message costs more than a very small job. So after a job of under `BRIEF` seconds, a task goes
#: on with others of that kind which wait behind the queue's messages, for up to `STREAK` seconds.
BRIEF, STREAK = 0.2, 2.0


class WakingPool(TaskPool):  # type: ignore[misc]
    """Celery's thread pool, but a task that ends wakes the event loop to fetch the next.

    Otherwise a worker that prefetches nothing sleeps for up to a second between tasks.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._ear, self._bell = os.pipe()
        os.set_blocking(self._bell, False)

    def register_with_event_loop(self, loop: Any) -> None:
        loop.add_reader(self._ear, os.read, self._ear, 4096)

    def on_apply(self, *arguments: Any, **options: Any) -> Any:
        result = super().on_apply(*arguments, **options)
        result.f.add_done_callback(self._ring)
        return result

    def _ring(self, _: object) -> None:
        with suppress(BlockingIOError):
            os.write(self._bell, b".")


def slot_devices(queues: Sequence[str], slots: int | None) -> list[machine.Gpu | None]:
    """By default a slot for each GPU if the `gpu` queue has any, else for each core of `cpu`."""
    gpus = machine.gpus() if "gpu" in queues else []
    if "gpu" in queues and not gpus:
        unused = (
            " This machine's NVIDIA card is hidden or switched off." * machine.has_nvidia_card()
        )
        log.warning(
            "Jobs of the gpu queue will run on the CPU, while no worker has GPUs.%s", unused
        )
    slots = slots or len(gpus) or (len(usable_cores()) if "cpu" in queues else 1)
    return [gpus[n % len(gpus)] if gpus else None for n in range(slots)]


class CeleryWorker:
    def __init__(
        self, settings: Settings, queues: Sequence[str], slots: int | None, address: str
    ) -> None:
        if not settings.broker:
            raise InputError(
                "A worker needs MTFARM_DB, MTFARM_BROKER and MTFARM_STORE. Without them, scripts "
                "and commands run their own jobs and need no worker."
            )
        node = node_at(address)
        check_login(settings.broker)
        self._database = Database(settings.database)
        store = Store(settings.store, settings.cache, settings.cache_bytes)
        losses.check_store(self._database, store)
        self._worker = Worker(settings, self._database, store, "+".join(queues), node)
        devices = slot_devices(queues, slots)
        self._worker.try_gpus([gpu for gpu in devices if gpu])
        self._pool = SlotPool(self._worker, queues, devices)
        self._worker.claims.stands_in = "gpu" in queues and not any(devices)
        self._worker.slot_pools.append(self._pool)
        self._publisher = Publisher(settings.broker, self._database)
        self._consumer: Any = None
        self._active: dict[str, Json] = {}
        self._last_busy = time.monotonic()

    def serve(self, idle_exit: float | None = None) -> None:
        """Run until SIGTERM or Ctrl-C, then checkpoint and hand back what is running.

        It also ends once it has had no job for `idle_exit` seconds.
        """
        worker, app = self._worker, self._publisher.app

        def run(job_id: str) -> None:
            self._run(job_id)

        app.task(run, name=TASK, send_events=False)
        inspect_command(name="active")(lambda *_, **__: [*self._active.copy().values()])
        heart = threading.Thread(target=self._keep_house, args=[idle_exit], daemon=True)

        def ready(sender: Any, **_: object) -> None:
            self._consumer, self._last_busy = sender, time.monotonic()
            slots = len(self._pool.slots)
            log.info("%s starts with %d slot%s", worker.name, slots, "s" * (slots > 1))
            if os.geteuid() == 0:
                log.warning("Jobs run as root. Start workers as a user of their own.")
            heart.start()

        signals.worker_ready.connect(ready, weak=False)
        signals.worker_shutting_down.connect(lambda **_: worker.stopping.set(), weak=False)
        for chatty in ("celery.app.trace", "celery.worker.strategy"):
            logging.getLogger(chatty).setLevel(logging.WARNING)
        # Celery's warning about root advises an option that only its own command has.
        warnings.simplefilter("ignore", SecurityWarning)
        try:
            app.Worker(
                hostname=worker.name,
                queues=[*self._pool.queues, worker.name],
                concurrency=len(self._pool.slots),
                pool_cls=WakingPool,
                without_gossip=True,
                without_mingle=True,
                loglevel="INFO",
                quiet=True,
            ).start()
        finally:
            worker.stopping.set()
            if heart.is_alive():
                heart.join()
            worker.close()

    def _run(self, job_id: str) -> None:
        began = started = time.monotonic()
        if not (outcome := self._attempt(job_id)):
            return
        while outcome:
            (job, ending), now = outcome, time.monotonic()
            self._last_busy = now
            log.info("%s %s: %s", job.kind, job.id, ending.get("error", ending["end"]))
            brief = ending["end"] == "done" and now - started < BRIEF and now - began < STREAK
            outcome, started = self._attempt(None, job) if brief else None, now
        with suppress(DBAPIError):  # The next heartbeat does the same.
            self._publish()

    def _attempt(self, job_id: str | None, like: Any = None) -> tuple[Any, Json] | None:
        """Run the job that the slot pool chooses, if any, and show that one in Flower."""
        events, outcome = TaskEvents(lambda: self._consumer.event_dispatcher, self._active), None
        try:
            outcome = self._pool.run(job_id, events.report, like, events.start)
        finally:
            events.end(outcome[1] if outcome else {"error": "Its end could not be recorded."})
        return outcome

    def _publish(self) -> None:
        self._publisher.nudge()
        if self._worker.available:
            self._publisher.call(self._worker.name, self._pool.queues, *self._pool.vacancy())

    def _keep_house(self, idle_exit: float | None) -> None:
        reaper = Reaper(self._database, self._worker)
        while not self._worker.stopping.is_set():
            try:
                reaper.beat_and_reap(self._publisher.pause)
                self._consumer.call_soon(self._listen_if_available)
                self._publish()
                self._publisher.send(self._pool.muster(), self._worker.name)
            except Exception as error:
                log.warning("Missed a heartbeat: %s", getattr(error, "orig", error))
            if self._pool.vacancy()[0] < len(self._pool.slots) or self._worker.claims.awaited:
                self._last_busy = time.monotonic()
            elif idle_exit and time.monotonic() - self._last_busy >= idle_exit:
                log.info("Stopping, after %g s without a job", idle_exit)
                os.kill(os.getpid(), signal.SIGTERM)
            self._worker.stopping.wait(HEARTBEAT)

    def _listen_if_available(self) -> None:
        """A worker that would only turn messages down leaves them to others."""
        consumer, served = self._consumer, self._pool.queues if self._worker.available else ()
        for queue in self._pool.all_queues if consumer.task_consumer else ():
            if consumer.task_consumer.consuming_from(queue) != (wanted := queue in served):
                (consumer.add_task_queue if wanted else consumer.cancel_task_queue)(queue)
