"""How the ranks of a training find each other, and the little that they say outside an update.

Rank 0 serves a key-value store on a port of its node's address, which the farm passes to the other
nodes. No port is authenticated, so each is bound to that one address, and all messages are JSON or
numbers.
"""

import json
import os
import socket
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Self

import torch
import torch.distributed as dist

from mtfarm.core.io.host import Node
from mtfarm.core.neural.allreduce import reaching_peers

#: How long a rank tries to reach the store, waits for the others within an update, and waits for
#: its next order. A rank that has died is noticed far sooner, by its connections or its lease.
CONNECTING, UPDATING, IDLING = timedelta(minutes=1), timedelta(minutes=30), timedelta(days=1)


class Rendezvous:
    def __init__(self, store: Any, address: str, rank: int, ranks: int) -> None:
        self._store, self.address, self.rank, self.ranks = store, address, rank, ranks

    @classmethod
    def serve(cls, node: Node, ranks: int) -> Self:
        """Rank 0's. Left to itself, PyTorch's store would listen on every address."""
        listener = socket.create_server((node.address, 0))
        port = listener.getsockname()[1]
        store = dist.TCPStore(  # type: ignore[attr-defined]
            node.address,
            port,
            is_master=True,
            timeout=CONNECTING,
            master_listen_fd=listener.detach(),
        )
        return cls(store, f"{node.address}:{port}", 0, ranks)

    @classmethod
    def connect(cls, address: str, rank: int, ranks: int) -> Self:
        host, port = address.split(":")
        try:
            store = dist.TCPStore(host, int(port), timeout=CONNECTING)  # type: ignore[attr-defined]
        except RuntimeError as error:
            raise ConnectionError(
                f"Cannot reach the leading worker at {address}. The workers of a training must be "
                "able to connect to any port of each other's --address."
            ) from error
        return cls(store, address, rank, ranks)

    def post(self, topic: str, value: Any) -> None:
        with reaching_peers():
            self._store.set(f"{topic}/{self.rank}", json.dumps(value))

    def read(self, topic: str, rank: int) -> Any:
        with reaching_peers():
            return json.loads(self._store.get(f"{topic}/{rank}"))

    def gather(self, topic: str, value: Any, poll: Callable[[], None]) -> list[Any]:
        """Every rank's value. `poll` may raise to end the wait."""
        self.post(topic, value)
        while True:
            with reaching_peers():
                if self._store.check([f"{topic}/{rank}" for rank in range(self.ranks)]):
                    return [self.read(topic, rank) for rank in range(self.ranks)]
            poll()
            time.sleep(0.05)

    def join(self, node: Node, device: torch.device) -> None:
        """Form the default group on the devices, and a second on the hosts for `broadcast`."""
        os.environ["GLOO_SOCKET_IFNAME"] = node.interface
        os.environ["NCCL_SOCKET_IFNAME"] = f"={node.interface}"  # Without "=", it is a prefix.
        os.environ["NCCL_SOCKET_FAMILY"] = "AF_INET"
        os.environ.setdefault("NCCL_RAS_ENABLE", "0")  # Its monitor would open further ports.
        backend = "nccl" if device.type == "cuda" else "gloo"
        with reaching_peers():
            dist.init_process_group(
                backend, timeout=UPDATING, world_size=self.ranks, rank=self.rank, store=self._store
            )
            self._hosts = dist.new_group(backend="gloo", timeout=IDLING)

    def broadcast(self, numbers: list[float]) -> list[float]:
        """Rank 0's numbers. Every rank passes as many, and none waits for its device."""
        with reaching_peers():
            dist.broadcast(tensor := torch.tensor(numbers, dtype=torch.float64), 0, self._hosts)
        return tensor.tolist()

    def leave(self) -> None:
        self._hosts = None
        dist.destroy_process_group()
