"""The settings of hierarchical translation, and the names and first weights of its features.

This module imports neither NumPy nor Numba, so that a client can check its arguments.
"""

from dataclasses import dataclass

from mtfarm.core.io.checks import check_integer
from mtfarm.core.phrase.settings import MAX_WORDS, lm_features, table_features
from mtfarm.core.phrase.table_settings import PairSettings

#: The most words and gaps in the source of an extracted rule.
MAX_SYMBOLS = 5

#: An extracted rule's links are the bits of one integer, with this many for each source symbol.
MAX_TARGET = 12

#: The `max_span` of an imported grammar, whose rules may be meant for whole sentences.
PARSED_SPAN = 40

#: The counts of target words (negated), of rules, of pieces glued on, and of unknown words.
PENALTIES = ("word_penalty", "phrase_penalty", "glue", "unknown")


@dataclass(frozen=True)
class GrammarSettings(PairSettings):
    """Keywords of `train_hiero`.

    `max_phrase_length` is the most words on either side of the pair that a rule is cut from.
    `min_count` is how often a rule with a gap must occur.
    """

    max_phrase_length: int = 10
    min_count: int = 2

    def __post_init__(self) -> None:
        check_integer("max_phrase_length", self.max_phrase_length, 1, MAX_TARGET)
        check_integer("min_count", self.min_count, 1, 10**9)
        super().__post_init__()


@dataclass(frozen=True)
class ChartSettings:
    """The keywords of `with_options`.

    `beam` is the number of hypotheses made for each span and label.
    `max_span` is the most words that a rule covers. Only glue joins longer spans.
    `table_limit` is the number of rules kept for each source side.
    """

    beam: int = 200
    max_span: int = 10
    table_limit: int = 20

    def __post_init__(self) -> None:
        check_integer("beam", self.beam, 1, 100_000)
        check_integer("max_span", self.max_span, 1, MAX_WORDS)
        check_integer("table_limit", self.table_limit, 1, 100_000)


def default_weights(lms: int) -> dict[str, float]:
    """Return the weights that tuning starts from."""
    return {
        **dict.fromkeys(table_features(4), 0.2),
        **dict.fromkeys(lm_features(lms), 0.5),
        **dict(zip(PENALTIES, (-1.0, 0.2, 0.0, 1.0), strict=True)),
    }


def parsing_weights(scores: int, lms: int) -> dict[str, float]:
    """Return weights that multiply all probabilities, and use glue only where no parse exists."""
    return {
        **dict.fromkeys(table_features(scores) + lm_features(lms), 1.0),
        **dict(zip(PENALTIES, (0.0, 0.0, -50.0, 1.0), strict=True)),
    }
