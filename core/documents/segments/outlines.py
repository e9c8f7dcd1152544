"""Pairing a document's segments with its translation's: by their structure, or by their times."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from mtfarm.core.documents.files import File
from mtfarm.core.errors import InputError

_TAG = re.compile(r"<(/?)([gx]_*\d+)(/?)>")
_ADVICE = "Pair their sentences with align_sentences, or `mtfarm align`."

#: Subtitles are a pair if they start and end within this many seconds of each other.
_TOLERANCE = 0.6


class Segment(NamedTuple):
    #: What it is, in words that a message can use, such as "a table cell".
    kind: str
    #: Its place in the file, if its format gives one.
    start: int | None
    text: str
    #: For the name of each of its tags, the key of that code and how the file spells it.
    codes: dict[str, tuple[str, str]]
    #: When a subtitle appears and when it goes, in seconds.
    times: tuple[float, float] | None = None


class Outline(NamedTuple):
    file: File
    segments: list[Segment]

    def describe(self, segment: Segment | None) -> str:
        if not segment:
            return f"{self.file.name} has no more"
        if segment.start is None:
            return f"{self.file.name} has {segment.text!r:.40}"
        line = self.file.text.count("\n", 0, segment.start) + 1
        return f"{self.file.name}, line {line:,} has {segment.kind}"


def pair_segments(ours: Outline, theirs: Outline, spaces: Sequence[str]) -> list[tuple[str, str]]:
    """Return the pairs. `spaces` has what each language puts between two sentences."""
    is_timed = any(segment.times for segment in ours.segments)
    groups = _by_time(ours, theirs) if is_timed else _by_structure(ours, theirs)
    return [_texts(*group, spaces) for group in groups]


_Group = tuple[list[Segment], list[Segment]]


def _by_structure(ours: Outline, theirs: Outline) -> Iterator[_Group]:
    for source, target in zip_longest(ours.segments, theirs.segments):
        if not source or not target or source.kind != target.kind:
            raise InputError(
                f"{ours.file.name} has {len(ours.segments):,} segments and {theirs.file.name} has "
                f"{len(theirs.segments):,}, and their structures differ: "
                f"{ours.describe(source)}, where {theirs.describe(target)}. {_ADVICE}"
            )
        yield [source], [target]


def _by_time(ours: Outline, theirs: Outline) -> list[_Group]:
    """Pair the runs of sentences that are shown together. One without a partner is left out."""
    groups: list[_Group] = []
    for sources, targets in _overlapping(ours.segments, theirs.segments):
        if len(sources) == len(targets) and all(
            _coincide([source], [target]) for source, target in zip(sources, targets, strict=True)
        ):
            groups += [([one], [other]) for one, other in zip(sources, targets, strict=True)]
        elif 0 < len(sources) <= 4 and 0 < len(targets) <= 4 and _coincide(sources, targets):
            groups.append((sources, targets))
    paired = sum(len(sources) + len(targets) for sources, targets in groups)
    if 2 * paired < (total := len(ours.segments) + len(theirs.segments)):
        raise InputError(
            f"The times in {ours.file.name} and {theirs.file.name} agree for only {paired:,} of "
            f"their {total:,} sentences. {_ADVICE}"
        )
    return groups


def _overlapping(*sides: list[Segment]) -> Iterator[_Group]:
    """Yield the runs of sentences that overlap by more than a cue's edge, in order of time."""
    timed = [(own.times, side, own) for side in (0, 1) for own in sides[side] if own.times]
    group: _Group = [], []
    reach = 0.0
    for (start, end), side, segment in sorted(timed, key=lambda own: own[0][0]):
        if reach - start < min(_TOLERANCE, (end - start) / 2):
            yield group
            group, reach = ([], []), end
        group[side].append(segment)
        reach = max(reach, end)
    yield group


def _coincide(*sides: list[Segment]) -> bool:
    ours, theirs = ([at for own in side for at in own.times or ()] for side in sides)
    return max(abs(min(ours) - min(theirs)), abs(max(ours) - max(theirs))) <= _TOLERANCE


def _texts(
    sources: list[Segment], targets: list[Segment], spaces: Sequence[str]
) -> tuple[str, str]:
    """Join each side, and give a target's code the number that its like has in the source.

    Its like is spelled the same, as a link to the same address is, or else has the same key.
    """
    ours, theirs = (
        {(n, name): code for n, own in enumerate(side) for name, code in own.codes.items()}
        for side in (sources, targets)
    )
    numbers = {place: number for number, place in enumerate(ours, 1)}
    matched: dict[tuple[int, str], int] = {}
    for length in (2, 1):
        taken, free = set(matched.values()), defaultdict[tuple[str, ...], deque[int]](deque)
        for place, code in ours.items():
            free[code[:length]].extend({numbers[place]} - taken)
        for place, code in theirs.items():
            if place not in matched and free[code[:length]]:
                matched[place] = free[code[:length]].popleft()
    rest = [place for place in theirs if place not in matched]
    matched |= {place: number for number, place in enumerate(rest, len(ours) + 1)}
    return _joined(sources, numbers, spaces[0]), _joined(targets, matched, spaces[1])


def _joined(segments: list[Segment], numbers: dict[tuple[int, str], int], space: str) -> str:
    def renumbered(index: int, text: str) -> str:
        def write(tag: re.Match[str]) -> str:
            number = numbers.get((index, tag[2]))
            return re.sub(r"\d+", str(number), tag[0]) if number else tag[0]

        return _TAG.sub(write, text)

    return space.join(renumbered(index, own.text.strip()) for index, own in enumerate(segments))
