"""Which system `train` returns: the cheapest that no dearer one beats significantly on dev."""

from collections.abc import Mapping, Sequence
from typing import Any

#: A gain counts if chance would give it less often than this.
SIGNIFICANCE = 0.05

#: What is said beside the scores of a system that has since been built again from all pairs.
SCORED_BEFORE = "The scores are from before the held-out pairs were learned."


def choose(
    names: Sequence[str], tables: Sequence[Sequence[Mapping[str, Any]]]
) -> tuple[int, list[str]]:
    """Return the index of the chosen system, and the reasons. `names` has the cheapest first.

    `tables[n]` has the BLEU `score` of system n and those after it, with each one's `p_value`
    against system n.
    """
    why, scores = [], [table[0]["score"] for table in tables]
    for n, (_, *others) in enumerate(tables):
        if scores[n] < max(scores[:n], default=0):
            why.append(f"Not {names[n]}: a cheaper system is better on dev.")
            continue
        gains = [(other["score"] - scores[n], other["p_value"]) for other in others]
        rivals = [(*gain, name) for gain, name in zip(gains, names[n + 1 :], strict=True)]
        if not (winners := [rival for rival in rivals if rival[0] > 0 and rival[1] < SIGNIFICANCE]):
            break
        gain, p, name = max(winners)
        why.append(f"Not {names[n]}: {name} is {gain:.1f} BLEU better on dev (p = {p:.3f}).")
    why.append(f"Chose {names[n]}, with dev BLEU {scores[n]:.1f}.")
    for gain, p, name in rivals:
        verdict = (
            f"its gain of {gain:.1f} is not significant (p = {p:.3f})"
            if gain > 0
            else "is no better"
        )
        why.append(f"Not {name}: it costs more, and {verdict}.")
    return n, why
