"""Marking a PO entry as mtfarm's draft, and telling which of an entry's forms a person wrote.

The marks are translators' comments, since `msgmerge` replaces other comments and drops flags that
it does not know. A draft's mark has a hash of its text, so it lapses when someone edits the draft,
and survives a tool that only wraps or encodes the file anew.
"""

import hashlib
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mtfarm.core.documents.gettext.po_syntax import Entry
from mtfarm.core.documents.xml.tree import CONTROL
from mtfarm.core.text.plural_rules import PluralForms
from mtfarm.core.text.similarity import NearMatch

REMEMBERED = "# mtfarm: from the memory"
_DRAFT = re.compile(r"#\s*mtfarm: draft ([0-9a-f]{8})(?: of forms? ([0-9, ]{1,30}))?\s*")
_MATCH = re.compile(r"#\s*mtfarm: (?:\d{1,3}% match|approved as): ")


class Draft(NamedTuple):
    """All the forms of an entry, some of which a person may have written."""

    forms: Sequence[str]
    #: Whether the new forms are from a memory.
    remembered: bool
    approved: bool
    #: The comments that show its near match.
    match: Sequence[str] = ()


def marked(notes: Sequence[str], draft: Draft, kept: Collection[int]) -> list[str]:
    """Return the translators' comments, with the marks of a draft of all forms but the `kept`."""
    notes = unmarked(notes)
    drafted = [str(form) for form in range(len(draft.forms)) if form not in kept]
    if drafted and not draft.approved:
        which = f" of form{'s' * (len(drafted) > 1)} {', '.join(drafted)}" if kept else ""
        notes.append(f"# mtfarm: draft {_hash(draft.forms)}{which}")
    return notes + [REMEMBERED] * draft.remembered + list(draft.match)


def match_notes(match: NearMatch | None) -> list[str]:
    """Return the comments that show a near match, each on one line."""
    if not match:
        return []
    rows = f"{match.percent}% match: {match.source}", f"approved as: {match.target}"
    return [" ".join(["# mtfarm:", *CONTROL.sub(" ", row).split()]) for row in rows]


def match_notes_in(notes: Sequence[str]) -> list[str]:
    return list(filter(_MATCH.match, notes))


def unmarked(notes: Sequence[str]) -> list[str]:
    others = (note for note in notes if not (_DRAFT.fullmatch(note) or _MATCH.match(note)))
    return [note for note in others if note.rstrip() != REMEMBERED]


def drafted_forms(entry: Entry) -> set[int]:
    """Return the forms that mtfarm drafted, if nobody has edited or approved the entry since."""
    found = filter(None, map(_DRAFT.fullmatch, entry.notes if entry.fuzzy else ()))
    marks = {mark[1]: mark[2] or "" for mark in found}
    if not marks or (listed := marks.get(_hash(entry.targets))) is None:
        return set()
    return set(map(int, re.findall("[0-9]+", listed)) if listed else range(len(entry.targets)))


def own_forms(entry: Entry) -> dict[int, str]:
    """Return the forms that a person wrote or approved, though maybe for an earlier source."""
    drafted = drafted_forms(entry)
    return {form: text for form, text in enumerate(entry.targets) if text and form not in drafted}


def is_outdated(entry: Entry) -> bool:
    """Whether `msgmerge` gave the entry the translation of another source."""
    return entry.fuzzy and entry.previous is not None


def is_unfinished(entry: Entry) -> bool:
    """Whether a person has worked on the entry and left it fuzzy."""
    return entry.fuzzy and any(entry.targets) and not (is_outdated(entry) or drafted_forms(entry))


def needs_draft(entry: Entry, rule: PluralForms) -> bool:
    """Whether the entry is empty, outdated or a draft, or is an approved plural that lacks a form.

    A form that no whole number takes is never shown, and so may be empty.
    """
    if entry.fuzzy:
        return not is_unfinished(entry)
    if not entry.is_plural:
        return not entry.targets[0]
    forms = zip(entry.targets, rule.samples, strict=False)
    return len(entry.targets) < len(rule) or any(numbers and not text for text, numbers in forms)


def _hash(forms: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(forms).encode()).hexdigest()[:8]
