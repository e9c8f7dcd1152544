"""Machines that share only a network: namespaces on a bridge, each with a small disk of its own.

It needs root. The whole program moves into private namespaces first, so nothing is left behind.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from mtfarm.core.io.host import usable_cores

#: The servers' address.
HUB = "10.77.0.1"


def isolate() -> None:
    """Start this program again in a network and a set of mounts that only it sees."""
    if not os.environ.get("ISOLATED"):
        os.environ["ISOLATED"] = "1"
        os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, *sys.argv])
    Path("/run/netns").mkdir(exist_ok=True)
    _run("mount -t tmpfs tmpfs /run/netns", "ip link set lo up", "ip link add name hub type bridge")
    _run(f"ip address add {HUB}/24 dev hub", "ip link set hub up")


class Machine:
    """One core and a folder. With `separate`, also its own network, host name and disk."""

    def __init__(self, number: int, folder: Path, separate: bool) -> None:
        self.name, self.separate = f"m{number}", separate
        self.address = f"10.77.0.{number + 2}" if separate else "127.0.0.1"
        self.disk = folder / self.name
        self.disk.mkdir()
        self.prefix = ["taskset", "-c", str(usable_cores()[number % len(usable_cores())])]
        self.prefix += ["env", f"TMPDIR={self.disk}", f"XDG_CACHE_HOME={self.disk}"]
        if separate:
            name = self.name
            _run(f"mount -t tmpfs -o size=1g tmpfs {self.disk}", f"ip netns add {name}")
            _run(f"ip link add name {name} type veth peer name eth0 netns {name}")
            _run(f"ip link set {name} master hub up", f"ip -n {name} link set lo up")
            _run(f"ip -n {name} address add {self.address}/24 dev eth0")
            _run(f"ip -n {name} link set eth0 up")
            named = ["unshare", "--uts", "sh", "-c", f'hostname {name} && exec "$@"', "sh"]
            self.prefix = ["ip", "netns", "exec", name, *named, *self.prefix]

    def close(self) -> None:
        if self.separate:
            _run(f"umount --lazy {self.disk}")

    def cut(self) -> None:
        """Packets vanish, as when a switch fails."""
        _run(f"ip link set {self.name} nomaster")

    def reconnect(self) -> None:
        _run(f"ip link set {self.name} master hub")

    def fill(self) -> None:
        with (self.disk / "filler").open("ab") as filler, suppress(OSError):
            free = os.statvfs(self.disk)
            os.posix_fallocate(filler.fileno(), filler.tell(), free.f_bavail * free.f_frsize)

    def empty(self) -> None:
        (self.disk / "filler").unlink(missing_ok=True)


def _run(*commands: str) -> None:
    for command in commands:
        subprocess.run(command.split(), check=True)
