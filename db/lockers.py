"""Finds the processes of this machine that have locked a file, from the list that Linux keeps."""

import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Locker:
    pid: int
    command: str
    #: Whether Ctrl-Z, SIGSTOP or a debugger has stopped it.
    suspended: bool

    def __str__(self) -> str:
        return f"Process {self.pid} ({textwrap.shorten(self.command, 60, placeholder=' …')})"

    @property
    def remedy(self) -> str:
        return f"Continue it with `fg` in its terminal, or end it with `kill -9 {self.pid}`."


def lockers(file: Path) -> list[Locker]:
    """Those that this user may inspect.

    The file is never opened here, since closing it would drop this process's own locks on it.
    """
    import psutil

    found, path = [], str(file.resolve())
    with suppress(OSError):
        # A lock reads "1: POSIX ADVISORY WRITE pid major:minor:inode 0 EOF". Btrfs and OverlayFS
        # give another device there than `stat` does, so the process's open files must confirm it.
        held = rf"(?m)^\d+: \w+ +\w+ +\w+ +(\d+) \w+:\w+:{file.stat().st_ino} "
        for pid in sorted({*map(int, re.findall(held, Path("/proc/locks").read_text()))}):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if any(opened.path == path for opened in process.open_files()):
                    stopped = psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP
                    program, *arguments = process.cmdline() or [""]
                    command = " ".join([Path(program).name, *arguments])
                    found.append(Locker(pid, command, process.status() in stopped))
    return found
