"""Writing new targets into an XLIFF file, with the marks that say where each is from."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from mtfarm.core.documents.document import Document, Later
from mtfarm.core.documents.xliff.matches import LaterMatch, id_of, show_matches
from mtfarm.core.documents.xliff.states import Origin, States, Status, checksum_comment
from mtfarm.core.documents.xliff.units import Segment, Unit, Xliff, marks_in
from mtfarm.core.documents.xml.tree import Node, name_in, with_attributes, with_content


class Draft(NamedTuple):
    """A segment's new target, as XML."""

    content: Later
    origin: Callable[[], Origin]
    match: LaterMatch


class _Entry(NamedTuple):
    """The segments that share a `<target>`, and the highest origin that it may be marked with."""

    segments: tuple[Segment, ...]
    highest: Origin


class Writer:
    def __init__(self, document: Document, xliff: Xliff, states: States) -> None:
        self._document, self._xliff, self._states = document, xliff, states
        self._drafts: dict[Segment, Draft] = {}
        #: The checksum of each draft that awaits review, as it was last written.
        self._checksums: dict[Segment, str] = {}

    def fill(self, draft_of: Callable[[Unit, Segment], Draft | None]) -> None:
        """Give each segment that is open to a new target the one that `draft_of` has for it."""
        for part, units in self._xliff.files.items():
            before, holder = len(self._drafts), self._xliff.holder(part)
            for unit in units:
                shared = [unit.segments] if unit.node.name == "trans-unit" else zip(unit.segments)
                for segments in shared:
                    self._fill_entry(unit, segments, draft_of)
                drafted = {s: self._drafts[s].match for s in unit.segments if s in self._drafts}
                if drafted and not self._xliff.is_editors:  # Those show their own matches.
                    show_matches(self._document, self._xliff, unit, drafted)
            named = holder.get(key := self._xliff.languages[1])
            if len(self._drafts) > before and not named and not (before and holder is not part):
                self._patch(holder, partial(dict, {key: self._document.langs[1]}))
        if self._drafts:
            self._document.edit(*self._states.comment, self._comment)

    def _fill_entry(
        self,
        unit: Unit,
        segments: tuple[Segment, ...],
        draft_of: Callable[[Unit, Segment], Draft | None],
    ) -> None:
        drafted, highest = [], Origin.APPROVED_MEMORY
        for segment in segments:
            status = self._states.status(segment)
            is_open = status <= Status.DRAFT and not segment.is_locked
            if is_open and (draft := draft_of(unit, segment)):
                self._drafts[segment] = draft
                self._document.redrafted += status is Status.DRAFT
                drafted.append(segment)
            elif status in (Status.DRAFT, Status.UNFINISHED):
                highest = Origin.MEMORY
                if status is Status.DRAFT:
                    self._checksums[segment] = self._states.checksum_of(segment)
        if drafted:
            self._write(unit, _Entry(tuple(drafted), highest))

    def _write(self, unit: Unit, entry: _Entry) -> None:
        first = entry.segments[0]
        if self._states.marks(first, Origin.ENGINE).entry:
            self._patch(first.entry, partial(self._entry_marks, unit, entry))
        for segment in entry.segments:
            if segment.trados:
                self._patch(segment.trados, partial(self._trados_marks, segment))
        if first.whole and first.target:
            self._patch(first.whole, partial(self._target_marks, entry))
            for segment in entry.segments:
                if mark := segment.target:
                    self._document.edit(mark.start, mark.end, partial(self._mark, segment, mark))
        elif target := first.whole or first.target:
            self._document.edit(target.start, target.end, partial(self._target, entry, target))
        elif last := first.entry.first("seg-source") or first.entry.first("source"):
            self._document.edit(last.end, last.end, partial(self._added_target, entry))

    def _patch(self, node: Node, values: Callable[[], Mapping[str, str | None]]) -> None:
        self._document.patch(
            node.start, node.inner, lambda: with_attributes(self._tag(node), values())
        )

    def _origin(self, entry: _Entry) -> Origin:
        return min(entry.highest, *(self._drafts[own].origin() for own in entry.segments))

    def _entry_marks(self, unit: Unit, entry: _Entry) -> dict[str, str | None]:
        marks = self._states.marks(first := entry.segments[0], self._origin(entry)).entry
        is_referred_to = self._xliff.version_2 and self._drafts[first].match()
        return {**marks, "id": id_of(unit, first)} if is_referred_to else marks

    def _target_marks(self, entry: _Entry) -> dict[str, str | None]:
        return self._states.marks(entry.segments[0], self._origin(entry)).target

    def _trados_marks(self, segment: Segment) -> dict[str, str | None]:
        return self._states.marks(segment, self._drafts[segment].origin()).trados

    def _mark(self, segment: Segment, mark: Node) -> str:
        return with_content(self._tag(mark), self._content(segment))

    def _target(self, entry: _Entry, target: Node) -> str:
        tag = with_attributes(self._tag(target), self._target_marks(entry))
        return with_content(tag, self._whole_content(entry))

    def _added_target(self, entry: _Entry) -> str:
        """Return a `<target>` that has the source's namespace prefix, indent and `xml:space`."""
        holder = entry.segments[0].entry
        source = holder.all("source")[0]
        name = name_in(self._tag(source)).replace("source", "target")
        values = {"xml:space": source.attributes.get("xml:space")} | self._target_marks(entry)
        before = self._xliff.file.text[holder.inner : source.start]
        tag = with_attributes(f"<{name}>", values)
        return before[len(before.rstrip()) :] + with_content(tag, self._whole_content(entry))

    def _whole_content(self, entry: _Entry) -> str:
        """Return the only segment's content, or the `seg-source`'s with the drafts in it."""
        first, text = entry.segments[0], self._xliff.file.text
        if not first.is_mark:
            return self._content(first)
        source, drafted = first.entry.all("seg-source")[0], {s.source: s for s in entry.segments}
        pieces, done = list[str](), source.inner
        for mark in marks_in(source):
            if segment := drafted.get(mark):
                pieces += text[done : mark.start], self._mark(segment, mark)
                done = mark.end
        return "".join([*pieces, text[done : source.close]])

    def _content(self, segment: Segment) -> str:
        content = (draft := self._drafts[segment]).content()
        approved = draft.origin() is Origin.APPROVED_MEMORY
        self._checksums[segment] = "" if approved else self._states.checksum_of(segment, content)
        return content

    def _comment(self) -> str:
        """Return the file's last comment. It is written after all the targets."""
        return checksum_comment(filter(None, self._checksums.values()))

    def _tag(self, node: Node) -> str:
        return self._xliff.file.text[node.start : node.inner]
