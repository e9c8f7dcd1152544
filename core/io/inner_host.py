"""The host of a step within a step."""

from collections.abc import Callable

from mtfarm.core.io.host import Host


class Quiet(Host):
    """It reports no progress and keeps no checkpoint, since those are the outer step's."""

    def __init__(self, threads: Callable[[], int], stopping: Callable[[], bool]) -> None:
        self._threads, self._stopping = threads, stopping

    @property
    def threads(self) -> int:
        return self._threads()

    @property
    def stopping(self) -> bool:  # type: ignore[override]
        return self._stopping()
