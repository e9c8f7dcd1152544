"""The training loop, for any network that has batches, a loss and a score on held-out text.

The learning rate rises through the warm-up, and falls linearly to reach zero as the updates or
the minutes run out. Beside the weights the loop keeps an average of their recent checkpoints,
which is what it validates. It ends with the best of the last weights, the last average and
the best earlier average.

The data order is a function of the epoch, and the dropout of the update, so a checkpoint needs
no generator's state to resume exactly.
"""

import copy
import json
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from mtfarm.core.errors import InputError
from mtfarm.core.host import Host, Interrupted, usable_cores
from mtfarm.core.neural.batches import Integers
from mtfarm.core.neural.device import flushing_denormals, mixed_precision, use_threads
from mtfarm.core.neural.model import save_tensors
from mtfarm.core.neural.optimizer import Optimizer
from mtfarm.core.neural.settings import Recipe

log = logging.getLogger(__name__)

Network = TypeVar("Network", bound=nn.Module, contravariant=True)

#: The weights join the average every so many updates. It spans about the last tenth of the run.
AVERAGE_EVERY = 4
AVERAGE_SPAN = 0.1

#: When patience runs out, the rate falls to zero over this share of the updates so far.
WIND_DOWN = 0.2

#: With `minutes`, a validation is skipped while they have taken more than this share of the time.
VALIDATION_SHARE = 0.05


class Task(Protocol[Network]):
    """What a network is trained to do."""

    #: What `validate` measures, such as "dev_bleu".
    metric: str

    def batches(self, epoch: int) -> Sequence[Integers]:
        """The examples of each batch. The same epoch always gives the same batches."""

    def loss(self, network: Network, batch: Integers) -> tuple[Tensor, int]:
        """The summed loss, and the number of tokens that it is summed over."""

    def validate(self, network: Network, host: Host) -> float:
        """Higher is better. Raises `Interrupted` when the host is stopping."""


@dataclass
class Run:
    """How far training is: all of a checkpoint but its tensors."""

    last_update: int
    #: The rate falls from `decay_level`, a share of its peak, at update `decay_start`.
    decay_start: int = 0
    decay_level: float = 1.0
    updates: int = 0
    epoch: int = 0
    batch: int = 0
    tokens: int = 0
    loss: float = 0.0
    seconds: float = 0.0
    update_seconds: float = 0.0
    validation_seconds: float = 0.0
    last_validation_seconds: float = 0.0
    validation_due: bool = False
    best: float | None = None
    stalls: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)


def update(
    network: Network,
    optimizer: Optimizer,
    task: Task[Network],
    batch: Integers,
    rate: float,
    n: int,
) -> tuple[float, int]:
    """Make update number `n`. Returns the loss for each token, and the number of tokens."""
    with flushing_denormals():
        with mixed_precision(next(network.parameters()).device):
            loss, tokens = task.loss(network, batch)
        torch.autograd.backward(loss / tokens)
        norm = nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step(rate, n)
        network.zero_grad()
    if not math.isfinite(loss.item() + norm.item()):
        raise InputError(
            f"Training diverged at update {n:,}: the loss or its gradient is not finite. "
            "Give a lower learning_rate=."
        )
    return loss.item() / tokens, tokens


