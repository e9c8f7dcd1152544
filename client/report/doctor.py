"""`mtfarm doctor`: tries each part that a job depends on, and says what is wrong."""

import subprocess
import sys
import tempfile
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from kombu.utils.url import maybe_sanitize_url

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import usable_cores
from mtfarm.core.io.plurals import counted
from mtfarm.core.jit.kernel_cache import KERNELS
from mtfarm.db import losses, requests, roster
from mtfarm.db.attempts import ONE_STORE
from mtfarm.db.database import REVISION
from mtfarm.db.offers import IN_RESERVE
from mtfarm.db.storage import WrongStore
from mtfarm.db.store import StoreFault
from mtfarm.session import MAX_PRIORITY, Session
from mtfarm.workers.job import Job, Json
from mtfarm.workers.kinds.probe import Probe
from mtfarm.workers.runtime import machine
from mtfarm.workers.runtime.delivery import broker_fault
from mtfarm.workers.runtime.gpu_check import check_gpus
from mtfarm.workers.runtime.settings import Settings
from mtfarm.workers.texts import read_chunk, write_chunks

_PROBE_SECONDS = 15

#: A GPU may first have to compile the network, and the check of a local one may take two minutes.
_TRIAL_SECONDS = 600


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    yield _try("machine", _machine)
    yield (pytorch := _try("PyTorch", _pytorch))
    yield _try("kernels", _kernels)
    if settings.broker:
        yield (broker := _try("broker", partial(_broker, settings.broker)))
    try:
        session = Session(settings)
    except (InputError, StoreFault) as error:
        part = "store" if isinstance(error, WrongStore | StoreFault) else "database"
        yield Finding(part, False, str(error))
        return
    yield Finding("database", True, f"{settings.home or session.database}, schema {REVISION}")
    yield _try("store", partial(_store, session))
    try:
        if settings.broker:
            yield _try("cpu queue", partial(_queue, session, "cpu", probing=broker.ok))
            yield (queue := _try("gpu queue", partial(_queue, session, "gpu", probing=broker.ok)))
            if queue.ok and broker.ok and _open_workers(session, "gpu"):
                yield from _trial(session)
        elif pytorch.ok:
            yield from _local_trial()
    finally:
        session.close(wait=False)


def _try(check: str, action: Callable[[], str]) -> Finding:
    try:
        return Finding(check, True, action())
    except Exception as error:
        return _failed(check, error)


def _failed(check: str, error: Exception) -> Finding:
    return Finding(check, False, (str(error) or repr(error)).splitlines()[0])


def _machine() -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine.versions().items())
    cores = len(usable_cores())
    return f"{counted(cores, 'core')}, {machine.memory() / 2**30:.0f} GiB; {versions}"


