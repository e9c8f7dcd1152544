"""The settings of the phrase-based search, and the names and first weights of its features.

Features have the values and signs that Moses gives them, so weights carry over in both directions.
This module imports neither NumPy nor Numba, so that a client can check its arguments.
"""

from dataclasses import dataclass

from mtfarm.core.io.checks import check_integer

#: The longest sentence that is searched whole, in words.
MAX_WORDS = 250

#: The longest jump between phrases, which keeps a hypothesis's coverage in one machine word.
MAX_DISTORTION = 62

#: The value of the feature "unknown" for each word that is copied.
UNKNOWN_PENALTY = -100.0

#: Log probabilities of a phrase's orientation to the phrase before it and to the phrase after it,
#: in the order of Moses's msd-bidirectional-fe.
REORDERING_FEATURES = tuple(
    f"{orientation}_{neighbour}"
    for neighbour in ("previous", "next")
    for orientation in ("monotone", "swap", "discontinuous")
)

#: Tuning leaves these weights alone: a word is copied only when there is no other way.
FIXED_FEATURES = frozenset({"unknown"})


@dataclass(frozen=True)
class SearchSettings:
    """The keywords of `with_options`.

    `beam` is the most hypotheses that are made for each count of covered source words.
    `table_limit` is the number of translations kept for each source phrase.
    A `distortion_limit` of 0 is monotone. For Moses's "no limit", give `MAX_DISTORTION`.
    """

    beam: int = 1500
    distortion_limit: int = 6
    table_limit: int = 20

    def __post_init__(self) -> None:
        check_integer("beam", self.beam, 1, 100_000)
        check_integer("distortion_limit", self.distortion_limit, 0, MAX_DISTORTION)
        check_integer("table_limit", self.table_limit, 1, 100_000)


def table_features(scores: int) -> list[str]:
    """The names of a phrase table's scores, in its order of columns."""
    return [f"tm{n}" for n in range(scores)]


def lm_features(lms: int) -> list[str]:
    """The names of the language models' natural log probabilities."""
    return [f"lm{n}" for n in range(lms)]


def default_weights(*, scores: int = 4, lms: int = 1, reordering: bool = True) -> dict[str, float]:
    """Every feature of such a model, with the weight that Moses starts tuning from.

    "word_penalty" is minus the number of target words, "phrase_penalty" the number of phrases, and
    "distortion" minus the sum of the jumps between phrases.
    """
    return {
        **dict.fromkeys(table_features(scores), 0.2),
        **dict.fromkeys(lm_features(lms), 0.5),
        **dict.fromkeys(REORDERING_FEATURES if reordering else (), 0.3),
        "distortion": 0.3,
        "word_penalty": -1.0,
        "phrase_penalty": 0.2,
        "unknown": 1.0,
    }
