"""Finding the translations that are most likely to be wrong, without references.

A fault is something that is plainly amiss. Every line also has a doubt, from the engine's own
probabilities or scores. Lines rank by their faults, and then by their doubt.
"""

import heapq
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.format_arguments import arguments, differing_arguments
from mtfarm.core.text.spans import digits_of, find_spans
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.terms import missing

#: What a fault adds to a line's rank. A doubt is in standard deviations.
WEIGHTS = {
    "untranslated": 50,
    "cut": 45,
    "placeholder": 40,
    "term": 30,
    "number": 20,
    "repetition": 10,
    "length": 10,
    "context": 5,
}

#: A review has every line with a fault, then the most doubtful up to this share, within the limit.
SHARE = 0.1
MAX_LINES = 100_000

#: A translation is of odd length at this many times the text's usual ratio, or as few.
ODD_LENGTH = 1.6

_NUMBER = re.compile(r"\d+(?:[.,\xa0\u202f]\d+)*")

Fault = tuple[str, str]


class Origins(NamedTuple):
    """The lines that no engine translated, by their numbers from 0."""

    #: Those from the memory, and those whose match there was approved for another context.
    remembered: Collection[int]
    borrowed: Collection[int]
    #: Those that were copied because translating them failed, each with the cause.
    failed: Mapping[int, str]


def rank_lines(
    pairs: Callable[[], Iterable[tuple[str, str]]],
    hypotheses: Iterable[Hypothesis],
    origins: Origins,
    convention: Convention,
    glossary: Glossary | None,
    host: Host,
) -> tuple[list[tuple[int, str, str, list[str]]], int]:
    """Return the worst lines first, as (line, source, target, reasons), and how many have faults.

    `pairs` reads each line's source and translation, and `hypotheses` has each line's best.
    """
    rated = np.array([(doubt(best), best.cut) for best in hypotheses], float)
    doubts, cut = rated.reshape(-1, 2).T
    doubts[list(origins.remembered)] = np.nan
    doubts, ratio = _standardized(doubts), _length_ratio(pairs())
    kept: list[tuple[float, int, str, str, list[str]]] = []
    faulty, share = 0, math.ceil(SHARE * len(doubts))
    for line, (source, target) in enumerate(pairs()):
        host.progress(line, len(doubts))
        remembered = line in origins.remembered
        if line in origins.failed and not remembered:
            found = [("untranslated", f"It was copied. {origins.failed[line]}")]
        else:
            found = list(faults(source, target, ratio, convention, glossary))
        if cut[line] and not remembered:
            found.insert(0, ("cut", "It was cut off at the model's length limit"))
        if line in origins.borrowed:
            found.append(("context", "It was approved for another context"))
        if found or not np.isnan(doubts[line]):
            faulty += bool(found)
            severity = sum(WEIGHTS[kind] for kind, _ in found)
            rank = severity + math.tanh(np.nan_to_num(doubts[line]) / 5)
            reasons = [reason for _, reason in found] or ["Low confidence"]
            reasons += ["It is from the memory"] * remembered
            heapq.heappush(kept, (rank, -line, source, target, reasons))
        while len(kept) > min(max(faulty, share), MAX_LINES):
            heapq.heappop(kept)
    return [(-entry[1], *entry[2:]) for entry in sorted(kept, reverse=True)], faulty


def faults(
    source: str, target: str, ratio: float, convention: Convention, glossary: Glossary | None
) -> Iterator[Fault]:
    """Yield each fault's kind and reason. `ratio` is the whole text's `_length_ratio`."""
    if not convention.tokenized and (odd_ones := _differing_spans(source, target)):
        yield "placeholder", f"A placeholder differs: {odd_ones}"
    if glossary and (lacking := missing(target, glossary.in_line(source))):
        yield "term", f"A term is missing: {', '.join(term.targets[0] for term in lacking)}"
    ours, theirs = (Counter(map(digits_of, _NUMBER.findall(text))) for text in (source, target))
    # A small number may be spelled out on one side.
    if any(len(n) > 2 for n in ours.keys() ^ theirs.keys()) or (ours - theirs and theirs - ours):
        yield "number", f"A number differs: {_differing(ours, theirs)}"
    if (repeats := _repeats(target)) and not _repeats(source):
        yield "repetition", f"It repeats itself: {repeats[0]}"
    odd = (len(target) + 15) / (len(source) * ratio + 15)
    if not 1 / ODD_LENGTH < odd < ODD_LENGTH:
        yield "length", f"It is oddly {'long' if odd > 1 else 'short'}"
    if source == target and len(re.findall(r"[^\W\d]{2,} ", source)) > 3:
        yield "untranslated", "It is the same as its source"


def doubt(hypothesis: Hypothesis) -> float | None:
    """Return minus the score for each token, or None for a line that no engine translated."""
    features, words = hypothesis.features, len(hypothesis.text.split()) + 1
    if not features:
        return None
    if "pieces" in features and "nmt" in features:
        return -features["nmt"] / features["pieces"]
    return -hypothesis.score / words


def _standardized(doubts: NDArray[np.float64]) -> NDArray[np.float64]:
    known = doubts[~np.isnan(doubts)]
    return (doubts - known.mean()) / (known.std() or 1) if len(known) else doubts


def _length_ratio(pairs: Iterable[tuple[str, str]]) -> float:
    """Return the translation's characters for each of the source's, smoothed for short texts."""
    sources = targets = 100
    for source, target in pairs:
        sources, targets = sources + len(source), targets + len(target)
    return targets / sources


def _differing_spans(source: str, target: str) -> str:
    broken = differing_arguments(source, target)
    return ", ".join(broken[:3]) or _differing(_spans(source), _spans(target))


def _spans(text: str) -> Counter[str]:
    """Count the spans that must be copied exactly. Arguments and options' values need not be."""
    return Counter(
        span[0].partition("=")[0] if span.lastgroup == "option" else span[0]
        for span in find_spans(text)
        if span.lastgroup not in ("number", "entity")
        and not (span.lastgroup == "placeholder" and arguments(span[0]))
    )


def _differing(ours: Counter[str], theirs: Counter[str]) -> str:
    return ", ".join(list((ours - theirs) + (theirs - ours))[:3])


def _repeats(text: str) -> list[str]:
    """Find n-grams of up to three words that come twice running, and 5-grams that come twice."""
    words = re.findall(r"[^\W\d]+", text.lower())

    def ngrams(size: int) -> list[str]:
        return [" ".join(words[start : start + size]) for start in range(len(words) - size + 1)]

    doubled = []
    for size in 1, 2, 3:
        found = ngrams(size)
        pairs = zip(found, found[size:], strict=False)
        doubled += [f"{one} {other}" for one, other in pairs if one == other and len(one) > 3]
    return doubled + [ngram for ngram, count in Counter(ngrams(5)).items() if count > 1]
