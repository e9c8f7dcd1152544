"""A joint model of any kind as a scorer of whole sentence pairs, which it first aligns."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor

from mtfarm.core.align.forced import link_pairs
from mtfarm.core.align.model import Model as Aligner
from mtfarm.core.io.host import Host
from mtfarm.core.joint.examples import Examples, predicted
from mtfarm.core.joint.model import FILE, FORMAT, read_about, read_shortlists
from mtfarm.core.joint.network import JointNetwork
from mtfarm.core.neural.device import best_device, use_threads
from mtfarm.core.neural.language.shortlist import Shortlist
from mtfarm.core.neural.model import save_tensors
from mtfarm.core.neural.sequences import Integers
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.token_ids import encode_pairs

#: Examples that are scored together.
BATCH = 2048


@dataclass(frozen=True)
class JointScorer:
    arch: str
    width: int
    shortlists: tuple[Shortlist, Shortlist]
    aligner: Aligner
    network: JointNetwork

    @classmethod
    def create(
        cls,
        parts: Path,
        arch: str,
        width: int,
        dropout: float = 0,
        device: torch.device | None = None,
    ) -> Self:
        """With random weights, and the shortlists and aligner that are in `parts`."""
        source, target = shortlists = read_shortlists(parts)
        network = JointNetwork(arch, (source.units, target.units), width, dropout)
        aligner = Aligner.load(parts / "aligner")
        return cls(arch, width, shortlists, aligner, network.to(device or best_device()))

    @classmethod
    def load(cls, folder: Path, device: torch.device | None = None) -> Self:
        about = read_about(folder)
        scorer = cls.create(folder, about["arch"], about["width"], device=device)
        scorer.network.load_state_dict(load_file(folder / "weights.safetensors"))
        scorer.network.eval()
        return scorer

    def save(self, folder: Path) -> None:
        about = {"format": FORMAT, "arch": self.arch, "width": self.width}
        (folder / FILE).write_text(json.dumps(about, indent=2) + "\n")
        save_parts(folder, self.shortlists, self.aligner)
        save_tensors(self.network.state_dict(), folder / "weights.safetensors")

    def score(
        self, sources: Sequence[str], targets: Sequence[str], convention: Convention, host: Host
    ) -> NDArray[np.float64]:
        """The sum of each pair's scores."""
        examples, shares = self.examples(sources, targets, convention, host)
        owners = np.arange(len(sources)).repeat(examples.sizes)
        scores = self.apply(self.network.score, examples, host)
        return np.bincount(owners, scores, len(sources)) + shares

    def examples(
        self, sources: Sequence[str], targets: Sequence[str], convention: Convention, host: Host
    ) -> tuple[Examples, NDArray[np.float64]]:
        """And for each pair, the sum of its words' log shares of their units."""
        counts = [shortlist.frequency for shortlist in self.shortlists]
        source, target = encode_pairs(sources, targets, convention, counts)
        links = link_pairs(self.aligner, source, target, host)
        words = predicted(self.arch, source, target, links)
        owners = np.arange(len(words)).repeat(np.diff(words.starts))
        _, word_shares = self.shortlists[1].look_up(words.words)
        shares = np.bincount(owners, word_shares[words.ids], len(words))
        return Examples.of(self.arch, source, words, links, self.shortlists), shares.astype(float)

    def rows(self, examples: Examples, numbers: Integers) -> list[Tensor]:
        return [torch.from_numpy(part).long() for part in examples.rows(numbers)]

    @torch.no_grad()
    def apply(
        self, function: Callable[..., Tensor], examples: Examples, host: Host
    ) -> NDArray[np.float32]:
        values = np.empty(size := len(examples.words), np.float32)
        for start in range(0, size, BATCH):
            host.raise_if_stopping()
            use_threads(host.threads)
            numbers = np.arange(start, min(start + BATCH, size))
            rows = (part.to(self.network.o.weight.device) for part in self.rows(examples, numbers))
            values[numbers] = function(*rows).cpu().numpy()
        return values


def save_parts(folder: Path, shortlists: Sequence[Shortlist], aligner: Aligner) -> None:
    for name in "source", "target", "aligner":
        (folder / name).mkdir()
    shortlists[0].save(folder / "source")
    shortlists[1].save(folder / "target")
    aligner.save(folder / "aligner")
