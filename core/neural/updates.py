"""Updates of a network's weights, which the host queues on the device without waiting for them."""

import logging
import math
from collections.abc import Sequence
from typing import Generic, NamedTuple

import torch
from torch import Tensor

from mtfarm.core.errors import InputError
from mtfarm.core.neural import loss_scale
from mtfarm.core.neural.compiled_layers import check_compiled
from mtfarm.core.neural.device import autocast, flushing_denormals, training_precision, use_threads
from mtfarm.core.neural.feed import Feed, Part
from mtfarm.core.neural.loss_scale import LossScale
from mtfarm.core.neural.network import EncoderDecoder
from mtfarm.core.neural.optimizer import Optimizer
from mtfarm.core.neural.settings import Recipe
from mtfarm.core.neural.task import Network, Task

log = logging.getLogger(__name__)

#: Parts of fewer tokens leave a GPU idle, so recomputing activations is then the better saving.
MIN_PART_TOKENS = 2048

#: Compiling takes minutes, so a GPU does it only for a run of so many tokens, and so many minutes.
COMPILING_TOKENS, COMPILING_MINUTES = 10**9, 30


class Step(NamedTuple):
    #: From 1.
    number: int
    epoch: int
    #: The batch's place in its epoch.
    batch: int
    rate: float
    seed: int


class Outcome(NamedTuple):
    """Of an update. The loss is for each token, and is `None` if it overflowed in float16."""

    number: int
    loss: float | None
    tokens: int


