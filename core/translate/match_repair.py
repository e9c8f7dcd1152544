"""Repairing a near match: keeping its approved wording, and translating only the difference.

The engine translates both the match's source and the new one. The edits between those two drafts
are the translation of what has changed, and a three-way merge by words applies them to the approved
target. Where the translator departed from the old draft in a place that has changed, the new draft
wins.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel, Levenshtein

from mtfarm.core.text.masking import MARK, mask
from mtfarm.core.text.similarity import NearMatch
from mtfarm.core.text.spans import UNSPACED, UNSPACED_CHARACTER

_OPENING, _CLOSING = "([¿¡«„“（「", ".,;:!?)]»”…，。、；：！？）」।،؟"
_PUNCTUATION = re.escape(_OPENING + _CLOSING)
_LETTER = rf"[^\s{_PUNCTUATION}{UNSPACED}]"
_TOKEN = regex.compile(
    rf"(\s*+)([{_PUNCTUATION}]|[{UNSPACED}]\p{{M}}*+|(?:[{_PUNCTUATION}]*+{_LETTER}++)++)"
)

#: A memory has a message's accelerator and escapes, which the line that is translated has lost.
_MARKERS = "&_~%"


class _Text(NamedTuple):
    """Words, protected spans and punctuation marks, and the space before each."""

    tokens: list[str]
    spaces: list[str]


class _Edit(NamedTuple):
    """It replaces the old draft's tokens from `start` to `end`, with `growth` more."""

    start: int
    end: int
    growth: int
    #: Whether it leads to the new draft, and not to the approved target.
    is_new: bool


def repair(match: NearMatch, source: str, old_draft: str, new_draft: str) -> str | None:
    """Return the match's target changed to fit `source`, or `None` if the draft is safer.

    `old_draft` is the engine's translation of the match's source, and `new_draft` that of `source`.
    """
    approved, old, new = map(_text_of, (match.target, old_draft, new_draft))
    copies = _changed_copies(_text_of(match.source).tokens, _text_of(source).tokens, approved, new)
    for text in approved, old:
        text.tokens[:] = [copies.get(token, token) for token in text.tokens]
    pieces = [piece for piece in _merge(old.tokens, approved, new) if piece.tokens]
    repaired = _written(pieces)
    if _keeps_removed([token for piece in pieces for token in piece.tokens], old, new):
        return None
    if any(repaired.count(own) > max(source.count(own), new_draft.count(own)) for own in _MARKERS):
        return None
    return repaired or None


def _text_of(text: str) -> _Text:
    masked = mask(text.strip())
    found, spans = _TOKEN.findall(masked.text), iter(masked.spans)
    tokens = [MARK.sub(lambda _: next(spans), own) if masked.spans else own for _, own in found]
    return _Text(tokens, [space for space, _ in found])


def _changed_copies(was: list[str], now: list[str], approved: _Text, new: _Text) -> dict[str, str]:
    """Map each name, number or code that the source has replaced, and translations copy.

    Those are replaced directly, wherever the approved target has moved them.
    """
    edits = (edit for edit in Levenshtein.editops(was, now) if edit.tag == "replace")
    changes = Counter((was[edit.src_pos], now[edit.dest_pos]) for edit in edits)
    in_source, in_target, drafted = Counter(was), Counter(approved.tokens), set(new.tokens)
    return {
        before: after
        for (before, after), count in changes.items()
        if count == in_source[before] == in_target[before] and after in drafted
        if _may_be_copied(before) and _may_be_copied(after)
    }


def _may_be_copied(token: str) -> bool:
    return not (token.isalpha() and token.islower()) and token not in _OPENING + _CLOSING


def _merge(base: list[str], approved: _Text, new: _Text) -> Iterator[_Text]:
    """Yield the pieces of the merged text, which are from `approved` and `new` in turn."""
    edits = sorted([*_edits(base, approved.tokens, False), *_edits(base, new.tokens, True)])
    done, ours, theirs = 0, 0, 0  # The last two are how far each text has grown past the base.
    for group in _overlapping(edits):
        start, end = group[0].start, max(edit.end for edit in group)
        our_start, their_start = start + ours, start + theirs
        ours += sum(edit.growth for edit in group if not edit.is_new)
        theirs += sum(edit.growth for edit in group if edit.is_new)
        if any(edit.is_new for edit in group):
            yield _part(approved, done, our_start)
            yield _part(new, their_start, end + theirs)
            done = end + ours
    yield _part(approved, done, len(approved.tokens))


def _edits(base: list[str], other: list[str], is_new: bool) -> Iterator[_Edit]:
    """Yield the edits between the blocks of a longest common subsequence."""
    start = other_start = 0
    for end, other_end, size in Indel.opcodes(base, other).as_matching_blocks():
        if (start, other_start) != (end, other_end):
            yield _Edit(start, end, (other_end - other_start) - (end - start), is_new)
        start, other_start = end + size, other_end + size


def _overlapping(edits: Sequence[_Edit]) -> list[list[_Edit]]:
    """Group the sorted edits that overlap. An insertion also overlaps what it touches."""
    groups, end = list[list[_Edit]](), -1
    for edit in edits:
        inserts = edit.start == edit.end or (groups and groups[-1][-1].start == end)
        if edit.start < end or (edit.start == end and inserts):
            groups[-1].append(edit)
        else:
            groups.append([edit])
        end = max(end, edit.end)
    return groups


def _part(text: _Text, start: int, end: int) -> _Text:
    return _Text(text.tokens[start:end], text.spaces[start:end])


def _keeps_removed(merged: list[str], old: _Text, new: _Text) -> bool:
    """Whether a word that the change removes has survived, since the translator had moved it."""
    removed = {token for token in set(old.tokens) - set(new.tokens) if len(token) > 3}
    return not removed.isdisjoint(merged)


def _written(pieces: list[_Text]) -> str:
    parts = list[str]()
    for tokens, spaces in pieces:
        spaces = [_space(parts[-1], tokens[0], spaces[0]) if parts else "", *spaces[1:]]
        parts += (part for pair in zip(spaces, tokens, strict=True) for part in pair)
    return "".join(parts)


def _space(left: str, right: str, own: str) -> str:
    """Return the space between tokens of two texts. `own` was before `right` in its text."""
    if right in _CLOSING or UNSPACED_CHARACTER.search(left[-1] + right[0]):
        return own
    return own.strip(" ") if left in _OPENING else own or " "
