"""Sentences that run over several rows: finding them, and sharing a translation out again."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

import regex

from mtfarm.core.text.spans import UNSPACED, find_spans

_ENDS = regex.compile(r"""[\p{Sentence_Terminal}:…♪\]][\p{Pe}\p{Pf}"']*$""")
_GOES_ON = regex.compile(r"[\p{Ll}\p{Lo}]|I\b")
_GAP = regex.compile(rf" +|(?<=[{UNSPACED}、，。]\p{{M}}*)(?=[{UNSPACED}])(?!\p{{M}})")
_TAG = re.compile(r"</?\w[^<>]*+>")
_PAUSE = re.compile("[,;:.!?、，。]")

#: A cut goes this many characters out of its way for a punctuation mark.
_PAUSE_WORTH = 6


def ends_sentence(row: str) -> bool:
    return bool(_ENDS.search(_TAG.sub("", row).rstrip()))


def runs_on(row: str, following: str) -> bool:
    """Whether the following row surely goes on with this row's sentence."""
    row, following = _TAG.sub("", row), _TAG.sub("", following)
    if not row.strip() or not following.strip() or ends_sentence(row):
        return False
    return row.rstrip().endswith(",") or bool(_GOES_ON.match(following.lstrip()))


def spread(text: str, lengths: Sequence[int]) -> list[str]:
    """A piece of the text for each row, about as long in proportion. The last may be empty."""
    inside = {n for span in find_spans(text) for n in range(span.start() + 1, span.end())}
    gaps = [gap.span() for gap in _GAP.finditer(text) if gap.start() not in inside]
    cuts, first = [(0, 0)], 0
    for rows_left, reach in zip(range(len(lengths) - 1, 0, -1), accumulate(lengths), strict=False):
        if first >= len(gaps):
            break
        ideal = len(text) * reach / sum(lengths)
        choices = range(first, max(len(gaps) - rows_left + 1, first + 1))
        costs = [_cost(text, gaps[n][0], ideal) for n in choices]
        first = choices[costs.index(min(costs))] + 1
        cuts.append(gaps[first - 1])
    pieces = [text[start:end] for (_, start), (end, _) in pairwise([*cuts, (len(text), 0)])]
    return pieces + [""] * (len(lengths) - len(pieces))


def _cost(text: str, cut: int, ideal: float) -> float:
    return abs(cut - ideal) - _PAUSE_WORTH * bool(_PAUSE.match(text, cut - 1))
