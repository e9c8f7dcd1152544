"""Trains a joint model, and validates it by perplexity.

Prepared data is a folder with the `Examples`, the shortlists and the aligner.
"""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from mtfarm.core.align.forced import train_aligner
from mtfarm.core.align.links import Links
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.joint.examples import Examples, predicted
from mtfarm.core.joint.network import JointNetwork
from mtfarm.core.joint.pair_scorer import JointScorer, save_parts
from mtfarm.core.joint.settings import JointSettings
from mtfarm.core.neural.language.shortlist import Shortlist
from mtfarm.core.neural.language.training import perplexity
from mtfarm.core.neural.planning import Planner
from mtfarm.core.neural.sequences import Integers
from mtfarm.core.neural.settings import SIZES, Recipe
from mtfarm.core.neural.trainer import Trainer
from mtfarm.core.neural.updates import Updater
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.encoded import Encoded

#: Without `updates`, a run is capped at these epochs.
MAX_EPOCHS = 6

#: A network that sees only a few words learns its corpus by heart within a few epochs.
DROPOUT = 0.2

#: At most this many examples of dev are validated on.
DEV_EXAMPLES = 20_000


def prepare(
    arch: str, source: Encoded, target: Encoded, links: Links, folder: Path, host: Host
) -> dict[str, int]:
    if not len(source.ids) or not len(target.ids):
        raise InputError("The corpus has no words to train on.")
    words = predicted(arch, source, target, links)
    shortlists = Shortlist.of(source, None), Shortlist.of(words, None)
    (examples := Examples.of(arch, source, words, links, shortlists)).save(folder)
    save_parts(folder, shortlists, train_aligner(source, target, host))
    sizes = {"source_shortlist": shortlists[0].size, "shortlist": shortlists[1].size}
    return {"pairs": len(source), "examples": len(examples.words)} | sizes


def plan(data: Path, settings: JointSettings, host: Host) -> Recipe:
    def trial(recipe: Recipe) -> tuple[JointNetwork, Prediction]:
        task = Prediction.of(data, recipe)
        return task.model.network, task

    settings = replace(settings, dropout=DROPOUT) if settings.dropout is None else settings
    return Planner(settings, len(Examples.load(data).words), trial, epochs=MAX_EPOCHS).plan(host)


def train(
    data: Path,
    recipe: Recipe,
    dev: tuple[list[str], list[str]],
    convention: Convention,
    folder: Path,
    host: Host,
) -> dict[str, Any]:
    """Train by the recipe, and write the model to `folder`."""
    started, task = time.monotonic(), Prediction.of(data, recipe)
    model, (every, _) = task.model, task.model.examples(*dev, convention, host)
    if not len(every.words) or not all("".join(side).strip() for side in dev):
        raise InputError("The dev corpus has no words to validate on.")
    some = slice(None, None, math.ceil(len(every.words) / DEV_EXAMPLES))
    task.dev = every._replace(centres=every.centres[some], words=every.words[some])
    stats = Trainer(Updater(model.network, task), recipe, host, started).train()
    model.save(folder)
    log_z = model.apply(model.network.eval().log_normalizers, task.dev, host)
    return stats | {"mean_log_normalizer": round(float(np.abs(log_z).mean()), 3)}


@dataclass
class Prediction:
    """The trainer's `Task`."""

    model: JointScorer
    examples: Examples
    dev: Examples
    recipe: Recipe
    metric: str = "dev_perplexity"
    noise: float = 0

    @classmethod
    def of(cls, data: Path, recipe: Recipe) -> Self:
        torch.manual_seed(recipe.seed)
        model = JointScorer.create(data, recipe.arch, SIZES[recipe.size].width, recipe.dropout)
        return cls(model, examples := Examples.load(data), examples, recipe)

    def batches(self, epoch: int) -> list[Integers]:
        size = len(self.examples.words)
        order = np.random.default_rng([self.recipe.seed, epoch]).permutation(size)
        return np.array_split(order, math.ceil(size / self.recipe.batch_tokens))

    def inputs(self, batch: Integers) -> tuple[list[Tensor], int]:
        return self.model.rows(self.examples, batch), len(batch)

    def loss(self, network: JointNetwork, *inputs: Tensor) -> Tensor:
        return network.loss(*inputs)

    def validate(self, network: JointNetwork, host: Host) -> float:
        """The perplexity of the units, exactly normalized."""
        log_p = self.model.apply(
            lambda *rows: network.score(*rows) - network.log_normalizers(*rows), self.dev, host
        )
        return -perplexity(log_p)
