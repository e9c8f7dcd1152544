"""The settings and features of combined systems. A client can import this without NumPy."""

from dataclasses import dataclass

from mtfarm.core.io.checks import check_integer

METHODS = ("confusion", "mbr")

MAX_MEMBERS, MAX_LMS = 32, 3

#: A line with a longer translation, in tokens, is not combined: one member's translation is taken.
MAX_TOKENS = 1000

#: The size of the second search, if every path broke a protected span. Tuning sees as many.
SECOND_NBEST = 100

LEXICAL_FEATURES = ("ibm1_direct", "ibm1_inverse")


@dataclass(frozen=True)
class ConfusionSettings:
    """The keywords of `with_options`. `beam` is the number of states kept at each slot."""

    beam: int = 20

    def __post_init__(self) -> None:
        check_integer("beam", self.beam, 1, 1000)


@dataclass(frozen=True)
class RiskSettings:
    """The keywords of `with_options`. `nbest` is the size of each member's list."""

    nbest: int = 1

    def __post_init__(self) -> None:
        check_integer("nbest", self.nbest, 1, 100)


def risk_weights(members: int) -> dict[str, float]:
    """Return MBR's features in order, with the weights that give plain MBR."""
    return {
        **{f"chrf{n}": 1 / members for n in range(members)},
        **{f"from{n}": 0.0 for n in range(members)},
        "word_penalty": 0.0,
    }


def first_weights(members: int, lms: int = 0, lexicon: bool = False) -> dict[str, float]:
    """Return the confusion search's features in order, with weights close to a majority vote."""
    numbers = range(members)
    return {
        **{f"vote{n}": 1 / members for n in numbers},
        **{f"primary{n}": 0.0 for n in numbers},
        "local_lm": 0.05,
        **{f"ngrams_{order}": 0.3 for order in (2, 3, 4)},
        **{f"phrases{n}": 0.0 for n in numbers},
        "word_penalty": 0.5,
        **dict.fromkeys(LEXICAL_FEATURES if lexicon else (), 0.0),
        **{f"lm{n}": 0.0 for n in range(lms)},
    }
