"""`mtfarm doctor`: tries each part that a job depends on, and says what is wrong."""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kombu.utils.url import maybe_sanitize_url

from mtfarm.core.cache import user_cache
from mtfarm.core.errors import InputError
from mtfarm.core.host import usable_cores
from mtfarm.core.plurals import counted
from mtfarm.db import losses, requests, roster
from mtfarm.db.attempts import ONE_STORE
from mtfarm.db.database import REVISION
from mtfarm.db.store import StoreFault
from mtfarm.notices import JobFailed
from mtfarm.session import MAX_PRIORITY, Session
from mtfarm.workers import machine
from mtfarm.workers.delivery import broker_fault
from mtfarm.workers.kinds.probe import Probe
from mtfarm.workers.settings import QUEUES, Settings
from mtfarm.workers.texts import read_chunk, write_chunks

_PROBE_SECONDS = 15


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    yield _try("machine", _machine)
    yield _try("PyTorch", _pytorch)
    yield _try("kernels", _kernels)
    if settings.broker:
        yield (broker := _try("broker", partial(_broker, settings.broker)))
    try:
        session = Session(settings)
    except (InputError, StoreFault) as error:
        yield Finding("store" if "store" in str(error) else "database", False, str(error))
        return
    yield Finding("database", True, f"{settings.home or session.database}, schema {REVISION}")
    yield _try("store", partial(_store, session))
    if settings.broker:
        for queue in QUEUES:
            yield _try(f"{queue} queue", partial(_queue, session, queue, probing=broker.ok))
    session.close(wait=False)


def _try(check: str, action: Callable[[], str]) -> Finding:
    try:
        return Finding(check, True, action())
    except Exception as error:
        return Finding(check, False, (str(error) or repr(error)).splitlines()[0])


def _machine() -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine.versions().items())
    cores = len(usable_cores())
    return f"{counted(cores, 'core')}, {machine.memory() / 2**30:.0f} GiB; {versions}"


def _pytorch() -> str:
    code = "import torch; print(torch.cuda.device_count())"
    answer = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    if answer.returncode:
        raise InputError(f"It does not load: {answer.stderr.strip().rpartition(chr(10))[2]}")
    gpus = machine.gpus()
    if gpus and not int(answer.stdout):
        raise InputError(f"It cannot use the {gpus[0].name}. Install a CUDA build for this driver.")
    return ", ".join(gpu.name for gpu in gpus) or "no GPU here, so this machine trains on its CPU"


def _kernels() -> str:
    try:
        folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache())
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:  # The second is a user without a home.
        raise InputError(
            "They cannot be kept, so every run compiles them again. "
            f"Set XDG_CACHE_HOME to a folder that you can write. {error}"
        ) from None
    return f"compiled at first use, and kept in {folder}"


def _broker(url: str) -> str:
    address = str(maybe_sanitize_url(url))
    if fault := broker_fault(url):
        raise InputError(f"{address}: {fault}")
    return address


def _store(session: Session) -> str:
    losses.check_sole_owner(session.database, session.store)
    (chunk,) = write_chunks(session.store, [uuid.uuid4().hex])
    read_chunk(session.store, chunk)
    session.store.remove(chunk["file"]["path"])
    return f"{session.store.url} takes a file and gives it back"


def _queue(session: Session, queue: str, *, probing: bool) -> str:
    workers = [worker for worker in roster.alive(session.database) if queue in worker.queues]
    if not workers:
        raise InputError(f"No worker is alive. Start one with: mtfarm worker --queue {queue}")
    ours = machine.versions()["mtfarm"]
    for worker in workers:
        if (theirs := worker.versions["mtfarm"]) != ours:
            raise InputError(f"{worker.name} has mtfarm {theirs}, and this is {ours}.")
        if worker.trouble:
            raise InputError(f"{worker.name} is taking no jobs. {worker.trouble}")
    if all(worker.draining for worker in workers):
        raise InputError("Every worker is draining. To undo that: mtfarm drain --undo WORKER")
    if all(worker.busy >= worker.slots or worker.draining for worker in workers):
        return f"workers alive: {len(workers)}, with every slot busy"
    if not probing:
        return f"workers alive: {len(workers)}; no test job, since the broker failed"
    (chunk,) = write_chunks(session.store, [token := uuid.uuid4().hex])
    probe, started = Probe(token, queue, chunk), time.monotonic()
    request = session.submit(probe, "mtfarm doctor", priority=MAX_PRIORITY)
    try:
        session.wait(probe.id, _PROBE_SECONDS)
    except JobFailed as error:
        if chunk["file"]["path"] not in error.cause:
            raise
        raise InputError(f"A worker lacks a file that was just stored here. {ONE_STORE}") from None
    finally:
        session.change(lambda graph: requests.withdraw(graph, request))
        session.store.remove(chunk["file"]["path"])
    return f"workers alive: {len(workers)}; a test job took {time.monotonic() - started:.2f} s"
