"""A neural language model, and its folder: config.json, weights.safetensors and shortlist.json."""

import json
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from mtfarm.core.io.host import Host
from mtfarm.core.io.versions import check_architecture, read_versioned
from mtfarm.core.neural.device import use_threads
from mtfarm.core.neural.language.bidirectional import Bidirectional
from mtfarm.core.neural.language.feedforward import feedforward
from mtfarm.core.neural.language.network import LanguageNetwork
from mtfarm.core.neural.language.recurrent import recurrent
from mtfarm.core.neural.language.shortlist import END, Shortlist
from mtfarm.core.neural.language.transformer import transformer
from mtfarm.core.neural.model import save_tensors
from mtfarm.core.neural.prefixes import runs
from mtfarm.core.neural.sequences import Sequences
from mtfarm.core.neural.settings import Shape
from mtfarm.core.text.encoded import Encoded

FORMAT = 1

#: Each of `settings.LM_ARCHITECTURES`, made from the number of units, a shape and a dropout rate.
NETWORKS: dict[str, Callable[[int, Shape, float], LanguageNetwork]] = {
    "brnn": Bidirectional,
    "rnn": recurrent,
    "feedforward": feedforward,
    "transformer": transformer,
}

#: A longer sentence is not trained on, and is scored in parts of this many words.
MAX_WORDS = 255

#: Tokens that are scored together.
SCORING_TOKENS = {"cpu": 30_000, "cuda": 300_000}


@dataclass(frozen=True)
class NeuralLm:
    """A `LanguageModel`. It scores in float32 on every device."""

    arch: str
    shape: Shape
    shortlist: Shortlist
    network: LanguageNetwork

    @classmethod
    def create(
        cls, arch: str, shape: Shape, shortlist: Shortlist, device: torch.device, dropout: float = 0
    ) -> Self:
        """A model with random weights."""
        network = NETWORKS[arch](shortlist.units, shape, dropout)
        return cls(arch, shape, shortlist, network.to(device))

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> Self:
        config = read_versioned(folder / "config.json", FORMAT)
        check_architecture(folder, config["arch"], NETWORKS)
        model = cls.create(config["arch"], Shape(**config["shape"]), Shortlist.load(folder), device)
        model.network.load_state_dict(load_file(folder / "weights.safetensors"))
        model.network.eval()
        return model

    def save(self, folder: Path) -> None:
        config = {"format": FORMAT, "arch": self.arch, "shape": asdict(self.shape)}
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        self.shortlist.save(folder)
        save_tensors(self.network.state_dict(), folder / "weights.safetensors")

    @property
    def known(self) -> Collection[str]:
        return self.shortlist.counts

    @property
    def pseudo(self) -> bool:
        return self.network.pseudo

    def frequency(self, word: str) -> float:
        return self.shortlist.frequency(word)

    @torch.no_grad()
    def token_scores(self, text: Encoded, host: Host) -> NDArray[np.float32]:
        """Neighbours are scored together, since the hypotheses of a list come in a row."""
        sentences, added = _in_parts(self.shortlist.encode(text))
        scores, starts = np.empty(len(sentences.ids), np.float32), sentences.starts
        for run in runs(sentences.lengths, SCORING_TOKENS[self.network.device.type]):
            host.raise_if_stopping()
            use_threads(host.threads)
            places = slice(starts[run.start], starts[run.start] + sentences.lengths[run].sum())
            batch = Sequences(sentences.ids[places], sentences.lengths[run])
            scores[places] = self.network.score(batch).cpu().numpy()
            host.progress(run.stop, len(starts), "scoring")
        return np.delete(scores, added) + self.shortlist.shares(text)


def _in_parts(sentences: Sequences) -> tuple[Sequences, NDArray[np.int64]]:
    """The sentences with an end after every `MAX_WORDS` words, and the places of those ends."""
    offsets = np.arange(len(sentences.ids)) - np.repeat(sentences.starts, sentences.lengths)
    cuts = np.flatnonzero((offsets > 0) & (offsets % MAX_WORDS == 0) & (sentences.ids != END))
    ids = np.insert(sentences.ids, cuts, END)
    lengths = np.diff(np.flatnonzero(ids == END), prepend=-1)
    return Sequences(ids, lengths), cuts + np.arange(len(cuts))
