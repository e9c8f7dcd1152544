"""The server's socket, and the key that any address but loopback needs."""

import os
import socket
from ipaddress import ip_address
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_lines

KEY_VARIABLE = "MTFARM_SERVE_KEY"
MIN_KEY_CHARS = 16


def read_key(file: Path | None) -> str | None:
    """Return the key of the file, or else of the variable, which no child process then inherits."""
    variable = os.environ.pop(KEY_VARIABLE, "")
    key = ("\n".join(read_lines(file)) if file else variable).strip()
    if (key or file) and not (len(key) >= MIN_KEY_CHARS and key.isascii() and key.isprintable()):
        raise InputError(
            f"The key in {file or KEY_VARIABLE} must be one line of {MIN_KEY_CHARS} or more ASCII "
            "characters, such as `openssl rand -hex 16` prints."
        )
    return key or None


def listen(address: str, port: int, key: str | None) -> socket.socket:
    try:
        family, *_, place = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
        if not (key or ip_address(place[0]).is_loopback):
            raise InputError(
                f"Other machines can reach {address}, so the server needs a key. "
                f"Set {KEY_VARIABLE}, or give --key-file."
            )
        listener = socket.create_server(place, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {address}, port {port}: {error}. Choose another --address or --port."
        ) from None
    # Connections inherit this. Without it, a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
