"""Runs one of the conversions of `workers/conversion.py` on this machine, and waits for it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mtfarm.core.errors import InputError
from mtfarm.session import Session


def convert(session: Session, name: str, **arguments: Any) -> Any:
    settings = session.settings
    order: dict[str, Any] = {"name": name, "arguments": arguments, "store": settings.store}
    order |= {"cache": settings.cache, "cache_bytes": settings.cache_bytes}
    with tempfile.TemporaryDirectory(prefix="mtfarm-") as folder:
        (file := Path(folder, "order.json")).write_text(json.dumps(order, default=os.fspath))
        process = subprocess.run(
            [sys.executable, "-P", "-m", "mtfarm.workers.conversion", file],
            stderr=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "TMPDIR": folder},
            close_fds=False,  # A path may be one of this process's, such as /dev/fd/63.
        )
        answer = json.loads(file.read_bytes())
    if "error" in answer:
        raise (InputError if answer["bad_input"] else OSError)(answer["error"])
    if "result" not in answer:
        output = process.stderr.decode(errors="replace")
        raise RuntimeError(f"{name} ended with code {process.returncode}.\n{output}")
    return answer["result"]
