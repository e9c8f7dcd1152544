"""Brings back what was lost. Every Celery worker reaps, outside its slots, after a heartbeat."""

import time

from mtfarm.db import attempts, backlog
from mtfarm.db.database import Database
from mtfarm.workers.runtime.worker import HEARTBEAT, Worker


class Reaper:
    """After a heartbeat that failed or hung, it takes no job for the length of a lease.

    The database may have been away, and then healthy workers have yet to renew their leases.
    """

    def __init__(self, database: Database, worker: Worker) -> None:
        self._database, self._worker = database, worker
        self._unanswered_since: float | None = None
        self._calm_until = self._next_look = 0.0

    def beat_and_reap(self, pause: float) -> None:
        """Requeue the jobs of dead workers, and mark for publishing those whose message is gone."""
        self._unanswered_since = self._unanswered_since or time.monotonic()
        self._worker.beat()
        if (now := time.monotonic()) - self._unanswered_since >= HEARTBEAT:
            self._calm_until = now + self._worker.settings.lease_seconds
        self._unanswered_since = None
        if now < self._next_look:
            return
        self._next_look = now + pause
        if now >= self._calm_until:
            attempts.expire(self._database)
        for pool in self._worker.slot_pools:
            free, offer = pool.vacancy()
            for queue in pool.queues if free and self._worker.available else ():
                backlog.forget_lost_messages(self._database, queue, offer)
