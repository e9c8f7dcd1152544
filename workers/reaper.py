"""Brings back what was lost. Every Celery worker reaps, outside its slots, at each heartbeat."""

from mtfarm.db import attempts, backlog, roster
from mtfarm.db.database import Database
from mtfarm.db.store import Store


def reap(database: Database, store: Store) -> None:
    """Requeue the jobs of dead workers, and mark for publishing those whose message is gone."""
    attempts.expire(database, store)
    idle = (worker for worker in roster.alive(database) if worker.busy < worker.slots)
    for queue in {queue for worker in idle for queue in worker.queues}:
        backlog.forget_lost_messages(database, queue)
