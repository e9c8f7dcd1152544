"""A translation model, and its folder: config.json, weights.safetensors and the vocabulary."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from mtfarm.core.errors import InputError
from mtfarm.core.neural.network import EncoderDecoder
from mtfarm.core.neural.rnnsearch import RNNSearch
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.transformer import Transformer
from mtfarm.core.neural.vocabulary import Vocabulary
from mtfarm.core.text.convention import Convention

FORMAT = 1

#: Each of `settings.ARCHITECTURES`, made from the vocabulary's size, a shape and a dropout rate.
NETWORKS: dict[str, Callable[[int, Shape, float], EncoderDecoder]] = {
    "transformer": Transformer,
    "rnnsearch": RNNSearch,
}


@dataclass(frozen=True)
class Config:
    """Everything about a model but its weights and pieces."""

    arch: str
    size: str
    shape: Shape
    convention: Convention
    max_source_pieces: int

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            fields = json.loads((folder / "config.json").read_text())
            version = fields.pop("format")
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{folder} is not a neural model that mtfarm saved.") from error
        if version > FORMAT or fields["arch"] not in NETWORKS:
            raise InputError(f"A newer mtfarm saved the model in {folder}. Upgrade to load it.")
        fields["shape"] = Shape(**fields["shape"])
        fields["convention"] = Convention(**fields["convention"])
        return cls(**fields)


@dataclass(frozen=True)
class Model:
    config: Config
    vocabulary: Vocabulary
    network: EncoderDecoder

    @classmethod
    def create(
        cls, config: Config, vocabulary: Vocabulary, device: torch.device, dropout: float = 0
    ) -> Self:
        """A model with random weights."""
        network = NETWORKS[config.arch](len(vocabulary), config.shape, dropout)
        return cls(config, vocabulary, network.to(device))

    @classmethod
    def load(cls, folder: Path, device: torch.device, dropout: float = 0) -> Self:
        model = cls.create(Config.load(folder), Vocabulary.load(folder), device, dropout)
        model.network.load_state_dict(load_file(folder / "weights.safetensors"))
        model.network.eval()
        return model

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        config = json.dumps({"format": FORMAT, **asdict(self.config)}, indent=2)
        (folder / "config.json").write_text(config + "\n")
        self.vocabulary.save(folder)
        save_tensors(self.network.state_dict(), folder / "weights.safetensors")

    @property
    def device(self) -> torch.device:
        return self.network.embedding.weight.device


def save_tensors(tensors: Mapping[str, Tensor], path: Path) -> None:
    """Tensors leave the GPU first: there a GRU's weights share storage, which is refused."""
    save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, path)
