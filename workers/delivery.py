"""Delivery through Celery: the app, and topping up its queues from the database's backlog."""

import logging
import time
from collections import Counter
from functools import cached_property
from typing import Any

from mtfarm.db import backlog, roster
from mtfarm.db.database import Database

log = logging.getLogger(__name__)

TASK = "mtfarm.run"

#: Messages to keep on the broker for each live slot of a queue.
_DEPTH = 2


def celery_app(broker: str) -> Any:
    """Messages are acknowledged on receipt: leases, not the broker, bring a lost job back."""
    from celery import Celery

    app = Celery("mtfarm", broker=broker, set_as_current=False, fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_acks_late=False,
        task_publish_retry=False,
        task_send_sent_event=False,
        worker_send_task_events=True,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "global_keyprefix": "mtfarm:",
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            "health_check_interval": 10,
        },
    )
    return app


class Publisher:
    """Commit first, then publish. A message that fails to go is sent again by the reaper."""

    def __init__(self, broker: str, database: Database) -> None:
        self._broker = broker
        self._database = database
        self._slots: Counter[str] = Counter()
        self._counted = 0.0

    @cached_property
    def app(self) -> Any:
        return celery_app(self._broker)

    def nudge(self) -> None:
        """Top each queue up to about twice its live slots, highest priority first."""
        if not self._slots or time.monotonic() - self._counted > 1:
            self._slots, self._counted = roster.slots_by_queue(self._database), time.monotonic()
        for queue, slots in self._slots.items():
            for job in backlog.mark_published(self._database, queue, _DEPTH * slots):
                if not self._send(job, queue):
                    return

    def close(self) -> None:
        if "app" in vars(self):
            self.app.close()

    def _send(self, job: Any, queue: str) -> bool:
        from kombu.exceptions import KombuError
        from redis import RedisError

        try:
            # Flower shows `shadow` as the task's name, and `argsrepr` as its arguments.
            self.app.send_task(
                TASK,
                [job.id],
                queue=queue,
                shadow=job.kind,
                argsrepr=job.subject,
                kwargsrepr=f"job {job.id}",
                ignore_result=True,
            )
        except (KombuError, RedisError, OSError) as error:
            log.warning("The broker is unreachable, so jobs wait in the database: %s", error)
            return False
        return True
