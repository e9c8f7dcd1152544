"""Training on several devices of one machine, with PyTorch's DistributedDataParallel.

The trainer's process is rank 0. It starts a process for each other rank, and writes a line of JSON
to it for each update: the step and that rank's share of the batch. Every rank then applies the
same summed gradient, so their weights stay equal. Only rank 0 keeps time, validates and saves.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from mtfarm.core.errors import InputError
from mtfarm.core.host import Interrupted
from mtfarm.core.neural.sequences import Integers
from mtfarm.core.neural.updates import Network, Step, Task, Updater


class _Anchor(nn.Module):
    """Adds nothing to any gradient, but a backward pass through it averages them over the ranks.

    So each rank can take its share in as many parts as its memory needs, or have no share.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.weights = nn.ParameterList(network.parameters())

    def forward(self) -> Tensor:
        return 0 * torch.stack([weight.sum() for weight in self.weights]).sum()


class _Rank(Updater[Network]):
    def __init__(self, network: Network, task: Task[Network]) -> None:
        super().__init__(network, task)
        self._anchor: nn.Module | None = None

    def _gradients(self, batch: Integers) -> tuple[Tensor, int]:
        if not self._anchor:  # By now, rank 0 has read any checkpoint. This copies its state.
            self._anchor = DistributedDataParallel(_Anchor(self.network))
            for tensor in self.optimizer.state():
                dist.broadcast(tensor, 0)
        loss, tokens = super()._gradients(batch)
        self._anchor().backward()
        for weight in self._anchor.parameters():
            if weight.grad is not None:
                weight.grad *= dist.get_world_size()
        dist.all_reduce(sums := torch.stack([loss, loss.new_tensor(tokens)]))
        return sums[0], round(sums[1].item())


class _Leader(_Rank[Network]):
    def __init__(self, network: Network, task: Task[Network], others: list[Any]) -> None:
        super().__init__(network, task)
        self._others = others

    def update(self, batch: Integers, step: Step) -> tuple[float, int]:
        ranks = 1 + len(self._others)
        step = step._replace(threads=max(step.threads // ranks, 1))
        for rank, process in enumerate(self._others, 1):
            theirs = step._replace(seed=step.seed + (rank << 56))
            _send(process, [batch[rank::ranks].tolist(), theirs])
        return super().update(batch[::ranks], step)


@contextmanager
def leading(
    network: Network, task: Task[Network], ranks: int, module: str, arguments: Any
) -> Iterator[Updater[Network]]:
    """An updater over so many ranks. Each other one runs `module`, which calls `follow`."""
    if ranks == 1:
        yield Updater(network, task)
        return
    if 0 < (found := torch.cuda.device_count()) < ranks:
        raise InputError(f"gpus={ranks} needs that many GPUs, and PyTorch finds {found}.")
    with ExitStack() as stack:
        meeting = Path(stack.enter_context(tempfile.TemporaryDirectory()), "meeting")
        others = []
        for rank in range(1, ranks):
            command, pipe = [sys.executable, "-P", "-m", module], subprocess.PIPE
            others.append(process := subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0))
            stack.enter_context(process)
            stack.callback(process.kill)
            _send(process, [str(meeting), rank, ranks, arguments])
        if not all(process.stdout and process.stdout.readline() for process in others):
            raise RuntimeError("Another rank of this training failed to start.")
        _meet(str(meeting), 0, ranks)
        try:
            yield _Leader(network, task, others)
        except Exception:
            # The others may be within an update, and NCCL would wait for them. It goes with this
            # process, which a worker replaces after every job on several GPUs.
            if dist.get_backend() == "gloo":
                dist.destroy_process_group()
            raise
        except Interrupted:
            _part(others)
            raise
        _part(others)


def follow(build: Callable[[Any], tuple[Network, Task[Network]]]) -> None:
    """Be a rank until the leader ends. `build` makes a network and task from its arguments."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The leader decides when to stop.
    meeting, rank, ranks, arguments = json.loads(sys.stdin.readline())
    if torch.cuda.is_available():
        torch.cuda.set_device(rank)
    updater = _Rank(*build(arguments))
    print("ready", flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nobody reads that pipe from here on.
    _meet(meeting, rank, ranks)
    for batch, step in map(json.loads, sys.stdin):
        updater.update(np.array(batch, np.int64), Step(*step))
    dist.destroy_process_group()


def _meet(meeting: str, rank: int, ranks: int) -> None:
    """The ranks find each other through a file, and listen only on loopback."""
    for setting in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ[setting] = "lo0" if sys.platform == "darwin" else "lo"
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    store = dist.FileStore(meeting, ranks)  # type: ignore[attr-defined]
    dist.init_process_group(backend, store=store, rank=rank, world_size=ranks)


def _part(others: list[Any]) -> None:
    """Every rank must end the group together, and the others do when their input ends."""
    for process in others:
        process.stdin.close()
    dist.destroy_process_group()


def _send(process: Any, message: Any) -> None:
    process.stdin.write(f"{json.dumps(message)}\n".encode())
