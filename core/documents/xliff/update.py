"""Joining an XLIFF file with an earlier translation of it, whose units stay as they are.

If the earlier target has every unit, it is the result. Otherwise the new file is, since its groups
and its skeleton are the true ones, and the earlier units take the places of their successors.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from mtfarm.core.documents.files import File
from mtfarm.core.documents.xliff import sizes
from mtfarm.core.documents.xliff.states import States, Status, checksum_comment
from mtfarm.core.documents.xliff.units import Unit, Xliff, words_of
from mtfarm.core.documents.xml.codes import is_deletion
from mtfarm.core.documents.xml.tree import Node, with_attributes
from mtfarm.core.text.languages import is_language

#: A unit follows the new file in these attributes.
_FOLLOWED = ("translate", *sizes.ATTRIBUTES)
#: The elements by which a file's units are turned back into a document.
_SKELETONS = ("skl", "skeleton", "reference", "tag-defs", "docinformation")
_COMMENT = re.compile(r"(?s)<!--.*?(?:--|\Z)")
_KEY = re.compile(r"[^\s._]++[._]\S*\w")

_Edit = tuple[int, int, str]


class Joined(NamedTuple):
    file: File
    #: How many of the earlier target's translations stand where the new file has a lesser one.
    kept: int
    #: Whether it lacks a translation, note or comment of the earlier target.
    loses: bool


class Template(NamedTuple):
    xliff: Xliff
    #: The text to translate in place of a source, as Symfony has for a key, by `content_of` that.
    wordings: dict[str, str]


def joined(new: Xliff, old: Xliff) -> Joined:
    return _Join(new, old).result()


def as_template(xliff: Xliff, langs: tuple[str, str]) -> Template:
    """Return the file without its targets, if it says that they are in the source's language."""
    key, text = xliff.languages[1], xliff.file.text
    holders = set(map(xliff.holder, xliff.files))
    stated = {holder.get(key) for holder in holders}
    if not all(is_language(code, langs[0]) and not is_language(code, langs[1]) for code in stated):
        return Template(xliff, {})
    if (wordings := _wordings(xliff)) is None:
        return Template(xliff, {})
    edits = [_retagged(xliff, holder, {key: langs[1]}) for holder in holders]
    for entry in {segment.entry for unit in xliff.units for segment in unit.segments}:
        edits.append(_retagged(xliff, entry, dict.fromkeys(("state", "subState", "approved"))))
        if target := entry.first("target"):
            start = entry.inner + len(text[entry.inner : target.start].rstrip())
            edits.append((start, target.end, ""))
    return Template(Xliff(_edited(xliff.file, edits)), wordings)


def _wordings(xliff: Xliff) -> dict[str, str] | None:
    """Return the targets that differ from their sources, or `None` if they may be translations.

    They are not if their sources are keys, or if nearly all other targets are copies.
    """
    wordings, copies, sentences = {}, 0, 0
    for segment in (segment for unit in xliff.units for segment in unit.segments):
        source, target = xliff.pair(segment)
        if words_of(source) == words_of(target):
            copies += 1
        elif segment.target and words_of(target):
            if segment.target.all():
                return None
            wordings[content_of([segment.source])] = target
            sentences += not _KEY.fullmatch(source.strip())
    return wordings if 10 * sentences <= copies + len(wordings) - sentences else None


def content_of(nodes: Iterable[Node]) -> str:
    """Return these sources' text and codes, in a form that no annotation or layout changes."""

    def pieces(node: Node) -> Iterator[str]:
        for child in node.children:
            if isinstance(child, str):
                yield child
            elif child.name in ("mrk", "sm", "em"):
                yield from () if is_deletion(child) else pieces(child)
            else:
                yield from (f"\0{child.name} {child.get('id')}\0", *pieces(child), "\0")

    return " ".join("".join(piece for node in nodes for piece in pieces(node)).split())


