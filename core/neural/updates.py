"""One update of a network's weights, from a batch that may not fit in the device's memory."""

import logging
import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from mtfarm.core.errors import InputError
from mtfarm.core.host import Host
from mtfarm.core.neural.device import flushing_denormals, mixed_precision, use_threads
from mtfarm.core.neural.optimizer import Optimizer
from mtfarm.core.neural.sequences import Integers

log = logging.getLogger(__name__)

Network = TypeVar("Network", bound=nn.Module, contravariant=True)


class Task(Protocol[Network]):
    """What a network is trained to do."""

    #: What `validate` measures, such as "dev_bleu".
    metric: str

    @property
    def noise(self) -> float:
        """How far apart `validate` may put two networks that are equally good."""

    def batches(self, epoch: int) -> Sequence[Integers]:
        """The examples of each batch. The same epoch always gives the same batches."""

    def inputs(self, batch: Integers) -> tuple[Sequence[Tensor], int]:
        """What `loss` takes, on any device, and the number of tokens that it sums over."""

    def loss(self, network: Network, *inputs: Tensor) -> Tensor:
        """The summed loss."""

    def validate(self, network: Network, host: Host) -> float:
        """Higher is better, so a perplexity is negated. Raises `Interrupted` on request."""


class Step(NamedTuple):
    #: From 1.
    number: int
    rate: float
    seed: int
    threads: int


class Updater(Generic[Network]):
    """When memory runs out, it halves this batch and the later ones, and adds up the gradients."""

    def __init__(self, network: Network, task: Task[Network]) -> None:
        self.network, self.task = network, task
        self.optimizer = Optimizer(network)
        self.parts = 1
        self._device = next(network.parameters()).device

    def update(self, batch: Integers, step: Step) -> tuple[float, int]:
        """Returns the loss for each token, and the number of tokens."""
        use_threads(step.threads)
        torch.manual_seed(step.seed)
        if not self.network.training:
            self.network.train()
        with flushing_denormals():
            loss, tokens = self._gradients(batch)
            norm = self.optimizer.step(loss.new_tensor([step.rate, step.number, tokens]))
        if not math.isfinite(loss.item() + norm.item()):
            raise InputError(
                f"Training diverged at update {step.number:,}: the loss or its gradient is not "
                "finite. Give a lower learning_rate=."
            )
        return loss.item() / tokens, tokens

    def _gradients(self, batch: Integers) -> tuple[Tensor, int]:
        """Leave the gradient of the summed loss in the network. Returns the sum and its tokens."""
        while True:
            try:
                return self._accumulate(np.array_split(batch, self.parts))
            except torch.OutOfMemoryError:
                if self.parts >= len(batch):
                    raise
            # Only out here has the error let go of the failed pass's tensors.
            self.optimizer.clear()
            self.parts *= 2
            log.warning("Out of memory, so each batch is now taken in %d parts", self.parts)

    def _accumulate(self, parts: list[Integers]) -> tuple[Tensor, int]:
        total, count = torch.zeros((), device=self._device), 0
        for inputs, tokens in map(self.task.inputs, filter(len, parts)):
            with mixed_precision(self._device):
                loss = self.task.loss(self.network, *(each.to(self._device) for each in inputs))
            torch.autograd.backward(loss)
            total, count = total + loss.detach(), count + tokens
        return total, count
