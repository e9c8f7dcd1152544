"""XLIFF 1.2 and 2: a file's finished pairs, and translating the units that have none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from mtfarm.core.documents.codes import insert_original_data, pair_of, parts_of
from mtfarm.core.documents.document import Document, Later, has_words
from mtfarm.core.documents.files import File
from mtfarm.core.documents.tree import Node, escape, parse, set_attributes, with_attributes
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.placeholders import Grammar, grammar_of_file

_NEW_TARGET = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_NEW_SEGMENT = {"state": "translated", "subState": "mtfarm:needs-review"}
_UNTRANSLATED = ("new", "needs-translation", "initial")
_CLOSED = ("final", "signed-off", "reviewed")


@dataclass(frozen=True)
class _Unit:
    """A `trans-unit` of version 1, or a `segment` of version 2."""

    node: Node
    source: Node
    locked: bool
    preserve: bool
    #: The `<file>` that it is in.
    file: Node

    @property
    def target(self) -> Node | None:
        return self.node.first("target")

    @property
    def last_source(self) -> Node:
        """The segmented copy of the source, if there is one. The target follows it."""
        return self.node.first("seg-source") or self.source

    @property
    def state(self) -> str:
        stated = self.node if self.node.name == "segment" else self.target
        return stated.get("state") if stated else ""

    def grammar_of(self, text: str) -> Grammar | None:
        datatype = self.node.get("datatype") or self.file.get("datatype")
        return grammar_of_file(text, self.file.get("original"), datatype)

    def lacks(self, source: Node, target: Node | None) -> bool:
        """Whether the source needs translating: its target is empty, or an untranslated copy."""
        ours, theirs = pair_of(source, target or Node("", {}))
        copied = self.state in _UNTRANSLATED and _plain(ours) == _plain(theirs)
        return has_words(ours) and (copied or not _plain(theirs))


def read_units(
    file: File, langs: tuple[str, str], *, memory: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Yield the translated pairs in the direction of `langs`, except those that await review."""
    for holder, names, units in _files(file):
        codes = [holder.get(name) or lang for name, lang in zip(names, langs, strict=True)]
        direct, reverse = (all(map(is_language, codes, pair)) for pair in (langs, langs[::-1]))
        if not direct and not reverse:
            raise InputError(f"{file.name} is {'→'.join(codes)}, not {'→'.join(langs)}.")
        swapped = not direct or (reverse and tuple(codes) == langs[::-1])
        for unit in units:
            draft = unit.state.startswith("needs-") or unit.state in _UNTRANSLATED
            draft |= unit.node.get("subState") == _NEW_SEGMENT["subState"]
            if unit.target and (not draft or unit.node.get("approved") == "yes"):
                for source, target in _segments(unit) or [(unit.source, unit.target)]:
                    if target and _plain((pair := pair_of(source, target))[1]):
                        yield "", *(pair[::-1] if swapped else pair)


def mark_up(document: Document) -> None:
    document.encode = partial(document.file.encode, errors="xmlcharrefreplace")
    files = [(holder, names, list(units)) for holder, names, units in _files(document.file)]
    sources = (unit.source for _, _, units in files for unit in units)
    document.labels = [text for node in sources for text in node.children if isinstance(text, str)]
    for holder, names, units in files:
        asked = len(document.lines)
        for unit in units:
            if not unit.locked and unit.state not in _CLOSED:
                _translate(document, unit)
        for side, name in enumerate(names):
            document.check_language(side, holder.get(name))
        if len(document.lines) > asked and not holder.get(names[1]):
            set_attributes(document, holder, {names[1]: document.langs[1]})


def _files(file: File) -> Iterator[tuple[Node, tuple[str, str], Iterator[_Unit]]]:
    """Yield each element that declares languages, the names of those attributes, and its units."""
    if (root := parse(file.name, file.text)).name != "xliff":
        raise InputError(f"{file.name} is not XLIFF: its root is <{root.name}>.")
    if root.get("version").startswith("2"):
        yield root, ("srcLang", "trgLang"), _units(root, root, True, False)
        return
    for part in root.all("file"):
        yield part, ("source-language", "target-language"), _units(part, part, True, False)


