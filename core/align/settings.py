"""The settings of word alignment.

This module imports neither NumPy nor Numba, so that a client can check its arguments.
"""

from dataclasses import dataclass

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_flag, check_integer

#: A pair with a longer side is left out of training, and gets no links.
MAX_WORDS = 500

#: In IBM 3 to 5, a pair with a longer side keeps the posteriors of the HMM.
MAX_CLIMBED = 100

#: About half a million pairs. Less work than this would not pay for moving a model and its counts.
SHARD_BATCHES = 128

#: For each model, the iterations of simpler models that it starts from.
_LEAD_IN = {
    "ibm1": (),
    "ibm2": ("ibm1",) * 2,
    "hmm": ("ibm1",) * 3,
    "ibm3": ("ibm1",) * 3 + ("hmm",) * 5,
    "ibm4": ("ibm1",) * 3 + ("hmm",) * 5,
    "ibm5": ("ibm1",) * 3 + ("hmm",) * 5 + ("ibm4",) * 2,
}

MODELS = tuple(_LEAD_IN)
FERTILITY_MODELS = MODELS[3:]

SYMMETRIZATIONS = (
    "posterior",
    "forward",
    "reverse",
    "intersection",
    "union",
    "grow-diag",
    "grow-diag-final",
    "grow-diag-final-and",
)


@dataclass(frozen=True)
class AlignSettings:
    """The keywords of `align`.

    `iterations` are those of `model` itself. `agreement` trains the two directions together.
    `prefix` is the number of letters that stand for a rare word, and 0 keeps words whole.
    `symmetrize` and `threshold` turn the trained model into links, and training ignores them.
    """

    model: str = "hmm"
    iterations: int = 5
    agreement: bool = True
    prefix: int = 4
    symmetrize: str = "posterior"
    threshold: float = 0.5

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS)
        check_integer("iterations", self.iterations, 1, 100)
        check_flag("agreement", self.agreement)
        check_integer("prefix", self.prefix, 0, 100)
        check_choice("symmetrize", self.symmetrize, SYMMETRIZATIONS)
        if not isinstance(self.threshold, float) or not 0 < self.threshold < 1:
            raise InputError(f"threshold must be above 0 and below 1, not {self.threshold!r}.")

    @property
    def schedule(self) -> tuple[str, ...]:
        """The model that each iteration of EM trains."""
        return _LEAD_IN[self.model] + (self.model,) * self.iterations
