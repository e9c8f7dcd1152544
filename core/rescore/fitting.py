"""Finding the weights with which to rerank a system's lists, on its lists of the dev set."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtfarm.core.io.host import Host
from mtfarm.core.metrics.metric import Lines, Metric, Texts
from mtfarm.core.rescore.reranking import OWN_SCORE, WORDS, extended
from mtfarm.core.rescore.scorers import Columns
from mtfarm.core.rescore.settings import replaced_features, scorer_features
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.tune.gains import oracle
from mtfarm.core.tune.methods import Optimum, optimize
from mtfarm.core.tune.pool import Pool
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.core.tune.tuning import why_useless


@dataclass(frozen=True)
class Fit:
    weights: dict[str, float]
    #: For each scorer, the name of its feature, and which of its columns that is.
    features: list[str]
    choices: list[int]
    #: On dev: of the new weights, of the system's own output, and of the lists' best hypotheses.
    score: float
    first_score: float
    oracle_score: float
    warning: str | None


def fit(
    lists: Callable[[], Iterable[Sequence[Hypothesis]]],
    scores: Sequence[Columns],
    source: Lines,
    references: Texts,
    metric: Metric,
    weights: Mapping[str, float] | None,
    fixed: Collection[str],
    replaced: str | None,
    settings: TuneSettings,
    host: Host,
) -> Fit:
    """`weights` are the system's, if it has any. The scorers start with those that they replace."""
    own = list(weights or dict.fromkeys(n for found in lists() for h in found for n in h.features))
    dropped, names = replaced_features(replaced, own), scorer_features(len(scores), own)
    own = own if weights else list(dict.fromkeys([*own, WORDS, OWN_SCORE]))
    columns = {f"{n} {c}": v for n, s in zip(names, scores, strict=True) for c, v in enumerate(s.T)}
    scored = extended(lists(), columns, not weights)
    pool = Pool.of(scored, source, references, metric, [*own, *columns])
    start = dict(weights or _own_weights(pool, own, bool(dropped)))
    inherited = sum(start.pop(name) for name in dropped)
    start |= {name: inherited / len(names) for name in names}
    useless = why_useless(pool)

    def tuned(choices: Sequence[int], settings: TuneSettings) -> Optimum:
        sources = {name: name for name in start}
        sources |= {name: f"{name} {choice}" for name, choice in zip(names, choices, strict=True)}
        return optimize(pool.renamed(sources), start, start if useless else fixed, settings, host)

    choices, quick = [0] * len(scores), replace(settings, restarts=0)
    for scorer, candidates in enumerate(column.shape[1] for column in scores):
        if candidates > 1:
            tries = ([*choices[:scorer], n, *choices[scorer + 1 :]] for n in range(candidates))
            choices = max(tries, key=lambda tried: tuned(tried, quick).score)
    best = tuned(choices, settings)
    dev, first, most = (metric.sign * s for s in (best.score, pool.first_score, oracle(pool)))
    return Fit(best.weights, names, choices, dev, first, most, useless)


def _own_weights(pool: Pool, names: Sequence[str], apart: bool) -> dict[str, float]:
    """Weights that rank as the system does: by its score or, `apart`, by what best explains that.

    A score that includes a feature cannot stay when that feature is replaced.
    """
    if not apart:
        return dict.fromkeys(names, 0.0) | {OWN_SCORE: 1.0}
    parts = [name for name in names if name != OWN_SCORE]
    columns = [pool.names.index(name) for name in [*parts, OWN_SCORE]]
    values = pool.features[:, columns].astype(float)
    values -= values[np.repeat(pool.starts[:-1], np.diff(pool.starts))]
    solution = np.linalg.lstsq(values[:, :-1], values[:, -1], rcond=1e-6)[0]
    return dict(zip(parts, solution.round(6).tolist(), strict=True))
