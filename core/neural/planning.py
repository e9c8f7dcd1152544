"""Chooses a model's size and schedule from the corpus and, with `minutes`, the device.

Everything follows from two numbers: the tokens in the corpus, and the tokens that the run will
see. More of the second pay for a larger network and larger batches. Their ratio, the epochs,
sets the dropout.
"""

import logging
import math
import time
from pathlib import Path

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
MAX_EPOCHS = 60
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
        tokens = MAX_EPOCHS * self.corpus.tokens
        if updates := self.settings.updates:
            tokens = updates * (self.settings.batch_tokens or _batch_tokens(updates**2 * 4))
        larger = [size for size in self.sizes[1:] if NEEDS[size][1] <= tokens]
        return self._recipe([self.sizes[0], *larger][-1], tokens)

    def timed(self, host: Host) -> Recipe:
        size, *larger = self.sizes
        tokens = self._affordable(size, host)
        for candidate in larger:
            needed = NEEDS[candidate][1]
            if tokens < needed or (affordable := self._affordable(candidate, host)) < needed:
                break
            size, tokens = candidate, affordable
        return self._recipe(size, tokens)

    def _affordable(self, size: str, host: Host) -> int:
        """The tokens that a run of this size would see in the minutes, by timing its updates."""
        seconds = 60 * (self.settings.minutes or 0)
        on_gpu = best_device().type == "cuda"
        recipe = self._recipe(size, 1_000_000_000 if on_gpu else 1_000_000)
        model = initial_model(self.corpus, recipe, self.init)
        task, optimizer = Translation(model, self.corpus, recipe), Optimizer(model.network)
        batches, speeds, spent = task.batches(0), list[float](), 0.0
        use_threads(host.threads)
        while len(speeds) < 3 or (spent < min(2, seconds / 30) and len(speeds) < 30):
            if host.stopping:
                raise Interrupted
            batch, started = batches[len(speeds) % len(batches)], time.monotonic()
            update(model.network.train(), optimizer, task, batch, 0, 1)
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
        most = MAX_EPOCHS * epoch
        batch = settings.batch_tokens or _batch_tokens(
            tokens if settings.updates else min(tokens, most)
        )
        step = min(batch, epoch)
        cap = settings.updates or _clamp(most // step, *CAP_RANGE)
        updates = settings.updates or _clamp(tokens // step, 1, cap) if settings.minutes else cap
        early_stopping = not settings.updates and not settings.minutes
        validate_every = max(updates // 8, 1)
        if early_stopping:
            validate_every = _clamp(epoch // step, 20, 2000)
        rate = 0.01 * (128 / max(SIZES[size].width, 128)) ** 0.75
        return Recipe(
            arch=self.arch,
            size=size,
            updates=cap,
            minutes=settings.minutes,
            patience=settings.patience if early_stopping else None,
            validate_every=validate_every,
            dev_tokens=_clamp(validate_every * step // 20, 500, 50_000),
            warmup=_clamp(updates // 20, 1, 2000),
            batch_tokens=batch,
            learning_rate=settings.learning_rate or round(rate / 5 if self.init else rate, 5),
            dropout=_dropout(updates * step / epoch)
            if settings.dropout is None
            else settings.dropout,
            label_smoothing=settings.label_smoothing,
            seed=settings.seed,
        )


def _batch_tokens(tokens: int) -> int:
    """A longer run takes both more and larger batches."""
    return _clamp(128 * round(math.sqrt(tokens) / 128), 512, 16_384)


def _dropout(epochs: float) -> float:
    """None while the data is still new, and 0.1 more for each doubling of the epochs."""
    return round(min(max(0.1 * math.log2(epochs / 4), 0), 0.3), 2)


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
