"""The address at which a worker's ranks listen, and so which workers can train together."""

import socket
from ipaddress import ip_address
from pathlib import Path

import psutil

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Node


def node_at(address: str) -> Node:
    """Check an address or host name that a worker's owner gives.

    Gloo and NCCL are told only an interface, and listen at its first address, so it must be that.
    """
    firsts: dict[str, str] = {}
    for interface, entries in psutil.net_if_addrs().items():
        if first := next((each.address for each in entries if each.family == socket.AF_INET), None):
            firsts[first] = interface
    try:
        resolved = socket.gethostbyname(address)
    except (OSError, UnicodeError):
        resolved = address
    if resolved not in firsts:
        known = ", ".join(f"{first} ({interface})" for first, interface in firsts.items())
        raise InputError(
            "--address must be the first IPv4 address of one of this machine's interfaces, and "
            f"{address!r} is not. They are {known}."
        )
    return Node(0, resolved, firsts[resolved])


def network_of(node: Node, *, gpus: bool) -> str:
    """A name that workers share if their ranks can reach each other and use the same back end."""
    backend = "nccl" if gpus else "gloo"
    if not ip_address(node.address).is_loopback:
        return backend
    # A container has a loopback of its own, and machines may have the same host name.
    boot, namespace = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/net")
    if not boot.exists():
        return f"{backend} on {socket.gethostname()}"
    return f"{backend} on {boot.read_text().strip()} {namespace.readlink()}"
