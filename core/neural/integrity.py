"""Checking the folder of a neural translation model or language model.

Each network is made from its settings, and its stored weights must be the ones that it has.
"""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from mtfarm.core.io.checks import check_integer
from mtfarm.core.io.integrity import check_words, require
from mtfarm.core.io.versions import check_architecture, read_versioned
from mtfarm.core.neural.language import model as language
from mtfarm.core.neural.language.shortlist import Shortlist
from mtfarm.core.neural.model import Config, Model
from mtfarm.core.neural.settings import SIZES, Shape
from mtfarm.core.neural.stored_vocabulary import load_pieces
from mtfarm.core.neural.vocabulary import END, UNITS_FILE, Spelled
from mtfarm.core.text.marks import MARKS

WEIGHTS = "weights.safetensors"

#: No training comes near this, and a layer's sums of such weights are still finite.
_LARGEST_WEIGHT = 10_000

#: No sentence has as many pieces. A search makes tables for its longest.
_MAX_PIECES = 100_000

_CPU = torch.device("cpu")


def check_translator(folder: Path) -> Config:
    config = Config.load(folder)
    check_integer("max_source_pieces", config.max_source_pieces, 2, _MAX_PIECES)
    if config.max_target_pieces is not None:
        check_integer("max_target_pieces", config.max_target_pieces, 2, _MAX_PIECES)
    if config.arch == "pretrained":
        from mtfarm.core.neural.pretrained.integrity import check_pretrained

        check_pretrained(folder, config)
        return config
    _check_shape(config.shape)
    if (units := folder / UNITS_FILE).exists():
        check_words(UNITS_FILE, json.loads(units.read_bytes())["pieces"])
    pieces = load_pieces(folder)
    whole = len(pieces) > END + 256 and len(pieces.marks) in (0, len(MARKS))
    require(isinstance(pieces, Spelled) and whole, "The vocabulary lacks its reserved pieces")
    check_weights(Model.create(config, pieces, _CPU).network, folder)
    return config


def check_language_model(folder: Path) -> None:
    config = read_versioned(folder / "config.json", language.FORMAT)
    check_architecture(folder, config["arch"], language.NETWORKS)
    _check_shape(shape := Shape(**config["shape"]))
    check_shortlist(shortlist := Shortlist.load(folder))
    check_weights(language.NeuralLm.create(config["arch"], shape, shortlist, _CPU).network, folder)


def check_shortlist(shortlist: Shortlist) -> None:
    check_integer("size in shortlist.json", shortlist.size, 0, len(shortlist.counts))
    for place, count in enumerate(shortlist.counts.values()):
        # A rare word's score has the logarithm of its count.
        check_integer("Each count in shortlist.json", count, int(place >= shortlist.size), 10**12)


def check_weights(network: nn.Module, folder: Path) -> None:
    """Check that the folder has exactly this network's tensors, and no extreme number in them."""
    own, stored = network.state_dict(), load_file(folder / WEIGHTS)
    odd = sorted(own.keys() ^ stored.keys())
    require(not odd, f"Only one of {WEIGHTS} and the network has {', '.join(odd):.80}")
    for name, tensor in stored.items():
        found, wanted = (f"{t.dtype}{list(t.shape)}" for t in (tensor, own[name]))
        require(found == wanted, f"{name} in {WEIGHTS} is {found}, not {wanted}")
        usual = bool((tensor.abs() <= _LARGEST_WEIGHT).all())
        require(usual, f"{name} in {WEIGHTS} has NaN, or a number beyond ±{_LARGEST_WEIGHT:,}")


def _check_shape(shape: Shape) -> None:
    known = repr(shape) in map(repr, SIZES.values())  # Unlike ==, this tells 32.0 from 32.
    require(known, "config.json has a shape that is none of mtfarm's sizes")
