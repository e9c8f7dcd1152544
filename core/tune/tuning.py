"""Tuning as a chain of steps: translate the dev set, call `advance`, and repeat until it stops.

Nothing here knows the engine. Lists that do not depend on the weights, as in rescoring, add nothing
the second time, and so end the chain there.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from mtfarm.core.io.host import Host
from mtfarm.core.metrics.metric import Lines, Metric, Texts
from mtfarm.core.metrics.registry import METRICS
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.tune.methods import optimize
from mtfarm.core.tune.pool import Pool
from mtfarm.core.tune.settings import TuneSettings

#: A gain in the metric that is not worth translating the dev set again.
MIN_GAIN = 0.05

#: How many iterations in a row may fail to gain that much, once one has beaten the first.
PATIENCE = 3


@dataclass(frozen=True)
class Iteration:
    """One translation of the dev set. Its fields are JSON."""

    weights: dict[str, float]
    #: The objective of the engine's own output with these weights, so an error rate is negative.
    score: float
    #: The size of the merged lists, including this iteration's.
    hypotheses: int


@dataclass(frozen=True)
class Progress:
    pool: Pool
    history: tuple[Iteration, ...]
    #: The weights to translate with next or, once stopped, the result.
    weights: dict[str, float]
    #: Why tuning stopped, as a sentence, or None if it goes on.
    stopped: str | None = None
    #: Set when the dev set gave nothing to tune on.
    warning: str | None = None


def advance(
    lists: Iterable[Sequence[Hypothesis]],
    source: Lines,
    references: Texts,
    metric: Metric,
    weights: Mapping[str, float],
    fixed: Collection[str],
    settings: TuneSettings,
    host: Host,
    pool: Pool | None = None,
    history: Sequence[Iteration] = (),
) -> Progress:
    """Take in the `lists` that `weights` gave. `pool` and `history` are the last step's."""
    new = Pool.of(lists, source, references, metric, sorted(weights))
    pool = pool.merged(new) if pool else new
    history = (*history, Iteration(dict(weights), new.first_score, len(pool)))
    if useless := why_useless(pool):
        return Progress(pool, history, history[0].weights, useless, useless)
    if not (stopped := reason_to_stop(history, settings)):
        optimum = optimize(pool, weights, fixed, settings, host, len(history))
        if optimum.score >= optimum.start_score + MIN_GAIN:
            return Progress(pool, history, optimum.weights)
        stopped = "No other weights do better on the merged n-best lists."
    return Progress(pool, history, best_iteration(history).weights, stopped)


def reason_to_stop(history: Sequence[Iteration], settings: TuneSettings) -> str | None:
    """Say why tuning should stop, if it should.

    Patience runs only once an iteration has beaten the first. Early ones often score lower, until
    the merged lists hold examples of bad output.
    """
    scores = [iteration.score for iteration in history]
    earlier, recent = scores[:-PATIENCE], scores[-PATIENCE:]
    if len(history) > 1 and history[-1].hypotheses == history[-2].hypotheses:
        return "The last iteration found no new translations."
    if earlier and scores[0] < max(earlier) > max(recent) - MIN_GAIN:
        return f"Dev {METRICS[settings.metric].title} has not improved in {PATIENCE} iterations."
    if len(history) >= settings.iterations:
        return f"The limit of iterations={settings.iterations} was reached."
    return None


def best_iteration(history: Sequence[Iteration]) -> Iteration:
    """Return the iteration whose real output scored best, and in a tie the earliest."""
    return max(history, key=lambda iteration: iteration.score)


def why_useless(pool: Pool) -> str | None:
    """Why these lists give nothing to tune on, if so."""
    if reason := pool.metric.why_untunable(pool.statistics):
        return reason
    if len(pool) == len(pool.starts) - 1:
        return (
            "Each dev sentence has only one translation, so the weights were left as they are. "
            "Tune on longer sentences or, for outputs from files, add their n-best lists."
        )
    return None
