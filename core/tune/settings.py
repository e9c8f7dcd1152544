"""The keywords of `tune`. Imports neither NumPy nor Numba, so that a client can check them."""

from dataclasses import dataclass

from mtfarm.core.checks import check_choice, check_integer

METHODS = ("mert",)


@dataclass(frozen=True)
class TuneSettings:
    """How long and how widely to search for weights.

    The dev set is translated into lists of `nbest` at most `iterations` times. Between two, the
    search climbs from the current weights and from `restarts` random points.
    """

    method: str = "mert"
    nbest: int = 100
    iterations: int = 15
    restarts: int = 20
    seed: int = 1

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_integer("nbest", self.nbest, 2, 1000)
        check_integer("iterations", self.iterations, 2, 100)
        check_integer("restarts", self.restarts, 0, 1000)
        check_integer("seed", self.seed, 0, 2**32 - 1)
