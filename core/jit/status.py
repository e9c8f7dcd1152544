"""Telling a process when it is compiling kernels. Listening does not load Numba."""

from collections.abc import Callable

#: Each is called with `True` when compiling starts, and with `False` when it ends.
listeners: list[Callable[[bool], object]] = []


def announce(compiling: bool) -> None:
    for listener in listeners.copy():
        listener(compiling)
