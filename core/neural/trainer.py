"""The training loop, for any network that has batches, a loss and a score on held-out text.

Beside the weights the loop keeps an average of their recent checkpoints, which is what it
validates. It ends with the last weights, unless the last average or an earlier one is clearly
better: the best of many scores on a small sample is mostly luck.

The data order is a function of the epoch, and the dropout of the update, so a checkpoint needs
no generator's state to resume exactly.
"""

import copy
import json
import logging
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, Generic

import torch
from safetensors.torch import load_file
from torch import Tensor

from mtfarm.core.host import Host, Interrupted, usable_cores
from mtfarm.core.neural.device import device_name, has_bfloat16
from mtfarm.core.neural.model import save_tensors
from mtfarm.core.neural.schedule import Run
from mtfarm.core.neural.settings import Recipe
from mtfarm.core.neural.updates import Network, Step, Updater
from mtfarm.core.quiet import Quiet

log = logging.getLogger(__name__)

#: The weights join the average every so many updates. It spans about the last tenth of the run.
AVERAGE_EVERY = 4
AVERAGE_SPAN = 0.1


class Trainer(Generic[Network]):
    """Trains the network in place. The clock runs from `started`, a `time.monotonic()`."""

    def __init__(
        self, updater: Updater[Network], recipe: Recipe, host: Host, started: float
    ) -> None:
        self.updater, self.network, self.task = updater, updater.network, updater.task
        self.recipe, self.host = recipe, host
        self.average = copy.deepcopy(self.network).eval()
        self.best = copy.deepcopy(self.network).eval()
        self.run = Run(recipe)
        if checkpoint := host.last_checkpoint():
            self._restore(checkpoint)
        self._origin = started - self.run.seconds
        self._saved = time.monotonic()
        self._batches = self.task.batches(self.run.epoch)

    def train(self) -> dict[str, Any]:
        """Train to the end, leave the chosen weights in the network, and return statistics."""
        run, device = self.run, next(self.network.parameters()).device
        precision = "bfloat16" if has_bfloat16(device) else "float32"
        log.info("Training on %s in %s by %s", device_name(device), precision, self.recipe)
        try:
            while not run.updates or run.level() > 0:
                if self.host.stopping:
                    raise Interrupted
                if run.validation_due:
                    self._validate()
                else:
                    self._update()
                run.seconds = self._seconds()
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
            self.task.metric: score and abs(score),
            "weights": weights,
            "stopped_early": run.stalled_at is not None,
            "curve": run.curve,
            "device": device_name(device),
            "precision": precision,
            "arch": self.recipe.arch,
            "size": self.recipe.size,
            "recipe": asdict(self.recipe),
        }

    def _seconds(self) -> float:
        return time.monotonic() - self._origin

    def _threads(self) -> int:
        """Sums depend on the number of threads, so a run that can be repeated keeps to one."""
        exact = self.recipe.minutes is None and self.recipe.patience is None
        return len(usable_cores()) if exact else self.host.threads

    def _update(self) -> None:
        run, started = self.run, time.monotonic()
        if run.batch == len(self._batches):
            run.epoch, run.batch = run.epoch + 1, 0
            self._batches = self.task.batches(run.epoch)
        n, batch = run.updates + 1, self._batches[run.batch]
        step = Step(n, run.rate(), self.recipe.seed * 1_000_003 + n, self._threads())
        loss, tokens = self.updater.update(batch, step)
        if n % AVERAGE_EVERY == 0 or n == 1:
            self._extend_average(min(1, AVERAGE_EVERY / (AVERAGE_SPAN * n)))
        run.count_update(loss, tokens, time.monotonic() - started)
        self._report()

    @torch.no_grad()
    def _extend_average(self, share: float) -> None:
        torch._foreach_lerp_([*self.average.parameters()], [*self.network.parameters()], share)

    def _report(self) -> None:
        run = self.run
        note = f"epoch {run.epoch + 1}, update {run.updates:,}, loss {run.loss:.2f}"
        if run.curve:
            note += f", {self.task.metric.replace('_', ' ')} {run.curve[-1][self.task.metric]:.1f}"
        if run.seconds / run.budget > run.updates / run.last_update:
            self.host.progress(min(run.seconds, run.budget), run.budget, note)
        else:
            self.host.progress(run.updates, run.last_update, note)

    def _score(self, network: Network) -> float | None:
        """The task's score, or None if the minutes ran out first."""
        host = Quiet(self._threads, self._must_stop)
        try:
            return self.task.validate(network.eval(), host)
        except Interrupted:
            if self.host.stopping:
                raise
            return None

    def _must_stop(self) -> bool:
        return self.host.stopping or self._seconds() > 0.995 * self.run.budget - 0.1

    def _validate(self) -> None:
        started = time.monotonic()
        score = self._score(self.average)
        self.run.count_validation(time.monotonic() - started)
        if score is not None:
            self._record(score)
            if self.run.judge(score):
                self.best.load_state_dict(self.average.state_dict())

    def _record(self, score: float) -> None:
        run = self.run
        point = {"updates": run.updates, "seconds": self._seconds(), "loss": run.loss}
        point[self.task.metric] = abs(score)
        point = {name: round(value, 3) for name, value in point.items()}
        run.curve.append(point)
        log.info("%s", ", ".join(f"{name} {value:g}" for name, value in point.items()))

    def _choose(self) -> tuple[str, float | None]:
        """Put the chosen weights in the network. A tie goes to the latest."""
        networks = {"last": self.network, "average": self.average, "earlier": self.best}
        scores = [self._score(self.network), self._score(self.average), self.run.best]
        known = {name: s for name, s in zip(networks, scores, strict=True) if s is not None}
        if "last" not in known:
            log.info("No time is left to validate: keeping the last weights")
            return "last", None
        name = max(known, key=lambda name: known[name] + self.task.noise * (name == "last"))
        log.info("Keeping the %s weights, of %s", name, known)
        self.network.load_state_dict(networks[name].state_dict())
        self._record(known[name])
        return name, known[name]

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {f"optimizer.{n}": t for n, t in enumerate(self.updater.optimizer.state())}
        for name in ("network", "average", "best"):
            weights = getattr(self, name).named_parameters(prefix=name)
            tensors |= {key: weight.detach() for key, weight in weights}
        return tensors

    def _save(self) -> None:
        def write(folder: Path) -> None:
            save_tensors(self._tensors(), folder / "tensors.safetensors")
            self.run.seconds = self._seconds()
            (folder / "run.json").write_text(json.dumps(asdict(self.run)))

        self.host.save_checkpoint(write)
        self._saved = time.monotonic()

    def _restore(self, folder: Path) -> None:
        self.run = Run(**json.loads((folder / "run.json").read_text()) | {"recipe": self.recipe})
        saved = load_file(folder / "tensors.safetensors")
        for name, tensor in self._tensors().items():
            tensor.copy_(saved[name])
        log.info("Resuming after update %d", self.run.updates)
