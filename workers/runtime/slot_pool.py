"""The slots of a worker that serve the same queues, and which of them a job gets."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from mtfarm.core.io.host import usable_cores
from mtfarm.db.attempts import Attempt
from mtfarm.db.offers import Offer
from mtfarm.workers.job import EDITION, Json
from mtfarm.workers.kinds import KINDS
from mtfarm.workers.runtime import machine
from mtfarm.workers.runtime.address import network_of
from mtfarm.workers.runtime.slot import Report, Slot

if TYPE_CHECKING:
    from mtfarm.workers.runtime.worker import Worker

#: Jobs whose model is loaded go before others that are as urgent, but not for longer than this.
AFFINITY = 60.0


class SlotPool:
    """A slot for each of `devices`, which are all GPUs or all `None`, for the CPU.

    A job takes a slot for each GPU that it needs. On the CPU it takes one, whatever its ranks.
    With `one_trainer`, only one job that wants a whole device runs at a time.
    """

    def __init__(
        self,
        worker: "Worker",
        queues: Sequence[str],
        devices: Sequence[machine.Gpu | None],
        *,
        one_trainer: bool = False,
    ) -> None:
        self.all_queues = tuple(queues)
        self.slots = [Slot(worker, gpu) for gpu in devices]
        self._worker = worker
        self._changed = threading.Condition()
        #: The slot that was used last, whose runner is warm, comes first.
        self._free = list(self.slots)
        self._memory = machine.memory() >> 20
        self._on_cpu = (self._memory,) * len(usable_cores()) if "gpu" in queues else (0,)
        trainers = {kind.computation() for kind in KINDS.values() if kind.exclusive and one_trainer}
        self._trainers, self._barred = frozenset(trainers), frozenset[str]()
        self.whole = self._offer(self.slots)
        self.network = network_of(worker.node, gpus=any(devices))
        self._volunteer = worker.volunteer(self.network)
        #: Its parts in gangs that have formed, with their slots, until `run` is called for them.
        self._drafted: dict[str, tuple[Attempt, list[Slot]]] = {}
        self._preferring_until = 0.0

    @property
    def queues(self) -> tuple[str, ...]:
        """Those that it serves now, which for a worker in reserve leaves out `gpu`."""
        return tuple(q for q in self.all_queues if q != "gpu" or not self._worker.in_reserve)

    def vacancy(self) -> tuple[int, Offer]:
        """How many slots are free, and what they offer."""
        return len(free := list(self._free)), self._offer(free)

    def run(
        self,
        job_id: str | None = None,
        report: Report = lambda *_: None,
        like: Any = None,
        claimed: Callable[[Any], None] = lambda _: None,
    ) -> tuple[Any, Json] | None:
        """Run that job, or one `like` this, or the most urgent. Returns its row and its end.

        `claimed` gets the row before the job starts.
        """
        with self._changed:
            if not (taken := self._drafted.pop(job_id or "", None) or self._take(job_id, like)):
                return None
            attempt, (first, *others) = taken
            if training := attempt.job.code in self._trainers:
                self._barred = self._trainers
        try:
            claimed(attempt.job)
            return attempt.job, first.run(attempt, report, others)
        finally:
            with self._changed:
                self._free = [first, *others, *self._free]
                self._barred = frozenset() if training else self._barred
                self._changed.notify_all()

    def muster(self) -> list[Any]:
        """Volunteer for a job on several workers. Returns those that `run` must now be given."""
        with self._changed:
            if self._worker.available:
                self._seat(self._volunteer.offer(self.queues, self._offer(self._free), self.whole))
                self._worker.claims.awaited = self._volunteer.awaited
            else:
                self._seat(self._volunteer.withdraw())
                self._worker.claims.awaited = None
            for job_id, (attempt, _) in list(self._drafted.items()):
                if not attempt.renew(0, "gathering its workers"):
                    self._unseat(job_id)
            return [attempt.job for attempt, _ in self._drafted.values()]

    def close(self) -> None:
        """Wait for the jobs to end, and stop the runners."""
        with self._changed:
            self._seat(self._volunteer.withdraw())
            for job_id in list(self._drafted):
                self._unseat(job_id)
            self._changed.wait_for(lambda: len(self._free) == len(self.slots))
        for slot in self.slots:
            slot.close()

    def _take(self, job_id: str | None, like: Any) -> tuple[Attempt, list[Slot]] | None:
        if not self._worker.available:
            return None
        self._seat(self._volunteer.withdraw())
        offers, claims = (self._offer(self._free), self.whole), self._worker.claims
        if like:
            attempt = claims.take_sibling(like, *offers)
        elif job_id:
            attempt = claims.take(job_id, *offers, self._preferred())
        else:
            attempt = (
                claims.take_next(self.queues, *offers, self._preferred()) if self._free else None
            )
        return (attempt, self._reserve(attempt.job)) if attempt else None

    def _preferred(self) -> frozenset[str]:
        """The models that the free slots hold, but for one job in every `AFFINITY` seconds."""
        if (now := time.monotonic()) >= self._preferring_until:
            self._preferring_until = now + AFFINITY
            return frozenset()
        return frozenset().union(*(slot.loaded for slot in self._free))

    def _reserve(self, job: Any) -> list[Slot]:
        slots = self._choose(job)
        self._free = [slot for slot in self._free if slot not in slots]
        return slots

    def _seat(self, member: Attempt | None) -> None:
        if member:
            if member.job.id in self._drafted:  # That was for an attempt that has since been lost.
                self._unseat(member.job.id)
            self._drafted[member.job.id] = member, self._reserve(member.job)

    def _unseat(self, job_id: str) -> None:
        attempt, slots = self._drafted.pop(job_id)
        self._free += slots
        attempt.release()

    def _offer(self, slots: Sequence[Slot]) -> Offer:
        gpus = sorted((self._mebibytes(slot) for slot in _one_for_each_gpu(slots)), reverse=True)
        memories = self._on_cpu if slots and not slots[0].gpu else tuple(gpus)
        codes = self._worker.codes - self._barred if self._barred else self._worker.codes
        return Offer(EDITION, codes, memories)

    def _choose(self, job: Any) -> list[Slot]:
        """A slot that holds its model, or else the smallest GPUs, which keeps large ones free."""
        free = sorted(self._free, key=lambda slot: job.loads not in slot.loaded)
        if not free[0].gpu:
            return free[:1]
        large = (s for s in _one_for_each_gpu(free) if self._mebibytes(s) >= job.memory)
        ranked = sorted(large, key=lambda s: (job.loads not in s.loaded, self._mebibytes(s)))
        return ranked[: job.devices]

    def _mebibytes(self, slot: Slot) -> int:
        """A GPU that reports no memory of its own, such as a unified one, has the machine's."""
        return (slot.gpu and slot.gpu.mebibytes) or self._memory


def _one_for_each_gpu(slots: Sequence[Slot]) -> list[Slot]:
    firsts: dict[machine.Gpu | None, Slot] = {}
    for slot in slots:
        firsts.setdefault(slot.gpu, slot)
    return list(firsts.values())
