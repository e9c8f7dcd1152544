"""What a user may ask of an evaluation. Imports no metric, so that a client can check it."""

from dataclasses import dataclass

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_flag, check_integer, check_seed
from mtfarm.core.metrics.registry import METRICS

#: Each test of significance, and its name in a signature.
TESTS = {"bootstrap": "bs", "randomization": "ar"}


@dataclass(frozen=True)
class ScoreSettings:
    metrics: tuple[str, ...] = ("bleu", "chrf", "ter")
    lowercase: bool = False
    test: str = "bootstrap"
    resamples: int = 1000
    seed: int = 12345

    def __post_init__(self) -> None:
        if not self.metrics:
            raise InputError(f"metrics is empty. Choose from {', '.join(METRICS)}.")
        for metric in self.metrics:
            check_choice("metric", metric, METRICS)
        check_flag("lowercase", self.lowercase)
        check_choice("significance", self.test, TESTS)
        check_integer("resamples", self.resamples, 40, 100_000)
        check_seed(self.seed)
