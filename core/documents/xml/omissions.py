"""Telling the user of the units that a reader has left out of a file of pairs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mtfarm.core.io.plurals import counted

_COLLECTED = ContextVar[list[tuple[str, str]] | None]("collected", default=None)


def warn_left_out(name: str, count: int, which: str) -> None:
    message = f"Left out {counted(count, 'unit')} {which}."
    if (collected := _COLLECTED.get()) is None:
        warnings.warn(f"{name}: {message}", stacklevel=2)
    else:
        collected.append((name, message))


@contextmanager
def collecting(warned: list[tuple[str, str]]) -> Iterator[None]:
    """Put each warning's file and text into the list, for a caller that caches what it reads."""
    token = _COLLECTED.set(warned)
    try:
        yield
    finally:
        _COLLECTED.reset(token)
