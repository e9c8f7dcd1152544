"""How far a training run is, and so how fast it learns, when it validates and when it ends.

The learning rate rises through the warm-up, and falls linearly to reach zero as the updates or
the minutes run out. When patience runs out first, the fall steepens.
"""

import math
from dataclasses import dataclass, field

from mtfarm.core.neural.settings import Recipe

#: When patience runs out, the rate falls to zero over this share of the updates so far.
WIND_DOWN = 0.2

#: With `minutes`, validations are skipped while they have taken this share of the time.
VALIDATION_SHARE = 0.05


@dataclass
class Run:
    """All of a checkpoint but its tensors."""

    recipe: Recipe
    updates: int = 0
    epoch: int = 0
    batch: int = 0
    tokens: int = 0
    loss: float = 0.0
    seconds: float = 0.0
    update_seconds: float = 0.0
    validation_seconds: float = 0.0
    last_validation_seconds: float = 0.0
    validation_due: bool = False
    best: float | None = None
    stalls: int = 0
    #: The update at which patience ran out.
    stalled_at: int | None = None
    curve: list[dict[str, float]] = field(default_factory=list)

    @property
    def budget(self) -> float:
        """The seconds that all attempts together may take."""
        return 60 * self.recipe.minutes if self.recipe.minutes else math.inf

    @property
    def last_update(self) -> int:
        if self.stalled_at is None:
            return self.recipe.updates
        return min(self.recipe.updates, self.stalled_at + math.ceil(WIND_DOWN * self.stalled_at))

    def level(self) -> float:
        """The share of the peak rate that the decay leaves. Training ends when it is zero."""
        start = self.stalled_at or 0
        level = (1 - start / self.recipe.updates) * (self.last_update - self.updates)
        level /= max(self.last_update - start, 1)
        if self.recipe.minutes:
            level = min(level, 1 - self.seconds / (self.budget - self._closing_seconds()))
        return max(level, 0)

    def rate(self) -> float:
        """The learning rate of the next update."""
        warmth = min((self.updates + 1) / self.recipe.warmup, 1)
        return self.recipe.learning_rate * warmth * self.level()

    def count_outcome(self, number: int, loss: float | None, tokens: int) -> None:
        """Take in the loss of the update of that number, which is known only some updates later."""
        self.tokens += tokens
        if loss is not None:
            self.loss += (loss - self.loss) / min(number, 20)

    def count_update(self, seconds: float) -> None:
        self.updates += 1
        self.batch += 1
        self.update_seconds += seconds
        affordable = (
            self.validation_seconds < VALIDATION_SHARE * self.seconds and self.level() > 0.05
        )
        self.validation_due = self.updates % self.recipe.validate_every == 0 and (
            affordable or not self.recipe.minutes
        )

    def count_validation(self, seconds: float) -> None:
        self.validation_due = False
        self.validation_seconds += seconds
        self.last_validation_seconds = seconds

    def judge(self, score: float) -> bool:
        """Whether the score is the best so far. After the warm-up, any other costs patience."""
        if self.best is None or score > self.best:
            self.best, self.stalls = score, 0
            return True
        self.stalls += self.updates > self.recipe.warmup
        if self.stalls == self.recipe.patience and self.stalled_at is None:
            self.stalled_at = self.updates
        return False

    def _closing_seconds(self) -> float:
        """The time kept for the last update, two validations and saving the model."""
        work = 2 * self.update_seconds / max(self.updates, 1) + 2.5 * self.last_validation_seconds
        return min(work + 0.01 * self.budget + 0.2, self.budget / 2)
