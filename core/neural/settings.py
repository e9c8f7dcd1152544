"""What a user may ask of neural training and search, and the plan that results.

This module imports neither PyTorch nor NumPy, so that a client can check its arguments.
"""

from collections.abc import Collection
from dataclasses import dataclass

from mtfarm.core.errors import InputError


@dataclass(frozen=True)
class Shape:
    """The dimensions of a network. Each architecture reads those that it has."""

    width: int
    encoder_layers: int
    decoder_layers: int
    heads: int
    feedforward: int


ARCHITECTURES = ("transformer", "rnnsearch")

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
class TrainSettings:
    """The keywords of `train_nmt`. What is left as `None` is chosen by `planning.plan`."""

    arch: str = "transformer"
    size: str | None = None
    updates: int | None = None
    minutes: float | None = None
    seed: int = 1
    vocabulary_size: int | None = None
    batch_tokens: int | None = None
    learning_rate: float | None = None
    dropout: float | None = None
    label_smoothing: float = 0.1
    patience: int = 5

    def __post_init__(self) -> None:
        _check_choice("arch", self.arch, ARCHITECTURES)
        if self.size is not None:
            _check_choice("size", self.size, SIZES)
        if self.updates is not None and self.minutes is not None:
            raise InputError("Give updates= or minutes=, not both.")
        _check_integer(self, "updates", 1, 10**9, optional=True)
        _check_number(self, "minutes", 0.01, 10**6, optional=True)
        _check_integer(self, "seed", 0, 2**32 - 1)
        _check_integer(self, "vocabulary_size", 500, 250_000, optional=True)
        _check_integer(self, "batch_tokens", 16, 10**6, optional=True)
        _check_number(self, "learning_rate", 1e-8, 1, optional=True)
        _check_number(self, "dropout", 0, 0.9, optional=True)
        _check_number(self, "label_smoothing", 0, 0.9)
        _check_integer(self, "patience", 1, 1000)


@dataclass(frozen=True)
class SearchSettings:
    """The keywords of `with_options`.

    Hypotheses are ranked by log probability / pieces ** `length_penalty`.
    """

    beam: int = 5
    length_penalty: float = 1.0

    def __post_init__(self) -> None:
        _check_integer(self, "beam", 1, 1000)
        _check_number(self, "length_penalty", 0, 5)


@dataclass(frozen=True)
class Recipe:
    """A training plan with nothing left to choose.

    Training ends after `updates` or `minutes`, whichever comes first. With `patience`, it
    also winds down once that many validations in a row have not improved dev BLEU.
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

    def __post_init__(self) -> None:
        _check_choice("arch", self.arch, ARCHITECTURES)
        _check_choice("size", self.size, SIZES)
        for name in ("updates", "validate_every", "dev_tokens", "warmup", "batch_tokens"):
            _check_integer(self, name, 1, 10**9)
        _check_number(self, "minutes", 0.01, 10**6, optional=True)
        _check_integer(self, "patience", 1, 1000, optional=True)
        _check_number(self, "learning_rate", 1e-8, 1)
        _check_number(self, "dropout", 0, 0.9)
        _check_number(self, "label_smoothing", 0, 0.9)
        _check_integer(self, "seed", 0, 2**32 - 1)


def _check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is unknown. Choose from {', '.join(choices)}.")


def _check_integer(
    settings: object, name: str, low: int, high: int, *, optional: bool = False
) -> None:
    value = getattr(settings, name)
    if value is None and optional:
        return
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def _check_number(
    settings: object, name: str, low: float, high: float, *, optional: bool = False
) -> None:
    """Also stores the value as a float, so that 20 and 20.0 name the same job."""
    value = getattr(settings, name)
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:,}, not {value!r}.")
    object.__setattr__(settings, name, float(value))
