"""Reading a request's fields from its query and its body, within the limits."""

import asyncio
import json
from typing import Any
from urllib.parse import parse_qsl

from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from mtfarm.server.refusals import BODY_SECONDS, MAX_BODY_BYTES, MAX_SEGMENTS, Refusal, too_large

Fields = dict[str, Any]

_MAX_FIELDS = MAX_SEGMENTS + 20


def query_fields(request: Request) -> Fields:
    return _collected(_decoded(request.scope["query_string"]))


async def all_fields(request: Request) -> Fields:
    """Return the fields of the query and of a JSON object or a form. A repeated one is a list."""
    body, kind = await _body(request), request.headers.get("content-type", "").lower()
    if kind.startswith("multipart/form-data"):
        fields = _collected(await _parts(request, body))
    elif "json" in kind or body.lstrip().startswith(b"{"):  # `curl -d` calls anything a form.
        fields = _object(body)
    else:
        fields = _collected(_decoded(body))
    return query_fields(request) | fields


def text_field(fields: Fields, name: str, default: str | None = None) -> str:
    if (value := fields.get(name)) in (None, ""):
        if default is None:
            raise Refusal(400, f"Invalid request: missing {name} parameter")
        return default
    if not isinstance(value, str):
        raise Refusal(400, f"Invalid request: {name} must be one string")
    return value


async def _body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large(MAX_BODY_BYTES, "bytes")
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large(MAX_BODY_BYTES, "bytes")
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, f"The request did not arrive within {BODY_SECONDS} seconds.") from None
    return bytes(body)


def _object(body: bytes) -> Fields:
    try:
        if isinstance(fields := json.loads(body), dict):
            return fields
    except (ValueError, RecursionError):
        pass
    raise Refusal(400, "Invalid request: the body is not a JSON object in UTF-8")


def _decoded(form: bytes) -> list[tuple[str, str]]:
    """Starlette's own parser would garble letters that are not escaped, or not in UTF-8."""
    try:
        return parse_qsl(form.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
    except UnicodeError:
        raise Refusal(400, "Invalid request: the fields are not in UTF-8") from None
    except ValueError:
        raise too_large(MAX_SEGMENTS, "fields") from None


async def _parts(request: Request, body: bytes) -> list[tuple[str, Any]]:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    try:
        form = await Request(request.scope, receive).form(max_files=0, max_fields=_MAX_FIELDS)
    except (MultiPartException, ValueError):
        raise Refusal(400, "Invalid request: the form is damaged, or has a file") from None
    return form.multi_items()


def _collected(pairs: list[tuple[str, Any]]) -> Fields:
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: own if own[1:] else own[0] for name, own in values.items()}