def _units(node: Node, file: Node, translate: bool, preserve: bool) -> Iterator[_Unit]:
    translate = node.get("translate", "yes" if translate else "no") == "yes"
    preserve = node.get("xml:space", "preserve" if preserve else "") == "preserve"
    if data := node.first("originalData"):
        insert_original_data(node, {own.get("id"): own.children for own in data.all("data")})
    if node.name in ("trans-unit", "segment") and (source := node.first("source")):
        locks = (value for name, value in node.attributes.items() if name.endswith("locked"))
        locked = not translate or any(value in ("locked", "true", "yes") for value in locks)
        yield _Unit(node, source, locked, preserve or source.get("xml:space") == "preserve", file)
    for child in node.all("file", "body", "group", "unit", "trans-unit", "segment"):
        yield from _units(child, child if child.name == "file" else file, translate, preserve)


def _segments(unit: _Unit) -> list[tuple[Node, Node | None]]:
    """Pair each `seg-source` segment with the target's. An unsegmented target gives no pairs."""
    theirs = {mark.get("mid"): mark for mark in _marks(unit.target)}
    ours = _marks(unit.node.first("seg-source")) if theirs else ()
    return [(mark, theirs.get(mark.get("mid"))) for mark in ours]


def _marks(node: Node | None) -> Iterator[Node]:
    for child in node.all() if node else ():
        yield from [child] if child.get("mtype") == "seg" else _marks(child)


def _translate(document: Document, unit: _Unit) -> None:
    node, target = unit.node, unit.target
    version_1 = node.name == "trans-unit"
    values = _NEW_TARGET if version_1 else {}
    if target and _segments(unit):
        if not (empty := _empty_segments(unit)):
            return
        for source, mark in empty:
            _fill(document, mark, {}, _content(document, source, unit))
        set_attributes(document, target, values)
    elif not unit.lacks(unit.source, target):
        return
    elif target:
        _fill(document, target, values, _content(document, unit.last_source, unit))
    else:
        _add_target(document, unit, values)
    if not version_1:
        set_attributes(document, node, _NEW_SEGMENT)
    elif node.get("approved") == "yes":
        set_attributes(document, node, {"approved": "no"})


def _empty_segments(unit: _Unit) -> list[tuple[Node, Node]]:
    """Return the (source, target) segments that need translating, unless Trados has locked them."""
    notes = (note for definitions in unit.node.all("seg-defs") for note in definitions.all())
    locked = {note.get("id") for note in notes if note.get("locked") == "true"}
    return [
        (source, target)
        for source, target in _segments(unit)
        if target and unit.lacks(source, target) and source.get("mid") not in locked
    ]


def _add_target(document: Document, unit: _Unit, values: dict[str, str]) -> None:
    """Insert a `<target>` that has the source's namespace prefix, indent and `xml:space`."""
    source, last, text = unit.source, unit.last_source, document.file.text
    name = _name_in(text[source.start : source.inner]).replace("source", "target")
    space = {key: value for key, value in source.attributes.items() if key == "xml:space"}
    tag = with_attributes(f"<{name}>", space | values)
    content = _content(document, last, unit)
    before = text[unit.node.inner : source.start]
    indent = before[len(before.rstrip()) :]
    document.edit(last.end, last.end, lambda: f"{indent}{tag}{content()}</{name}>")


def _content(document: Document, source: Node, unit: _Unit) -> Later:
    """Request the translation of an element's content, or of a `seg-source`'s segments."""
    if not (marks := list(_marks(source))):
        parts, reflow = parts_of(source), not unit.preserve
        return document.ask_marked(parts, escape, reflow, message=True, grammar_of=unit.grammar_of)
    contents = [_content(document, mark, unit) for mark in marks]
    starts = [source.inner, *(mark.close for mark in marks)]
    ends = [*(mark.inner for mark in marks), source.close]

    def write() -> str:
        pieces = zip(starts, ends, [*(content() for content in contents), ""], strict=True)
        return "".join(document.copy(start, end) + piece for start, end, piece in pieces)

    return write


def _fill(document: Document, node: Node, values: dict[str, str], content: Later) -> None:
    tag = with_attributes(document.file.text[node.start : node.inner], values)
    tag, name = re.sub(r"\s*/>$", ">", tag), _name_in(tag)
    document.edit(node.start, node.end, lambda: f"{tag}{content()}</{name}>")


def _name_in(tag: str) -> str:
    """Return the tag's name, with its namespace prefix."""
    return re.split(r"[\s/>]", tag[1:])[0]


def _plain(text: str) -> list[str]:
    return re.sub(r"</?[gx]_*\d+/?>", "", text).split()
