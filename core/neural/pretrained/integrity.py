"""Checking the folder of a pretrained model, which Transformers loads and then runs once."""

from pathlib import Path

from mtfarm.core.io.integrity import require
from mtfarm.core.neural.model import Config
from mtfarm.core.neural.pretrained import checkpoint
from mtfarm.core.neural.pretrained.importing import try_stored
from mtfarm.core.neural.pretrained.network import check_files
from mtfarm.core.neural.pretrained.pieces import PretrainedPieces

_LAYERS = "num_layers", "num_decoder_layers", "encoder_layers", "decoder_layers"


def check_pretrained(folder: Path, config: Config) -> None:
    check_files(network := folder / "network")
    tensors, (_, settings) = checkpoint.stored_tensors(network), checkpoint.read_config(network)
    for key in _LAYERS:  # Transformers would build them all before it missed their weights.
        fault = f"network/config.json has more {key} than there are weights"
        require((settings.get(key) or 0) <= len(tensors), fault)
    if (places := settings.get("max_position_embeddings")) is not None:
        longest = max(config.max_source_pieces, config.max_target_pieces or places + 1)
        require(longest <= places, "config.json allows more pieces than the network has positions")
    model, pieces = try_stored(folder).model, PretrainedPieces(folder)
    if added := pieces.added.characters:
        rows = min(len(model.get_encoder().embed_tokens.weight), len(model.lm_head.weight))
        require(pieces.first_added + len(added) <= rows, "the network lacks the added characters")
    for name, tensor in model.named_parameters():
        fault = f"{name} in network/model.safetensors has a number that is not finite"
        require(bool(tensor.isfinite().all()), fault)
