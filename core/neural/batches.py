"""Prepared data, memory-mapped, and its division into batches with little padding."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mtfarm.core.neural.sequences import Integers
from mtfarm.core.neural.vocabulary import PAD, load_pieces
from mtfarm.core.text.convention import Convention


class Sentences:
    """One side of a corpus."""

    def __init__(self, path: Path, lengths: Integers) -> None:
        self.lengths = lengths
        self._starts = lengths.cumsum() - lengths
        self._ids = np.load(path, mmap_mode="r", allow_pickle=False)

    def padded(self, numbers: Integers) -> Tensor:
        """Those sentences, as [sentences, longest]."""
        lengths = self.lengths[numbers, None]
        positions = np.arange(lengths.max())
        ids = self._ids[self._starts[numbers, None] + np.minimum(positions, lengths - 1)]
        return torch.from_numpy(np.where(positions < lengths, ids, PAD)).long()


class Prepared:
    """What `data.prepare` wrote."""

    def __init__(self, folder: Path) -> None:
        self.vocabulary = load_pieces(folder)
        self.convention = Convention(**json.loads((folder / "convention.json").read_text()))
        lengths = np.load(folder / "lengths.npy", allow_pickle=False).astype(np.int64)
        self.source = Sentences(folder / "source.npy", lengths[0::2])
        self.target = Sentences(folder / "target.npy", lengths[1::2])
        #: The size of an epoch in the unit of `batch_tokens`: the mean of the two sides.
        self.tokens = int(lengths.sum()) // 2

    def batches(self, tokens: int, seed: int, epoch: int) -> list[Integers]:
        return shuffled_batches(self.source.lengths, self.target.lengths, tokens, seed, epoch)


def shuffled_batches(
    source: Integers, target: Integers, tokens: int, seed: int, epoch: int
) -> list[Integers]:
    """Every pair once, in an order that depends only on the arguments."""
    chance = np.random.default_rng([seed, epoch])
    batches = token_batches(source, target, tokens, chance)
    return [batches[number] for number in chance.permutation(len(batches))]


def token_batches(
    source: Integers, target: Integers, tokens: int, chance: np.random.Generator | None = None
) -> list[Integers]:
    """Group pairs of like lengths, so that a batch's padded sides average at most `tokens`.

    Within one target length the source lengths rise, and within the next they fall, so a batch
    that spans the two has little padding. A pair past the budget is a batch of its own.
    """
    order = chance.permutation(len(source)) if chance else np.arange(len(source))
    order = order[np.lexsort((np.where(target % 2, source, -source)[order], target[order]))]
    batches = []
    while len(order):
        ahead = order[: 2 * tokens // target[order[0]] + 1]
        widths = np.maximum.accumulate(source[ahead]) + target[ahead]
        size = max(1, int((widths * np.arange(1, len(ahead) + 1) <= 2 * tokens).sum()))
        batches.append(order[:size])
        order = order[size:]
    return batches


def pad(sentences: Sequence[list[int]], device: torch.device) -> Tensor:
    """The sentences, as [sentences, longest]."""
    longest = max(map(len, sentences))
    return torch.tensor([ids + [PAD] * (longest - len(ids)) for ids in sentences], device=device)
