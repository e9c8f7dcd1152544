"""Chooses a model's size and schedule from the corpus and, with `minutes`, the device.

Everything follows from two numbers: the tokens in the corpus, and the tokens that the run will
see. More of the second pay for a larger network and larger batches. Their ratio, the epochs,
sets the dropout.
"""

import logging
import math
import time
from pathlib import Path

import torch

from mtfarm.core.errors import InputError
from mtfarm.core.host import Host, Interrupted
from mtfarm.core.neural.batches import Prepared
from mtfarm.core.neural.device import best_device, use_threads
from mtfarm.core.neural.model import Config
from mtfarm.core.neural.optimizer import Optimizer
from mtfarm.core.neural.settings import SIZES, Recipe, TrainSettings
from mtfarm.core.neural.trainer import update
from mtfarm.core.neural.training import Translation, initial_model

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


def plan(data: Path, settings: TrainSettings, init: Path | None, host: Host) -> Recipe:
    """Resolve the settings. Only with `minutes` does the result depend on the machine."""
    corpus = Prepared(data)
    planner = _Planner(corpus, settings, init)
    recipe = planner.timed(host) if settings.minutes else planner.untimed()
    log.info("Planned %s", recipe)
    return recipe


class _Planner:
    def __init__(self, corpus: Prepared, settings: TrainSettings, init: Path | None) -> None:
        self.corpus, self.settings, self.init = corpus, settings, init
        self.arch = settings.arch
        self.most_tokens = MAX_EPOCHS * corpus.tokens
        #: The sizes to choose from, smallest first.
        self.sizes = [size for size, (tokens, _) in NEEDS.items() if tokens <= corpus.tokens]
        if init:
            config = Config.load(init)
            if settings.size not in (None, config.size):
                raise InputError(
                    f"size={settings.size!r} cannot be used with init=, whose size is "
                    f"{config.size!r}. Fine-tuning keeps the size, so leave size= out."
                )
            self.arch, self.sizes = config.arch, [config.size]
        elif settings.size:
            self.sizes = [settings.size]

    def untimed(self) -> Recipe:
        tokens = self.most_tokens
        if updates := self.settings.updates:
            tokens = updates * self._batch_tokens(updates**2)
        larger = [size for size in self.sizes[1:] if NEEDS[size][1] <= tokens]
        return self._recipe([self.sizes[0], *larger][-1], tokens)

    def timed(self, host: Host) -> Recipe:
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
        model = initial_model(self.corpus, recipe, self.init)
        task, optimizer = Translation(model, self.corpus, recipe), Optimizer(model.network)
        batches, speeds, spent = task.batches(0), list[float](), 0.0
        use_threads(host.threads)
        while len(speeds) < 3 or (spent < min(2, seconds / 30) and len(speeds) < 30):
            if host.stopping:
                raise Interrupted
            batch, started = batches[len(speeds) % len(batches)], time.monotonic()
            update(model.network, optimizer, task, batch, 0, 1)
            elapsed = time.monotonic() - started
            lengths = self.corpus.source.lengths[batch] + self.corpus.target.lengths[batch]
            spent += elapsed if speeds else 0  # The first update also loads kernels.
            speeds.append(lengths.sum() / 2 / elapsed)
        speed = sorted(speeds)[len(speeds) // 2]
        log.info("Size %s trains on %.0f tokens a second", size, speed)
        return int(UPDATE_SHARE * seconds * speed)

    def _recipe(self, size: str, tokens: int) -> Recipe:
        """The schedule of a run that has the time to see `tokens` tokens."""
        settings, epoch = self.settings, self.corpus.tokens
        batch = self._batch_tokens(tokens)
        step = min(batch, epoch)
        cap = settings.updates or _clamp(self.most_tokens // step, *CAP_RANGE)
        expected = _clamp(tokens // step, 1, cap) if settings.minutes else cap
        patient = not settings.updates and not settings.minutes
        interval = _clamp(epoch // step, 20, 2000) if patient else max(expected // 8, 1)
        rate = _peak_rate(SIZES[size].width, expected) / (5 if self.init else 1)
        dropout = _dropout(expected * step / epoch)
        return Recipe(
            arch=self.arch,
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
            label_smoothing=settings.label_smoothing,
            seed=settings.seed,
        )

    def _batch_tokens(self, tokens: int) -> int:
        """A longer run takes both more and larger batches."""
        root = math.sqrt(min(tokens, self.most_tokens))
        return self.settings.batch_tokens or _clamp(128 * round(root / 128), 1024, 16_384)


def _peak_rate(width: int, updates: int) -> float:
    """Wider networks and longer runs take smaller steps."""
    return 0.01 * math.pow(128 / max(width, 128), 0.75) * math.pow(2000 / max(updates, 2000), 0.25)


def _dropout(epochs: float) -> float:
    """None while the data is still new, and 0.1 more for each doubling of the epochs."""
    return round(min(max(0.1 * math.log2(epochs / 4), 0), 0.3), 2)


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
