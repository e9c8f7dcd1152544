"""Delivery through Celery: trying the broker, and topping up its queues from the backlog."""

import logging
import ssl
import time
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

from mtfarm.core.errors import InputError
from mtfarm.db import backlog, roster
from mtfarm.db.database import Database
from mtfarm.db.offers import Offer

log = logging.getLogger(__name__)

TASK = "mtfarm.run"

#: Messages to keep on the broker for each live slot of a queue, and for a whole queue.
_DEPTH, MOST_MESSAGES = 2, 256


def celery_app(broker: str) -> Any:
    """The farm's app. Celery is loaded only now, since a local farm has no use for it."""
    from mtfarm.workers.runtime.broker import FarmApp

    return FarmApp(broker)


def broker_fault(broker: str) -> Exception | None:
    """What keeps this machine from using the broker just now. Asking takes at most seconds."""
    options = {"socket_timeout": 2, "socket_connect_timeout": 2}
    try:
        with celery_app(broker) as app, app.connection(transport_options=options) as link:
            link.ensure_connection(max_retries=0, reraise_as_library_errors=False)
    except Exception as error:  # A bad URL, TLS and Redis itself each have errors of their own.
        return _explained(error)
    return None


def check_login(broker: str) -> None:
    """Refuse settings that no waiting would cure. A broker that is only away may come back."""
    from redis import AuthenticationError, ResponseError

    if isinstance(fault := broker_fault(broker), InputError):
        raise InputError(f"Cannot use the broker. {fault}")
    if isinstance(fault, AuthenticationError | ResponseError | ValueError):
        raise InputError(f"Cannot use the broker. Check MTFARM_BROKER and its password: {fault}")


def _explained(error: Exception) -> Exception:
    """The same error, or one that gives the remedy if a certificate caused it."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__context__
    if not isinstance(cause, ssl.SSLCertVerificationError):
        return error
    return InputError(
        f"Its certificate is refused: {cause.verify_message.rstrip('.')}. MTFARM_BROKER must have "
        "a host that the certificate names, and ?ssl_ca_certs=FILE for a private authority."
    )


class Publisher:
    """Commit first, then publish. A message that fails to go is sent again by the reaper."""

    def __init__(self, broker: str, database: Database) -> None:
        self._broker = broker
        self._database = database
        #: For each queue, its slots and what all its workers offer.
        self._crews: dict[str, tuple[int, Offer]] = {}
        self._next_count = self._next_call = 0.0
        #: `roster.pause` for the farm as it was last counted.
        self.pause = 0.0

    @cached_property
    def app(self) -> Any:
        return celery_app(self._broker)

    def idle(self, seconds: float) -> None:
        """Between a client's looks at a job."""
        time.sleep(seconds)

    def nudge(self) -> None:
        """Top each queue up to about twice its live slots, highest priority first."""
        for queue, (slots, common) in self._counted().items():
            depth = min(_DEPTH * slots, MOST_MESSAGES)
            self.send(backlog.mark_published(self._database, queue, common, depth), queue)

    def call(self, worker: str, queues: Sequence[str], free: int, offer: Offer) -> None:
        """Send a worker, for its free slots, jobs that some of its queues' workers cannot run.

        Finding none means reading the whole backlog, so it is then a while before the next look.
        """
        if not free or time.monotonic() < self._next_call:
            return
        self._next_call = time.monotonic() + self.pause
        for queue, (_, common) in self._counted().items():
            if queue in queues and offer & common != offer:
                if found := backlog.mark_called(self._database, queue, common, offer, free):
                    self._next_call = 0
                self.send(found, worker)

    def close(self) -> None:
        if "app" in vars(self):
            self.app.close()

    def _counted(self) -> dict[str, tuple[int, Offer]]:
        if not self._crews or time.monotonic() >= self._next_count:
            crews = roster.crews(self._database)
            self._crews = {
                queue: (
                    crew.slots,
                    reduce(Offer.__and__, (o for o in crew.offers if not o.in_reserve)),
                )
                for queue, crew in crews.items()
                if crew.slots
            }
            self.pause = roster.pause(sum(crew.workers for crew in crews.values()))
            self._next_count = time.monotonic() + self.pause
        return self._crews

    def send(self, jobs: list[Any], queue: str) -> None:
        """A message for each job, on a queue or to the worker of that name."""
        from kombu.exceptions import KombuError
        from redis import RedisError

        try:
            for job in jobs:
                self.app.send_task(
                    TASK, [job.id], queue=queue, ignore_result=True, add_to_parent=False
                )
        except (KombuError, RedisError, OSError) as error:
            why = _explained(error)
            log.warning("The broker is unreachable, so jobs wait in the database: %s", why)