class Updater(Generic[Network]):
    """Applies batches to a network. Only `outcomes` waits for the device.

    When memory runs out it takes each batch in more parts, and adds up their gradients. Once the
    parts are small, it has the network recompute its activations.
    """

    def __init__(
        self, network: Network, task: Task[Network], rank: int = 0, ranks: int = 1
    ) -> None:
        self.network, self.task = network, task
        self.device = next(network.parameters()).device
        self.precision = training_precision(network)
        self.optimizer = Optimizer(network)
        self.feed = Feed(task, self.device, rank, ranks)
        self.scaler = LossScale(self.device) if self.precision == torch.float16 else None
        self.parts, self.compiled, self.recomputing = 1, False, False
        self._gave_way: str | None = None
        #: The number of each update that is not yet read, and its loss, tokens, norm and scale.
        self._unread: dict[int, Tensor] = {}

    def compile_if_worthwhile(self, recipe: Recipe) -> None:
        tokens = recipe.updates * recipe.batch_tokens // (recipe.gpus * recipe.nodes)
        long = tokens >= COMPILING_TOKENS and (recipe.minutes or math.inf) >= COMPILING_MINUTES
        if long and self.device.type == "cuda":
            self.compile()

    def compile(self) -> None:
        """Compile the network's layers if it has such, and if they then give the same gradients."""
        if not isinstance(network := self.network, EncoderDecoder) or not network.layer_runner:
            return
        self._compiled_threads = torch.get_num_threads()
        try:
            check_compiled(network, self._loss, self._samples())  # type: ignore[arg-type]
        except Exception as error:
            self._give_way(error)
        else:
            self.compiled = network.layer_runner.compiled = True

    def update(self, step: Step, threads: int) -> None:
        # Another number of threads would have the layers compiled again.
        use_threads(self._compiled_threads if self.compiled else threads)
        torch.manual_seed(step.seed)
        if not self.network.training:
            self.network.train()
        with flushing_denormals():
            loss, tokens = self._gradients(step)
            scale = self.scaler.scale if self.scaler else torch.ones_like(tokens)
            norm = self.optimizer.step(step.rate, step.number, tokens * scale)
        self._unread[step.number] = torch.stack([loss, tokens, norm, scale])
        if self.scaler:
            self.scaler.adapt(norm.isfinite())

    def outcomes(self) -> list[Outcome]:
        """Wait for the updates since the last call. Raises if training has diverged."""
        unread, self._unread, outcomes = self._unread, {}, []
        rows = torch.stack([*unread.values()]).tolist() if unread else []
        for number, (loss, tokens, norm, scale) in zip(unread, rows, strict=True):
            if not math.isfinite(loss + norm) and not (self.scaler and scale > loss_scale.LEAST):
                raise InputError(
                    f"Training diverged at update {number:,}: the loss or its gradient is not "
                    "finite. Give a lower learning_rate=."
                )
            mean = loss / tokens if math.isfinite(loss) else None
            outcomes.append(Outcome(number, mean, round(tokens)))
        return outcomes

    def fallbacks(self) -> list[str]:
        """A sentence for each slower path that it has had to take."""
        said = {
            f"The layers ran uncompiled. {self._gave_way}": self._gave_way,
            f"Memory ran out, so each batch was taken in {self.parts} parts.": self.parts > 1,
            "Memory ran out, so activations were computed twice.": self.recomputing,
        }
        return [sentence for sentence, taken in said.items() if taken]

    def _samples(self) -> list[Sequence[Tensor]]:
        """Real batches for the check, since the compiler tunes its kernels to the first sizes.

        Attention is compiled apart for sources whose length is a multiple of 8, so there is one of
        each kind.
        """
        indices = range(min(len(self.feed.batches(0)), 64))
        parts = (inputs for n in indices for inputs, _ in self.feed.take(0, n, self.parts))
        return [*{each[0].size(1) % 8 == 0: each for each in parts if len(each[0]) > 1}.values()]

    def _gradients(self, step: Step) -> tuple[Tensor, Tensor]:
        """Leave the gradient of the summed loss in the network. Returns the sum and its tokens."""
        while True:
            parts = self.feed.take(step.epoch, step.batch, self.parts)
            try:
                return self._accumulate(parts)
            except torch.OutOfMemoryError:
                if not self._save_memory(parts):
                    raise
                log.warning("%s", " ".join(self.fallbacks()))
            except Exception as error:
                if not self.compiled:
                    raise
                self._give_way(error)  # A new shape may be compiled at any update.
            self.optimizer.clear()

    def _accumulate(self, parts: list[Part]) -> tuple[Tensor, Tensor]:
        total = torch.zeros((), device=self.device)
        for number, (inputs, _) in enumerate(parts, 1):
            loss = self._loss(self.network, inputs)
            self._backward(loss * self.scaler.scale if self.scaler else loss, number == len(parts))
            total += loss.detach()
        return total, torch.full_like(total, sum(tokens for _, tokens in parts))

    def _loss(self, network: Network, inputs: Sequence[Tensor]) -> Tensor:
        on_device = [each.to(self.device, non_blocking=True) for each in inputs]
        with autocast(self.device, self.precision):
            return self.task.loss(network, *on_device)

    def _backward(self, loss: Tensor, last: bool) -> None:
        """The backward pass of one part. After the `last`, the batch's gradients are complete."""
        torch.autograd.backward(loss)

    def _save_memory(self, parts: list[Part]) -> bool:
        """Make the next try take less memory than these parts did. Returns whether it can."""
        (first, *_), tokens = parts[0]  # The first part is the largest.
        small = len(first) == 1 or tokens < 2 * MIN_PART_TOKENS
        if small and not self.recomputing and isinstance(self.network, EncoderDecoder):
            self.recomputing = self.network.checkpoint_activations()
            if self.recomputing:
                return True
        self.parts *= 2
        return len(first) > 1

    def _give_way(self, error: Exception) -> None:
        assert isinstance(self.network, EncoderDecoder) and self.network.layer_runner
        self.compiled = self.network.layer_runner.compiled = False
        cause = str(error).strip().partition("\n\n")[0]
        self._gave_way = f"{type(error).__name__}: {' '.join(cause.split())[:300]}"
        log.warning("The layers run uncompiled.", exc_info=error)
