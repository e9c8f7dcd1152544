"""The training loop, for any network that has batches, a loss and a score on held-out text.

Beside the weights the loop keeps an average of their recent checkpoints, which is what it
validates. It ends with the last weights, unless the last average or an earlier one is clearly
better: the best of many scores on a small sample is mostly luck.

The data order is a function of the epoch, and the dropout of the update, so a checkpoint needs
no generator's state to resume exactly.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Generic

import torch
from torch import Tensor

from mtfarm.core.io.host import Host, Interrupted, usable_cores
from mtfarm.core.io.inner_host import Quiet
from mtfarm.core.neural.checkpoints import Checkpoints, read_checkpoint
from mtfarm.core.neural.device import device_name
from mtfarm.core.neural.schedule import Run
from mtfarm.core.neural.settings import Recipe
from mtfarm.core.neural.task import Network
from mtfarm.core.neural.updates import Step, Updater

log = logging.getLogger(__name__)

#: The weights join the average every so many updates. It spans about the last tenth of the run.
AVERAGE_EVERY = 4
AVERAGE_SPAN = 0.1

#: The host waits for the device's losses every so many updates, and at each power of two before.
READ_EVERY = 64

#: A set of values for the weights that are trained, by their names.
Weights = dict[str, Tensor]


class Trainer(Generic[Network]):
    """Trains the network in place. The clock runs from `started`, a `time.monotonic()`."""

    def __init__(
        self, updater: Updater[Network], recipe: Recipe, host: Host, started: float
    ) -> None:
        self.updater, self.network, self.task = updater, updater.network, updater.task
        self.recipe, self.host = recipe, host
        named = self.network.named_parameters()
        self.weights = {name: weight.detach() for name, weight in named if weight.requires_grad}
        self.average = {name: weight.clone() for name, weight in self.weights.items()}
        #: The average at its best validation. It is on the host, and is replaced but never changed.
        self.best: Weights = {}
        self.run = Run(recipe)
        if checkpoint := host.last_checkpoint():
            self._restore(checkpoint)
        self._origin = started - self.run.seconds
        self._checkpoints, self._saved = Checkpoints(host, self._tensors()), time.monotonic()

    def train(self) -> dict[str, Any]:
        """Train to the end, leave the chosen weights in the network, and return statistics."""
        run, updater = self.run, self.updater
        device, precision = device_name(updater.device), str(updater.precision).split(".")[1]
        log.info("Training on %s in %s by %s", device, precision, self.recipe)
        try:
            self._loop()
            weights, score = self._choose()
        except Interrupted:
            self._save()
            raise
        finally:
            self._checkpoints.wait()
        held = *self.network.parameters(), *self.weights.values(), *updater.optimizer.state()
        return {
            "updates": run.updates,
            "epochs": round(run.epoch + run.batch / len(updater.feed.batches(run.epoch)), 2),
            "seconds": round(self._seconds(), 2),
            "parameters": sum(weight.numel() for weight in self.network.parameters()),
            "trained_parameters": sum(weight.numel() for weight in self.weights.values()),
            "training_mebibytes": round(sum(tensor.nbytes for tensor in held) / 2**20, 1),
            "tokens_per_second": round(run.tokens / run.update_seconds),
            self.task.metric: score and abs(score),
            "weights": weights,
            "stopped_early": run.stalled_at is not None,
            "curve": run.curve,
            "device": device,
            "precision": precision,
            "compiled": updater.compiled,
            "fallbacks": updater.fallbacks(),
            "arch": self.recipe.arch,
            "size": self.recipe.size,
            "recipe": asdict(self.recipe),
        }

    def _loop(self) -> None:
        run = self.run
        while not run.updates or run.level() > 0:
            self.host.raise_if_stopping()
            if run.validation_due:
                self._validate()
            else:
                self._update()
            run.seconds = self._seconds()
            due = time.monotonic() - self._saved >= self.host.checkpoint_seconds
            if due and not self._checkpoints.busy:
                self._save()

    def _seconds(self) -> float:
        return time.monotonic() - self._origin

    def _threads(self) -> int:
        """Sums depend on the number of threads, so a run that can be repeated keeps to one."""
        recipe = self.recipe
        exact = recipe.minutes is None and recipe.patience is None and recipe.nodes == 1
        return len(usable_cores()) if exact else self.host.threads

    def _update(self) -> None:
        run, started = self.run, time.monotonic()
        if run.batch == len(self.updater.feed.batches(run.epoch)):
            run.epoch, run.batch = run.epoch + 1, 0
        n = run.updates + 1
        step = Step(n, run.epoch, run.batch, run.rate(), self.recipe.seed * 1_000_003 + n)
        self.updater.update(step, self._threads())
        if n % AVERAGE_EVERY == 0 or n == 1:
            share = min(1, AVERAGE_EVERY / (AVERAGE_SPAN * n))
            torch._foreach_lerp_([*self.average.values()], [*self.weights.values()], share)
        run.count_update(time.monotonic() - started)
        if n % READ_EVERY == 0 or n.bit_count() == 1:
            self._read_losses()
        self._report()

    def _read_losses(self) -> None:
        """Wait for the device. The time that takes is the updates'."""
        started = time.monotonic()
        for outcome in self.updater.outcomes():
            self.run.count_outcome(*outcome)
        self.run.update_seconds += time.monotonic() - started

    def _report(self) -> None:
        run = self.run
        note = f"epoch {run.epoch + 1}, update {run.updates:,}, loss {run.loss:.2f}"
        if run.curve:
            note += f", {self.task.metric.replace('_', ' ')} {run.curve[-1][self.task.metric]:.1f}"
        if run.seconds / run.budget > run.updates / run.last_update:
            self.host.progress(min(run.seconds, run.budget), run.budget, note)
        else:
            self.host.progress(run.updates, run.last_update, note)

    def _score(self) -> float | None:
        """The task's score for the network, or None if the minutes ran out first."""
        host = Quiet(self._threads, self._must_stop)
        try:
            return self.task.validate(self.network.eval(), host)
        except Interrupted:
            if self.host.stopping:
                raise
            return None

    def _must_stop(self) -> bool:
        return self.host.stopping or self._seconds() > 0.995 * self.run.budget - 0.1

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        """Lend the network the average, which spares the device a second network."""
        _swap(self.weights, self.average)
        try:
            yield
        finally:
            _swap(self.weights, self.average)

    def _validate(self) -> None:
        self._read_losses()
        started = time.monotonic()
        with self._averaged():
            score = self._score()
        self.run.count_validation(time.monotonic() - started)
        if score is not None:
            self._record(score)
            if self.run.judge(score):
                self.best = {name: w.to("cpu", copy=True) for name, w in self.average.items()}

    def _record(self, score: float) -> None:
        run = self.run
        point = {"updates": run.updates, "seconds": self._seconds(), "loss": run.loss}
        point[self.task.metric] = abs(score)
        point = {name: round(value, 3) for name, value in point.items()}
        run.curve.append(point)
        log.info("%s", ", ".join(f"{name} {value:g}" for name, value in point.items()))

    def _choose(self) -> tuple[str, float | None]:
        """Put the chosen weights in the network. A tie goes to the latest."""
        self._read_losses()
        scores = {"last": self._score()}
        with self._averaged():
            scores |= {"average": self._score(), "earlier": self.run.best}
        known = {name: score for name, score in scores.items() if score is not None}
        if "last" not in known:
            log.info("No time is left to validate: keeping the last weights")
            return "last", None
        name = max(known, key=lambda name: known[name] + self.task.noise * (name == "last"))
        log.info("Keeping the %s weights, of %s", name, known)
        chosen = {"last": self.weights, "average": self.average, "earlier": self.best}[name]
        for key, weight in self.weights.items():
            weight.copy_(chosen[key])
        self._record(known[name])
        return name, known[name]

    def _tensors(self) -> dict[str, Tensor]:
        """Those of a checkpoint that are on the device."""
        state = {str(n): tensor for n, tensor in enumerate(self.updater.optimizer.state())}
        return _prefixed(optimizer=state, network=self.weights, average=self.average)

    def _save(self) -> None:
        self._read_losses()  # A run that has diverged raises here, and is not saved.
        self.run.seconds = self._seconds()
        self._checkpoints.save(asdict(self.run), _prefixed(best=self.best))
        self._saved = time.monotonic()

    def _restore(self, folder: Path) -> None:
        fields, saved = read_checkpoint(folder)
        self.run = replace(Run(**fields), recipe=self.recipe)
        tensors = self._tensors()
        if {name for name in saved if not name.startswith("best.")} != tensors.keys():
            log.warning("Other weights were trained before, so the optimizer starts afresh.")
            tensors = _prefixed(network=self.weights, average=self.average)
        for name, tensor in tensors.items():
            tensor.copy_(saved[name])
        if self.run.best is not None:
            self.best = {name: saved[f"best.{name}"].clone() for name in self.weights}
        log.info("Resuming after update %d", self.run.updates)


def _prefixed(**groups: Weights) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": t for prefix, group in groups.items() for name, t in group.items()}


def _swap(first: Weights, second: Weights) -> None:
    for name, tensor in first.items():
        held = tensor.clone()
        tensor.copy_(second[name])
        second[name].copy_(held)
