"""`mtfarm flower`: Flower on the farm's broker, read-only, and private unless it has a password.

Flower's own command would read `FLOWER_*` variables and execute any `flowerconfig.py` in the
working folder, so its application is started directly.
"""

import asyncio
import hmac
import ipaddress
import logging
import os
import signal
from base64 import b64encode
from typing import Any

from flower.app import Flower
from flower.options import default_options as options
from flower.urls import settings as web_settings
from flower.views.tasks import TASK_COLUMNS
from tornado.httputil import HTTPServerRequest
from tornado.log import enable_pretty_logging
from tornado.web import RedirectHandler, RequestHandler

from mtfarm.core.errors import InputError
from mtfarm.workers.runtime.delivery import celery_app, check_login
from mtfarm.workers.runtime.settings import Settings

log = logging.getLogger(__name__)

#: Flower's columns, headed by what `task_events.py` puts in them. It sorts by `received`.
_COLUMNS = {
    "name": "Kind",
    "kwargs": "Job",
    "args": "Subject",
    "state": "State",
    "result": "Result",
    "received": "Started",
    "runtime": "Runtime",
    "worker": "Worker",
    "uuid": "Attempt",
}


class _AskForPassword(RequestHandler):
    def check_xsrf_cookie(self) -> None:
        """A form without the password gets the same answer as any other request."""

    def prepare(self) -> None:
        self.set_status(401)
        self.set_header("WWW-Authenticate", 'Basic realm="flower"')
        self.finish("Access denied")


class _FarmFlower(Flower):  # type: ignore[misc]
    """Flower that opens on its tasks, and has one check of the password before all its routes.

    Flower checks page by page, and leaves out several, such as `/metrics`.
    """

    def find_handler(self, request: HTTPServerRequest, **more: Any) -> Any:
        if request.path != "/healthcheck" and not self._admits(request):
            return self.get_handler_delegate(request, _AskForPassword)
        if request.path == "/":
            to_tasks = {"url": "/tasks", "permanent": False}
            return self.get_handler_delegate(request, RedirectHandler, to_tasks)
        return super().find_handler(request, **more)

    def _admits(self, request: HTTPServerRequest) -> bool:
        if not self.options.basic_auth:
            return True
        expected = b"Basic " + b64encode(self.options.basic_auth[0].encode())
        return hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected)


def serve(settings: Settings, address: str, port: int, basic_auth: str | None) -> None:
    """Run until SIGTERM or Ctrl-C, and then save the history of tasks."""
    if not settings.broker:
        raise InputError(
            "Flower watches a shared farm, and needs MTFARM_DB, MTFARM_BROKER and MTFARM_STORE. "
            "On one machine, use `mtfarm status`."
        )
    if not basic_auth and not _is_loopback(address):
        raise InputError(
            f"Anyone could open Flower on {address!r}. Add --basic-auth USER:PASSWORD."
        )
    if basic_auth and (":" not in basic_auth or "," in basic_auth or not basic_auth.isascii()):
        raise InputError("--basic-auth must be USER:PASSWORD, in ASCII and with no comma.")
    check_login(settings.broker)
    settings.cache.mkdir(parents=True, exist_ok=True)
    # Flower's pages read some too. With FLOWER_UNAUTHENTICATED_API, any web site could read them.
    for name in [name for name in os.environ if name.startswith(("FLOWER_", "CELERY_"))]:
        del os.environ[name]
    options.address, options.port = address, port
    options.basic_auth = [basic_auth] if basic_auth else []
    options.read_only = options.persistent = True
    options.db, options.state_save_interval = str(settings.cache / f"flower-{port}"), 30_000
    options.purge_offline_workers = 600
    options.tasks_columns = ",".join(_COLUMNS)
    TASK_COLUMNS.update(_COLUMNS)

    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    flower = _FarmFlower(options, celery_app(settings.broker), **web_settings)
    try:
        flower.start_http_server()
    except OSError as error:
        raise InputError(
            f"Flower cannot listen on port {port} of {address}: {error.strerror}. "
            "Give another --port or --address."
        ) from None
    for number in signal.SIGTERM, signal.SIGINT:
        loop.add_signal_handler(number, loop.stop)
    enable_pretty_logging()
    logging.getLogger("tornado.access").disabled = True
    log.info("Flower is at http://%s:%d", f"[{address}]" if ":" in address else address, port)
    flower.start()
    flower.stop()


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
