"""Brings back what was lost. Every Celery worker reaps, outside its slots, at each heartbeat."""

import time

from mtfarm.db import attempts, backlog, roster
from mtfarm.db.database import Database
from mtfarm.db.store import Store
from mtfarm.workers.worker import HEARTBEAT, Worker


class Reaper:
    """After a heartbeat that failed or hung, it takes no job for the length of a lease.

    The database may have been away, and then healthy workers have yet to renew their leases.
    """

    def __init__(self, database: Database, store: Store, worker: Worker) -> None:
        self._database, self._store, self._worker = database, store, worker
        self._unanswered_since: float | None = None
        self._calm_until = 0.0

    def beat_and_reap(self) -> None:
        """Requeue the jobs of dead workers, and mark for publishing those whose message is gone."""
        self._unanswered_since = self._unanswered_since or time.monotonic()
        self._worker.beat()
        if (now := time.monotonic()) - self._unanswered_since >= HEARTBEAT:
            self._calm_until = now + self._worker.settings.lease_seconds
        self._unanswered_since = None
        if now >= self._calm_until:
            attempts.expire(self._database, self._store)
        idle = (worker for worker in roster.alive(self._database) if worker.busy < worker.slots)
        for queue in {queue for worker in idle for queue in worker.queues}:
            backlog.forget_lost_messages(self._database, queue)
