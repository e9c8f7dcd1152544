"""The local pool: with no broker, a client runs the home's jobs itself.

A file lock allows one pool for each home. The other clients' pools stand by, and one takes over
when the holder exits or is suspended. Whoever gets the lock takes back every running job, and needs
no leases. A holder that continues then finds its attempts void, and stands by in its turn.
"""

import logging
import threading
import time
from contextlib import suppress

from mtfarm.core.io.host import usable_cores
from mtfarm.db import attempts, roster
from mtfarm.db.capacity import fail_oversized
from mtfarm.db.database import Database
from mtfarm.db.sqlite import HomeFault
from mtfarm.db.store import Store
from mtfarm.workers.runtime import machine
from mtfarm.workers.runtime.pool_health import PoolHealth
from mtfarm.workers.runtime.pool_lock import PoolLock
from mtfarm.workers.runtime.settings import QUEUES, Settings
from mtfarm.workers.runtime.slot_pool import SlotPool
from mtfarm.workers.runtime.standby import Standby
from mtfarm.workers.runtime.worker import HEARTBEAT, Worker

log = logging.getLogger(__name__)

#: Seconds between looks for the lock, and for jobs that another client has submitted.
_POLL = 0.2


class LocalPool:
    """A `cpu` slot for each core and a `gpu` slot for each GPU. With no GPU, slots take both.

    A GPU is tried when it gets its first job, since most clients never need one.
    """

    def __init__(self, settings: Settings, database: Database, store: Store) -> None:
        assert database.file
        self._database, self._file = database, database.file
        self._lock, self._has_led = PoolLock(settings), False
        self.standby, self.health = Standby(self._lock, database), PoolHealth()
        self._leading, self._ended = threading.Event(), threading.Event()
        self._worker = worker = Worker(settings, database, store, "local")
        cores = [None] * len(usable_cores())
        try:
            gpus = machine.gpus()
        except machine.GpuFault as fault:
            # A slot stands for the GPUs, so that jobs are planned for one and fail with the cause.
            gpus, worker.driver_fault = [machine.Gpu("", "unusable GPU", None)], fault
        if gpus:
            worker.slot_pools += [SlotPool(worker, ["gpu"], gpus), SlotPool(worker, ["cpu"], cores)]
        else:
            worker.slot_pools += [SlotPool(worker, QUEUES, cores, one_trainer=True)]
        duties = [(pool, threading.Event()) for pool in worker.slot_pools for _ in pool.slots]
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
        with self._file.hurrying(), suppress(HomeFault):  # The next holder tidies up.
            for thread in [*self._servers, self._leader]:
                thread.join()
            if self._has_led:
                self._worker.close()
        self._lock.release()

    def _lead(self) -> None:
        """Get the lock, then keep the heartbeat."""
        pause = next_review = 0.0
        while not self._worker.stopping.wait(pause):
            pause = HEARTBEAT
            if reviewing := time.monotonic() >= next_review:
                next_review = time.monotonic() + HEARTBEAT
                self._review_faults()
            try:
                if self._leading.is_set() and not self._lock.held:
                    self._leading.clear()
                    roster.leave(self._database, self._worker.name)
                if self._leading.is_set():
                    self._worker.beat()
                    fail_oversized(self._database)  # A local farm will get no other devices.
                elif self._lock.acquire():
                    self._take_over()
                    pause = 0
                else:
                    if reviewing and (fault := self.standby.watch()):
                        self._file.fault = fault
                    pause = _POLL
            except HomeFault:
                pass  # The next review finds it.
            except OSError as error:
                self._file.fault = (
                    f"Cannot lock {self._lock.path}: {error.strerror}. "
                    "Jobs run only in a home that you may write, and that has room."
                )
            except Exception:
                log.exception("The local pool cannot reach its home, and will try again")

    def _take_over(self) -> None:
        try:
            attempts.expire(self._database, everything=True)
            for worker in roster.alive(self._database):
                roster.leave(self._database, worker.name)
            self._worker.beat()
        except Exception:
            self._lock.release()  # Another user's pool may be able to write where this one cannot.
            raise
        self._has_led = True
        self._leading.set()

    def _review_faults(self) -> None:
        fault, self._file.fault = self._file.fault, None
        if not fault and (trouble := self._worker.trouble):
            fault = f"{trouble} This home can run no job until that is mended."
        self.health.review(fault)
        self._lock.leave_note(self.health.obstacle)

    def _serve(self, pool: SlotPool, bell: threading.Event) -> None:
        while not self._worker.stopping.is_set():
            bell.clear()
            try:
                if not self._leading.wait(_POLL / 4):
                    continue
                if self._lock.held and pool.run(report=self.health.note_progress):
                    self.nudge()
                    self._ended.set()
                else:
                    bell.wait(_POLL * max(1, len(self._bells) / 4))
            except HomeFault:
                self._worker.stopping.wait(_POLL)
            except Exception:
                log.exception("A slot of the local pool failed, and will try again")
                self._worker.stopping.wait(HEARTBEAT)
