"""What a user may ask of neural training and search, and the plan that results.

This module imports neither PyTorch nor NumPy, so that a client can check its arguments.
"""

import math
from dataclasses import dataclass, field, fields
from types import NoneType
from typing import get_args

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_integer, check_number


@dataclass(frozen=True)
class Shape:
    """The dimensions of a network. Each architecture reads those that it has."""

    width: int
    encoder_layers: int
    decoder_layers: int
    heads: int
    feedforward: int


ARCHITECTURES = (
    "transformer", "rnnsearch", "gnmt", "seq2seq", "seq2seq-unreversed", "encdec", "rctm", "rctm1",
    "transformer-2017",
)  # fmt: skip
UNITS = ("pieces", "words", "characters", "mixed")
PRECISIONS = ("float32", "int8", "float16", "bfloat16")
LM_ARCHITECTURES = ("brnn", "rnn", "feedforward", "transformer")

#: From the smallest to the largest. "base" and "big" are those of Vaswani et al. (2017).
SIZES = {
    "tiny": Shape(32, 1, 1, 2, 64),
    "micro": Shape(128, 2, 1, 4, 256),
    "mini": Shape(192, 3, 2, 4, 384),
    "small": Shape(256, 4, 3, 4, 1024),
    "base": Shape(512, 6, 6, 8, 2048),
    "big": Shape(1024, 6, 6, 16, 4096),
}


@dataclass(frozen=True)
class RunSettings:
    """The keywords of every neural trainer. What is left as `None` is chosen by the `Planner`."""

    arch: str
    size: str | None = None
    updates: int | None = None
    minutes: float | None = None
    seed: int = 1
    batch_tokens: int | None = None
    learning_rate: float | None = None
    dropout: float | None = None
    patience: int = 5

    def __post_init__(self) -> None:
        _check(self)
        if self.updates is not None and self.minutes is not None:
            raise InputError("Give updates= or minutes=, not both.")


@dataclass(frozen=True)
class TrainSettings(RunSettings):
    """The keywords of `train_nmt`."""

    arch: str = "transformer"
    vocabulary_size: int | None = None
    label_smoothing: float = 0.1
    gpus: int = 1
    units: str = "pieces"
    nodes: int = field(default=1, metadata={"legacy": 1})
    lora: int | None = field(default=None, metadata={"legacy": None})

    def __post_init__(self) -> None:
        check_choice("arch", self.arch, ARCHITECTURES)
        check_choice("units", self.units, UNITS)
        super().__post_init__()


@dataclass(frozen=True)
class NeuralLmSettings(RunSettings):
    """The keywords of `train_neural_lm`."""

    arch: str = "brnn"

    def __post_init__(self) -> None:
        check_choice("arch", self.arch, LM_ARCHITECTURES)
        super().__post_init__()


@dataclass(frozen=True)
class SearchSettings:
    """The keywords of `with_options`.

    Hypotheses are ranked by log probability / `normalizer`, plus `coverage_penalty` times the log
    of the source's coverage. With no `precision`, each worker takes the usual one for its device.
    """

    beam: int = 5
    length_penalty: float = 1.0
    precision: str | None = None
    length_offset: float = 0.0
    coverage_penalty: float = 0.0

    def __post_init__(self) -> None:
        if self.precision is not None:
            check_choice("precision", self.precision, PRECISIONS)
        _check(self)

    def normalizer(self, pieces: int) -> float:
        """Equation 14 of Wu et al. (2016), whose offset is 5."""
        offset = self.length_offset
        return math.pow((offset + pieces) / (offset + 1), self.length_penalty)


def usual_search(arch: str) -> SearchSettings:
    if arch == "gnmt":
        return SearchSettings(length_penalty=0.6, length_offset=5, coverage_penalty=0.2)
    return SearchSettings()


@dataclass(frozen=True)
class Recipe:
    """A training plan with nothing left to choose.

    Training ends after `updates` or `minutes`, whichever comes first. With `patience`, it
    also winds down once that many validations in a row have not improved the dev score.
    """

    arch: str
    size: str
    updates: int
    minutes: float | None
    patience: int | None
    validate_every: int
    dev_tokens: int
    warmup: int
    batch_tokens: int
    learning_rate: float
    dropout: float
    label_smoothing: float
    seed: int
    gpus: int = 1
    nodes: int = field(default=1, metadata={"legacy": 1})
    lora: int | None = field(default=None, metadata={"legacy": None})

    def __post_init__(self) -> None:
        _check(self)


#: The least and greatest value of each numeric setting.
_INTEGERS = {
    "seed": (0, 2**32 - 1),
    "updates": (1, 10**9),
    "vocabulary_size": (500, 250_000),
    "batch_tokens": (16, 10**6),
    "patience": (1, 1000),
    "validate_every": (1, 10**9),
    "dev_tokens": (1, 10**9),
    "warmup": (1, 10**9),
    "beam": (1, 1000),
    "gpus": (1, 64),
    "nodes": (1, 256),
    "lora": (1, 1024),
}
_NUMBERS = {
    "minutes": (0.01, 10**6),
    "learning_rate": (1e-8, 1),
    "dropout": (0, 0.9),
    "label_smoothing": (0, 0.9),
    "length_penalty": (0, 5),
    "length_offset": (0, 100),
    "coverage_penalty": (0, 5),
}


def _check(settings: RunSettings | SearchSettings | Recipe) -> None:
    for setting in fields(settings):
        name, value = setting.name, getattr(settings, setting.name)
        if value is None and NoneType in get_args(setting.type):
            continue
        if name in _INTEGERS:
            check_integer(name, value, *_INTEGERS[name])
        elif name in _NUMBERS:
            object.__setattr__(settings, name, check_number(name, value, *_NUMBERS[name]))
        elif name == "size":
            check_choice(name, value, SIZES)