class Trainer(Generic[Network]):
    """Trains `network` in place. The clock runs from `started`, a `time.monotonic()`."""

    def __init__(
        self, network: Network, task: Task[Network], recipe: Recipe, host: Host, started: float
    ) -> None:
        self.network, self.task, self.recipe, self.host = network, task, recipe, host
        self.average = copy.deepcopy(network).eval()
        self.best = copy.deepcopy(network).eval()
        self.optimizer = Optimizer(network)
        self.run = Run(recipe.updates)
        if checkpoint := host.last_checkpoint():
            self._restore(checkpoint)
        self._origin = started - self.run.seconds
        self._saved = time.monotonic()
        self._budget = 60 * recipe.minutes if recipe.minutes else math.inf
        self._batches = task.batches(self.run.epoch)

    def train(self) -> dict[str, Any]:
        """Train to the end, leave the chosen weights in the network, and return statistics."""
        run = self.run
        try:
            while not run.updates or self._level() > 0:
                if self.host.stopping:
                    raise Interrupted
                if run.validation_due:
                    self._validate()
                else:
                    self._update()
                if time.monotonic() - self._saved >= self.host.checkpoint_seconds:
                    self._save()
            weights, score = self._choose()
        except Interrupted:
            self._save()
            raise
        return {
            "updates": run.updates,
            "epochs": round(run.epoch + run.batch / len(self._batches), 2),
            "seconds": round(self._seconds(), 2),
            "parameters": sum(weight.numel() for weight in self.network.parameters()),
            "tokens_per_second": round(run.tokens / run.update_seconds),
            self.task.metric: score,
            "weights": weights,
            "stopped_early": run.decay_start > 0,
            "curve": run.curve,
        }

    def _seconds(self) -> float:
        return time.monotonic() - self._origin

    def _threads(self) -> int:
        """Sums depend on the number of threads, so a run that can be repeated keeps to one."""
        exact = self.recipe.minutes is None and self.recipe.patience is None
        return len(usable_cores()) if exact else self.host.threads

    def _level(self) -> float:
        """The share of the peak rate that the decay leaves. Training ends when it is zero."""
        run = self.run
        level = run.decay_level * (run.last_update - run.updates)
        level /= run.last_update - run.decay_start
        if self.recipe.minutes:
            closing = 2.5 * run.last_validation_seconds + 2 * run.update_seconds / (
                run.updates or 1
            )
            closing = min(closing + 0.01 * self._budget + 0.2, self._budget / 2)
            level = min(level, 1 - self._seconds() / (self._budget - closing))
        return max(level, 0)

    def _update(self) -> None:
        run, recipe, started = self.run, self.recipe, time.monotonic()
        if run.batch == len(self._batches):
            run.epoch, run.batch = run.epoch + 1, 0
            self._batches = self.task.batches(run.epoch)
        n = run.updates + 1
        rate = recipe.learning_rate * min(n / recipe.warmup, 1) * self._level()
        use_threads(self._threads())
        torch.manual_seed(recipe.seed * 1_000_003 + n)
        batch = self._batches[run.batch]
        loss, tokens = update(self.network.train(), self.optimizer, self.task, batch, rate, n)
        if n % AVERAGE_EVERY == 0 or n == 1:
            share = min(1, AVERAGE_EVERY / (AVERAGE_SPAN * n))
            for mean, weight in zip(
                self.average.parameters(), self.network.parameters(), strict=True
            ):
                mean.detach().lerp_(weight.detach(), share)
        run.updates, run.batch, run.tokens = n, run.batch + 1, run.tokens + tokens
        run.loss += (loss - run.loss) / min(n, 20)
        run.update_seconds += time.monotonic() - started
        run.validation_due = n % recipe.validate_every == 0 and (
            not recipe.minutes
            or (
                self._level() > 0.05 and run.validation_seconds < VALIDATION_SHARE * self._seconds()
            )
        )
        self._report()

    def _report(self) -> None:
        run = self.run
        note = f"epoch {run.epoch + 1}, update {run.updates:,}, loss {run.loss:.2f}"
        if run.curve:
            note += f", {self.task.metric.replace('_', ' ')} {run.curve[-1][self.task.metric]:.1f}"
        if self._seconds() / self._budget > run.updates / run.last_update:
            self.host.progress(min(self._seconds(), self._budget), self._budget, note)
        else:
            self.host.progress(run.updates, run.last_update, note)

    def _score(self, network: Network) -> float | None:
        """The task's score, or None if the minutes ran out first."""
        host = _Validation(self._threads, self._must_stop)
        try:
            return self.task.validate(network.eval(), host)
        except Interrupted:
            if self.host.stopping:
                raise
            return None

    def _must_stop(self) -> bool:
        return self.host.stopping or self._seconds() > 0.995 * self._budget - 0.1

    def _validate(self) -> None:
        run, started = self.run, time.monotonic()
        score = self._score(self.average)
        run.validation_due = False
        run.last_validation_seconds = time.monotonic() - started
        run.validation_seconds += run.last_validation_seconds
        if score is None:
            return
        self._record(score)
        if run.best is None or score > run.best:
            run.best, run.stalls = score, 0
            self.best.load_state_dict(self.average.state_dict())
        elif run.updates > self.recipe.warmup:
            run.stalls += 1
        if run.stalls == self.recipe.patience and not run.decay_start:
            log.info("No gain in %d validations: winding down", run.stalls)
            run.decay_level, run.decay_start = self._level(), run.updates
            run.last_update = min(run.last_update, math.ceil(run.updates * (1 + WIND_DOWN)))

    def _record(self, score: float) -> None:
        run = self.run
        point = {"updates": run.updates, "seconds": self._seconds(), "loss": run.loss}
        point = {name: round(x, 3) for name, x in (point | {self.task.metric: score}).items()}
        run.curve.append(point)
        log.info("%s", ", ".join(f"{name} {value:g}" for name, value in point.items()))

    def _choose(self) -> tuple[str, float | None]:
        """Put the weights that score best in the network. A tie goes to the latest."""
        networks = {"last": self.network, "average": self.average, "earlier": self.best}
        scores = [self._score(self.network), self._score(self.average), self.run.best]
        known = {name: s for name, s in zip(networks, scores, strict=True) if s is not None}
        if "last" not in known:
            log.info("No time is left to validate: keeping the last weights")
            return "last", None
        name = max(known, key=known.__getitem__)
        log.info("Keeping the %s weights, of %s", name, known)
        self.network.load_state_dict(networks[name].state_dict())
        self._record(known[name])
        return name, known[name]

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {f"optimizer.{n}": tensor for n, tensor in enumerate(self.optimizer.state())}
        for name in ("network", "average", "best"):
            tensors |= getattr(self, name).state_dict(prefix=f"{name}.")
        return tensors

    def _save(self) -> None:
        def write(folder: Path) -> None:
            save_tensors(self._tensors(), folder / "tensors.safetensors")
            self.run.seconds = self._seconds()
            (folder / "run.json").write_text(json.dumps(asdict(self.run)))

        self.host.save_checkpoint(write)
        self._saved = time.monotonic()

    def _restore(self, folder: Path) -> None:
        self.run = Run(**json.loads((folder / "run.json").read_text()))
        saved = load_file(folder / "tensors.safetensors")
        for name, tensor in self._tensors().items():
            tensor.copy_(saved[name])
        log.info("Resuming after update %d", self.run.updates)


class _Validation(Host):
    """The host of a validation: it reports no progress of its own, and has a deadline."""

    def __init__(self, threads: Callable[[], int], stopping: Callable[[], bool]) -> None:
        self._threads, self._stopping = threads, stopping

    @property
    def threads(self) -> int:
        return self._threads()

    @property
    def stopping(self) -> bool:  # type: ignore[override]
        return self._stopping()
