"""Finding the translations that are most likely to be wrong, without references.

A fault is something that is plainly amiss. Every line also has a doubt, from the engine's own
probabilities or scores. Lines rank by their faults, and then by their doubt.
"""

import re
from collections import Counter
from collections.abc import Iterator

from mtfarm.core.engine import Hypothesis
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.glossary import Glossary, missing
from mtfarm.core.text.spans import find_spans

#: What a fault adds to a line's rank. A doubt is in standard deviations.
WEIGHTS = {
    "untranslated": 50,
    "placeholder": 40,
    "term": 30,
    "number": 20,
    "repetition": 10,
    "length": 10,
}

#: A translation is of odd length at this many times the text's usual ratio, or as few.
ODD_LENGTH = 1.6

_DIGITS = re.compile(r"\d+(?:[.,\xa0\u202f]\d+)*")

Fault = tuple[str, str]


def faults(
    source: str, target: str, ratio: float, convention: Convention, glossary: Glossary | None
) -> Iterator[Fault]:
    """Each kind, with its reason. `ratio` is of the whole text's characters to its source's."""
    if not convention.tokenized:
        spans = (
            Counter(s[0] for s in find_spans(text) if s.lastgroup not in ("number", "entity"))
            for text in (source, target)
        )
        if differing := _differing(*spans):
            yield "placeholder", f"A placeholder differs: {differing}"
    if glossary and (lacking := missing(target, glossary.in_line(source))):
        yield "term", f"A term is missing: {', '.join(term.targets[0] for term in lacking)}"
    numbers = (
        Counter("".join(str(int(c)) for c in n if c.isdecimal()) for n in _DIGITS.findall(text))
        for text in (source, target)
    )
    ours, theirs = numbers
    # A small number may be spelled out on one side.
    if any(len(n) > 2 for n in ours.keys() ^ theirs.keys()) or (ours - theirs and theirs - ours):
        yield "number", f"A number differs: {_differing(ours, theirs)}"
    if repeated := _repeated(source, target):
        yield "repetition", f"It repeats itself: {repeated}"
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


def _differing(ours: Counter[str], theirs: Counter[str]) -> str:
    return ", ".join(list((ours - theirs) + (theirs - ours))[:3])


def _repeated(source: str, target: str) -> str:
    """Up to three words twice running, or five anywhere, if the source has nothing of the kind."""

    def repeats(text: str) -> list[str]:
        words = re.findall(r"[^\W\d]+", text.lower())
        runs = {
            n: [" ".join(words[i : i + n]) for i in range(len(words) - n + 1)] for n in (1, 2, 3, 5)
        }
        doubled = [
            f"{a} {b}"
            for n in (1, 2, 3)
            for a, b in zip(runs[n], runs[n][n:], strict=False)
            if a == b and len(a) > 3
        ]
        return doubled + [run for run, count in Counter(runs[5]).items() if count > 1]

    found = repeats(target)
    return found[0] if found and not repeats(source) else ""
