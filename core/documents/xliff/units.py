"""The structure of an XLIFF file of version 1 or 2: its units, and their segments."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from mtfarm.core.documents.files import File, check_segment
from mtfarm.core.documents.segments.inline import Code, Inline, Part
from mtfarm.core.documents.xml.codes import (
    TRANSLATED,
    Marker,
    insert_original_data,
    pair_of,
    parts_of,
)
from mtfarm.core.documents.xml.tree import Node, parse
from mtfarm.core.errors import InputError

#: Memory grows with these more than with a file's size, much of which may be its skeleton.
MAX_TAGS = 2_000_000

#: The states in which a target that repeats its source is no translation.
UNTRANSLATED = ("new", "needs-translation", "initial")

_MEMOQ, _PHRASE = "MQXliff", "http://www.memsource.com/mxlf/2.0"
_TRADOS = "http://sdl.com/FileTypes/SdlXliff/1.0"

#: Phrase writes a pair of codes into the text, as `{1>bold<1}` or `{b>bold<b}`.
_PHRASE_CODE = re.compile(r"\{([\w^]{1,5})(?:>|&gt;)|&lt;([\w^]{1,5})\}")
_KEPT = Marker("", False)
_NO_TARGET = Node("target", {})


@dataclass(slots=True, eq=False)
class Segment:
    """A `segment` of version 2. In version 1, a `trans-unit` or a part of its `seg-source`."""

    #: The `segment` or `trans-unit` that holds the `<source>` and the `<target>`.
    entry: Node
    #: Those two elements, or else the marks within them.
    source: Node
    target: Node | None
    #: What `translate` is where it starts.
    marker: Marker
    #: Its `<sdl:seg>`, which has its state in Trados.
    trados: Node | None = None
    #: The `<target>` of a `trans-unit` that is segmented.
    whole: Node | None = None

    @property
    def is_mark(self) -> bool:
        return self.source.name == "mrk"

    @property
    def is_locked(self) -> bool:
        nodes = filter(None, (self.entry, self.whole or self.target, self.trados))
        locks = (
            node.get(key) for node in nodes for key in node.attributes if key.endswith("locked")
        )
        return any(value in ("locked", "true", "yes", "1") for value in locks)


@dataclass(slots=True, eq=False)
class Unit:
    """A `trans-unit` of version 1, or a `unit` of version 2."""

    node: Node
    #: The groups that it is in, the innermost first, and then its `<file>`.
    parents: tuple[Node, ...]
    segments: tuple[Segment, ...] = ()

    @property
    def file(self) -> Node:
        return self.parents[-1]

    def get(self, attribute: str) -> str:
        """Return its attribute, or else the one that it inherits."""
        for node in self.node, *self.parents:
            if value := node.get(attribute):
                return value
        return ""

    def preserves(self, segment: Segment) -> bool:
        """Whether the segment's spaces and line breaks count."""
        own = segment.source.get("xml:space") or segment.entry.get("xml:space")
        source = self.node.first("source") if segment.is_mark else None
        return (own or (source and source.get("xml:space")) or self.get("xml:space")) == "preserve"


