"""Restoring the letters that a pretrained model means but cannot write.

T5 has no `Ö`, so it writes `Öffnen` as its unknown piece and `ffnen`. Each letter of the target's
alphabet that the model lacks is tried in that gap, as the nearest letter that it has, and the one
that makes the most probable translation wins.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from babel import Locale, UnknownLocaleError

from mtfarm.core.text.languages import base_language

#: Stands for the unknown piece in a decoded text.
GAP = "\ufffd"

#: A translation with more gaps than this is in a script that the model lacks, and is beyond repair.
_MAX_GAPS = 8

#: A letter is of a language if its locale's names for things have it so often.
_LEAST_COUNT = 3


def lost_letters(lang: str, writes: Callable[[str], bool]) -> dict[str, str]:
    """Map each letter of the language that the model cannot write to the nearest that it can.

    The more frequent letters come first.
    """
    found = {}
    for small in _alphabet(lang):
        base = unicodedata.normalize("NFD", small)[0]
        for letter, near in (small, [base]), (small.upper(), [small, base.upper()]):
            if len(letter) == 1 and not writes(letter) and (known := list(filter(writes, near))):
                found[letter] = known[0]
    return found


def fill_gaps(
    pairs: Sequence[tuple[str, str]],
    letters: dict[str, str],
    score: Callable[[Sequence[str], Sequence[str]], list[float]],
) -> list[str]:
    """Return the translation of each pair with a letter, or nothing, in each gap."""
    tried: list[tuple[int, int, str]] = []
    sources, targets = [], []
    parts = [target.split(GAP) for _, target in pairs]
    for number, ((source, _), own) in enumerate(zip(pairs, parts, strict=True)):
        for gap in range(1, len(own) if len(own) <= _MAX_GAPS + 1 else 0):
            before, after = "".join(own[:gap]), "".join(own[gap:])
            if fitting := [letter for letter in letters if _fits(before, letter, after)]:
                for letter in "", *fitting:
                    tried.append((number, gap, letter))
                    sources.append(source)
                    targets.append(before + letters.get(letter, "") + after)
    best: dict[tuple[int, int], tuple[float, str]] = {}
    for (number, gap, letter), value in zip(
        tried, score(sources, targets) if tried else (), strict=True
    ):
        if (number, gap) not in best or value > best[number, gap][0]:
            best[number, gap] = value, letter
    return [
        "".join(best.get((number, gap), (0, ""))[1] + part for gap, part in enumerate(own))
        for number, own in enumerate(parts)
    ]


def _fits(before: str, letter: str, after: str) -> bool:
    """Whether the letter's case suits that place. A capital starts a word of small letters."""
    if after[:1].isupper() or after[:1].isdigit():
        return False
    if before[-1:].isalpha():
        return letter.islower()
    return letter.isupper() or bool(before.strip())


@cache
def _alphabet(lang: str) -> list[str]:
    """Return a language's small letters, the most frequent first, from CLDR's names in it."""
    try:
        locale = Locale.parse(base_language(lang))
    except (UnknownLocaleError, ValueError):
        return []
    names = (locale.languages, locale.territories, locale.currencies)
    counts = Counter("".join(name for table in names for name in table.values()).lower())
    return [c for c, count in counts.most_common() if count >= _LEAST_COUNT and c.isalpha()]
