"""The ASGI application, and running it on uvicorn."""

import logging
import socket
import threading
import time
from collections.abc import Awaitable, Callable

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from mtfarm.server import libretranslate, opus_cat
from mtfarm.server.refusals import MAX_CONNECTIONS, MAX_TARGET_BYTES, Refusal, failure
from mtfarm.server.service import Service

#: How long the requests that are under way get to finish when the server is stopped.
STOP_SECONDS = 30


async def _health(service: Service, request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _metrics(service: Service, request: Request) -> Response:
    service.access.check_key(request.headers)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


#: Each route's methods and endpoint.
_ROUTES: dict[str, tuple[str, Callable[[Service, Request], Awaitable[Response]]]] = {
    "/translate": ("POST", libretranslate.translate),
    "/detect": ("POST", libretranslate.detect),
    "/suggest": ("POST", libretranslate.suggest),
    "/languages": ("GET, HEAD, POST", libretranslate.languages),
    "/health": ("GET, HEAD", _health),
    "/metrics": ("GET, HEAD", _metrics),
    "/MTRestService": ("GET, POST", opus_cat.answer),
}


class App:
    """Every error ends here, since Starlette's and uvicorn's handlers would log its message."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, route = time.perf_counter(), _route(scope["path"])
        try:
            response = await self._answer(route, Request(scope, receive))
        except Exception as error:
            refusal = error if isinstance(error, Refusal) else failure(error)
            response = JSONResponse({"error": str(refusal)}, refusal.status)
            if refusal.status == 429:
                response.headers["Retry-After"] = "1"
            elif refusal.status == 405:
                response.headers["Allow"] = _ROUTES[route][0]
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        self._service.metrics.requests.labels(route, response.status_code).inc()
        self._service.metrics.seconds.labels(route).observe(time.perf_counter() - started)
        await response(scope, receive, send)

    async def _answer(self, route: str, request: Request) -> Response:
        self._service.access.check_site(request.headers)
        if route not in _ROUTES:
            raise Refusal(404, f"There is no such page. This server has {', '.join(_ROUTES)}.")
        methods, endpoint = _ROUTES[route]
        if request.method not in methods.split(", "):
            raise Refusal(405, f"{route} takes {methods}.")
        return await endpoint(self._service, request)


def _route(path: str) -> str:
    if opus_cat.PATH.fullmatch(path):
        return "/MTRestService"
    route = "/" + path.strip("/")
    return route if route in _ROUTES and route != "/MTRestService" else "other"


def server_of(service: Service) -> uvicorn.Server:
    """The access log is off, since OPUS-CAT's plugins put their texts in the query."""
    logging.getLogger("python_multipart").setLevel(
        logging.CRITICAL
    )  # It quotes a bad form's bytes.
    config = uvicorn.Config(
        App(service),
        http="h11",
        ws="none",
        lifespan="off",
        access_log=False,
        log_config=None,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        h11_max_incomplete_event_size=MAX_TARGET_BYTES,
        timeout_graceful_shutdown=STOP_SECONDS,
    )
    return uvicorn.Server(config)


def serve(service: Service, listener: socket.socket) -> None:
    """Answer requests and follow the systems' names, until a signal comes."""
    stop = threading.Event()
    threading.Thread(target=service.follow, args=[stop], daemon=True).start()
    try:
        server_of(service).run([listener])
    finally:
        stop.set()
