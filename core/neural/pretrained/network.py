"""A Transformers model as an `EncoderDecoder`, to be searched, scored and trained as ours are."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

from mtfarm.core.errors import InputError
from mtfarm.core.neural.attention import aligning_layer
from mtfarm.core.neural.network import EncoderDecoder, Memory, State, previous_of
from mtfarm.core.neural.pretrained.pieces import SHIFT, PretrainedPieces
from mtfarm.core.neural.vocabulary import END, PAD, START


@dataclass(frozen=True)
class Family:
    model: str
    #: The classes of its tokenizers, the usual one first.
    tokenizers: tuple[str, ...]
    #: Adam's peak learning rate in fine-tuning. T5's weights are far larger than the others'.
    rate: float
    dropout: str = "dropout"


FAMILIES = {
    "t5": Family("T5ForConditionalGeneration", ("T5Tokenizer",), 1e-3, "dropout_rate"),
    "marian": Family("MarianMTModel", ("MarianTokenizer",), 1e-4),
    "m2m_100": Family("M2M100ForConditionalGeneration", ("M2M100Tokenizer", "NllbTokenizer"), 1e-4),
}

#: Settings that could have Transformers fetch a kernel, a quantizer or another file.
_UNSAFE = ("_", "attn_", "auto_map", "experts_", "quantization", "transformers_weights", "fusion_")


def read_config(folder: Path) -> tuple[Family, dict[str, Any]]:
    config = json.loads((folder / "config.json").read_bytes())
    if not (family := FAMILIES.get(config.get("model_type"))):
        raise InputError(
            f"This model's type is {config.get('model_type')!r:.40}. The types that can be "
            "imported are Marian, T5, M2M100 and NLLB."
        )
    return family, {key: value for key, value in config.items() if not key.startswith(_UNSAFE)}


def load_model(folder: Path, dropout: float | None = None) -> Any:
    """In float32. Transformers reads an old `.bin` file as tensors alone, and runs none of it."""
    transformers.logging.disable_progress_bar()
    family, config = read_config(folder)
    kind = getattr(transformers, family.model)
    model, report = kind.from_pretrained(
        folder,
        config=kind.config_class(**config | ({} if dropout is None else {family.dropout: dropout})),
        generation_config=transformers.GenerationConfig(),
        attn_implementation="eager",
        dtype=torch.float32,
        weights_only=True,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"This model lacks {len(missing)} of its weights, such as {missing[0]}.")
    return model


class Pretrained(EncoderDecoder):
    """The memory is the source's mask and the encoder's output.

    The state is empty at first, and then has each layer's keys and values, of the target so far and
    of the source.
    """

    attends = True

    def __init__(self, folder: Path, vocabulary: PretrainedPieces, dropout: float) -> None:
        nn.Module.__init__(self)
        if others := {file.name for file in folder.iterdir()} - {
            "config.json",
            "model.safetensors",
        }:
            raise InputError(f"This model is not as mtfarm stored it: it has {min(others)}.")
        self.model, self._end, self._pad = (
            load_model(folder, dropout),
            vocabulary.end,
            vocabulary.pad,
        )
        config = self.model.config
        self.width, self.pretrained = config.d_model, True
        #: The model's own ids for START.
        self.first = [config.decoder_start_token_id, *vocabulary.language]
        self._scale = self.width**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0

    def encode(self, source: Tensor) -> Memory:
        mask = source != PAD
        return [mask, self.model.get_encoder()(self._theirs(source), mask).last_hidden_state]

    def decode(self, memory: Memory, previous: Tensor) -> Tensor:
        hidden: Tensor = self._decoder(memory, previous, use_cache=False).last_hidden_state
        return hidden[:, -previous.size(1) :]

    def start(self, memory: Memory) -> State:
        return []

    def step(self, memory: Memory, state: State, previous: Tensor) -> tuple[Tensor, State]:
        layers = [tuple(state[n : n + 4]) for n in range(0, len(state), 4)]
        output = self._decoder(
            [tensor.repeat_interleave(previous.size(1), 0) for tensor in memory],
            previous.reshape(-1, 1),
            cache=transformers.EncoderDecoderCache(layers) if layers else None,
            use_cache=True,
        )
        state = [tensor for layer in output.cache for tensor in layer if tensor is not None]
        return output.last_hidden_state[:, -1].view(*previous.shape, -1), state

    def attention(self, memory: Memory, target: Tensor) -> Tensor:
        options = {"use_cache": False, "output_attentions": True}
        layers = self._decoder(memory, previous_of(target), **options).cross_attentions
        weights: Tensor = layers[aligning_layer(len(layers))].mean(1)[:, -target.size(1) :]
        return weights

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        """There are some impossible pieces at the end, up to the search's blocks of 64."""
        log_p, end = self._logits(hidden).log_softmax(-1), SHIFT + self._end
        log_p = F.pad(log_p, (SHIFT, -(SHIFT + log_p.size(-1)) % 64), value=-torch.inf)
        log_p[..., END] = log_p[..., end]
        log_p[..., end] = -torch.inf
        return log_p

    def loss(self, source: Tensor, target: Tensor, smoothing: float) -> Tensor:
        real = target != PAD
        logits, wanted = self._logits(self(source, target)[real]), self._theirs(target[real])
        return F.cross_entropy(logits, wanted, reduction="sum", label_smoothing=smoothing)

    def _logits(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.model.lm_head(hidden * self._scale).float()
        bias = getattr(self.model, "final_logits_bias", None)
        return logits if bias is None else logits + bias[0]

    def _decoder(self, memory: Memory, previous: Tensor, **options: Any) -> Any:
        ids = self._theirs(previous)
        if options.get("cache") is None:
            ids = torch.cat([ids.new_tensor(self.first).expand(len(ids), -1), ids[:, 1:]], 1)
        sources = {"encoder_attention_mask": memory[0], "encoder_hidden_states": memory[1]}
        return self.model.get_decoder()(ids, **sources, **options)

    def _theirs(self, ids: Tensor) -> Tensor:
        own = (ids - SHIFT).masked_fill(ids <= START, self._pad)
        return own.masked_fill(ids == END, self._end)


def save_model(model: Any, folder: Path) -> None:
    model.save_pretrained(folder, max_shard_size="1000GB")
    (folder / "generation_config.json").unlink(missing_ok=True)
