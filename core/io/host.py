"""What a long computation needs from whatever runs it."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


class Interrupted(BaseException):
    """The computation stopped on request, and its last checkpoint is where it resumes.

    Like `KeyboardInterrupt`, it passes through `except Exception`.
    """


class PeerLost(BaseException):
    """Another process of this computation has gone. The fault is not this one's to report."""


@dataclass(frozen=True)
class Node:
    """A worker's place in a computation on several. The one of number 0 leads."""

    number: int = 0
    #: The only address at which it may listen for the others, and that address's interface.
    address: str = "127.0.0.1"
    interface: str = "lo0" if sys.platform == "darwin" else "lo"


def usable_cores() -> list[int]:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


class Host:
    """Progress, cores and checkpoints. This base runs alone and keeps nothing.

    A worker passes a subclass that is wired to the farm.
    """

    #: Set when the computation should save a checkpoint, if it can, and raise `Interrupted`.
    stopping = False

    #: How often to save a checkpoint, which bounds the work that a crash loses.
    checkpoint_seconds = 60.0

    node = Node()

    #: The "address:port" that the leading node has announced, once that has reached this one.
    rendezvous: str | None = None

    @property
    def threads(self) -> int:
        """This computation's share of the cores. It changes as other jobs come and go."""
        return len(usable_cores())

    def raise_if_stopping(self) -> None:
        """Raise `Interrupted` if the computation has been asked to stop."""
        if self.stopping:
            raise Interrupted

    def progress(self, done: float, total: float, note: str = "") -> None:
        """Say how far the work is. Cheap enough to call at every step."""

    def save_checkpoint(self, write: Callable[[Path], None]) -> None:
        """Call `write` on an empty folder, and make that folder the last checkpoint.

        It may be called from any one thread at a time.
        """

    def announce(self, rendezvous: str) -> None:
        """Tell the other nodes where this one, which leads, waits for them."""

    def last_checkpoint(self) -> Path | None:
        """The read-only folder that this or an earlier attempt saved last."""
        return None
