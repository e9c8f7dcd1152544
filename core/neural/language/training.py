"""Trains a neural language model, and validates it by perplexity.

Prepared data is a folder with the shortlist, `ids.npy` and `lengths.npy`.
"""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural.batches import Sentences, shuffled_batches
from mtfarm.core.neural.device import best_device
from mtfarm.core.neural.language.model import MAX_WORDS, NeuralLm
from mtfarm.core.neural.language.network import LanguageNetwork
from mtfarm.core.neural.language.shortlist import Shortlist
from mtfarm.core.neural.planning import Planner
from mtfarm.core.neural.sequences import Integers
from mtfarm.core.neural.settings import SIZES, NeuralLmSettings, Recipe
from mtfarm.core.neural.trainer import Trainer
from mtfarm.core.neural.updates import Updater
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.sampling import sample

#: Without `updates`, a run is capped at these epochs.
MAX_EPOCHS = 8


def prepare(text: Encoded, vocabulary: Collection[str] | None, folder: Path) -> dict[str, int]:
    """Write the training data. With a `vocabulary`, the model knows exactly those words."""
    shortlist, lengths = Shortlist.of(text, vocabulary), np.diff(text.starts)
    sentences, kept = shortlist.encode(text), (lengths > 0) & (lengths <= MAX_WORDS)
    left_out = {"blank": int((lengths == 0).sum()), "too_long": int((lengths > MAX_WORDS).sum())}
    if not kept.any():
        raise InputError(
            f"The text has no sentence to train on: {left_out['blank']:,} are blank and "
            f"{left_out['too_long']:,} have more than {MAX_WORDS} words."
        )
    shortlist.save(folder)
    np.save(folder / "ids.npy", sentences.ids[np.repeat(kept, sentences.lengths)].astype(np.int32))
    np.save(folder / "lengths.npy", sentences.lengths[kept])
    sizes = {"vocabulary": len(shortlist.counts), "shortlist": shortlist.size}
    return {"sentences": int(kept.sum()), "words": int(lengths[kept].sum())} | left_out | sizes


def plan(data: Path, settings: NeuralLmSettings, host: Host) -> Recipe:
    def trial(recipe: Recipe) -> tuple[LanguageNetwork, Prediction]:
        task = Prediction.of(data, recipe, Encoded.of([]))
        return task.model.network, task

    tokens = int(_sentences(data).lengths.sum())
    return Planner(settings, tokens, trial, epochs=MAX_EPOCHS).plan(host)


def train(data: Path, recipe: Recipe, dev: Encoded, folder: Path, host: Host) -> dict[str, Any]:
    """Train by the recipe, and write the model to `folder`."""
    started = time.monotonic()
    if not len(dev.ids):
        raise InputError("The dev text has no words to validate on.")
    # Scoring is much cheaper than the search that `dev_tokens` is meant for.
    task = Prediction.of(data, recipe, sample(dev, 2 * recipe.dev_tokens, 0))
    stats = Trainer(Updater(task.model.network, task), recipe, host, started).train()
    task.model.save(folder)
    return stats | {"dev_sentences": len(task.dev), "pseudo": task.model.pseudo}


@dataclass
class Prediction:
    """The trainer's `Task`."""

    model: NeuralLm
    sentences: Sentences
    recipe: Recipe
    dev: Encoded
    metric: str = "dev_perplexity"
    noise: float = 0

    @classmethod
    def of(cls, data: Path, recipe: Recipe, dev: Encoded) -> "Prediction":
        torch.manual_seed(recipe.seed)
        shape, shortlist = SIZES[recipe.size], Shortlist.load(data)
        model = NeuralLm.create(recipe.arch, shape, shortlist, best_device(), recipe.dropout)
        return cls(model, _sentences(data), recipe, dev)

    def batches(self, epoch: int) -> list[Integers]:
        lengths, recipe = self.sentences.lengths, self.recipe
        return shuffled_batches(lengths, lengths, recipe.batch_tokens, recipe.seed, epoch)

    def inputs(self, batch: Integers) -> tuple[list[Tensor], int]:
        words, lengths = (
            self.sentences.padded(batch),
            torch.from_numpy(self.sentences.lengths[batch]),
        )
        return [words, lengths, *self.model.network.indices(words, lengths)], int(lengths.sum())

    def loss(self, network: LanguageNetwork, *inputs: Tensor) -> Tensor:
        return -network.padded_scores(*inputs).sum()

    def validate(self, network: LanguageNetwork, host: Host) -> float:
        return -perplexity(replace(self.model, network=network).token_scores(self.dev, host))


def perplexity(log_p: NDArray[np.float32]) -> float:
    """It stays finite however bad the model is."""
    return round(math.exp(min(-float(log_p.mean(dtype=np.float64)), 700)), 3)


def _sentences(data: Path) -> Sentences:
    return Sentences(data / "ids.npy", np.load(data / "lengths.npy", allow_pickle=False))
