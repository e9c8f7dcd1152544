"""The local pool: with no broker, a client runs the home's jobs itself.

A file lock allows one pool for each home. The other clients' pools stand by, and one takes over
when the holder exits. Whoever gets the lock knows that no job is running, and needs no leases.
"""

import logging
import threading

import filelock
import fsspec  # noqa: F401  The store loads it late, and it cannot load once a script is exiting.

from mtfarm.core.host import usable_cores
from mtfarm.db import attempts, roster
from mtfarm.db.capacity import fail_oversized
from mtfarm.db.database import Database
from mtfarm.db.store import Store
from mtfarm.workers import machine
from mtfarm.workers.rack import Rack
from mtfarm.workers.settings import QUEUES, Settings
from mtfarm.workers.worker import HEARTBEAT, Worker

log = logging.getLogger(__name__)

#: Seconds between looks for the lock, and for jobs that another client has submitted.
_POLL = 0.2


class LocalPool:
    """A `cpu` slot for each core and a `gpu` slot for each GPU. With no GPU, slots take both.

    A GPU is tried when it gets its first job, since most clients never need one.
    """

    def __init__(self, settings: Settings, database: Database, store: Store) -> None:
        self._database = database
        self._lock = filelock.FileLock(settings.pool_lock, thread_local=False)
        self._leading, self._ended = threading.Event(), threading.Event()
        self._worker = worker = Worker(settings, database, store, "local")
        cores = [None] * len(usable_cores())
        try:
            gpus = machine.gpus()
        except machine.GpuFault as fault:
            # A slot stands for the GPUs, so that jobs are planned for one and fail with the cause.
            gpus, worker.driver_fault = [machine.Gpu("", "unusable GPU", None)], fault
        if gpus:
            worker.racks += [Rack(worker, ["gpu"], gpus), Rack(worker, ["cpu"], cores)]
        else:
            worker.racks += [Rack(worker, QUEUES, cores, one_trainer=True)]
        duties = [(rack, threading.Event()) for rack in worker.racks for _ in rack.slots]
        self._bells = [bell for _, bell in duties]
        # Every thread starts now, because Python starts none once a script has begun to exit.
        self._servers = [threading.Thread(target=self._serve, args=d, daemon=True) for d in duties]
        self._leader = threading.Thread(target=self._lead, daemon=True)
        for thread in [*self._servers, self._leader]:
            thread.start()

    def nudge(self) -> None:
        """Jobs may have become ready."""
        for bell in self._bells:
            bell.set()

    def idle(self, seconds: float) -> None:
        """Between a client's looks at a job. The end of any job here cuts it short."""
        self._ended.wait(seconds)
        self._ended.clear()

    def close(self) -> None:
        """Have running jobs save their checkpoints, hand them back, and give up the lock."""
        self._worker.stopping.set()
        self.nudge()
        for thread in [*self._servers, self._leader]:
            thread.join()
        if self._lock.is_locked:
            self._worker.close()
            self._lock.release()

    def _lead(self) -> None:
        """Get the lock, then keep the heartbeat."""
        pause = 0.0
        while not self._worker.stopping.wait(pause):
            try:
                if not self._leading.is_set():
                    self._take_over()
                self._worker.beat()
                self._leading.set()
                fail_oversized(self._database)  # A local farm will get no other devices.
                pause = HEARTBEAT
            except filelock.Timeout:
                pause = _POLL
            except Exception:
                log.exception("The local pool cannot reach its home, and will try again")
                pause = HEARTBEAT

    def _take_over(self) -> None:
        if not self._lock.is_locked:
            self._lock.acquire(blocking=False)
        attempts.expire(self._database, everything=True)
        for worker in roster.alive(self._database):
            roster.leave(self._database, worker.name)

    def _serve(self, rack: Rack, bell: threading.Event) -> None:
        while not self._worker.stopping.is_set():
            bell.clear()
            try:
                if not self._leading.wait(_POLL / 4):
                    continue
                if rack.run():
                    self.nudge()
                    self._ended.set()
                else:
                    bell.wait(_POLL * max(1, len(self._bells) / 4))
            except Exception:
                log.exception("A slot of the local pool failed, and will try again")
                self._worker.stopping.wait(HEARTBEAT)
