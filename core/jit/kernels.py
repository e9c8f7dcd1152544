"""Declaring Numba kernels, and running them on several cores.

Kernels release the GIL and run on plain threads. Numba's own parallel loops would bring a second
OpenMP runtime into a process that may also hold PyTorch's.

Numba may fail to type a call to a kernel whose result `:=` binds, so those are plain assignments.
"""

import gc
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numpy as np
from numba.core import event

from mtfarm.core.io.host import Host, usable_cores
from mtfarm.core.jit import status
from mtfarm.core.jit.numba_internals import dispatcher

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

#: Lets sums be vectorized, and keeps the meaning of infinity.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}

#: Numba would compile a function again for a narrower integer, and for each constant.
wide = cast(Callable[[Any], int], np.int64)


class _Announcer(event.Listener):
    """Says when compiling starts and ends. In between, collecting garbage would only waste time."""

    depth, collecting = 0, False

    def on_start(self, event: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.collecting = gc.isenabled()
            gc.disable()
            status.announce(True)

    def on_end(self, event: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            if self.collecting:
                gc.enable()
            status.announce(False)


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, or that allocates."""
    return dispatcher(function, allocates=True, fastmath=False)


def step(function: _Function) -> _Function:
    """Compile a function that allocates nothing and returns no array.

    It counts no references, which makes a call with a tuple of arrays five times cheaper.
    """
    return dispatcher(function, allocates=False, fastmath=False)


def vector_step(function: _Function) -> _Function:
    """A `step` whose floating-point sums may be reordered, so their last bits depend on the CPU."""
    return dispatcher(function, allocates=False, fastmath=_REORDERING)


def in_threads(
    work: Callable[[_Task], _Result], tasks: Iterable[_Task], host: Host
) -> Iterator[_Result]:
    """`map` on the host's share of the cores. Results come in order, and few are held at once."""
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(len(usable_cores())) as pool:
        try:
            for task in tasks:
                host.raise_if_stopping()
                if host.threads == 1 and not pending:
                    yield work(task)
                    continue
                # With every core, tasks queue ahead so that no thread waits for a slow neighbour.
                ahead = 2 if host.threads >= len(usable_cores()) else 1
                while len(pending) >= ahead * host.threads:
                    yield pending.popleft().result()
                pending.append(pool.submit(work, task))
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
