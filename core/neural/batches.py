"""Prepared data, memory-mapped, and its division into batches with little padding."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mtfarm.core.neural.sequences import Integers
from mtfarm.core.neural.stored_vocabulary import load_pieces
from mtfarm.core.neural.vocabulary import PAD
from mtfarm.core.text.convention import Convention


class Sentences:
    """One side of a corpus. Nothing changes after it is made, so any thread may read it."""

    def __init__(self, path: Path, lengths: Integers) -> None:
        self.lengths = lengths
        self._ends = lengths.cumsum(dtype=np.int64)
        self._ids = _mapped(path)

    def padded(self, numbers: Integers) -> Tensor:
        """Those sentences, as [sentences, longest]."""
        lengths = self.lengths[numbers, None]
        positions = np.arange(lengths.max())
        ids = self._ids.take(self._ends[numbers, None] - lengths + positions, mode="clip")
        return torch.from_numpy(np.where(positions < lengths, ids, PAD).astype(np.int64))


class Prepared:
    """What `data.prepare` wrote."""

    def __init__(self, folder: Path) -> None:
        self.vocabulary = load_pieces(folder)
        self.convention = Convention(**json.loads((folder / "convention.json").read_text()))
        lengths = _mapped(folder / "lengths.npy")
        self.source = Sentences(folder / "source.npy", lengths[0::2])
        self.target = Sentences(folder / "target.npy", lengths[1::2])
        #: The size of an epoch in the unit of `batch_tokens`: the mean of the two sides.
        self.tokens = int(lengths.sum(dtype=np.int64)) // 2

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
    if not len(source):
        return []
    order = chance.permutation(len(source)) if chance else np.arange(len(source))
    order = order[np.argsort(_sort_keys(source, target)[order], kind="stable")]
    batches = []
    while len(order):
        ahead = order[: 2 * tokens // int(target[order[0]]) + 1]
        widths = np.maximum.accumulate(source[ahead]) + target[ahead]
        size = max(1, int((widths * np.arange(1, len(ahead) + 1) <= 2 * tokens).sum()))
        batches.append(order[:size])
        order = order[size:]
    return batches


def pad(sentences: Sequence[list[int]], device: torch.device) -> Tensor:
    """The sentences, as [sentences, longest]."""
    longest = max(map(len, sentences))
    return torch.tensor([ids + [PAD] * (longest - len(ids)) for ids in sentences], device=device)


def _sort_keys(source: Integers, target: Integers) -> NDArray[Any]:
    """One number for each pair that orders it as `token_batches` does.

    Lengths from 1 to 256 give keys of 16 bits, which NumPy sorts in linear time.
    """
    shortest, longest = int(source.min()), int(source.max())
    keys = np.where(target & 1, source - shortest, longest - source)
    keys += (target - target.min()) * (longest - shortest + 1)
    return keys.astype(np.min_scalar_type(keys.max()))


def _mapped(path: Path) -> NDArray[Any]:
    """The file as a plain array, which is quicker to index than a `memmap`."""
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
