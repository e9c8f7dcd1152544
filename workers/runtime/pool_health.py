"""Whether a fault of a local home, such as a full disk, is worth ending a client's wait for."""

import logging

from mtfarm.db.sqlite import HomeFault

log = logging.getLogger(__name__)

#: A fault must last for this many heartbeats to end a wait, and for twice as many to be logged.
_LASTING = 3


class PoolHealth:
    """A job that is computing is left to go on, since the disk may have room again by its end."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self._computing = self._raised = False
        #: For how many heartbeats the fault has lasted: in all, and since a job last computed.
        self._faulty = self._stalled = 0

    @property
    def obstacle(self) -> str | None:
        """The fault, if it keeps every job from running."""
        return self.fault if self._stalled else None

    def note_progress(self, share: float, note: str) -> None:
        self._computing = True

    def review(self, fault: str | None) -> None:
        """Take in the fault that the pool has met since the last heartbeat, if any."""
        computing, self._computing = self._computing, False
        self._faulty = self._faulty + 1 if fault else 0
        self._stalled = self._stalled + 1 if fault and not computing else 0
        self.fault = fault
        self._raised &= bool(fault)
        if self._faulty == 2 * _LASTING and not self._raised:
            log.warning("%s", fault)

    def check(self) -> None:
        """Raise the obstacle, if it has lasted."""
        if (obstacle := self.obstacle) and self._stalled >= _LASTING:
            self._raised = True
            raise HomeFault(obstacle)
