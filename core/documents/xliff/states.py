"""How far a segment's translation has come, by XLIFF's states and those of translators' editors.

A state does not show whether someone has edited a draft. So a comment at the end of a file has a
checksum of each draft that mtfarm wrote. The schemas allow no attribute for that.
"""

import hashlib
import html
import re
from collections.abc import Iterable
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from mtfarm.core.documents.xliff.units import UNTRANSLATED, Segment, Xliff, words_of
from mtfarm.core.documents.xml.tree import Node


class Status(IntEnum):
    """Of two targets for one source, the one with the higher status is kept."""

    MISSING = auto()
    #: mtfarm wrote it for review, and nobody has touched it.
    DRAFT = auto()
    #: It is a memory's match, which was written as approved.
    MATCHED = auto()
    #: It is somebody's work, or another tool's, and is rejected or awaits review.
    UNFINISHED = auto()
    APPROVED = auto()


class Origin(IntEnum):
    """Where a new target is from. A `<target>` of several segments is marked with their lowest."""

    ENGINE = 0
    MEMORY = 1
    APPROVED_MEMORY = 2


class Marks(NamedTuple):
    """The attributes that mark a new target, for three elements. `None` removes one."""

    entry: dict[str, str | None]
    target: dict[str, str | None]
    trados: dict[str, str | None]


class _Stage(Enum):
    """What a file's states say. In the first two, a copy of the source is no translation."""

    NEW = auto()
    UNSTATED = auto()
    UNCONFIRMED = auto()
    CONFIRMED = auto()
    #: Even an empty target is final.
    CLOSED = auto()


# Each of these has a value for each `Origin`.
_STATES = "needs-review-translation", "needs-review-translation", "translated"
_QUALIFIERS = "mt-suggestion", "leveraged-tm", "exact-match"
_SUB_STATES = "mtfarm:needs-review", "mtfarm:needs-review-memory-match", "mtfarm:memory-match"
_MEMOQ_STATES = "MachineTranslated", "PreTranslated", "ManuallyConfirmed"

_CLOSED = ("final", "signed-off", "reviewed")
_TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
_SUGGESTED = ("mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match")
#: Matches a tool's own state, such as `x-rejected` or `acme:mt`, that is no approval.
_UNCONFIRMED = re.compile(r"(?i)needs|reject|draft|fuzzy|machine|\bmt\b|pre-?translat|unconfirmed")

_COMMENT = "<!-- Checksums of mtfarm's drafts, by which it knows those that nobody has edited:"
_CHECKSUMS = re.compile(rf"\s*{_COMMENT}([\s0-9a-f]*+)-->")


