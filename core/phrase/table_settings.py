"""The settings of a phrase table's training.

This module imports neither NumPy nor Numba, so that a client can check its arguments.
"""

from dataclasses import dataclass

from mtfarm.core.io.checks import check_choice, check_flag, check_integer

#: A shard extracts the phrases that start at about this many source tokens.
SHARD_TOKENS = 1_500_000

SMOOTHINGS = ("kneser-ney", "none")


@dataclass(frozen=True)
class PairSettings:
    """What a phrase table and a grammar have in common.

    `max_phrase_length` is the most words on either side of a pair.
    `max_translations` is the most pairs stored for a source phrase. The rest are still counted.
    `smoothing` is that of the two phrase probabilities.
    """

    max_phrase_length: int = 7
    max_translations: int = 100
    smoothing: str = "kneser-ney"

    def __post_init__(self) -> None:
        check_integer("max_phrase_length", self.max_phrase_length, 1, 20)
        check_integer("max_translations", self.max_translations, 1, 10**9)
        check_choice("smoothing", self.smoothing, SMOOTHINGS)


@dataclass(frozen=True)
class TableSettings(PairSettings):
    """Keywords of `train_phrase`. `reordering` asks for a lexicalized reordering model."""

    reordering: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("reordering", self.reordering)
