"""Chooses a model's size and schedule from the corpus and, with `minutes`, the device.

Everything follows from two numbers: the tokens in the corpus, and the tokens that the run will
see. More of the second pay for a larger network and larger batches. Their ratio, the epochs,
sets the dropout.
"""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from mtfarm.core.io.host import Host
from mtfarm.core.neural.device import best_device
from mtfarm.core.neural.settings import SIZES, Recipe, RunSettings
from mtfarm.core.neural.task import Task
from mtfarm.core.neural.updates import Step, Updater

log = logging.getLogger(__name__)

#: The tokens that a size needs in the corpus, and in the run, to be better than the size below.
NEEDS = {
    "micro": (0, 0),
    "mini": (200_000, 4_000_000),
    "small": (2_000_000, 30_000_000),
    "base": (15_000_000, 300_000_000),
    "big": (200_000_000, 4_000_000_000),
}

#: Without `updates`, a run is capped at these epochs, but within these updates.
MAX_EPOCHS = 40
CAP_RANGE = (300, 300_000)

#: The share of the minutes that is left for updates, after validations and checkpoints.
UPDATE_SHARE = 0.93


class Planner:
    """Plans a run over `tokens` an epoch, at `pace` times the usual learning rate.

    `trial` makes a network and its task, for timing.
    """

    def __init__(
        self,
        settings: RunSettings,
        tokens: int,
        trial: Callable[[Recipe], tuple[nn.Module, Task[Any]]],
        *,
        epochs: int = MAX_EPOCHS,
        pace: float = 1.0,
    ) -> None:
        self.settings, self.tokens, self.trial, self.pace = settings, tokens, trial, pace
        self.gpus: int = getattr(settings, "gpus", 1)
        self.nodes: int = getattr(settings, "nodes", 1)
        self.ranks = self.gpus * self.nodes
        self.most_tokens = epochs * tokens
        #: The sizes to choose from, smallest first.
        self.sizes = [size for size, (needed, _) in NEEDS.items() if needed <= tokens]
        if settings.size:
            self.sizes = [settings.size]

    def plan(self, host: Host) -> Recipe:
        """Resolve the settings. Only with `minutes` does the result depend on the machine."""
        recipe = self._timed(host) if self.settings.minutes else self._untimed()
        log.info("Planned %s", recipe)
        return recipe

    def _untimed(self) -> Recipe:
        tokens = self.most_tokens
        if updates := self.settings.updates:
            tokens = updates * self._batch_tokens(updates**2)
        larger = [size for size in self.sizes[1:] if NEEDS[size][1] <= tokens]
        return self._recipe([self.sizes[0], *larger][-1], tokens)

    def _timed(self, host: Host) -> Recipe:
        size, *larger = self.sizes
        tokens = self._affordable(size, host)
        for candidate in larger:
            needed = NEEDS[candidate][1]
            try:
                if tokens < needed or (affordable := self._affordable(candidate, host)) < needed:
                    break
            except torch.OutOfMemoryError:
                break
            size, tokens = candidate, affordable
        return self._recipe(size, tokens)

    def _affordable(self, size: str, host: Host) -> int:
        """The tokens that a run of this size would see in the minutes, by timing its updates."""
        seconds = 60 * (self.settings.minutes or 0)
        # A GPU shows its speed, and the limit of its memory, only on the largest batches.
        recipe = self._recipe(size, self.most_tokens if best_device().type == "cuda" else 10**6)
        updater = Updater(*self.trial(recipe), ranks=self.ranks)
        batches, speeds, spent = len(updater.feed.batches(0)), list[float](), 0.0
        while len(speeds) < 3 or (spent < min(2, seconds / 30) and len(speeds) < 30):
            host.raise_if_stopping()
            step, started = Step(1, 0, len(speeds) % batches, 0, 0), time.monotonic()
            updater.update(step, max(host.threads // self.gpus, 1))
            updater.outcomes()
            elapsed = time.monotonic() - started
            spent += elapsed if speeds else 0  # The first update also loads kernels.
            speeds.append(self.tokens / batches / elapsed)
        speed = sorted(speeds)[len(speeds) // 2]
        log.info("Size %s trains on %.0f tokens a second", size, speed)
        return int(UPDATE_SHARE * seconds * speed)

    def _recipe(self, size: str, tokens: int) -> Recipe:
        """The schedule of a run that has the time to see `tokens` tokens."""
        settings, epoch = self.settings, self.tokens
        batch = self._batch_tokens(tokens)
        step = min(batch, epoch)
        cap = settings.updates or _clamp(self.most_tokens // step, *CAP_RANGE)
        expected = _clamp(tokens // step, 1, cap) if settings.minutes else cap
        patient = not settings.updates and not settings.minutes
        interval = _clamp(epoch // step, 20, 2000) if patient else max(expected // 8, 1)
        rate = self.pace * _peak_rate(SIZES[size].width, expected)
        dropout = _dropout(expected * step / epoch)
        return Recipe(
            arch=settings.arch,
            size=size,
            updates=cap,
            minutes=settings.minutes,
            patience=settings.patience if patient else None,
            validate_every=interval,
            dev_tokens=_clamp(interval * step // 25, 500, 50_000),
            warmup=_clamp(expected // 20, 1, 2000),
            batch_tokens=batch,
            learning_rate=settings.learning_rate or round(rate, 5),
            dropout=dropout if settings.dropout is None else settings.dropout,
            label_smoothing=getattr(settings, "label_smoothing", 0.0),
            seed=settings.seed,
            gpus=self.gpus,
            nodes=self.nodes,
            lora=getattr(settings, "lora", None),
        )

    def _batch_tokens(self, tokens: int) -> int:
        """A longer run takes both more and larger batches."""
        root = math.sqrt(min(tokens, self.most_tokens))
        tokens = _clamp(128 * round(root / 128), 1024 * self.ranks, 16_384 * self.ranks)
        return self.settings.batch_tokens or tokens


def _peak_rate(width: int, updates: int) -> float:
    """Wider networks and longer runs take smaller steps."""
    return 0.01 * math.pow(128 / max(width, 128), 0.75) * math.pow(2000 / max(updates, 2000), 0.25)


def _dropout(epochs: float) -> float:
    """None while the data is still new, and 0.1 more for each doubling of the epochs."""
    return round(min(max(0.1 * math.log2(epochs / 4), 0), 0.3), 2)


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
