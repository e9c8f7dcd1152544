"""Runs one of the conversions of `workers/conversion.py` on this machine, and waits for it."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mtfarm.core.errors import InputError
from mtfarm.report.progress import explain_compiling
from mtfarm.session import Session


def convert(session: Session, name: str, **arguments: Any) -> Any:
    with converter(session, name) as run:
        return run(**arguments)


@contextmanager
def converter(session: Session, name: str) -> Iterator[Callable[..., Any]]:
    """A conversion to call once. Its process gets ready while the caller waits for a result."""
    settings = session.settings
    order = {"store": settings.store, "cache": settings.cache, "cache_bytes": settings.cache_bytes}

    def run(**arguments: Any) -> Any:
        file.write_text(json.dumps(order | {"arguments": arguments}, default=os.fspath))
        with suppress(ConnectionError):  # It has ended, and its errors say why.
            ours.sendall(b"!")
            if ours.recv(1):
                explain_compiling()
        process.wait()
        answer = json.loads(file.read_bytes())
        if "error" in answer:
            raise (InputError if answer["bad_input"] else OSError)(answer["error"])
        if "result" not in answer:
            output = errors.read_text(errors="replace")
            raise RuntimeError(f"{name} ended with code {process.returncode}.\n{output}")
        return answer["result"]

    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryDirectory(prefix="mtfarm-") as folder:
        theirs.set_inheritable(True)
        file, errors, line = Path(folder, "order.json"), Path(folder, "errors"), theirs.fileno()
        with theirs, errors.open("wb") as stderr:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mtfarm.workers.conversion", name, file, str(line)],
                stderr=stderr,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "TMPDIR": folder},
                close_fds=False,  # A path may be one of this process's, such as /dev/fd/63.
            )
        try:
            yield run
        finally:
            process.kill()
            process.wait()
