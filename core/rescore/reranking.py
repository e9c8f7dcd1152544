"""Adding scorers' features to n-best lists, and ranking those by new weights.

A system that has no weights of its own, such as a neural one, may rank by anything. So its lists
also get the features `base_score`, which is the system's own, and `base_words`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.text.training_pairs import count_words
from mtfarm.core.translate.engine import Hypothesis

OWN_SCORE, WORDS = "base_score", "base_words"


def extended(
    lists: Iterable[Sequence[Hypothesis]], columns: Mapping[str, NDArray[np.float32]], own: bool
) -> Iterator[list[Hypothesis]]:
    """The lists with more features. Each column has a value for each hypothesis in turn.

    A line that was copied, not translated, has no features and gets none.
    """
    start = 0
    for found in lists:
        added = {
            name: column[start : start + len(found)].tolist() for name, column in columns.items()
        }
        start += len(found)
        if len(found) == 1 and not found[0].features:
            yield list(found)
            continue
        if own:
            added[OWN_SCORE] = [hypothesis.score for hypothesis in found]
            added[WORDS] = [count_words(hypothesis.text) for hypothesis in found]
        yield [
            Hypothesis(
                h.text,
                h.score,
                {**h.features, **{n: v[i] for n, v in added.items()}},
                h.links,
                h.cut,
            )
            for i, h in enumerate(found)
        ]


def rerank(
    found: Sequence[Hypothesis], weights: Mapping[str, float], nbest: int
) -> list[Hypothesis]:
    """The best with distinct texts, and only the features that have weights."""
    if not found[0].features:
        return list(found)
    names = sorted(weights)
    # In the precision and the order in which they were tuned.
    features = np.array([[h.features.get(name, 0) for h in found] for name in names], np.float32)
    totals = np.zeros(len(found))
    for name, values in zip(names, features.astype(np.float64), strict=True):
        totals += weights[name] * values
    best: dict[str, Hypothesis] = {}
    for row in np.argsort(-totals, kind="stable").tolist():
        if len(best) < nbest and (h := found[row]).text not in best:
            kept = {name: value for name, value in h.features.items() if name in weights}
            best[h.text] = Hypothesis(h.text, float(totals[row]), kept, h.links, h.cut)
    return list(best.values())
