"""What a long computation needs from whatever runs it."""

import os
from collections.abc import Callable
from pathlib import Path

#: The logger that is told, with `True` or `False`, when kernels start or stop being compiled.
COMPILING_LOG = "mtfarm.compiling"


class Interrupted(BaseException):
    """The computation stopped on request, and its last checkpoint is where it resumes.

    Like `KeyboardInterrupt`, it passes through `except Exception`.
    """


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

    @property
    def threads(self) -> int:
        """This computation's share of the cores. It changes as other jobs come and go."""
        return len(usable_cores())

    def progress(self, done: float, total: float, note: str = "") -> None:
        """Say how far the work is. Cheap enough to call at every step."""

    def save_checkpoint(self, write: Callable[[Path], None]) -> None:
        """Call `write` on an empty folder, and make that folder the last checkpoint."""

    def last_checkpoint(self) -> Path | None:
        """The read-only folder that this or an earlier attempt saved last."""
        return None
