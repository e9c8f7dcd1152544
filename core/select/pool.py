"""What a selection is made from."""

from dataclasses import dataclass

import numpy as np

from mtfarm.core.host import Host
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.sampling import Numbers

#: What a method with no end of its own takes of the pool's words, as the thesis did.
USUAL_SHARE = 0.2


@dataclass(frozen=True)
class Pool:
    #: A sentence for each line.
    text: Encoded
    #: Each line's words as a user counts them, or 0 if it is of no use.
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
