"""Data-parallel training, on the devices of one worker or of several.

Each worker is a node, whose job's process is its first rank and starts a process for each other.
Only rank 0 keeps time, validates and saves. For each update it broadcasts the step, every rank
takes its share of that batch, and all apply the same summed gradient.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from typing import Any, Generic

import torch
import torch.distributed as dist
from torch import Tensor

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host, Interrupted, Node, PeerLost
from mtfarm.core.neural.allreduce import AllReduce, reaching_peers
from mtfarm.core.neural.loss_scale import LossScale
from mtfarm.core.neural.rendezvous import Rendezvous
from mtfarm.core.neural.settings import Recipe
from mtfarm.core.neural.task import Network, Task
from mtfarm.core.neural.updates import Step, Updater

log = logging.getLogger(__name__)

#: Unlike devices round an update differently, so rank 0 sends its weights every so many updates.
RESYNC_EVERY = 500

#: What sets the ranks' dropout apart. A CPU's generator reads only the low 32 bits of a seed.
_SEED_STRIDE = 2_654_435_761

#: The steps that end a training that is complete, and one that is stopped.
_END, _STOP = Step(0, 0, 0, 0, 0), Step(-1, 0, 0, 0, 0)

#: The exit code of a rank that ended only because another had gone or stopped.
_DESERTED = 3

_ENDING_SECONDS = 5


class Rank(Updater[Network]):
    """One rank's updater. Making it waits for all the others, until `poll` raises."""

    def __init__(
        self,
        network: Network,
        task: Task[Network],
        recipe: Recipe,
        node: Node,
        rendezvous: Rendezvous,
        poll: Callable[[], None],
    ) -> None:
        super().__init__(network, task, rendezvous.rank, rendezvous.ranks)
        self._rendezvous, self._local_ranks, self._started = rendezvous, recipe.gpus, False
        self._others_fallbacks: list[str] = []
        self.compile_if_worthwhile(recipe)
        mine = {"order": self._gradient_order(), "scaling": bool(self.scaler)}
        everyone = rendezvous.gather("ready", mine, poll)
        if any(rank["scaling"] for rank in everyone):  # Gradients are summed at one scale.
            self.scaler = LossScale(self.device)
        self._sums = AllReduce([self.optimizer.weights[n] for n in everyone[0]["order"]])
        rendezvous.join(node, self.device)

    def update(self, step: Step, threads: int) -> None:
        if not (rank := self._rendezvous.rank):
            self._rendezvous.broadcast(list(step))
        if not self._started or step.number % RESYNC_EVERY == 0:
            # By its first update, rank 0 has read any checkpoint.
            with reaching_peers():
                for tensor in (*self.optimizer.weights, *self.optimizer.state()):
                    dist.broadcast(tensor.detach(), 0)
            self._started = True
        own = step._replace(seed=step.seed + rank * _SEED_STRIDE)
        super().update(own, max(threads // self._local_ranks, 1))

    def follow(self, host: Host) -> None:
        """Make the updates that rank 0 orders, until it ends the training."""
        while True:
            number, epoch, batch, rate, seed = self._rendezvous.broadcast(list(_END))
            if number == _STOP.number:
                raise Interrupted
            if number == _END.number:
                break
            self.update(Step(int(number), int(epoch), int(batch), rate, int(seed)), host.threads)
            self._unread.clear()  # Rank 0 reads the same sums.
        self._rendezvous.post("fallbacks", self.fallbacks())
        self._rendezvous.leave()

    def stop(self) -> None:
        """Have the other ranks' `follow` raise `Interrupted`."""
        self._rendezvous.broadcast(list(_STOP))

    def dismiss(self) -> None:
        """End the other ranks' `follow`, and hear what slower paths they took."""
        rendezvous = self._rendezvous
        rendezvous.broadcast(list(_END))
        for rank in range(1, rendezvous.ranks):
            said = rendezvous.read("fallbacks", rank)
            self._others_fallbacks += [f"Rank {rank}: {sentence}" for sentence in said]
        rendezvous.leave()

    def fallbacks(self) -> list[str]:
        return super().fallbacks() + self._others_fallbacks

    def _gradient_order(self) -> list[int]:
        """The places of the optimizer's weights, in the order that a backward pass ends them."""
        places = {weight: place for place, weight in enumerate(self.optimizer.weights)}
        arrived: list[Tensor] = []
        with ExitStack() as hooks:
            for weight in places:
                hooks.enter_context(weight.register_post_accumulate_grad_hook(arrived.append))  # type: ignore[no-untyped-call]
            inputs, _ = self.task.inputs(self.feed.batches(0)[0][:1])
            torch.autograd.backward(self._loss(self.network.train(), inputs))
        self.optimizer.clear()
        return [places[weight] for weight in dict.fromkeys([*arrived, *places])]

    def _gradients(self, step: Step) -> tuple[Tensor, Tensor]:
        loss, tokens = self._sums.finish(*super()._gradients(step))
        return loss, tokens

    def _backward(self, loss: Tensor, last: bool) -> None:
        with self._sums.overlapping() if last else nullcontext():
            super()._backward(loss, last)


@dataclass(frozen=True)
class Team(Generic[Network]):
    """This node's ranks. Each further one runs `module`, which calls `serve` with a `build`.

    `build(recipe, arguments)` must give the same network and task there as this process has.
    """

    network: Network
    task: Task[Network]
    recipe: Recipe
    host: Host
    module: str
    arguments: Any

    @contextmanager
    def leading(self) -> Iterator[Updater[Network]]:
        """On node 0, an updater that has all ranks make each update."""
        if (ranks := self.recipe.gpus * self.recipe.nodes) == 1:
            (alone := Updater(self.network, self.task)).compile_if_worthwhile(self.recipe)
            yield alone
            return
        rendezvous = Rendezvous.serve(self.host.node, ranks)
        self.host.announce(rendezvous.address)
        with self._ranks(rendezvous) as leader:
            try:
                yield leader
            except Interrupted:
                with suppress(PeerLost):
                    leader.stop()
                raise
            with suppress(PeerLost):  # The training is complete, whoever has gone since.
                leader.dismiss()

    def follow(self) -> None:
        """On any other node, take part until node 0 ends the training."""
        while not (address := self.host.rendezvous):
            self.host.raise_if_stopping()
            time.sleep(0.05)
        gpus = self.recipe.gpus
        rank, ranks = self.host.node.number * gpus, self.recipe.nodes * gpus
        with self._ranks(Rendezvous.connect(address, rank, ranks)) as follower:
            follower.follow(self.host)

    @contextmanager
    def _ranks(self, rendezvous: Rendezvous) -> Iterator[Rank[Network]]:
        """Start this node's other ranks, and give its first once every node's are ready."""
        recipe, node, others = self.recipe, self.host.node, dict[int, subprocess.Popen[bytes]]()
        if 0 < (found := torch.cuda.device_count()) < recipe.gpus:
            raise InputError(f"gpus={recipe.gpus} needs that many GPUs, and PyTorch finds {found}.")

        def poll() -> None:
            self.host.raise_if_stopping()
            if any(process.poll() is not None for process in others.values()):
                raise PeerLost("A rank ended before the training began.")

        with ExitStack() as stack:
            stack.callback(_abandon_group)
            for rank in range(rendezvous.rank + 1, rendezvous.rank + recipe.gpus):
                order = rendezvous.address, rank, asdict(node), asdict(recipe), self.arguments
                command = [sys.executable, "-P", "-m", self.module, json.dumps(order)]
                others[rank] = stack.enter_context(subprocess.Popen(command))
                stack.callback(others[rank].kill)
            stack.enter_context(_watching(others))
            try:
                yield Rank(self.network, self.task, recipe, node, rendezvous, poll)
                _await(others.values())
            except PeerLost as error:
                _await(others.values())
                if failed := [rank for rank, process in others.items() if _has_failed(process)]:
                    raise RuntimeError(f"Rank {failed[0]} failed. The log says why.") from error
                if recipe.nodes == 1:
                    raise RuntimeError(f"The ranks lost each other: {error}") from error
                raise


def serve(build: Callable[[Recipe, Any], tuple[Network, Task[Network]]]) -> None:
    """Be a further rank of a node, by the order on the command line."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Rank 0 decides when to stop.
    address, rank, node, fields, arguments = json.loads(sys.argv[1])
    recipe = Recipe(**fields)
    if torch.cuda.is_available():
        torch.cuda.set_device(rank % recipe.gpus)
    try:
        rendezvous = Rendezvous.connect(address, rank, recipe.gpus * recipe.nodes)
        network, task = build(recipe, arguments)
        Rank(network, task, recipe, Node(**node), rendezvous, lambda: None).follow(Host())
    except (PeerLost, Interrupted):
        os._exit(_DESERTED)  # An orderly exit could wait for NCCL's group.


def _await(processes: Iterable[subprocess.Popen[bytes]]) -> None:
    """Give ranks a moment to post their fallbacks and end, or to finish dying."""
    deadline = time.monotonic() + _ENDING_SECONDS
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))


def _has_failed(process: subprocess.Popen[bytes]) -> bool:
    return process.poll() not in (None, 0, _DESERTED)


@contextmanager
def _watching(others: dict[int, subprocess.Popen[bytes]]) -> Iterator[None]:
    """End this process if it does not notice that a rank has died. NCCL would wait for it."""
    left = threading.Event()

    def watch() -> None:
        while not left.wait(1):
            failed = [rank for rank, process in others.items() if _has_failed(process)]
            if failed and not left.wait(4 * _ENDING_SECONDS):
                log.error("Rank %d failed, and this process is stuck waiting for it.", failed[0])
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        left.set()


def _abandon_group() -> None:
    """NCCL would wait for the other ranks. Its group goes with this process, which is replaced."""
    if dist.is_initialized() and dist.get_backend() == "gloo":
        dist.destroy_process_group()
