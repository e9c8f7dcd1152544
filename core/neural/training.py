"""Trains a translation model on prepared data, and validates it by BLEU.

Run as a program, it is a further rank of a training on several devices.
"""

import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural import parallel
from mtfarm.core.neural.batches import Prepared
from mtfarm.core.neural.device import best_device
from mtfarm.core.neural.model import Config, Model
from mtfarm.core.neural.network import EncoderDecoder
from mtfarm.core.neural.planning import Planner
from mtfarm.core.neural.pretrained import check_lora
from mtfarm.core.neural.sequences import Integers
from mtfarm.core.neural.settings import SIZES, Recipe, TrainSettings
from mtfarm.core.neural.trainer import Trainer

#: A model takes sources as long as the longest that it was trained on, and at least this long.
MIN_SOURCE_PIECES = 64

#: Over the root of the sentences, about the difference in BLEU that chance makes: 0.6 for 1,000.
BLEU_NOISE = 20


def plan(data: Path, settings: TrainSettings, init: Path | None, host: Host) -> Recipe:
    """Resolve the settings. Fine-tuning keeps the network, and takes smaller steps."""
    corpus, config = Prepared(data), Config.load(init) if init else None
    check_lora(settings.lora, pretrained=config is not None and config.arch == "pretrained")
    if init and config:
        if settings.size not in (None, config.size):
            raise InputError(
                f"size={settings.size!r} cannot be used with init=, whose size is "
                f"{config.size!r}. Fine-tuning keeps the size, so leave size= out."
            )
        settings = replace(settings, size=config.size)
        if config.arch == "pretrained":
            from mtfarm.core.neural.pretrained.tuning import learning_rate

            rate = settings.learning_rate or learning_rate(init / "network", settings.lora)
            settings = replace(settings, learning_rate=rate)
        else:
            settings = replace(settings, arch=config.arch)

    trial = partial(_untrained, corpus, init=init)
    return Planner(settings, corpus.tokens, trial, pace=0.2 if init else 1).plan(host)


def train(
    data: Path,
    recipe: Recipe,
    dev_source: Sequence[str],
    dev_references: Sequence[Sequence[str]],
    folder: Path,
    init: Path | None,
    host: Host,
) -> dict[str, Any]:
    """Train by the recipe, from the model `init` if given, and write the model to `folder`."""
    started = time.monotonic()
    corpus = Prepared(data)
    model = initial_model(corpus, recipe, init)
    dev = _dev_sample(model, dev_source, dev_references, recipe.dev_tokens)
    task = Translation(model, corpus, recipe, dev)
    with _team(task, data, init, host).leading() as updater:
        stats = Trainer(updater, recipe, host, started).train()
    model.save(folder)
    # The other ranks tell of their fallbacks only as they end.
    return stats | {"dev_sentences": len(dev), "fallbacks": updater.fallbacks()}


def assist(data: Path, recipe: Recipe, init: Path | None, host: Host) -> None:
    """Be a further node of the training that `train` leads on another worker."""
    _team(_untrained(Prepared(data), recipe, init)[1], data, init, host).follow()


def initial_model(corpus: Prepared, recipe: Recipe, init: Path | None) -> Model:
    longest = max(int(corpus.source.lengths.max()), MIN_SOURCE_PIECES)
    if init:
        model = Model.load(init, best_device(), recipe.dropout)
        model = model.with_characters(model.vocabulary.added | corpus.vocabulary.added)
        model.prepare_for_tuning(recipe.lora, recipe.seed)
        longest = max(longest, model.config.max_source_pieces)
        longest = model.config.max_source_pieces if model.network.pretrained else longest
        config = replace(model.config, convention=corpus.convention, max_source_pieces=longest)
        return replace(model, config=config)
    torch.manual_seed(recipe.seed)
    config = Config(recipe.arch, recipe.size, SIZES[recipe.size], corpus.convention, longest)
    return Model.create(config, corpus.vocabulary, best_device(), recipe.dropout)


@dataclass
class Translation:
    """The trainer's `Task`. Each row of `dev` is a source and its references."""

    model: Model
    corpus: Prepared
    recipe: Recipe
    dev: Sequence[tuple[str, ...]] = ()
    metric: str = "dev_bleu"

    def batches(self, epoch: int) -> list[Integers]:
        return self.corpus.batches(self.recipe.batch_tokens, self.recipe.seed, epoch)

    @property
    def noise(self) -> float:
        return BLEU_NOISE / math.sqrt(len(self.dev))

    def inputs(self, batch: Integers) -> tuple[list[Tensor], int]:
        source, target = self.corpus.source, self.corpus.target
        return [source.padded(batch), target.padded(batch)], int(target.lengths[batch].sum())

    def loss(self, network: EncoderDecoder, *inputs: Tensor) -> Tensor:
        source, target = inputs
        return network.loss(source, target, self.recipe.label_smoothing)

    def validate(self, network: EncoderDecoder, host: Host) -> float:
        # Only the rank that validates loads the text pipeline and its libraries.
        from mtfarm.core.neural.validation import dev_bleu

        return dev_bleu(replace(self.model, network=network), self.dev, host)


def _dev_sample(
    model: Model, source: Sequence[str], references: Sequence[Sequence[str]], tokens: int
) -> list[tuple[str, ...]]:
    """A fixed random sample of the dev set, with about `tokens` source pieces at most."""
    rows = [row for row in zip(source, *references, strict=True) if row[0].strip() and any(row[1:])]
    if not rows:
        raise InputError("The dev corpus has no sentence with a translation to validate on.")
    random.Random(0).shuffle(rows)
    for size, row in enumerate(rows, 1):
        tokens -= len(model.vocabulary.encode(row[0]))
        if tokens <= 0:
            return rows[:size]
    return rows


def _untrained(
    corpus: Prepared, recipe: Recipe, init: Path | None
) -> tuple[EncoderDecoder, Translation]:
    model = initial_model(corpus, recipe, init)
    return model.network, Translation(model, corpus, recipe)


def _team(
    task: Translation, data: Path, init: Path | None, host: Host
) -> parallel.Team[EncoderDecoder]:
    folders = str(data), init and str(init)
    return parallel.Team(task.model.network, task, task.recipe, host, __name__, folders)


def _as_rank(recipe: Recipe, folders: list[Any]) -> tuple[EncoderDecoder, Translation]:
    data, init = folders
    return _untrained(Prepared(Path(data)), recipe, init and Path(init))


if __name__ == "__main__":
    parallel.serve(_as_rank)
