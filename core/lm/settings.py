"""The settings of an n-gram language model. This module imports neither NumPy nor Numba."""

from dataclasses import dataclass

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_integer

MAX_ORDER = 6


@dataclass(frozen=True)
class LmSettings:
    """The keywords of `train_lm`.

    `prune` has a count for each order from 1, and its last count holds for the orders after it.
    An n-gram that occurs no more often is left out, so `(0, 0, 1)` drops singletons from order 3.
    It is kept in its shortest form, so that equal settings compare equal.
    """

    order: int = 5
    prune: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_integer("order", self.order, 1, MAX_ORDER)
        if not isinstance(self.prune, tuple | list) or len(self.prune) > self.order:
            raise InputError(
                f"prune must list at most one count for each of the {self.order} orders, "
                f"as in prune=(0, 0, 1), not {self.prune!r}."
            )
        for count in self.prune:
            check_integer("Each count in prune", count, 0, 1_000_000_000)
        counts = list(self.prune)
        if counts != sorted(counts):
            raise InputError(
                f"The counts in prune={self.prune!r} must not fall, because an n-gram needs the "
                f"shorter ones in it. Try prune={tuple(sorted(counts))}."
            )
        shortest = counts[: counts.index(counts[-1]) + 1] if any(counts) else []
        object.__setattr__(self, "prune", tuple(shortest))

    @property
    def thresholds(self) -> tuple[int, ...]:
        """`prune` with a count for every order."""
        given = self.prune or (0,)
        return given + given[-1:] * (self.order - len(given))