class _Join:
    def __init__(self, new: Xliff, old: Xliff) -> None:
        self._new, self._old = new, old
        self._ours, self._theirs = States(new), States(old)
        self._edits: list[_Edit] = []
        #: The earlier units in the result, and whether that needs anything of the new file.
        self._carried, self._differs = set[Unit](), False
        self._kept = 0

    def result(self) -> Joined:
        new, old = self._new, self._old
        for part, earlier in self._paired_files():
            if earlier:
                self._join_file(part, earlier)
            else:
                self._differs = True
        if not self._differs:
            return Joined(replace(old.file, name=new.file.name), self._kept, False)
        self._follow_languages_and_prefixes()
        if self._theirs.comment[0] < self._theirs.comment[1]:
            checksums = checksum_comment(self._ours.checksums | self._theirs.checksums)
            self._edits.append((*self._ours.comment, checksums))
        file = _edited(new.file, self._edits) if self._carried else new.file
        loses = any(self._has_work(unit) for unit in old.units if unit not in self._carried)
        return Joined(file, self._kept, loses or self._loses_remarks(file))

    def _paired_files(self) -> Iterator[tuple[Node, Node | None]]:
        ours, theirs = self._new.files, self._old.files
        earlier: dict[str, deque[Node]] = {}
        alone = len(ours) == len(theirs) == 1
        for part in theirs if self._new.version_2 == self._old.version_2 else ():
            earlier.setdefault("" if alone else _name_of(part), deque()).append(part)
        for part in ours:
            found = earlier.get("" if alone else _name_of(part))
            yield part, found.popleft() if found else None

    def _join_file(self, part: Node, earlier: Node) -> None:
        units, before = self._new.files[part], self._old.files[earlier]
        forerunners = _forerunners(units, before)
        skeleton = _skeleton_of(part)
        self._differs |= len(forerunners) < len(units) or skeleton != _skeleton_of(earlier)
        for unit, old in forerunners.items():
            self._join_unit(unit, old)
        # Units that the source no longer has stay, as gettext's retired entries do, unless a
        # skeleton has no place for them.
        if forerunners and not skeleton:
            ids, text = {unit.node.get("id") for unit in units}, self._old.file.text
            last = (part.first("body") or part).all("group", "unit", "trans-unit")[-1]
            for old in before:
                if (
                    old not in self._carried
                    and old.node.get("id") not in ids
                    and self._has_work(old)
                ):
                    self._carried.add(old)
                    retired = _indent_at(text, old.node.start) + text[old.node.start : old.node.end]
                    self._edits.append((last.end, last.end, retired))

    def _join_unit(self, unit: Unit, old: Unit) -> None:
        ours = [self._ours.status(segment) for segment in unit.segments]
        theirs = [self._theirs.status(segment) for segment in old.segments]
        if len(ours) != len(theirs):
            ours = [min(ours, default=Status.MISSING)] * len(theirs)
        pairs = list(zip(ours, theirs, strict=True))
        kept = sum(had > max(given, Status.DRAFT) for given, had in pairs)
        if not kept and any(given > max(had, Status.MATCHED) for given, had in pairs):
            self._differs = True
            return
        self._kept += kept
        self._carried.add(old)
        keys = {key for node in (unit.node, *unit.parents) for key in node.attributes}
        followed = [key for key in keys if key.rpartition(":")[2] in _FOLLOWED]
        values = {
            key: unit.node.get(key) for key in sorted([*followed, "id"]) if unit.node.get(key)
        }
        self._differs |= any(unit.get(key) != old.get(key) for key in (*followed, "id"))
        tag = _retagged(self._old, old.node, values)[2]
        content = self._old.file.text[old.node.inner : old.node.end]
        self._edits.append((unit.node.start, unit.node.end, tag + content))

    def _follow_languages_and_prefixes(self) -> None:
        """Declare what the earlier units rely on: their language, and their namespaces."""
        new, old, key = self._new, self._old, self._new.languages[1]
        values = {
            name: uri
            for node in (old.root, *old.files)
            for name, uri in node.attributes.items()
            if name.startswith("xmlns:")
        }
        additions = {new.root: values}
        for part, earlier in self._paired_files():
            if earlier and (lang := old.holder(earlier).get(key)):
                additions.setdefault(new.holder(part), {})[key] = lang
        for node, added in additions.items():
            if lacking := {name: own for name, own in added.items() if not node.get(name)}:
                self._edits.append(_retagged(new, node, lacking))

    def _has_work(self, old: Unit) -> bool:
        return any(self._theirs.status(segment) > Status.DRAFT for segment in old.segments)

    def _loses_remarks(self, file: File) -> bool:
        old = self._old
        comments = set(_COMMENT.findall(old.file.text, 0, self._theirs.comment[0]))
        holders = self._new.root, *(unit.node for unit in self._carried)
        kept = {note for node in holders for note in _notes_in(node)}
        return bool(comments - set(_COMMENT.findall(file.text)) or set(_notes_in(old.root)) - kept)


def _forerunners(units: list[Unit], before: list[Unit]) -> dict[Unit, Unit]:
    """Pair units that have the same source: by their ids, or else in order, since ids may shift."""
    sources = {unit: _source_of(unit) for unit in (*units, *before)}
    found: dict[Unit, Unit] = {}
    for attribute in "id", "resname" if units and units[0].node.name != "unit" else "name":
        taken, free = set(found.values()), dict[tuple[str, str], deque[Unit]]()
        for old in before:
            if old not in taken:
                free.setdefault((old.node.get(attribute), sources[old]), deque()).append(old)
        for unit in units:
            if unit not in found and (same := free.get((unit.node.get(attribute), sources[unit]))):
                found[unit] = same.popleft()
    return found


def _source_of(unit: Unit) -> str:
    entries = unit.node.all("segment", "ignorable") or [unit.node]
    content = content_of(source for entry in entries for source in entry.all("source"))
    # Trados numbers its segments throughout a file, so a unit fits only under the same numbers.
    numbers = {own.source.get("mid").partition("_")[0]: None for own in unit.segments if own.trados}
    return " ".join([*numbers, content])


def _name_of(part: Node) -> str:
    return part.get("original") or part.get("id")


def _skeleton_of(part: Node) -> list[str]:
    nodes = [own for node in (part, *part.all("header")) for own in node.all(*_SKELETONS)]
    return [" ".join("".join(node.itertext()).split()) for node in nodes]


def _notes_in(node: Node) -> Iterator[str]:
    return ("".join(note.itertext()) for note in node.descendants("note"))


def _indent_at(text: str, start: int) -> str:
    before = text[max(start - 200, 0) : start]
    return before[len(before.rstrip()) :]


def _retagged(xliff: Xliff, node: Node, values: Mapping[str, str | None]) -> _Edit:
    tag = xliff.file.text[node.start : node.inner]
    changed = {key: value for key, value in values.items() if node.attributes.get(key) != value}
    return node.start, node.inner, with_attributes(tag, changed)


def _edited(file: File, edits: list[_Edit]) -> File:
    pieces, done = list[str](), 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += file.text[done:start], text
        done = end
    return replace(file, text="".join([*pieces, file.text[done:]]))
