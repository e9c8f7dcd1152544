"""Finding the translations that are most likely to be wrong, without references.

A fault is something that is plainly amiss. Every line also has a doubt, from the engine's own
probabilities or scores. Lines rank by their faults, and then by their doubt.
"""

import re
from collections import Counter
from collections.abc import Iterator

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
}

#: A translation is of odd length at this many times the text's usual ratio, or as few.
ODD_LENGTH = 1.6

_NUMBER = re.compile(r"\d+(?:[.,\xa0\u202f]\d+)*")

Fault = tuple[str, str]


def faults(
    source: str, target: str, ratio: float, convention: Convention, glossary: Glossary | None
) -> Iterator[Fault]:
    """Each kind, with its reason. `ratio` is of the whole text's characters to its source's."""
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
    """Higher is worse. A line that no engine translated has none."""
    features, words = hypothesis.features, len(hypothesis.text.split()) + 1
    if not features:
        return None
    if "pieces" in features and "nmt" in features:
        return -features["nmt"] / features["pieces"]
    return -hypothesis.score / words


def _differing_spans(source: str, target: str) -> str:
    broken = differing_arguments(source, target)
    return ", ".join(broken[:3]) or _differing(_spans(source), _spans(target))


def _spans(text: str) -> Counter[str]:
    """Those that a translation must copy. It may number arguments, and name an option's value."""
    return Counter(
        span[0].partition("=")[0] if span.lastgroup == "option" else span[0]
        for span in find_spans(text)
        if span.lastgroup not in ("number", "entity")
        and not (span.lastgroup == "placeholder" and arguments(span[0]))
    )


def _differing(ours: Counter[str], theirs: Counter[str]) -> str:
    return ", ".join(list((ours - theirs) + (theirs - ours))[:3])


def _repeats(text: str) -> list[str]:
    """Up to three words twice running, or five twice anywhere."""
    words = re.findall(r"[^\W\d]+", text.lower())

    def runs(size: int) -> list[str]:
        return [" ".join(words[start : start + size]) for start in range(len(words) - size + 1)]

    doubled = []
    for size in 1, 2, 3:
        found = runs(size)
        pairs = zip(found, found[size:], strict=False)
        doubled += [f"{one} {other}" for one, other in pairs if one == other and len(one) > 3]
    return doubled + [run for run, count in Counter(runs(5)).items() if count > 1]
