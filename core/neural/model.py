"""A translation model, and its folder: config.json, weights.safetensors and the vocabulary.

A pretrained model has its weights in `network/`, as Transformers saves them.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from mtfarm.core.errors import InputError
from mtfarm.core.io.versions import check_architecture, check_version
from mtfarm.core.neural.added_characters import Added
from mtfarm.core.neural.attention import DEEP
from mtfarm.core.neural.encdec import EncDec
from mtfarm.core.neural.gnmt import GNMT
from mtfarm.core.neural.network import EncoderDecoder
from mtfarm.core.neural.rctm import RCTM1, RCTM2
from mtfarm.core.neural.rnnsearch import RNNSearch
from mtfarm.core.neural.seq2seq import Seq2Seq
from mtfarm.core.neural.settings import Shape
from mtfarm.core.neural.stored_vocabulary import load_pieces
from mtfarm.core.neural.transformer import Transformer
from mtfarm.core.neural.vocabulary import Pieces
from mtfarm.core.text.convention import Convention

if TYPE_CHECKING:
    from mtfarm.core.neural.pretrained.network import Pretrained
    from mtfarm.core.neural.pretrained.pieces import PretrainedPieces

FORMAT = 1

#: Each of `settings.ARCHITECTURES`, made from the vocabulary's size, a shape and a dropout rate.
NETWORKS: dict[str, Callable[[int, Shape, float], EncoderDecoder]] = {
    "transformer": Transformer,
    "transformer-2017": partial(Transformer, rotary=False),
    "rnnsearch": RNNSearch,
    "gnmt": GNMT,
    "seq2seq": Seq2Seq,
    "seq2seq-unreversed": partial(Seq2Seq, reverse=False),
    "encdec": EncDec,
    "rctm": RCTM2,
    "rctm1": RCTM1,
}


@dataclass(frozen=True)
class Config:
    """Everything about a model but its weights and pieces."""

    arch: str
    size: str
    shape: Shape
    convention: Convention
    max_source_pieces: int
    #: Where the network has only so many positions.
    max_target_pieces: int | None = None

    @property
    def attends_behind(self) -> bool:
        """Whether a step's attention is to the source of the piece that it has just read."""
        return (
            self.arch.startswith(("transformer", "pretrained"))
            and self.shape.decoder_layers >= DEEP
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            fields = json.loads((folder / "config.json").read_text())
            version = fields.pop("format")
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{folder} is not a neural model that mtfarm saved.") from error
        check_version(folder, version, FORMAT)
        check_architecture(folder, fields["arch"], (*NETWORKS, "pretrained"))
        fields["shape"] = Shape(**fields["shape"])
        fields["convention"] = Convention(**fields["convention"])
        return cls(**fields)

    def save(self, folder: Path) -> None:
        fields = json.dumps({"format": FORMAT, **asdict(self)}, indent=2)
        (folder / "config.json").write_text(fields + "\n")


@dataclass(frozen=True)
class Model:
    config: Config
    vocabulary: Pieces
    network: EncoderDecoder

    @classmethod
    def create(
        cls, config: Config, vocabulary: Pieces, device: torch.device, dropout: float = 0
    ) -> Self:
        """A model with random weights."""
        network = NETWORKS[config.arch](len(vocabulary), config.shape, dropout)
        return cls(config, vocabulary, network.to(device))

    @classmethod
    def load(cls, folder: Path, device: torch.device, dropout: float = 0) -> Self:
        if (config := Config.load(folder)).arch == "pretrained":
            from mtfarm.core.neural.pretrained.network import Pretrained
            from mtfarm.core.neural.pretrained.pieces import PretrainedPieces

            pieces = PretrainedPieces(folder)
            return cls(config, pieces, Pretrained.load(folder / "network", pieces, device, dropout))
        model = cls.create(config, load_pieces(folder), device, dropout)
        model.network.load_state_dict(load_file(folder / "weights.safetensors"))
        model.network.eval()
        return model

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.config.save(folder)
        self.vocabulary.save(folder)
        if self.network.pretrained:
            cast("Pretrained", self.network).save(folder / "network")
        else:
            save_tensors(self.network.state_dict(), folder / "weights.safetensors")

    def with_characters(self, added: Added) -> Self:
        """Return the model with these added characters, which include its own."""
        vocabulary = self.vocabulary.with_characters(added)
        if self.network.pretrained:
            old, new = (cast("PretrainedPieces", own) for own in (self.vocabulary, vocabulary))
            cast("Pretrained", self.network).add_characters(old, new)
        return replace(self, vocabulary=vocabulary)

    def prepare_for_tuning(self, lora: int | None, seed: int) -> None:
        """Have a pretrained network choose the weights to train. Our own train all of theirs."""
        if self.network.pretrained:
            cast("Pretrained", self.network).prepare_for_tuning(lora, seed)

    def limit(self, source_pieces: int) -> int:
        """The most pieces that a translation may have."""
        limit = self.vocabulary.stretch * source_pieces + 10
        return min(limit, self.config.max_target_pieces or limit)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device


def save_tensors(tensors: Mapping[str, Tensor], path: Path) -> None:
    """Tensors leave the GPU first: there a GRU's weights share storage, which is refused."""
    save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, path)
