"""`mtfarm flower`: Flower on the farm's broker, read-only, and private unless it has a password."""

import asyncio
import ipaddress
import os
import signal
import socket

from mtfarm.core.errors import InputError
from mtfarm.workers.delivery import celery_app, check_login
from mtfarm.workers.settings import Settings


def serve(settings: Settings, address: str, port: int, basic_auth: str | None) -> None:
    if not settings.broker:
        raise InputError(
            "Flower watches a shared farm, and needs MTFARM_DB, MTFARM_BROKER and MTFARM_STORE. "
            "On one machine, use `mtfarm status`."
        )
    if not basic_auth and not _is_loopback(address):
        raise InputError(
            f"Anyone could open Flower on {address!r}. Add --basic-auth USER:PASSWORD."
        )
    if basic_auth:
        if ":" not in basic_auth or "," in basic_auth:
            raise InputError("--basic-auth must be USER:PASSWORD, with no comma.")
        os.environ["FLOWER_BASIC_AUTH"] = basic_auth
    _check_port(address, port)
    check_login(settings.broker)
    settings.cache.mkdir(parents=True, exist_ok=True)
    app = celery_app(settings.broker)
    app.set_default()
    _stop_between_events()
    app.start(
        [
            "flower",
            f"--address={address}",
            f"--port={port}",
            "--read-only",
            "--persistent",
            f"--db={settings.cache / f'flower-{port}'}",
            "--state-save-interval=30000",
            "--purge-offline-workers=600",
            "--tasks-columns=name,uuid,args,state,result,started,runtime,worker",
            f"--conf={os.devnull}",  # Else Flower executes any flowerconfig.py in this folder.
        ]
    )


def _stop_between_events() -> None:
    """Hold SIGTERM back until Flower's loop runs, and have it stop that.

    Flower's own handler raises wherever it lands, which during the start can be lost or printed.
    """

    def listen() -> None:
        loop.add_signal_handler(signal.SIGTERM, loop.stop)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    loop.call_soon(listen)


def _check_port(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise InputError(
            f"Flower cannot listen on port {port} of {address}: {reason}. "
            "Give another --port or --address."
        ) from None


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
