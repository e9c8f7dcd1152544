"""The settings of sentence alignment.

This module imports neither NumPy nor Numba, so that a client can check its arguments.
"""

from dataclasses import dataclass

from mtfarm.core.io.checks import check_flag, settle_numbers

#: The most sentences in a document.
MAX_SENTENCES = 1_000_000


@dataclass(frozen=True)
class PairingSettings:
    """Keywords of `align_sentences`.

    Without `split`, each line is one sentence. A pair below `min_confidence` is left out.
    """

    split: bool = True
    min_confidence: float = 0.9

    def __post_init__(self) -> None:
        check_flag("split", self.split)
        settle_numbers(self, min_confidence=(0, 1))
