"""`mtfarm flower`: Flower on the farm's broker, read-only, and private unless it has a password."""

import ipaddress
import os

from mtfarm.core.errors import InputError
from mtfarm.workers.delivery import celery_app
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
    settings.cache.mkdir(parents=True, exist_ok=True)
    app = celery_app(settings.broker)
    app.set_default()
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


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
