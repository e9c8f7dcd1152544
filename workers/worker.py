"""A worker's presence in the farm: its slots, its row in `workers` and its share of the cores."""

import secrets
import socket
import threading
from collections.abc import Sequence
from dataclasses import asdict

from mtfarm.core.host import usable_cores
from mtfarm.db import roster
from mtfarm.db.attempts import Claims
from mtfarm.db.database import Database
from mtfarm.db.store import Store
from mtfarm.workers import machine
from mtfarm.workers.job import Json
from mtfarm.workers.settings import Settings
from mtfarm.workers.slot import Slot

#: Seconds between a worker's heartbeats.
HEARTBEAT = 2.0


class Worker:
    """Has a slot for each of `devices`, in which `None` stands for the CPU."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        store: Store,
        queues: Sequence[str],
        devices: Sequence[machine.Gpu | None],
    ) -> None:
        role = "+".join(queues) if settings.broker else "local"
        self.name = f"{role}-{secrets.token_hex(3)}@{socket.gethostname()}"
        self.settings = settings
        self.queues = queues
        self.slots = [Slot(self, gpu.uuid if gpu else "") for gpu in devices]
        self.claims = Claims(database, store, self.name, settings.lease_seconds)
        #: Once set, jobs save checkpoints and go back to the queue.
        self.stopping = threading.Event()
        self._database = database
        self._machine = machine.core_group()
        self._devices = [asdict(gpu) for gpu in dict.fromkeys(devices) if gpu]
        self._versions = machine.versions()

    def beat(self) -> None:
        row = {"name": self.name, "machine": self._machine, "memory": machine.memory()}
        row |= {"queues": list(self.queues), "slots": len(self.slots), "devices": self._devices}
        roster.beat(self._database, row | {"versions": self._versions})

    def threads_each(self) -> int:
        """The cores, divided among the jobs that any worker is running on them."""
        running = roster.running_on(self._database, self._machine)
        return max(1, len(usable_cores()) // max(1, running))

    def survey(self, since: float | None) -> Json:
        return roster.survey(self._database, since)

    def close(self) -> None:
        for slot in self.slots:
            slot.close()
        roster.leave(self._database, self.name)
