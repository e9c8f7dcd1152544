"""What a worker offers, and so which jobs it may run.

A job's row says what it needs: its `code`, which names its kind and version; the `edition` of
mtfarm that recorded it; and a number of `devices`, each with so many MiB of `memory`. A job
with several `nodes` needs that of each, and is taken as `gangs.py` says.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa

from mtfarm.db.sql import listed

#: For so many minutes after the last GPU worker has gone, the `gpu` queue waits for it to return.
RESTART_MINUTES = 5

IN_RESERVE = (
    "Workers without GPUs leave the gpu queue to those that have them, until none of those has "
    f"been alive for {RESTART_MINUTES} minutes."
)


@dataclass(frozen=True)
class Offer:
    edition: int
    codes: frozenset[str]
    #: The MiB of each device, the largest first.
    memories: tuple[int, ...]
    #: Whether its worker has no GPU, and leaves the queue to workers that have.
    in_reserve: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any], in_reserve: bool = False) -> Self:
        codes, memories = frozenset(stored["codes"]), tuple(stored["memories"])
        return cls(stored["edition"], codes, memories, in_reserve)

    def to_json(self) -> dict[str, Any]:
        return {"edition": self.edition, "codes": sorted(self.codes), "memories": self.memories}

    def __and__(self, other: "Offer") -> "Offer":
        """What both offer."""
        memories = tuple(map(min, self.memories, other.memories))
        return Offer(min(self.edition, other.edition), self.codes & other.codes, memories)

    def computes(self, job: Any) -> bool:
        return job.edition <= self.edition and job.code in self.codes

    def has_room_for(self, job: Any) -> bool:
        return bool(sum(memory >= job.memory for memory in self.memories) >= job.devices)

    def takes(self, job: Any) -> bool:
        return self.computes(job) and self.has_room_for(job)

    def fits(self, jobs: sa.FromClause) -> sa.ColumnElement[bool]:
        """`takes`, as a condition on the table of jobs, for those that run on one worker."""
        counts = {memory: count for count, memory in enumerate(self.memories, 1)}
        room = ((jobs.c.devices <= count) & (jobs.c.memory <= m) for m, count in counts.items())
        known = (jobs.c.edition <= self.edition) & listed(jobs.c.code, sorted(self.codes))
        return sa.or_(sa.false(), *room) & known & (jobs.c.nodes == 1)


def obstacle(job: Any, offers: Sequence[Offer]) -> str | None:
    """Why none of the offers on a job's queue will do, if none will."""
    why = _shortfall(job, [offer for offer in offers if not offer.in_reserve])
    held_back = any(offer.in_reserve and offer.takes(job) for offer in offers)
    return f"{IN_RESERVE} {why}" if why and held_back else why


def _shortfall(job: Any, offers: Sequence[Offer]) -> str | None:
    if not offers:
        return (
            f"No worker is taking jobs from the {job.queue} queue. "
            f"Start one with: mtfarm worker --queue {job.queue}"
        )
    if not (able := [offer for offer in offers if offer.computes(job)]):
        if all(offer.edition < job.edition for offer in offers):
            return f"A newer mtfarm asked for it. Upgrade the workers of the {job.queue} queue."
        return (
            f"No worker of the {job.queue} queue has the code of {job.code!r}. Install the "
            "client's mtfarm and tools there, or ask for the job again with the workers' mtfarm."
        )
    if any(offer.has_room_for(job) for offer in able):
        return None
    needs, most = _devices(job.devices, job.memory), max(offer.memories for offer in able)
    why = f"It needs {needs} on one machine. The largest has {_devices(len(most), most[-1])}."
    hint = " The devices of gpus= are GPUs, or the cores of a worker that has none."
    return why + hint if job.devices > len(most) else why


def _devices(count: int, memory: int) -> str:
    return f"{count} device{'s' * (count != 1)}" + f" of {memory / 1024:.1f} GiB" * (memory >= 100)