class States:
    def __init__(self, xliff: Xliff) -> None:
        self._xliff, end = xliff, xliff.root.end
        comment = _CHECKSUMS.match(xliff.file.text, end)
        #: Where the comment with the checksums is, or belongs.
        self.comment = comment.span() if comment else (end, end)
        self.checksums = set(comment[1].split()) if comment else set()

    def status(self, segment: Segment) -> Status:
        stage, origin = self._stage(segment), self.origin(segment)
        if origin is Origin.APPROVED_MEMORY and segment.target and segment.target.children:
            return Status.MATCHED
        if stage is _Stage.CLOSED:
            return Status.APPROVED
        if not segment.target or not segment.target.children:
            return Status.MISSING
        if origin is not None and self.checksum_of(segment) in self.checksums:
            return Status.DRAFT
        ours, theirs = map(words_of, self._xliff.pair(segment))
        if not theirs or (ours == theirs and stage in (_Stage.NEW, _Stage.UNSTATED)):
            return Status.MISSING
        confirmed = stage in (_Stage.UNSTATED, _Stage.CONFIRMED)
        return Status.APPROVED if confirmed else Status.UNFINISHED

    def origin(self, segment: Segment) -> Origin | None:
        """Return the origin whose marks it has, if it still has all that mtfarm would write."""
        if not (target := segment.whole or segment.target):
            return None
        stated = segment.entry.get("subState") or target.get("state-qualifier")
        if stated not in (own := _SUB_STATES if self._xliff.version_2 else _QUALIFIERS):
            return None
        if segment.entry.get("approved") == "yes" and stated != own[Origin.APPROVED_MEMORY]:
            return None
        shared = Origin(own.index(stated))
        entry, marks, _ = self.marks(segment, shared)
        if not (_has(segment.entry, entry) and _has(target, marks)):
            return None
        if not segment.trados:
            return shared
        return next(
            (o for o in Origin if _has(segment.trados, self.marks(segment, o).trados)), None
        )

    def marks(self, segment: Segment, origin: Origin) -> Marks:
        xliff, had = self._xliff, segment.entry.attributes
        if xliff.version_2:
            return Marks({"state": "translated", "subState": _SUB_STATES[origin]}, {}, {})
        approved, tool = origin is Origin.APPROVED_MEMORY, "tm" if origin else "mt"
        level = xliff.root.get(f"{xliff.phrase}:level", "1")
        # A unit gets only the attributes that its editor has given it.
        entry = {
            "approved": "yes" if approved else "no",
            f"{xliff.memoq}:status": _MEMOQ_STATES[origin],
            f"{xliff.memoq}:percent": "100" if origin else "0",
            f"{xliff.phrase}:confirmed": level if approved else "0",
            f"{xliff.phrase}:trans-origin": tool,
        }
        trados = {
            "conf": "Translated" if approved else "Draft",
            "origin": tool,
            "origin-system": "mtfarm",
        }
        return Marks(
            {key: value for key, value in entry.items() if key in had},
            {"state": _STATES[origin], "state-qualifier": _QUALIFIERS[origin]},
            {**trados, "percent": "100" if origin else None},
        )

    def checksum_of(self, segment: Segment, content: str | None = None) -> str:
        """Return the checksum of its source and its target, or a target with this XML `content`."""
        if content is None:
            content = self._xliff.content(segment.target) if segment.target else ""
        text = html.unescape(f"{self._xliff.content(segment.source)}\0{content}")
        return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()

    def _stage(self, segment: Segment) -> _Stage:
        """An editor's own state counts first, since it leaves XLIFF's as it found them."""
        xliff, entry = self._xliff, segment.entry
        if segment.trados:
            if (state := segment.trados.get("conf")) in _TRADOS_CONFIRMED:
                return _Stage.CLOSED
            copied = not state or (state == "Draft" and segment.trados.get("origin") == "source")
            return _Stage.NEW if copied else _Stage.UNCONFIRMED
        if state := entry.get(f"{xliff.memoq}:status"):
            if state.endswith("Confirmed") or state == "Proofread":
                return _Stage.CLOSED
            return _Stage.NEW if state == "NotStarted" else _Stage.UNCONFIRMED
        if state := entry.get(f"{xliff.phrase}:confirmed"):
            return _Stage.NEW if state in ("0", "false") else _Stage.CLOSED
        if xliff.version_2:
            return _stage_in_version_2(entry)
        return self._stage_in_version_1(entry, segment.whole or segment.target or entry)

    def _stage_in_version_1(self, unit: Node, target: Node) -> _Stage:
        state, qualifier = target.get("state"), target.get("state-qualifier")
        if state in _CLOSED:
            return _Stage.CLOSED
        if qualifier.startswith(("rejected", "x-rejected")):
            return _Stage.UNCONFIRMED
        if unit.get("approved") == "yes" and state != "new":
            return _Stage.CONFIRMED
        if state in UNTRANSLATED:
            return _Stage.NEW
        # Xcode calls its machine translations translated. mtfarm does not, so a reviewer has.
        reviewed = state == "translated" and self.comment[0] < self.comment[1]
        if _UNCONFIRMED.search(state) or (qualifier in _SUGGESTED and not reviewed):
            return _Stage.UNCONFIRMED
        return (
            _Stage.UNCONFIRMED if unit.get("approved") == "no" and not state else _Stage.CONFIRMED
        )


def checksum_comment(checksums: Iterable[str]) -> str:
    return "\n".join(["", _COMMENT, *sorted(set(checksums)), "-->"])


def _stage_in_version_2(segment: Node) -> _Stage:
    """The default state is `initial`, but many tools leave it out of a finished segment too."""
    if (state := segment.get("state")) in _CLOSED:
        return _Stage.CLOSED
    if state in UNTRANSLATED:
        return _Stage.NEW
    if _UNCONFIRMED.search(f"{state} {segment.get('subState')}"):
        return _Stage.UNCONFIRMED
    return _Stage.CONFIRMED if state else _Stage.UNSTATED


def _has(node: Node, values: dict[str, str | None]) -> bool:
    return all(node.attributes.get(key) == value for key, value in values.items())