class Xliff:
    def __init__(self, file: File) -> None:
        file.check_density("<", "tags", MAX_TAGS)
        self.file, self.root = file, parse(file.name, file.text, controls=True)
        if self.root.name != "xliff":
            raise InputError(f"{file.name} is not XLIFF: its root is <{self.root.name}>.")
        self.version_2 = self.root.get("version").startswith("2")
        #: The attributes that name the two languages.
        self.languages = ("source-language", "target-language")
        self.languages = ("srcLang", "trgLang") if self.version_2 else self.languages
        prefixes = {uri: key[6:] for key, uri in self.root.attributes.items() if "xmlns:" in key}
        #: The prefixes of these two editors' attributes.
        self.memoq, self.phrase = prefixes.get(_MEMOQ, "mq"), prefixes.get(_PHRASE, "m")
        self._is_phrase = _PHRASE in prefixes
        #: Whether it is the working file of memoQ, Phrase or Trados.
        self.is_editors = bool(prefixes.keys() & {_MEMOQ, _PHRASE, _TRADOS})
        self.files = {part: list(_units(part, (part,))) for part in self.root.all("file")}

    @property
    def units(self) -> Iterator[Unit]:
        return (unit for units in self.files.values() for unit in units)

    def holder(self, part: Node) -> Node:
        """Return the element that names the languages of this `<file>`."""
        return self.root if self.version_2 else part

    def content(self, node: Node) -> str:
        return self.file.text[node.inner : node.close]

    def parts(self, node: Node, marker: Marker) -> list[Part]:
        if not self._is_phrase or not marker.translates or "<" in self.content(node):
            return parts_of(node, marker)
        check_segment(self.file.name, self.content(node))
        text, done, parts = self.file.text, node.inner, list[Part]()
        for found in _PHRASE_CODE.finditer(text, node.inner, node.close):
            code = Code(*found.span(), "open" if found[1] else "close", found[1] or found[2])
            parts += html.unescape(text[done : code.start]), code
            done = code.end
        return [*parts, html.unescape(text[done : node.close])] if parts else parts_of(node)

    def pair(self, segment: Segment) -> tuple[str, str]:
        """Return its source and target as text, with the same tag for a code on both sides."""
        source, target = segment.source, segment.target or _NO_TARGET
        # The text of a unit that is not to be translated is text all the same.
        marker = segment.marker if segment.marker.outer else TRANSLATED
        if not self._is_phrase:
            return pair_of(source, target, marker)
        ours = Inline(self.parts(source, marker))
        return ours.text, Inline(self.parts(target, marker), ours).text


def marks_in(node: Node | None) -> Iterator[Node]:
    """Yield the elements that segment a `seg-source` or a `target` of version 1."""
    for child in node.all() if node else ():
        yield from [child] if child.get("mtype") == "seg" else marks_in(child)


def _units(node: Node, parents: tuple[Node, ...]) -> Iterator[Unit]:
    for child in node.all("body", "group", "unit", "trans-unit"):
        if child.name in ("body", "group"):
            yield from _units(child, parents if child.name == "body" else (child, *parents))
            continue
        unit = Unit(child, parents)
        marker = _KEPT if unit.get("translate") == "no" else TRANSLATED
        read = _segments_of_unit if child.name == "unit" else _segments_of_trans_unit
        unit.segments = tuple(read(child, marker))
        yield unit


def _segments_of_unit(unit: Node, marker: Marker) -> Iterator[Segment]:
    if data := unit.first("originalData"):
        insert_original_data(unit, {own.get("id"): own.children for own in data.all("data")})
    for entry in unit.all("segment", "ignorable"):
        if source := entry.first("source"):
            if entry.name == "segment":
                own = _KEPT if entry.get("translate") == "no" else marker
                yield Segment(entry, source, entry.first("target"), own)
            for node in source.descendants("sm", "em"):
                marker = marker.after(node)


def _segments_of_trans_unit(unit: Node, marker: Marker) -> Iterator[Segment]:
    if not (source := unit.first("source")):
        return
    target = unit.first("target")
    theirs = {mark.get("mid"): mark for mark in marks_in(target)}
    ours = list(marks_in(unit.first("seg-source")))
    if not ours or (target and not theirs and _is_own_text(target, source)):
        yield Segment(unit, source, target, marker)
        return
    notes = {note.get("id"): note for own in unit.all("seg-defs") for note in own.all("seg")}
    for mark in ours:
        # A segment that a translator has split is `3 a` in one place, and `3_x0020_a` in the other.
        trados = notes.get(mid := mark.get("mid")) or notes.get(mid.replace("_x0020_", " "))
        if mid in theirs or not theirs:
            yield Segment(unit, mark, theirs.get(mid), marker, trados, target)


def _is_own_text(target: Node, source: Node) -> bool:
    """Whether a target without segments has text, other than a copy that awaits translation."""
    ours, theirs = map(words_of, pair_of(source, target))
    return bool(theirs) and (ours != theirs or target.get("state") not in UNTRANSLATED)


def words_of(text: str) -> list[str]:
    return re.sub(r"</?[gx]_*\d+/?>", "", text).split()
