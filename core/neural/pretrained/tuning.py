"""Which of a pretrained model's weights fine-tuning trains, and how fast.

LoRA (Hu et al. 2021) freezes each matrix W and trains W + (α/r) BA, where B and A have rank r.
Every matrix of the layers is adapted, as Dettmers et al. (2023) advise. The embeddings and the
output layer are not.
"""

import copy
import re
from pathlib import Path
from typing import Any

import torch

from mtfarm.core.neural.pretrained.checkpoint import read_config, stored_tensors

#: With α fixed, the best learning rate depends little on the rank.
ALPHA = 32

#: The linear modules of T5's layers, and then those of Marian's and M2M100's.
_ADAPTED = r".*\.([qkvo]|wi|wi_0|wi_1|wo|[qkv]_proj|out_proj|fc1|fc2)"
_ADAPTER = "default"


def learning_rate(folder: Path, lora: int | None) -> float:
    """Adam's usual peak rate for the checkpoint in `folder`."""
    family, _ = read_config(folder)
    return family.lora_rate if lora else family.rate


def weight_sizes(folder: Path, lora: int | None) -> tuple[int, int]:
    """The parameters that fine-tuning trains, and the bytes of the frozen ones on a recent GPU."""
    tensors, (family, _) = stored_tensors(folder), read_config(folder)
    if not lora:
        return sum(tensor.numel() for tensor in tensors.values()), 0
    adapted = (t for name, t in tensors.items() if re.fullmatch(rf"{_ADAPTED}\.weight", name))
    widened = None if family.fits_float16 else torch.float16
    frozen = sum(t.nbytes * (2 if t.dtype == widened else 1) for t in tensors.values())
    return lora * sum(sum(t.shape) for t in adapted), frozen


def prepare_for_tuning(model: Any, lora: int | None, seed: int) -> None:
    """Leave `requires_grad` on just the weights to be trained, and put those in float32."""
    for stack in model.get_encoder(), model.get_decoder():
        stack.layerdrop = 0.0  # Ranks and compiled steps need the same graph in every update.
    if lora:
        _add_adapters(model, lora, seed)
        return
    model.float()
    for name, weight in model.named_parameters():
        # Marian's sinusoids are parameters, but they are never saved.
        weight.requires_grad_("embed_positions" not in name)


def _add_adapters(model: Any, rank: int, seed: int) -> None:
    import peft

    torch.manual_seed(seed)
    config = peft.LoraConfig(r=rank, lora_alpha=ALPHA, target_modules=_ADAPTED)
    peft.inject_adapter_in_model(config, model, _ADAPTER)
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()


def merged(model: Any) -> Any:
    """A model without adapters that computes the same. The given one is left as it is.

    With adapters it is a copy on the CPU in float32, since half precision would round away much
    of what they have learned.
    """
    if not hasattr(model, "peft_config"):
        return model
    from peft.tuners.lora import LoraLayer

    moved = {
        id(weight): torch.nn.Parameter(weight.detach().to("cpu", torch.float32, copy=True), False)
        for weight in model.parameters()
    }
    plain = copy.deepcopy(model, moved).cpu().float()
    for name, layer in list(plain.named_modules()):
        if isinstance(layer, LoraLayer):
            layer.merge()
            plain.set_submodule(name, layer.get_base_layer())
    del plain.peft_config
    return plain
