"""The slots of a worker that serve the same queues, and which of them a job gets."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mtfarm.core.host import usable_cores
from mtfarm.db.offers import Offer
from mtfarm.workers import machine
from mtfarm.workers.job import EDITION, Json
from mtfarm.workers.kinds import KINDS
from mtfarm.workers.slot import Report, Slot

if TYPE_CHECKING:
    from mtfarm.workers.worker import Worker


class Rack:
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
        self.queues = tuple(queues)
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

    def vacancy(self) -> tuple[int, Offer]:
        """How many slots are free, and what they offer."""
        return len(free := list(self._free)), self._offer(free)

    def run(
        self, job_id: str | None = None, report: Report = lambda *_: None, like: Any = None
    ) -> tuple[Any, Json] | None:
        """Run that job, or one `like` this, or the most urgent. Returns its row and its end."""
        with self._changed:
            if not self._worker.available:
                return None
            offers, claims = (self._offer(self._free), self.whole), self._worker.claims
            attempt = claims.take(job_id, *offers) if job_id else None
            if like:
                attempt = claims.take_sibling(like, *offers)
            elif not job_id and self._free:
                attempt = claims.take_next(self.queues, *offers)
            if not attempt:
                return None
            first, *others = slots = self._choose(attempt.job)
            self._free = [slot for slot in self._free if slot not in slots]
            if training := attempt.job.code in self._trainers:
                self._barred = self._trainers
        try:
            return attempt.job, first.run(attempt, report, others)
        finally:
            with self._changed:
                self._free = slots + self._free
                self._barred = frozenset() if training else self._barred
                self._changed.notify_all()

    def close(self) -> None:
        """Wait for the jobs to end, and stop the runners."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._free) == len(self.slots))
        for slot in self.slots:
            slot.close()

    def _offer(self, slots: Sequence[Slot]) -> Offer:
        gpus = sorted((self._mebibytes(slot) for slot in _one_for_each_gpu(slots)), reverse=True)
        memories = self._on_cpu if slots and not slots[0].gpu else tuple(gpus)
        codes = self._worker.codes - self._barred if self._barred else self._worker.codes
        return Offer(EDITION, codes, memories)

    def _choose(self, job: Any) -> list[Slot]:
        """The smallest GPUs that will do, so that large ones stay free for jobs that need them."""
        if not self._free[0].gpu:
            return self._free[:1]
        large = (s for s in _one_for_each_gpu(self._free) if self._mebibytes(s) >= job.memory)
        return sorted(large, key=self._mebibytes)[: job.devices]

    def _mebibytes(self, slot: Slot) -> int:
        """A GPU that reports no memory of its own, such as a unified one, has the machine's."""
        return (slot.gpu and slot.gpu.mebibytes) or self._memory


def _one_for_each_gpu(slots: Sequence[Slot]) -> list[Slot]:
    firsts: dict[machine.Gpu | None, Slot] = {}
    for slot in slots:
        firsts.setdefault(slot.gpu, slot)
    return list(firsts.values())
