"""The pool of lines that a selection is made from, and its budget of words."""

from dataclasses import dataclass

import numpy as np

from mtfarm.core.io.host import Host
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.sampling import Numbers, within

#: The share of the pool's words that a method takes if it needs a budget, as in the thesis.
USUAL_SHARE = 0.2

#: The share of a budget that may be left unused.
SPARE = 0.01


@dataclass(frozen=True)
class Pool:
    #: A sentence for each line.
    text: Encoded
    #: Each line's number of words as a user counts them, or 0 if it cannot be selected.
    sizes: Numbers
    #: The most words to select, if the user says.
    budget: int | None
    #: Text that the user has already.
    known: Encoded
    host: Host

    @property
    def candidates(self) -> Numbers:
        return np.flatnonzero(self.sizes)

    @property
    def usual_budget(self) -> int:
        return max(round(USUAL_SHARE * self.sizes.sum()), int(self.sizes.max()))

    def fill(self, ranked: Numbers) -> Numbers:
        """Take ranked lines until the budget is nearly spent, skipping any that do not fit."""
        left = budget = self.budget or self.usual_budget
        parts = [ranked[:0]]
        while left > SPARE * budget and len(ranked := ranked[self.sizes[ranked] <= left]):
            parts.append(part := within(ranked, self.sizes, left))
            ranked, left = ranked[len(part) :], left - int(self.sizes[part].sum())
        return np.concatenate(parts)
