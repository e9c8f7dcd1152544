"""Hard-wrapped text: finding its columns and sentences, and wrapping a translation like it."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

import regex

from mtfarm.core.text.spans import UNSPACED, find_spans

_ENDS = regex.compile(r"""[\p{Sentence_Terminal}:…♪\]][\p{Pe}\p{Pf}"']*$""")
_CONTINUES = regex.compile(r"[\p{Ll}\p{Lo}]|I\b")
_GAP = regex.compile(rf" +|(?<=[{UNSPACED}、，。]\p{{M}}*)(?=[{UNSPACED}])(?!\p{{M}})")
_TAG = re.compile(r"</?\w[^<>]*+>")
_PAUSE = re.compile("[,;:.!?、，。]")
# Two spaces after a sentence are only a typist's habit.
_WIDE_GAP = re.compile(r"(?<=\S)(?: *+\t[ \t]*+| {3,}+|(?<![.!?])(?<![.!?][)\"'])  )(?=\S)")

#: The most rows that are taken as one sentence.
MAX_ROWS = 12

#: A line break moves up to this many characters in order to follow a punctuation mark.
_PUNCTUATION_BONUS = 6


def ends_sentence(row: str) -> bool:
    return bool(_ENDS.search(_TAG.sub("", row).rstrip()))


def runs_on(row: str, following: str) -> bool:
    """Whether `following` surely continues the sentence in `row`."""
    row, following = _TAG.sub("", row), _TAG.sub("", following)
    if not row.strip() or not following.strip() or ends_sentence(row):
        return False
    return row.rstrip().endswith(",") or bool(_CONTINUES.match(following.lstrip()))


def sentences_in(rows: Sequence[str]) -> list[list[str]]:
    """Group wrapped rows into sentences. An indented row, or one with columns, starts a group."""
    groups: list[list[str]] = []
    for row in rows:
        group = groups[-1] if groups else []
        joins = 0 < len(group) < MAX_ROWS and not row[:1].isspace() and runs_on(group[-1], row)
        if joins and len(cells_in(group[-1])) == len(cells_in(row)) == 1:
            group.append(row)
        else:
            groups.append([row])
    return groups


def cells_in(row: str) -> list[str]:
    """The row's columns, each with the spaces that follow it."""
    if not (gaps := list(_WIDE_GAP.finditer(row))):
        return [row]
    inside = {n for span in find_spans(row) for n in range(*span.span())}
    ends = [gap.end() for gap in gaps if gap.start() not in inside]
    return [row[start:end] for start, end in pairwise([0, *ends, len(row)])]


def row_pairs(source: str, target: str) -> list[tuple[str, str]]:
    """Pair a message's rows with its translation's if each stands alone, or else keep it whole."""
    ours, theirs = ([row for row in text.split("\n") if row.strip()] for text in (source, target))
    # An indented row may go on with a sentence, which the translation need not break alike.
    starts = [row.strip() if len(cells_in(row)) == 1 else row for row in ours]
    apart = len(ours) == len(theirs) == len(sentences_in(starts))
    return list(zip(ours, theirs, strict=True)) if apart else [(source, target)]


def spread(text: str, lengths: Sequence[int]) -> list[str]:
    """Cut the text into pieces in proportion to `lengths`. The last pieces may be empty."""
    if len(lengths) == 1:
        return [text]
    inside = {n for span in find_spans(text) for n in range(span.start() + 1, span.end())}
    gaps = [gap.span() for gap in _GAP.finditer(text) if gap.start() not in inside]
    ends = [end + row for row, end in enumerate(accumulate(lengths))]
    if ends[-1:] == [len(text)] and {(end, end + 1) for end in ends[:-1]} <= set(gaps):
        return [text[start + 1 : end] for start, end in pairwise([-1, *ends])]  # It fits exactly.
    cuts, first, total = [(0, 0)], 0, sum(lengths)
    for rows_left, reach in zip(range(len(lengths) - 1, 0, -1), accumulate(lengths), strict=False):
        if first >= len(gaps):
            break
        ideal, last = len(text) * reach / total, max(len(gaps) - rows_left + 1, first + 1)
        # No gap that is further from the nearest than the bonus can cost less.
        near, radius = bisect_left(gaps, (ideal,), first, last), _PUNCTUATION_BONUS + 2
        choices = range(max(first, near - radius), min(last, near + radius))
        costs = [_cost(text, gaps[n][0], ideal) for n in choices]
        first = choices[costs.index(min(costs))] + 1
        cuts.append(gaps[first - 1])
    pieces = [text[start:end] for (_, start), (end, _) in pairwise([*cuts, (len(text), 0)])]
    return pieces + [""] * (len(lengths) - len(pieces))


def _cost(text: str, cut: int, ideal: float) -> float:
    return abs(cut - ideal) - _PUNCTUATION_BONUS * bool(_PAUSE.match(text, cut - 1))
