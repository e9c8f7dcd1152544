"""Brings back what was lost. Every Celery worker reaps, outside its slots, at each heartbeat."""

import time

from mtfarm.db import attempts, backlog, roster
from mtfarm.db.database import Database
from mtfarm.db.store import Store
from mtfarm.workers.worker import HEARTBEAT


class Reaper:
    """After it has missed a heartbeat, it takes no job for the length of a lease.

    The database may have been away, and then healthy workers have yet to renew their leases.
    """

    def __init__(self, database: Database, store: Store, lease: float) -> None:
        self._database, self._store, self._lease = database, store, lease
        self._last = self._calm_until = time.monotonic()

    def reap(self) -> None:
        """Requeue the jobs of dead workers, and mark for publishing those whose message is gone."""
        if (now := time.monotonic()) - self._last > 1.5 * HEARTBEAT:
            self._calm_until = now + self._lease
        self._last = now
        if now >= self._calm_until:
            attempts.expire(self._database, self._store)
        idle = (worker for worker in roster.alive(self._database) if worker.busy < worker.slots)
        for queue in {queue for worker in idle for queue in worker.queues}:
            backlog.forget_lost_messages(self._database, queue)
