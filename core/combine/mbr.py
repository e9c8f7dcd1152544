"""Minimum Bayes risk (Kumar and Byrne 2004): the candidate that is most like the others, by chrF.

The candidates are all the members' hypotheses. Each has a feature for each member, its mean chrF
against that member's list, so that tuning can say whom to believe. Equal weights are plain MBR.
Members' scores do not compare, so within a list a hypothesis counts as 1 / its rank.
"""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from mtfarm.core.combine.settings import risk_weights
from mtfarm.core.metrics.chrf import Chrf
from mtfarm.core.text.training_pairs import count_words
from mtfarm.core.translate.engine import Hypothesis

#: The references that are counted at once.
_BLOCK = 32


def least_risky(
    lists: Sequence[Sequence[Hypothesis]], weights: Mapping[str, float], nbest: int
) -> list[Hypothesis]:
    """Rank the members' hypotheses for one line by MBR. The best is blank only if all are."""
    candidates: dict[str, Hypothesis] = {}
    for hypothesis in chain.from_iterable(lists):
        if hypothesis.text.strip():
            candidates.setdefault(hypothesis.text, hypothesis)
    if len(texts := list(candidates)) < 2:
        return [Hypothesis(h.text, 0.0, {}, h.links) for h in candidates.values() or lists[0][:1]]
    shares = np.zeros((len(texts), len(lists)))
    for member, found in enumerate(lists):
        ranks = {h.text: rank for rank, h in reversed(list(enumerate(found, 1)))}
        shares[:, member] = [1 / ranks[text] if text in ranks else 0 for text in texts]
    blocks = (texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK))
    chrfs = [Chrf().sentence_scores([texts] * len(b), [b]) for b in blocks]
    utilities = np.concatenate(chrfs).reshape(len(texts), len(texts))  # [reference, candidate]
    expected = np.einsum("rc,rm->cm", utilities, shares / shares.sum(0).clip(min=1e-9)) / 100
    words = np.array([[-count_words(text)] for text in texts])
    features, names = np.hstack([expected, shares, words]), list(risk_weights(len(lists)))
    scores = (features * [weights[name] for name in names]).sum(1)
    return [
        Hypothesis(
            texts[n],
            float(scores[n]),
            dict(zip(names, features[n].tolist(), strict=True)),
            candidates[texts[n]].links,
        )
        for n in np.argsort(-scores, kind="stable")[:nbest].tolist()
    ]
