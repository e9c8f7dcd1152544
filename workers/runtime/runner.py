"""The process in which jobs run. It outlives them, so imports and recent models stay warm.

A runner has the store but no database. It exchanges JSON with its supervisor, `Slot`:

    in    {"run": order}, then at any time {"threads": n, "rendezvous": …}, {"drop": checkpoint}
          or {"stop": true}
    out   {"progress": …}, {"saving": …, "checkpoint": …} and {"rendezvous": …}, then one
          {"end": …, "loaded": the models that it now holds}

It has a session of its own, and kills that session when the supervisor's end of the line closes.
"""

import errno
import gc
import json
import logging
import os
import queue
import shutil
import signal
import sys
import threading
import traceback
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Interrupted, PeerLost
from mtfarm.core.jit import status
from mtfarm.core.jit.kernel_cache import KERNELS, redirect_inductor
from mtfarm.db.store import LostBlob, Store, StoreFault
from mtfarm.workers.context import Context
from mtfarm.workers.job import Job, Json
from mtfarm.workers.kinds import KINDS
from mtfarm.workers.model_cache import drop_models, loaded_models

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT}

#: How a network file system fails, when a job reads a file that it has already fetched.
_UNREADABLE = {errno.ESTALE, errno.EIO, errno.ENOTCONN}


def main(descriptor: str, store_url: str, cache: str, cache_bytes: str) -> NoReturn:
    gc.set_threshold(50_000)  # Each full collection walks all of PyTorch and Numba.
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("mtfarm").setLevel(logging.INFO)
    # A scheduler signals every process of a worker. The supervisor decides how the job stops.
    signal.signal(signal.SIGTERM, lambda *_: None)
    line = Connection(int(descriptor))
    os.set_inheritable(line.fileno(), False)
    orders: queue.SimpleQueue[tuple[Json, Context]] = queue.SimpleQueue()
    store = Store(store_url, Path(cache), int(cache_bytes))
    threading.Thread(target=_listen, args=(line, store, orders), daemon=True).start()
    layers_fault = redirect_inductor()
    while True:
        order, context = orders.get()
        status.listeners.append(context.set_compiling)
        ending = _run(order, context)
        status.listeners.remove(context.set_compiling)
        context.close()
        if layers_fault and "torch._inductor.compile_fx" in sys.modules:  # The job has compiled.
            KERNELS.report(layers_fault)
            layers_fault = None
        fallbacks = [*KERNELS.take_fallbacks(), *context.checkpoint_fallbacks()]
        if fallbacks and "stats" in ending:
            ending["stats"]["fallbacks"] = [*ending["stats"].get("fallbacks", ()), *fallbacks]
        _tell(line, ending | {"loaded": loaded_models()})


def _listen(
    line: Connection, store: Store, orders: "queue.SimpleQueue[tuple[Json, Context]]"
) -> None:
    try:
        while True:
            message = json.loads(line.recv_bytes())
            if "run" in message:
                context = Context(message["run"], store, partial(_tell, line))
                orders.put((message["run"], context))
            context.share = message.get("threads", context.share)
            context.rendezvous = message.get("rendezvous", context.rendezvous)
            context.stopping |= "stop" in message
            if blobs := message.get("drop"):
                with suppress(StoreFault):
                    store.remove("/".join(blobs[0]["path"].split("/")[:3]))
    finally:
        shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


def _tell(line: Connection, message: Json) -> None:
    line.send_bytes(json.dumps(message).encode())


def failure(error: BaseException, *, final: bool = False, alone: bool = False) -> Json:
    """How a job ends by this error. A full disk or the store is no fault of the job's.

    A job that cannot read a file waits for another try, perhaps on another machine. If this machine
    is `alone`, the job fails instead, so that the user hears of it.
    """
    message = str(error) if final else f"{type(error).__name__}: {error}"
    causes = [error]
    while cause := causes[-1].__context__:
        causes.append(cause)
    numbers = {getattr(cause, "errno", None) for cause in causes}
    unreadable = numbers & _UNREADABLE or any(isinstance(cause, StoreFault) for cause in causes)
    if numbers & _NO_ROOM or (unreadable and not alone):
        return {"end": "let down", "error": message}
    return {"end": "failed", "error": message, "final": final and not unreadable}


def _run(order: Json, context: Context) -> Json:
    try:
        try:
            return _compute(order, context)
        except LostBlob as error:
            print(error)
            needed = [order["params"], [outcome[0] for outcome in order["inputs"].values()]]
            paths = [error.path, *context.store.missing(needed)]
            return {"end": "lacking", "error": str(error), "paths": paths}
    except Interrupted:
        return {"end": "stopped"}
    except PeerLost as error:
        print(cause := f"The job's workers lost each other: {error}")
        return {"end": "deserted", "cause": cause}
    except InputError as error:
        print(error)
        return failure(error, final=True, alone=context.store.in_home)
    except Exception as error:
        traceback.print_exc()
        return failure(error, alone=context.store.in_home)


def _compute(order: Json, context: Context) -> Json:
    kind = KINDS[order["kind"]]
    if not (job := kind.from_params(order["params"], context.inputs.refs())).answers_to(
        order["id"]
    ):
        raise LookupError(
            f"This worker reads the job {order['kind']!r} differently from whoever asked for "
            "it. Install the same mtfarm on every client and worker, and restart them."
        )
    if kind.exclusive:
        drop_models()
    outcome = job.run(context)
    if isinstance(outcome, Job):
        specs = [job.spec(context.titles.get(job.id) or order["subject"]) for job in outcome.tree()]
        if unplanned := {spec["kind"] for spec in specs} - {*kind.plans}:
            raise TypeError(f"{kind.__name__}.plans lacks {unplanned}.")
        return {"end": "followed", "specs": specs, "follower": outcome.id}
    # JSON has no NaN or infinity, and PostgreSQL insists.
    value, stats = json.loads(json.dumps(outcome), parse_constant=lambda _: None)
    return {"end": "done", "value": value, "stats": stats}


if __name__ == "__main__":
    main(*sys.argv[1:])
