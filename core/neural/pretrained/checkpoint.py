"""Reading and writing a Transformers checkpoint: `config.json` and the weights beside it."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

from mtfarm.core.errors import InputError


@dataclass(frozen=True)
class Family:
    model: str
    #: The classes of its tokenizers, the usual one first.
    tokenizers: tuple[str, ...]
    #: Adam's peak learning rate in fine-tuning. T5's weights are far larger than the others'.
    rate: float = 1e-4
    #: The same for the adapters of LoRA.
    lora_rate: float = 1e-3
    #: The name of the dropout rate in its config.
    dropout: str = "dropout"
    #: Whether its activations stay within the range of float16.
    fits_float16: bool = True


FAMILIES = {
    "t5": Family("T5ForConditionalGeneration", ("T5Tokenizer",), 1e-3, 8e-3, "dropout_rate", False),
    "marian": Family("MarianMTModel", ("MarianTokenizer",)),
    "m2m_100": Family("M2M100ForConditionalGeneration", ("M2M100Tokenizer", "NllbTokenizer")),
}

#: Settings that could have Transformers fetch a kernel, a quantizer or another file.
_UNSAFE = ("_", "attn_", "auto_map", "experts_", "quantization", "transformers_weights", "fusion_")

_HALVES = {"F16": torch.float16, "BF16": torch.bfloat16}


def read_config(folder: Path) -> tuple[Family, dict[str, Any]]:
    config = json.loads((folder / "config.json").read_bytes())
    if not (family := FAMILIES.get(config.get("model_type"))):
        raise InputError(
            f"This model's type is {config.get('model_type')!r:.40}. The types that can be "
            "imported are Marian, T5, M2M100 and NLLB."
        )
    return family, {key: value for key, value in config.items() if not key.startswith(_UNSAFE)}


def stored_tensors(folder: Path) -> dict[str, torch.Tensor]:
    """Each tensor of the safetensors files, on the meta device. Only their headers are read."""
    tensors = {}
    for path in list(folder.glob("model.safetensors")) or folder.glob("model-*.safetensors"):
        with safe_open(path, "pt") as file:
            for name in file.offset_keys():
                part = file.get_slice(name)
                dtype = _HALVES.get(part.get_dtype(), torch.float32)
                tensors[name] = torch.empty(part.get_shape(), dtype=dtype, device="meta")
    return tensors


def stored_dtype(folder: Path) -> torch.dtype | None:
    """The precision of most of the weights, or `None` if they are in an old `.bin` file."""
    counts = Counter[torch.dtype]()
    for tensor in stored_tensors(folder).values():
        counts[tensor.dtype] += tensor.numel()
    return max(counts, key=counts.__getitem__, default=None)


def load_model(folder: Path, dtype: torch.dtype | None = None, dropout: float | None = None) -> Any:
    """Load a checkpoint on the CPU, with fused attention, and in its own precision by default.

    Transformers reads an old `.bin` file as tensors alone, and runs none of it.
    """
    import transformers

    transformers.logging.disable_progress_bar()
    family, config = read_config(folder)
    for stated in ("dtype", "torch_dtype"):  # Many a config misstates the weights' precision.
        config.pop(stated, None)
    kind = getattr(transformers, family.model)
    model, report = kind.from_pretrained(
        folder,
        config=kind.config_class(**config | ({} if dropout is None else {family.dropout: dropout})),
        generation_config=transformers.GenerationConfig(),
        attn_implementation="sdpa",
        dtype=dtype or stored_dtype(folder) or "auto",
        weights_only=True,
        use_kernels=False,  # Otherwise Transformers may fetch code for a GPU from the Hub.
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"This model lacks {len(missing)} of its weights, such as {missing[0]}.")
    # Transformers calls every T5 tied, even those such as MADLAD that have an output layer.
    if config["model_type"] != "t5" and model.config.tie_word_embeddings:
        _replace_stale_head(model, config.get("transformers_version") or "0")
    return model


def _replace_stale_head(model: Any, version: str) -> None:
    """Tie the output layer to the embeddings, if the checkpoint holds one that was never used.

    Marian's converter left a random `lm_head` in many opus-mt-tc-big checkpoints. Before version 5,
    Transformers could not train a separate one in a tied model, and since then it loads any that it
    finds. So a checkpoint that a later `version` wrote, as mtfarm's are, keeps a trained one.
    """
    head, tables = model.lm_head.weight, [model.get_decoder().embed_tokens]
    if getattr(model.config, "share_encoder_decoder_embeddings", True):
        tables += [model.model.shared, model.get_encoder().embed_tokens]
    # A table that the checkpoint leaves out may have been filled from the head.
    embeddings = next((table.weight for table in tables if table.weight is not head), None)
    if embeddings is not None and (int(version.partition(".")[0]) < 5 or _is_untrained(head)):
        for module in model.lm_head, *tables:
            module.weight = embeddings if module.weight is head else module.weight


def _is_untrained(head: torch.Tensor) -> bool:
    """Whether an output layer [V, d] passes for noise with a mean of zero.

    Each update moves the rows of all the pieces that are not in its batch the same way, so a few
    updates show in the mean row. For noise, V |mean|² / σ² has a χ² distribution of d degrees.
    """
    pieces, width = head.shape
    mean, deviation = head.detach().mean(0).float(), head.detach().std().float()
    return bool(pieces * mean.square().sum() <= deviation**2 * (width + 6 * (2 * width) ** 0.5))


def save_model(model: Any, folder: Path) -> None:
    model.save_pretrained(folder, max_shard_size="1000GB")
    (folder / "generation_config.json").unlink(missing_ok=True)
