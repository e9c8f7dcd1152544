"""A Transformers model as an `EncoderDecoder`, to be searched, scored and trained as ours are."""

import math
from collections import Counter
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

from mtfarm.core.errors import InputError
from mtfarm.core.neural.attention import aligning_layer
from mtfarm.core.neural.device import has_bfloat16
from mtfarm.core.neural.loss import cross_entropy
from mtfarm.core.neural.network import EncoderDecoder, Memory, State, previous_of
from mtfarm.core.neural.pretrained import checkpoint, tuning
from mtfarm.core.neural.pretrained.pieces import SHIFT, PretrainedPieces
from mtfarm.core.neural.vocabulary import END, PAD, START

_FILES = {"config.json", "model.safetensors"}

#: How far a new character's row starts from the unknown piece's. LoRA does not move it further.
_APART = 0.5


class Pretrained(EncoderDecoder):
    """The memory is the source's mask and the encoder's output.

    The state is empty at first, and then has each layer's keys and values, of the target so far and
    of the source.
    """

    attends = pretrained = True

    def __init__(self, model: Any, vocabulary: PretrainedPieces) -> None:
        nn.Module.__init__(self)
        self.model, self._end, self._pad = model, vocabulary.end, vocabulary.pad
        config = model.config
        self.width = config.d_model
        self.fits_float16 = checkpoint.FAMILIES[config.model_type].fits_float16
        #: The model's own ids for START.
        self.first = [config.decoder_start_token_id, *vocabulary.language]
        self._scale = self.width**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0

    @classmethod
    def load(
        cls, folder: Path, vocabulary: PretrainedPieces, device: torch.device, dropout: float
    ) -> Self:
        check_files(folder)
        model = checkpoint.load_model(folder, _dtype_on(device, folder), dropout)
        return cls(model.to(device), vocabulary).eval()

    def prepare_for_tuning(self, lora: int | None, seed: int) -> None:
        """Choose the weights to train: all of them, or new adapters of rank `lora`."""
        tuning.prepare_for_tuning(self.model, lora, seed)

    @torch.no_grad()
    def add_characters(self, old: PretrainedPieces, new: PretrainedPieces) -> None:
        """Give the embeddings and the output layer a row for each of the `new` added characters.

        A row that `old` lacks starts as the unknown piece's, which the model has so far read and
        written in that character's place. It is moved towards a like letter, and at random unless
        it alone has that letter. LoRA could never tell two equal rows apart, as of `ź` and `ż`.
        """
        model, first, characters = self.model, new.first_added, new.added.characters
        if characters == old.added.characters:
            return
        read, written = len(model.get_encoder().embed_tokens.weight), len(model.lm_head.weight)
        if (size := first + len(characters)) > read:
            model.resize_token_embeddings(size, mean_resizing=False)
        if size > len(model.lm_head.weight):  # A Marian model with two vocabularies.
            model.resize_decoder_token_embeddings(size)
        modules = model.get_encoder().embed_tokens, model.get_decoder().embed_tokens, model.lm_head
        # Each distinct table, and whether it is only the source's.
        tables = {id(own.weight): (own.weight, own is modules[0]) for own in modules}
        if (bias := self._bias) is not None:
            tables[id(bias)] = bias[:, None], False
        places = {character: first + n for n, character in enumerate(old.added.characters)}
        for table, source in tables.values():
            trained = table[: min(first, read if source else written)].float()
            mean, deviation = trained.mean(0), trained.std(0)
            # Resizing has filled any rows between at random, and so differently on each rank.
            table[len(trained) : first] = mean
            rows, nearest = [], {c: tuple(new.nearest(c, source=source)) for c in characters}
            sharing = Counter(nearest.values())
            for character in characters:
                unknown, *like = table[list(nearest[character])].float()
                noise = torch.randn(
                    len(mean), generator=torch.Generator().manual_seed(ord(character))
                )
                away = like[0] - mean if like else torch.zeros_like(mean)
                if not like or sharing[nearest[character]] > 1:
                    away += noise.to(mean.device) * deviation
                kept = places.get(character)
                rows.append(unknown + _APART * away if kept is None else table[kept].float())
            table[first:size] = torch.stack(rows)

    def save(self, folder: Path) -> None:
        """Write an ordinary checkpoint, with any adapters merged into its weights."""
        checkpoint.save_model(tuning.merged(self.model), folder)

    def checkpoint_activations(self) -> bool:
        self.model.activation_checkpointing_enable(
            activation_checkpointing_kwargs={"use_reentrant": False}
        )
        self.model.disable_input_require_grads()  # Only the reentrant kind needs that hook.
        return True

    def encode(self, source: Tensor) -> Memory:
        mask = source != PAD
        encoder = self.model.get_encoder()
        output = encoder(self._theirs(source), mask[:, None, None], use_cache=False)
        return [mask, output.last_hidden_state]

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
        """Fused attention gives no weights, so the decoder does without it for this call."""
        decoder = self.model.get_decoder()
        decoder.set_attn_implementation("eager")
        try:
            layers = decoder(
                self._started(previous_of(target)),
                encoder_attention_mask=memory[0],
                encoder_hidden_states=memory[1],
                use_cache=False,
                output_attentions=True,
            ).cross_attentions
        finally:
            decoder.set_attn_implementation("sdpa")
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
        """As for our own networks, the padding's tᵢ is zeroed and its constant cost taken off."""
        padding, table = target.flatten() == PAD, self.model.lm_head.weight
        hidden = self(source, target).flatten(0, 1).masked_fill(padding[:, None], 0) * self._scale
        wanted, bias = self._theirs(target.flatten()), self._bias
        loss = cross_entropy(hidden, table, wanted, smoothing, bias=bias)
        if bias is None:
            return loss - padding.sum() * math.log(len(table))
        log_p = bias.float().log_softmax(0)
        return loss + padding.sum() * torch.lerp(log_p[self._pad], log_p.mean(), smoothing)

    @property
    def _bias(self) -> Tensor | None:
        """What Marian adds to its logits, [V]."""
        bias: Tensor | None = getattr(self.model, "final_logits_bias", None)
        return None if bias is None else bias[0]

    def _logits(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.model.lm_head(hidden * self._scale).float()
        return logits if (bias := self._bias) is None else logits + bias

    def _decoder(
        self, memory: Memory, previous: Tensor, *, use_cache: bool, cache: Any = None
    ) -> Any:
        """The masks are given whole, since Transformers waits for the device to build its own."""
        ids = self._started(previous) if cache is None else self._theirs(previous)
        past, length = 0 if cache is None else cache.get_seq_length(), ids.size(1)
        causal = ids.new_ones(1, 1, length, past + length, dtype=torch.bool).tril(past)
        return self.model.get_decoder()(
            ids,
            attention_mask=causal,
            encoder_attention_mask=memory[0][:, None, None],
            encoder_hidden_states=memory[1],
            cache=cache,
            use_cache=use_cache,
        )

    def _started(self, previous: Tensor) -> Tensor:
        """The model's ids for a whole target, with `first` in place of START."""
        first = [previous.new_full((len(previous), 1), piece) for piece in self.first]
        return torch.cat([*first, self._theirs(previous[:, 1:])], 1)

    def _theirs(self, ids: Tensor) -> Tensor:
        own = (ids - SHIFT).masked_fill(ids <= START, self._pad)
        return own.masked_fill(ids == END, self._end)


def check_files(folder: Path) -> None:
    """Refuse a stored network that has other files, which Transformers might follow."""
    if others := {file.name for file in folder.iterdir()} - _FILES:
        raise InputError(f"This model is not as mtfarm stored it: it has {min(others)}.")


def _dtype_on(device: torch.device, folder: Path) -> torch.dtype:
    """The checkpoint's precision if the model can compute in it on the device, or float32."""
    stored, (family, _) = checkpoint.stored_dtype(folder), checkpoint.read_config(folder)
    if device.type != "cpu":
        before_volta = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] < 7
        if stored == torch.float16 and family.fits_float16 and not before_volta:
            return torch.float16
        if stored == torch.bfloat16 and has_bfloat16(device):
            return torch.bfloat16
    return torch.float32
