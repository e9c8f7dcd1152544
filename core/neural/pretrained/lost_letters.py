"""Restoring the letters that a pretrained model means but cannot write.

T5 has no `Ö`, so it writes `Öffnen` as its unknown piece and `ffnen`. Each letter of the target's
alphabet that the model lacks is tried in that gap, as the nearest letter that it has, and the one
that makes the most probable translation wins.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError

from mtfarm.core.text.languages import base_language

#: Stands for the unknown piece in a decoded text.
GAP = "\ufffd"

#: A translation with more gaps than this is in a script that the model lacks, and is beyond repair.
_MAX_GAPS = 8

#: A letter is of a language if its locale's names for things have it so often.
_LEAST_COUNT = 3

#: The weight of a letter's log frequency. The model reads only a near letter, and so is unsure.
_PRIOR_WEIGHT = 2

_QUOTE = re.compile("[\"“”„«»‘]|(?<!\\w)'")


class Letter(NamedTuple):
    """A letter that a model cannot write, the nearest that it can, and how frequent it is."""

    own: str
    near: str
    frequency: int


def lost_letters(lang: str, writes: Callable[[str], bool]) -> list[Letter]:
    found = []
    for small, count in _alphabet(lang).items():
        base = unicodedata.normalize("NFD", small)[0]
        for letter, near in (small, [base]), (small.upper(), [small, base.upper()]):
            if len(letter) == 1 and not writes(letter) and (known := list(filter(writes, near))):
                found.append(Letter(letter, known[0], count))
    return found


def fill_gaps(
    pairs: Sequence[tuple[str, str]],
    letters: list[Letter],
    score: Callable[[Sequence[str], Sequence[str]], list[float]],
) -> list[str]:
    """Return the translation of each pair with a letter, or nothing, in each gap."""
    tried: list[tuple[int, int, Letter]] = []
    sources, targets = [], []
    parts = [target.split(GAP) for _, target in pairs]
    for number, ((source, _), own) in enumerate(zip(pairs, parts, strict=True)):
        for gap in range(1, len(own) if len(own) <= _MAX_GAPS + 1 else 0):
            before, after = "".join(own[:gap]), "".join(own[gap:])
            for letter in _candidates(source, before, after, letters):
                tried.append((number, gap, letter))
                sources.append(source)
                targets.append(before + letter.near + after)
    best: dict[tuple[int, int], tuple[float, str]] = {}
    scores = score(sources, targets) if tried else []
    for (number, gap, letter), value in zip(tried, scores, strict=True):
        found = value + _PRIOR_WEIGHT * math.log(letter.frequency), letter.own
        best[number, gap] = max(found, best.get((number, gap), found))
    return [
        "".join(best.get((number, gap), (0, ""))[1] + part for gap, part in enumerate(own))
        for number, own in enumerate(parts)
    ]


def _candidates(source: str, before: str, after: str, letters: list[Letter]) -> list[Letter]:
    """Return the letters that suit a gap, and no letter if it may be a sign or a quote mark."""
    fitting = [letter for letter in letters if _fits(before, letter.own, after)]
    attached = before[-1:].isalpha() or after[:1].isalpha()
    inner = before[-1:].isalpha() and after[:1].isalpha()
    if fitting and not (inner or (attached and not _QUOTE.search(source))):
        fitting.append(Letter("", "", max(letter.frequency for letter in fitting)))
    return fitting


def _fits(before: str, letter: str, after: str) -> bool:
    """Whether the letter's case suits that place. A capital starts a word of small letters."""
    if after[:1].isupper() or after[:1].isdigit():
        return False
    if before[-1:].isalpha():
        return letter.islower()
    return letter.isupper() or bool(before.strip())


@cache
def _alphabet(lang: str) -> dict[str, int]:
    """Count a language's small letters, in CLDR's names for things."""
    try:
        locale = Locale.parse(base_language(lang))
    except (UnknownLocaleError, ValueError):
        return {}
    names = (locale.languages, locale.territories, locale.currencies)
    counts = Counter("".join(name for table in names for name in table.values()).lower())
    return {c: count for c, count in counts.items() if count >= _LEAST_COUNT and c.isalpha()}
