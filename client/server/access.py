"""Who may call the server: nobody's web page and, if it has a key, only those who know that."""

import hmac
from contextlib import suppress
from hashlib import sha256
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from mtfarm.server.refusals import Refusal


class Access:
    def __init__(self, key: str | None) -> None:
        self._digest = _digest(key) if key else None

    def check_site(self, headers: Headers) -> None:
        """Refuse what a browser sends for a page. The server has no page of its own.

        A page whose name has been pointed at this machine (DNS rebinding) counts as the same site
        to the browser, and only `Host` gives it away. With a key, that stops it instead.
        """
        if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
            raise Refusal(403, "Web pages may not call this server.")
        if not (self._digest or _is_loopback(headers.get("host", ""))):
            raise Refusal(403, "Without a key, this server answers only as localhost or 127.0.0.1.")

    def check_key(self, headers: Headers, *offered: object) -> None:
        """Refuse a request unless its bearer token or one of the `offered` values is the key."""
        if not self._digest:
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        keys = [*offered, token if scheme.lower() == "bearer" else None]
        digests = [_digest(key.strip()) for key in keys if isinstance(key, str)]
        if not any(hmac.compare_digest(digest, self._digest) for digest in digests):
            raise Refusal(403, "The API key is missing or wrong.")


def _digest(key: str) -> bytes:
    """Digests have one length, so the time to compare them does not tell the key's."""
    return sha256(key.encode(errors="surrogatepass")).digest()


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
        return name == "localhost" or ip_address(name).is_loopback
    return False
