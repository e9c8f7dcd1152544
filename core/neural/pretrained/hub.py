"""Downloading a model from Hugging Face, with only the files that are read."""

import json
from pathlib import Path

from huggingface_hub import snapshot_download

from mtfarm.core.errors import InputError

_TOKENIZER = ["*.json", "*.spm", "*.model"]
_WEIGHTS = ["model.safetensors", "model-*.safetensors"]
_OLD_WEIGHTS = ["pytorch_model.bin", "pytorch_model-*.bin"]


def download(name: str) -> Path:
    """The model's folder in Hugging Face's cache."""

    def fetch(files: list[str]) -> Path:
        return Path(snapshot_download(name, allow_patterns=files, ignore_patterns="*/*"))

    try:
        config = json.loads((fetch(["config.json"]) / "config.json").read_bytes())
        if not config.get("is_encoder_decoder", config.get("model_type") == "t5"):
            raise ValueError("it is not an encoder-decoder")
        folder = fetch(_TOKENIZER + _WEIGHTS)
        return folder if any(folder.glob("model*.safetensors")) else fetch(_OLD_WEIGHTS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} is not a folder here, nor a translation model on Hugging Face: "
            f"{str(error).strip().splitlines()[0]}"
        ) from None
