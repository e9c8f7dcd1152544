"""Corpus cleaning: finding empty, duplicate, overlong, copied, lopsided and foreign pairs."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.select.dropped_data import by_reason
from mtfarm.core.select.language_id import can_identify, count_letters, is_foreign
from mtfarm.core.select.settings import REASONS, CleanSettings
from mtfarm.core.text.hashes import line_hashes
from mtfarm.core.text.languages import base_language
from mtfarm.core.text.training_pairs import count_words

KEPT = -1
EMPTY, DUPLICATE, OVERLONG, UNTRANSLATED, LOPSIDED, WRONG_LANGUAGE = range(len(REASONS))

#: Added to both lengths, so that short pairs such as `OK` and `De acuerdo` are not lopsided.
_SLACK = 10

_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")

_Pair = tuple[str, str]


def judge(
    pairs: Sequence[_Pair], langs: _Pair, settings: CleanSettings, host: Host
) -> NDArray[np.int8]:
    """Return each pair's verdict, duplicates aside: `KEPT`, or its reason's index in `REASONS`."""
    verdicts = np.empty(len(pairs), np.int8)
    for number, pair in enumerate(pairs):
        host.raise_if_stopping()
        host.progress(number, len(verdicts), "cleaning")
        verdicts[number] = _verdict(pair, langs, settings)
    return verdicts


def conclude(
    verdicts: NDArray[np.int8], pairs: Iterable[_Pair], langs: _Pair, settings: CleanSettings
) -> dict[str, Any]:
    """Mark the duplicates among the verdicts on a whole corpus, and give its stats."""
    if settings.drop_duplicates:
        verdicts[_duplicates(pairs) & (verdicts != EMPTY)] = DUPLICATE
    dropped = {reason: int((verdicts == place).sum()) for place, reason in enumerate(REASONS)}
    advice = ""
    if dropped["wrong_language"] > (verdicts == KEPT).sum():
        advice = f"Most pairs are not {'→'.join(langs)}. Are the sides, or langs=, swapped?"
    if KEPT not in verdicts:
        raise InputError(f"Cleaning would leave no pair: {by_reason(dropped)}. {advice}".strip())
    unchecked = [lang for lang in langs if settings.drop_wrong_language and not can_identify(lang)]
    warnings = [
        f"Language identification does not know {lang}, so that side was not checked."
        for lang in unchecked
    ]
    return {"dropped": dropped, "warnings": [advice, *warnings] if advice else warnings}


def _verdict(pair: _Pair, langs: _Pair, settings: CleanSettings) -> int:
    if not all(map(str.strip, pair)):
        return EMPTY
    if settings.max_words and max(map(count_words, pair)) > settings.max_words:
        return OVERLONG
    if settings.drop_untranslated and len(set(map(base_language, langs))) > 1 and _is_copy(*pair):
        return UNTRANSLATED
    shorter, longer = sorted(count_letters(side) + _SLACK for side in pair)
    if settings.max_ratio and longer > settings.max_ratio * shorter:
        return LOPSIDED
    if settings.drop_wrong_language and any(map(is_foreign, pair, langs)):
        return WRONG_LANGUAGE
    return KEPT


def _duplicates(pairs: Iterable[_Pair]) -> NDArray[np.bool_]:
    """Whether an earlier pair is the same, but for the amount of space between words."""
    prints = line_hashes("\n".join([" ".join(side.split()) for side in pair]) for pair in pairs)
    repeats = np.ones(len(prints), bool)
    repeats[np.unique(prints, return_index=True)[1]] = False
    return repeats


def _is_copy(source: str, target: str) -> bool:
    """Whether both have the same letters, and at least one. Their first few settle most pairs."""
    ours, theirs = (_NOT_LETTERS.sub("", side[:12]).casefold() for side in (source, target))
    if not (ours.startswith(theirs) or theirs.startswith(ours)):
        return False
    ours, theirs = (_NOT_LETTERS.sub("", side).casefold() for side in (source, target))
    return ours == theirs != ""
