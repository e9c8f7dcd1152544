"""What a local pool does while another process holds the home's lock."""

import logging
import time

from mtfarm.db import roster
from mtfarm.db.database import SILENCE, Database
from mtfarm.workers.runtime.pool_lock import PoolLock

log = logging.getLogger(__name__)

#: Seconds of silence after which a suspended holder loses the lock. They leave time to type `bg`.
_GRACE = 10.0


class Standby:
    def __init__(self, lock: PoolLock, database: Database) -> None:
        self._lock, self._database = lock, database
        #: Whether it has ever found the holder suspended.
        self.met_suspended = False
        self._silent_since: float | None = None
        self._named = False

    def watch(self) -> str | None:
        """Evict a suspended pool, and name any other holder that runs no jobs.

        Silence alone evicts nobody, since a busy or sleeping machine is silent too. Returns the
        fault that the holder reports, if any.
        """
        holder, note = self._lock.holder(), self._lock.note()
        if holder and holder.pid != note.get("pid"):
            note = {}  # The holder is `mtfarm move` or an older mtfarm, which expect no eviction.
        suspended = bool(holder and holder.suspended)
        self.met_suspended |= suspended
        fault: str | None = None if suspended else note.get("fault")
        if fault or any(worker.silent_seconds < _GRACE for worker in roster.alive(self._database)):
            self._silent_since, self._named = None, False
        elif holder and suspended and note:
            with self._database.transaction():  # Of the pools that stand by, only one may do this.
                if self._lock.holder() == holder:
                    self._lock.evict(holder)
                    log.warning("%s is suspended, so this one takes over the home's jobs.", holder)
        elif (suspended or self._silent_seconds() > SILENCE) and not self._named:
            self._named = True
            noted = "Process {pid} on {host}".format(**note) if note else "Another process"
            log.warning(
                "%s holds %s and runs no jobs, so this one must wait. If it is suspended, "
                "continue it with `fg` in its terminal, or end it with `kill -9`.",
                holder or noted,
                self._lock.path,
            )
        return fault

    def _silent_seconds(self) -> float:
        self._silent_since = self._silent_since or time.monotonic()
        return time.monotonic() - self._silent_since
