"""Makes it safe for a user's program to fork, as `multiprocessing` and PyTorch's loaders do.

A child has copies of all its parent's locks and connections, but only the thread that forked.
A lock that another thread held would stay held for ever, and SQLite has such locks of its own. So
a fork waits until no thread is in an `unforked` block, and the child then drops what it inherited.
"""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

_T = TypeVar("_T")

#: Each thread has a lock of its own, so that threads do not wait for each other. A fork takes all.
_own = threading.local()
_locks: "WeakSet[threading.RLock]" = WeakSet()
_taken: "list[threading.RLock]" = []
_resets: WeakKeyDictionary[Any, Callable[[Any], object]] = WeakKeyDictionary()
_registering = threading.RLock()


def unforked() -> AbstractContextManager[object]:
    """A block that a fork in any other thread waits for. Keep it short."""
    if not (lock := getattr(_own, "lock", None)):
        with _registering:
            _locks.add(lock := threading.RLock())
            _own.lock = lock
    return lock


def after_fork(owner: _T, reset: Callable[[_T], object]) -> None:
    """Have each forked child call `reset(owner)` first of all, for as long as `owner` exists."""
    with unforked():
        _resets[owner] = reset


def _hold_threads() -> None:
    _registering.acquire()
    for lock in list(_locks):
        lock.acquire()
        _taken.append(lock)


def _release_threads() -> None:
    while _taken:
        _taken.pop().release()
    _registering.release()


def _start_child() -> None:
    _release_threads()
    for owner, reset in list(_resets.items()):
        reset(owner)


os.register_at_fork(
    before=_hold_threads, after_in_parent=_release_threads, after_in_child=_start_child
)
