"""Compiling Numba kernels, caching them, and running them on several cores.

Kernels release the GIL and run on plain threads. Numba's own parallel loops would bring a second
OpenMP runtime into a process that may also hold PyTorch's.

Numba may fail to type a call to a kernel whose result `:=` binds, so those are plain assignments.
"""

import hashlib
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import filelock
import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from mtfarm.core.host import Host, Interrupted, usable_cores

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_CORE = Path(__file__).parent
_IMPORT = re.compile(r"^from mtfarm\.core\.?([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

#: The seconds that a process waits for another to compile a kernel.
_PATIENCE = 60

#: Lets sums be vectorized, and keeps the meaning of infinity.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}

#: Numba would compile a function again for a narrower integer, and for each constant.
wide = cast(Callable[[Any], int], np.int64)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, or that allocates."""
    return _compile(function, _nrt=True, fastmath=False)


def step(function: _Function) -> _Function:
    """Compile a function that allocates nothing and returns no array.

    It counts no references, which makes a call with a tuple of arrays five times cheaper.
    """
    return _compile(function, _nrt=False, fastmath=False)


def vector_step(function: _Function) -> _Function:
    """A `step` whose floating-point sums may be reordered, so their last bits depend on the CPU."""
    return _compile(function, _nrt=False, fastmath=_REORDERING)


def in_threads(
    work: Callable[[_Task], _Result], tasks: Iterable[_Task], host: Host
) -> Iterator[_Result]:
    """`map` on the host's share of the cores. Results come in order, and few are held at once."""
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(len(usable_cores())) as pool:
        try:
            for task in tasks:
                if host.stopping:
                    raise Interrupted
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


def _compile(function: _Function, **options: Any) -> _Function:
    """Every option must be given, or the function would inherit those of its first caller."""
    config = cast(Any, numba.config)
    given, folder = config.CACHE_DIR, _cache_folder(Path(function.__code__.co_filename))
    config.CACHE_DIR = folder
    try:
        compiled: Any = numba.njit(cache=bool(folder), **_OPTIONS, **options)(function)
    finally:
        config.CACHE_DIR = given
    if folder and not config.DISABLE_JIT:
        lock = Path(folder, f"{function.__module__}.{function.__name__}.lock")
        compiled.compile = partial(_in_turn, compiled.compile, lock)
    return cast(_Function, compiled)


def _in_turn(compile: Callable[[Any], Any], file: Path, signature: Any) -> Any:
    """One process of a machine compiles a kernel, and the others wait to load it."""
    with global_compiler_lock, ExitStack() as held:
        with suppress(OSError):  # A timeout too: whoever holds it may be frozen.
            held.enter_context(filelock.FileLock(file, _PATIENCE, is_singleton=True))
        return compile(signature)


@cache
def _cache_folder(file: Path) -> str:
    """Where a module's kernels are kept, or "" if that cannot be written.

    Numba's own fallbacks would not be keyed by the fingerprint, so then nothing is kept.
    """
    try:
        root = cast(Any, numba.config).CACHE_DIR
        root = root or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mtfarm")
        folder = Path(root, "kernels", _fingerprint(file))
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # The second is a user without a home.
        return ""
    return str(folder) if os.access(folder, os.W_OK) else ""


def _fingerprint(file: Path) -> str:
    """A hash of a module and of all that it imports by `from mtfarm.core... import`.

    Numba checks only a kernel's own file, and would run a stale copy of a callee from another.
    """
    seen, unread = {file}, [file]
    while unread:
        found = _imports(unread.pop()) - seen
        seen |= found
        unread += found
    sources = sorted(source.read_bytes() for source in seen)
    return hashlib.sha256(b"\0".join([numba.__version__.encode(), *sources])).hexdigest()[:16]


@cache
def _imports(file: Path) -> set[Path]:
    candidates = []
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        path = _CORE.joinpath(*module.split("."))
        candidates += [path, *(path / name for name in re.findall(r"\w+", names))]
    return {source for path in candidates if (source := path.with_suffix(".py")).is_file()}
