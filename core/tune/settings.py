"""The keywords of `tune`. Imports neither NumPy nor Numba, so that a client can check them."""

from dataclasses import dataclass

from mtfarm.core.io.checks import check_choice, check_integer, check_seed
from mtfarm.core.metrics.registry import METRICS

#: Each method, and its usual number of restarts, if it makes any.
METHODS = {"mira": 0, "mert": 20, "simplex": 5, "pro": 0}


@dataclass(frozen=True)
class TuneSettings:
    """How long and how widely to search for weights.

    The dev set is translated into lists of `nbest` at most `iterations` times. Between two, MERT
    and the simplex climb from the current weights and from `restarts` random points.
    """

    method: str = "mira"
    metric: str = "bleu"
    nbest: int = 100
    iterations: int = 15
    restarts: int | None = None
    seed: int = 1

    def __post_init__(self) -> None:
        tunable = [key for key, metric in METRICS.items() if metric.tunable]
        for name, choices in ("method", METHODS), ("metric", tunable):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, value := value.lower())
            check_choice(name, value, choices)
        check_integer("nbest", self.nbest, 2, 1000)
        check_integer("iterations", self.iterations, 2, 100)
        if self.restarts is not None:
            check_integer("restarts", self.restarts, 0, 1000)
        if self.restarts is None or not METHODS[self.method]:
            object.__setattr__(self, "restarts", METHODS[self.method])
        check_seed(self.seed)