def _pytorch() -> str:
    if gpus := machine.gpus():
        check_gpus(gpus)
        return f"computes on {_gpu_names(gpus)}"
    command = [sys.executable, "-P", "-c", "import torch"]
    if (answer := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise InputError(f"It does not load: {answer.stderr.strip().rpartition(chr(10))[2]}")
    unused = ". Its NVIDIA card is hidden or switched off" * machine.has_nvidia_card()
    return f"no GPU here, so this machine trains on its CPU{unused}"


def _gpu_names(gpus: Iterable[machine.Gpu]) -> str:
    return ", ".join(f"{count} × {name}" for name, count in Counter(map(str, gpus)).items())


def _kernels() -> str:
    KERNELS.check()
    return f"compiled at first use, and kept in {KERNELS.folder}"


def _broker(url: str) -> str:
    address = str(maybe_sanitize_url(url))
    if fault := broker_fault(url):
        raise InputError(f"{address}: {fault}")
    return address


def _store(session: Session) -> str:
    losses.check_sole_owner(session.database, session.store)
    (chunk,) = write_chunks(session.store, [uuid.uuid4().hex])
    read_chunk(session.store, chunk)
    for cause in session.store.remove(chunk["file"]["path"]).values():
        raise InputError(f"{session.store.url} refuses to delete, so gc frees nothing: {cause}")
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
    if not (serving := _serving(workers, queue)):
        raise InputError(f"The GPU workers have just gone. {IN_RESERVE}")
    if all(worker.draining for worker in serving):
        which = "worker" if serving == workers else "GPU worker"
        raise InputError(f"Every {which} is draining. To undo that: mtfarm drain --undo WORKER")
    devices = _devices(workers) if queue == "gpu" else ""
    alive = f"workers alive: {len(workers)}{devices}"
    if not _open_workers(session, queue):
        return f"{alive}, with every slot busy, so no test job ran"
    if not probing:
        return f"{alive}; no test job, since the broker failed"
    (chunk,) = write_chunks(session.store, [token := uuid.uuid4().hex])
    started = time.monotonic()
    try:
        if _run(session, Probe(token, queue, chunk), _PROBE_SECONDS).get("lacks_chunk"):
            raise InputError(f"A worker lacks a file that was just stored here. {ONE_STORE}")
    finally:
        session.store.remove(chunk["file"]["path"])
    return f"{alive}; a test job took {time.monotonic() - started:.2f} s"


def _open_workers(session: Session, queue: str) -> list[Any]:
    """Those that could take a job of the queue now."""
    workers = _serving(roster.alive(session.database), queue)
    return [worker for worker in workers if worker.busy < worker.slots and not worker.draining]


def _serving(workers: Iterable[Any], queue: str) -> list[Any]:
    """The workers of a queue, but for those that leave its jobs to GPUs."""
    return [w for w in workers if queue in w.queues and not (w.in_reserve and queue == "gpu")]


def _devices(workers: list[Any]) -> str:
    """Each worker's GPUs."""

    def described(worker: Any) -> str:
        gpus = _gpu_names(machine.Gpu(**gpu) for gpu in worker.devices)
        return f"{worker.name} has {gpus or 'no GPU'}{', and is in reserve' * worker.in_reserve}"

    apart = len({worker.network for worker in workers if not worker.in_reserve}) > 1
    each = "; ".join(map(described, workers))
    return f" ({each}{'; to train together they need --address' * apart})"


def _local_trial() -> Iterator[Finding]:
    """In a home of its own, so that it neither waits for the user's jobs nor resumes them."""
    with tempfile.TemporaryDirectory(prefix="mtfarm-doctor-") as home:
        session = Session(Settings.local(Path(home)))
        try:
            yield from _trial(session)
        finally:
            session.close(wait=False)


def _trial(session: Session) -> Iterator[Finding]:
    """Train and translate on the `gpu` queue, and say with what."""
    try:
        stats = _run(session, Probe(uuid.uuid4().hex, "gpu", trains=True), _TRIAL_SECONDS)
    except Exception as error:
        yield _failed("training", error)
        return
    training, translation = stats["training"], stats["translation"]
    fallbacks = [*stats.get("fallbacks", ()), *training.get("fallbacks", ())]
    ran = f"{training['updates']} updates of a tiny Transformer {_on(training)}"
    yield _judged("training", ran, fallbacks)
    right, lines, faults = translation["right"], translation["lines"], translation["fallbacks"]
    if right < lines / 2:
        faults = [*faults, "Nearly all should be right, so the training or the search is at fault."]
    ran = f"{translation['search']} {_on(translation)}, with {right} of {lines} lines right"
    yield _judged("search", ran, faults)


def _judged(check: str, ran: str, faults: list[str]) -> Finding:
    return Finding(check, not faults, f"{ran}. {' '.join(faults)}" if faults else ran)


def _on(report: Json) -> str:
    return f"on {report['device']} in {report['precision']}"


def _run(session: Session, job: Job, seconds: float) -> Json:
    """The stats of a job that goes before all others. Its warnings are left to the findings."""
    request = session.submit(job, "mtfarm doctor", priority=MAX_PRIORITY)
    try:
        with warnings.catch_warnings(action="ignore"):
            return dict(session.wait(job.id, seconds).stats)
    finally:
        session.change(lambda graph: requests.withdraw(graph, request))
