"""A worker's presence in the farm: its row in `workers`, its health and its share of the cores."""

import logging
import secrets
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Interrupted, Node, usable_cores
from mtfarm.db import losses, roster, views
from mtfarm.db.claims import Claims
from mtfarm.db.database import Database
from mtfarm.db.gangs import Volunteer
from mtfarm.db.offers import IN_RESERVE
from mtfarm.db.store import Store
from mtfarm.workers import tools
from mtfarm.workers.job import Json
from mtfarm.workers.kinds import KINDS
from mtfarm.workers.kinds.systems import tools as tool_jobs
from mtfarm.workers.runtime import environment, machine
from mtfarm.workers.runtime.gpu_check import check_gpus
from mtfarm.workers.runtime.settings import Settings
from mtfarm.workers.runtime.slot_pool import SlotPool

log = logging.getLogger(__name__)

#: Seconds between a worker's heartbeats.
HEARTBEAT = 2.0

#: Seconds between tries of a broken GPU, each of which loads PyTorch.
GPU_PAUSE = 5.0

#: A disk with fewer free bytes is taken to be full.
_ROOM = 64 << 20


class Worker:
    """Its owner fills `slot_pools`, of which the first serves the `gpu` queue, if any does."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        store: Store,
        role: str,
        node: Node | None = None,
    ) -> None:
        environment.owners_patterns()  # A bad list stops the worker now, and not each of its jobs.
        self.name = f"{role}-{secrets.token_hex(3)}@{socket.gethostname()}"
        self.settings = settings
        self.store = store
        self.node = node or Node()
        self.slot_pools: list[SlotPool] = []
        self.claims = Claims(database, self.name, settings.lease_seconds)
        self.codes = frozenset(kind.computation() for kind in KINDS.values()) | tool_jobs.codes()
        #: Once set, jobs save checkpoints and go back to the queue.
        self.stopping = threading.Event()
        self.draining = False
        #: Whether it has no GPU, and leaves the `gpu` queue to workers that have.
        self.in_reserve = False
        #: Why a local pool could not list its GPUs.
        self.driver_fault: machine.GpuFault | None = None
        self._working: set[machine.Gpu] = set()
        #: What each resting slot's thread waits to see mended.
        self._troubles: dict[int, str] = {}
        self._database = database
        self._machine = machine.core_group()
        self._counted, self._running = 0.0, 0
        self._facts = {"name": self.name, "machine": self._machine, "memory": machine.memory()}
        self._facts |= {"versions": machine.versions(), "tools": tools.descriptions()}

    @property
    def trouble(self) -> str | None:
        return min(self._troubles.copy().values(), default=None)

    @property
    def available(self) -> bool:
        return not (self.stopping.is_set() or self.draining or self.trouble)

    def beat(self) -> None:
        slots = [slot for pool in self.slot_pools for slot in pool.slots]
        row = self._facts | {"slots": len(slots), "offer": self.slot_pools[0].whole.to_json()}
        row["queues"] = sorted(queue for pool in self.slot_pools for queue in pool.all_queues)
        row["devices"] = [asdict(gpu) for gpu in dict.fromkeys(s.gpu for s in slots) if gpu]
        row["network"] = self.slot_pools[0].network
        self.draining = roster.beat(self._database, row | {"trouble": self.trouble})
        if self.claims.stands_in and roster.gpus_joined(self._database) != self.in_reserve:
            self.in_reserve = not self.in_reserve
            log.info(
                IN_RESERVE
                if self.in_reserve
                else "No GPU worker is left, so the gpu queue runs here."
            )

    def volunteer(self, network: str) -> Volunteer:
        return Volunteer(self._database, self.name, network, self.settings.lease_seconds)

    def threads_each(self) -> int:
        """The cores, divided among the jobs that any worker is running on them."""
        if (now := time.monotonic()) - self._counted > 0.9:
            self._counted, self._running = now, roster.running_on(self._database, self._machine)
        return max(1, len(usable_cores()) // max(1, self._running))

    def survey(self, since: float | None) -> Json:
        return roster.survey(self._database, since)

    def cpu_fallback(self) -> str | None:
        """What to tell of a job of the `gpu` queue that ran on this CPU, in a farm with GPUs."""
        if self.settings.home or not roster.had_gpus(self._database):
            return None
        return (
            f"Work of the gpu queue ran on the CPU of {socket.gethostname()}, since none of the "
            "farm's GPU workers was alive when it began."
        )

    def earlier(self, kind: str, input_id: str) -> list[tuple[Json, Json]]:
        return views.last_results(self._database, kind, input_id)

    def try_gpus(
        self,
        gpus: Collection[machine.Gpu],
        waiting: Callable[[], object] = lambda: None,
        *,
        again: bool = False,
    ) -> None:
        """Raise `GpuFault` unless they all compute. One that has passed is tried only `again`."""

        def wait() -> None:
            if self.stopping.is_set():
                raise Interrupted
            waiting()

        if gpus and self.driver_fault:
            raise self.driver_fault
        if again:
            self._working.difference_update(gpus)
        check_gpus([gpu for gpu in dict.fromkeys(gpus) if gpu not in self._working], wait)
        self._working.update(gpus)

    def examine(self) -> str | None:
        """What would make any job fail here, if anything: a full disk, or the store."""
        try:
            cache = None if self.store.folder else self.settings.cache
            for folder in (Path(tempfile.gettempdir()), self.store.folder, cache):
                if folder and folder.exists() and shutil.disk_usage(folder).free < _ROOM:
                    return f"The disk of {folder} is full."
            if not self.settings.home:
                losses.check_store(self._database, self.store)
            self.store.write(probe := f"probes/{secrets.token_hex(8)}", b"probe")
            self.store.remove(probe)
        except (OSError, InputError) as error:
            return str(error)
        return None

    def rest(self, trouble: str, gpus: Collection[machine.Gpu] = ()) -> None:
        """Take no job until the machine is well again, and these broken GPUs too."""
        log.warning("Taking no jobs for now. %s", trouble)
        self._troubles[slot := threading.get_ident()] = trouble
        try:
            while not self.stopping.wait(GPU_PAUSE if gpus else HEARTBEAT):
                try:
                    self.try_gpus(gpus)
                    found = self.examine()
                except machine.GpuFault as fault:
                    found = str(fault)
                except Interrupted:
                    return
                if not found:
                    return
                self._troubles[slot] = found
        finally:
            del self._troubles[slot]

    def close(self) -> None:
        for pool in self.slot_pools:
            pool.close()
        roster.leave(self._database, self.name)
