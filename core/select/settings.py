"""The keywords of `select` and `clean`. Imports no algorithm, so that a client can check them."""

from dataclasses import dataclass

from mtfarm.core.io.checks import check_flag, check_integer, check_seed, settle_numbers
from mtfarm.core.lm.settings import MAX_ORDER


@dataclass(frozen=True)
class Fda5Settings:
    """The five parameters of Biçici and Yuret (2015), with the values of Peris's thesis."""

    order: int = 3
    idf_exponent: float = 1.0  # i
    length_exponent: float = 1.0  # l
    decay: float = 0.5  # d
    decay_exponent: float = 0.0  # c
    sentence_exponent: float = 1.0  # s

    def __post_init__(self) -> None:
        check_integer("order", self.order, 1, MAX_ORDER)
        settle_numbers(self, idf_exponent=(0, 10), length_exponent=(-10, 10), decay=(0, 1))
        settle_numbers(self, decay_exponent=(0, 10), sentence_exponent=(0, 10))


@dataclass(frozen=True)
class InfrequentSettings:
    """An n-gram is infrequent until it has been seen `threshold` times.

    Without `sentence_exponent`, as in the thesis, long and badly aligned sentences win.
    """

    order: int = 3
    threshold: int = 10
    sentence_exponent: float = 1.0

    def __post_init__(self) -> None:
        check_integer("order", self.order, 1, MAX_ORDER)
        check_integer("threshold", self.threshold, 1, 10**6)
        settle_numbers(self, sentence_exponent=(0, 10))


@dataclass(frozen=True)
class CrossEntropySettings:
    """Moore-Lewis selection. `order` is its language models', and `seed` draws the samples."""

    order: int = 3
    seed: int = 1

    def __post_init__(self) -> None:
        check_integer("order", self.order, 1, MAX_ORDER)
        check_seed(self.seed)


@dataclass(frozen=True)
class RandomSettings:
    seed: int = 1

    def __post_init__(self) -> None:
        check_seed(self.seed)


METHODS: dict[str, type] = {
    "fda5": Fda5Settings,
    "infrequent": InfrequentSettings,
    "cross-entropy": CrossEntropySettings,
    "random": RandomSettings,
}

#: Why `clean` drops a pair. The first that applies is the one counted.
REASONS = ("empty", "duplicate", "overlong", "untranslated", "lopsided", "wrong_language")


@dataclass(frozen=True)
class CleanSettings:
    """The keywords of `clean`. A limit of `None`, or a flag of `False`, turns that filter off."""

    max_words: int | None = 200
    max_ratio: float | None = 2.5
    drop_duplicates: bool = True
    drop_untranslated: bool = True
    drop_wrong_language: bool = True

    def __post_init__(self) -> None:
        if self.max_words is not None:
            check_integer("max_words", self.max_words, 1, 10**6)
        if self.max_ratio is not None:
            settle_numbers(self, max_ratio=(1, 10**6))
        for flag in "drop_duplicates", "drop_untranslated", "drop_wrong_language":
            check_flag(flag, getattr(self, flag))
