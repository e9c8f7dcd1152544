"""A supervisor's end of one runner process: starting it, talking to it and killing it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from mtfarm.core.io.forks import after_fork, unforked
from mtfarm.workers.job import Json
from mtfarm.workers.runtime.environment import with_store
from mtfarm.workers.runtime.settings import Settings

#: How much of a job's output is kept, from the end.
LOG_BYTES = 100_000

_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",
    "GOMP_SPINCOUNT": "30000",
    # glibc then keeps each sentence's arrays for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


class RunnerProcess:
    """`devices` is the runner's `CUDA_VISIBLE_DEVICES`."""

    def __init__(self, settings: Settings, devices: str) -> None:
        # A forked child must keep none of its pipes. `Popen` would wait for that child to exit,
        # and the runner would not notice its supervisor's death.
        with unforked():
            self._start(settings, devices)
            after_fork(self._line, Connection.close)

    def _start(self, settings: Settings, devices: str) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="mtfarm-"))
        self._output = (self._scratch / "output").open("a+b", buffering=0)
        # PyTorch would keep its compiled layers in TMPDIR, which goes with the runner.
        kernels = {"TORCHINDUCTOR_CACHE_DIR": str(settings.cache / "inductor")}
        environment = _TUNING | kernels | with_store(settings.store)
        environment |= {"CUDA_VISIBLE_DEVICES": devices, "TMPDIR": str(self._scratch)}
        ours, theirs = socket.socketpair()
        with theirs:
            # -P keeps a user's own `random.py` or `tokenize.py` out of the runner's imports.
            command = [sys.executable, "-P", "-u", "-X", "faulthandler", "-m"]
            command += ["mtfarm.workers.runtime.runner", str(theirs.fileno())]
            self._process = subprocess.Popen(
                [*command, settings.store, str(settings.cache), str(settings.cache_bytes)],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._line = Connection(ours.detach())

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: Json) -> None:
        """If the runner is dead, the next `receive` says so."""
        with suppress(OSError):
            self._line.send_bytes(json.dumps(message).encode())

    def receive(self, timeout: float) -> Json:
        """The next message, an empty one if none comes in time, or a failure if the runner died."""
        try:
            return dict(json.loads(self._line.recv_bytes())) if self._line.poll(timeout) else {}
        except (EOFError, OSError):
            code = self._process.wait()
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
        hint = " The machine may be out of memory." if code == -signal.SIGKILL else ""
        return {"end": "failed", "error": f"The job's process {how}.{hint}", "final": False}

    def output(self) -> str:
        """The end of what the runner has printed since `clear_output`."""
        start = max(0, os.fstat(self._output.fileno()).st_size - LOG_BYTES)
        return os.pread(self._output.fileno(), LOG_BYTES, start).decode(errors="replace")

    def clear_output(self) -> None:
        self._output.truncate(0)

    def kill(self) -> None:
        """End the runner and whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        self.kill()
        with unforked():
            self._line.close()
        self._output.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
