"""Finding the translations that are most likely to be wrong, without references.

A fault is something that is plainly amiss, and the review has every line with one. Any other draft
has a doubt, from its length and the engine's own scores, and the review has the most doubtful.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.translate.check import Fault
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.line_check import LineCheck

#: How grave each kind of fault is. Any other has `_LEAST_WEIGHT`.
WEIGHTS = {"copied": 60, "cut": 50, "placeholder": 40, "tag": 40, "number": 35, "unit": 35}
WEIGHTS |= {"term": 30, "sign": 25, "omission": 25, "negation": 25, "character": 20}
WEIGHTS |= {"size": 20, "untranslated": 15}
_LEAST_WEIGHT = 10

#: The most lines without a fault that a review has.
MAX_DOUBTS = 100_000

#: A translation is of odd length at this many times the text's usual ratio, or as few.
ODD_LENGTH = 1.6

#: The scores of doubts: low confidence up to the first, and an odd length from there to the second.
_ODD, _BORROWED = 0.8, 0.95

Flags = NDArray[np.bool_]


class Origins(NamedTuple):
    """What is already known of each line."""

    #: Whether it is from the memory, and whether its match there was approved for another context.
    remembered: Flags
    borrowed: Flags
    #: Whether it may fail the check.
    suspect: Flags
    #: The lines that were copied because translating them failed, each with the cause.
    failed: Mapping[int, str]
    #: The lines that do not fit their document, as by a limit that it sets, each with the reason.
    unfit: Mapping[int, str] = {}


class Row(NamedTuple):
    """A doubt scores under 1, a fault in a memory's match from 1, and one in a draft from 2."""

    line: int
    source: str
    target: str
    reasons: list[str]
    fault: bool
    score: float


def review_rows(
    pairs: Callable[[], Iterable[tuple[str, str]]],
    hypotheses: Iterable[Hypothesis],
    origins: Origins,
    check: LineCheck,
    share: float,
    host: Host,
) -> Iterator[Row]:
    """Yield each line with a fault, and then the most doubtful `share` of the drafts.

    `pairs` reads each line's source and translation, and `hypotheses` has each line's best. No
    line's text is kept, so the rows are not in the order of their scores.
    """
    remembered, count = origins.remembered, len(origins.remembered)
    rated = np.fromiter(((doubt(best), best.cut) for best in hypotheses), "f4,?")
    doubts, cut = _as_scores(np.where(remembered, np.nan, rated["f0"])), rated["f1"] & ~remembered
    lengths, faulty = np.zeros((count, 2), np.int32), np.zeros(count, bool)

    def row(line: int, pair: tuple[str, str], reasons: list[str], score: float) -> Row:
        reasons += ["It was approved for another context"] * bool(origins.borrowed[line])
        reasons += ["It is from the memory"] * bool(remembered[line])
        return Row(line, *pair, reasons, bool(faulty[line]), round(float(score), 4))

    for line, pair in enumerate(pairs()):
        host.progress(line, 2 * count)
        lengths[line], approved = (len(pair[0]), len(pair[1])), bool(remembered[line])
        if line in origins.failed and not approved:
            found = [Fault("copied", f"It was copied. {origins.failed[line]}")]
        else:
            found = [Fault("cut", "It was cut off at the model's length limit")] * bool(cut[line])
            found += check.faults(*pair, approved=approved) if origins.suspect[line] else ()
        if line in origins.unfit:
            found.append(Fault("size", origins.unfit[line]))
        if found:
            faulty[line] = True
            weight = sum(WEIGHTS.get(fault.kind, _LEAST_WEIGHT) for fault in found)
            weight += np.nan_to_num(doubts[line])
            score = 2 - approved + min(weight / (weight + 50), 0.99)
            yield row(line, pair, [fault.reason for fault in found], score)

    oddness = np.where(remembered, 0, _oddness(lengths))
    odd = np.abs(oddness) >= 1
    scores = np.where(odd, _BORROWED - (_BORROWED - _ODD) / np.maximum(abs(oddness), 1), doubts)
    scores[faulty] = np.nan
    wanted = min(math.ceil(share * int((~remembered).sum())), MAX_DOUBTS)
    chosen = origins.borrowed & ~faulty
    chosen[np.argsort(-scores, kind="stable")[: min(wanted, (~np.isnan(scores)).sum())]] = True
    for line, pair in enumerate(pairs() if chosen.any() else ()):
        host.progress(count + line, 2 * count)
        if chosen[line] and remembered[line]:
            yield row(line, pair, [], _BORROWED)
        elif chosen[line]:
            length = f"It is oddly {'long' if oddness[line] > 0 else 'short'}"
            yield row(line, pair, [length if odd[line] else "Low confidence"], scores[line])


def doubt(hypothesis: Hypothesis) -> float:
    """Return minus the score for each token, or NaN for a line that no engine scored."""
    features, words = hypothesis.features, len(hypothesis.text.split()) + 1
    if not features:
        return math.nan
    if "pieces" in features and "nmt" in features:
        return -features["nmt"] / features["pieces"]
    return -hypothesis.score / words


def _as_scores(doubts: NDArray[np.floating]) -> NDArray[np.floating]:
    """Squash each doubt's distance from the text's mean, in standard deviations, below `_ODD`."""
    if not len(known := doubts[np.isfinite(doubts)]):
        return doubts * np.nan
    deviations = (doubts - known.mean()) / (known.std() or 1)
    scores: NDArray[np.floating] = _ODD * (1 + np.tanh(deviations / 3)) / 2
    return scores


def _oddness(lengths: NDArray[np.int32]) -> NDArray[np.floating]:
    """Return how far each translation's length is from the expected: 1 for `ODD_LENGTH` times."""
    sources, targets = lengths.T
    ratio = (targets.sum() + 100) / (sources.sum() + 100)
    odd: NDArray[np.floating] = np.log((targets + 15) / (sources * ratio + 15))
    return odd / math.log(ODD_LENGTH)
