"""An XML tree whose nodes keep their offsets in the text, so that edits leave the rest alone.

Expat parses it, and names lose their prefixes. The entities that a DOCTYPE declares are expanded,
within limits. No other file is ever read.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NoReturn
from xml.parsers import expat
from xml.sax import saxutils

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.xml.omissions import warn_left_out
from mtfarm.core.errors import InputError

MAX_DEPTH = 100
#: The most elements within one that a stream yields.
MAX_UNIT_ELEMENTS = 1_000_000
#: The most characters that one entity may stand for.
MAX_ENTITY_CHARS = 10_000
#: By how many characters the uses of entities may more than double a file.
MAX_EXPANSION = 1_000_000
#: Expat looks at each declared attribute for each element.
_MAX_DECLARED_ATTRIBUTES = 500

_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*>""")
_TAG_NAME = re.compile(r"<([^\s/>]++)")
_ATTRIBUTE = re.compile(r"""\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_ENTITY = re.compile(r"&([^\s#&;<]++);")
_PREDEFINED = ("lt", "gt", "amp", "apos", "quot")

#: A character that XML cannot hold.
CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAYBE_CONTROL = re.compile(rf"{CONTROL.pattern}|&#(?:x([0-9a-fA-F]{{1,8}})|([0-9]{{1,8}}));")
_CUT_REFERENCE = re.compile(r"&#?\w{0,9}\Z")
# Expat gets the 32 noncharacters from U+FDD0 in place of the 32 controls. The tab needs no
# stand-in, so its own pads a reference to the same length, which keeps the offsets true.
_STAND_INS, _PADDING = 0xFDD0, "\ufdd9"
_RESTORED = {_STAND_INS + code: code for code in range(32)} | {ord(_PADDING): None}


class Node:
    """An element. Its start tag is at `start:inner`, and its end tag, if any, at `close:end`.

    A file may have millions. So elements share equal `attributes`, which must not be changed,
    and all offsets but the first are kept as distances, since small integers take no memory.
    """

    __slots__ = ("_content", "_end_tag", "_start_tag", "attributes", "children", "name", "start")

    def __init__(
        self, name: str, attributes: dict[str, str], children: Sequence["Node | str"] = ()
    ) -> None:
        self.name, self.attributes, self.children = name, attributes, children
        self.start = self._start_tag = self._content = self._end_tag = 0

    @property
    def inner(self) -> int:
        return self.start + self._start_tag

    @property
    def close(self) -> int:
        return self.start + self._start_tag + self._content

    @property
    def end(self) -> int:
        return self.start + self._start_tag + self._content + self._end_tag

    def get(self, attribute: str, default: str = "") -> str:
        return self.attributes.get(attribute, default)

    def all(self, *names: str) -> list["Node"]:
        nodes = [child for child in self.children if isinstance(child, Node)]
        return [node for node in nodes if node.name in names] if names else nodes

    def first(self, name: str) -> "Node | None":
        for child in self.children:
            if isinstance(child, Node) and child.name == name:
                return child
        return None

    def descendants(self, *names: str) -> Iterator["Node"]:
        """Yield the elements of these names at any depth, but none that is inside another."""
        for child in self.all():
            yield from [child] if child.name in names else child.descendants(*names)

    def itertext(self) -> Iterator[str]:
        for child in self.children:
            yield from [child] if isinstance(child, str) else child.itertext()


def parse(name: str, text: str, *, controls: bool = False) -> Node:
    """Return the root. With `controls`, its text may have characters that XML forbids."""
    (root,) = _LocatingReader(name, (), controls).read([text])
    return root


def stream(name: str, texts: Iterable[str], *wanted: str, controls: bool = False) -> Iterator[Node]:
    """Yield each `wanted` element, without offsets. Nothing else is kept."""
    return _Reader(name, wanted, controls).read(texts)


class _Reader:
    def __init__(self, name: str, wanted: tuple[str, ...], controls: bool) -> None:
        self._name, self._wanted, self._allows_controls = name, wanted, controls
        #: Each open element, with its children so far if they are kept.
        self._open: list[tuple[Node, list[Node | str] | None]] = []
        self._ready: list[Node] = []
        #: The piece of the file that Expat is reading.
        self._text, self._data = "", b""
        self._has_controls, self._elements = False, 0
        self._entity_sizes: dict[str, int] = {}
        self._expansion_left, self._declared_attributes = MAX_EXPANSION, 0
        self._shared = lru_cache(1024)(lambda *own: dict(zip(own[::2], own[1::2], strict=True)))
        self._parser = parser = expat.ParserCreate("utf-8")
        parser.buffer_text = parser.ordered_attributes = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = self._declare_entity
        parser.AttlistDeclHandler = self._declare_attribute
        parser.EndDoctypeDeclHandler = self._count_expansion
        parser.SkippedEntityHandler = lambda entity, _: self._refuse(
            f"the entity &{entity}; is not declared in the file"
        )

    def read(self, texts: Iterable[str]) -> Iterator[Node]:
        try:
            for text in _with_whole_references(texts):
                self._text = (
                    _MAYBE_CONTROL.sub(self._stand_in, text) if self._allows_controls else text
                )
                self._data = self._text.encode()
                self._expansion_left += len(text)
                self._count_expansion()
                self._parser.Parse(self._data)
                yield from self._ready
                self._ready.clear()
            self._parser.Parse(b"", True)
            yield from self._ready
        except expat.ExpatError as error:
            where, reason = f"{self._name}, line {error.lineno:,}", expat.ErrorString(error.code)
            raise InputError(f"{where} is not valid XML: {reason}.") from None
        finally:
            del self._parser  # Its handlers refer to this reader, which holds the whole text.

    def _start(self, tag: str, attributes: list[str]) -> None:
        if len(self._open) == MAX_DEPTH:
            self._refuse(f"elements nest deeper than the limit of {MAX_DEPTH}")
        node = Node(sys.intern(tag.rpartition(":")[2]), self._shared(*attributes))
        inside = self._open[-1][1] is not None if self._open else not self._wanted
        self._open.append((node, [] if inside or node.name in self._wanted else None))
        self._elements = self._elements + 1 if inside else 0
        if self._wanted and self._elements > MAX_UNIT_ELEMENTS:
            self._refuse(f"a unit has over the limit of {MAX_UNIT_ELEMENTS:,} elements")

    def _end(self, _: str) -> None:
        node, children = self._open.pop()
        if children is not None:
            node.children = tuple(children)
            siblings = self._open[-1][1] if self._open else None
            (self._ready if siblings is None else siblings).append(node)

    def _characters(self, text: str) -> None:
        if (children := self._open[-1][1]) is not None:
            text = text.translate(_RESTORED) if self._has_controls else text
            children.append(sys.intern(text) if len(text) < 40 and text.isspace() else text)

    def _stand_in(self, found: re.Match[str]) -> str:
        code = int(found[1], 16) if found[1] else int(found[2]) if found[2] else ord(found[0])
        if code > sys.maxunicode or not CONTROL.match(chr(code)):
            return found[0]
        self._has_controls = True
        return chr(_STAND_INS + (code if code < 32 else 0)).ljust(len(found[0]), _PADDING)

    def _declare_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None:
            self._refuse(f"the entity {name} is another file, which is not read. Put its text in")
        if is_parameter:  # Expat does not expand these.
            return
        sizes = self._entity_sizes
        used = [own for own in _ENTITY.findall(value) if own not in _PREDEFINED]
        if unknown := [own for own in used if own not in sizes]:
            self._refuse(f"the entity {name} uses &{unknown[0]};. Declare that one first")
        sizes[name] = len(value) + sum(sizes[own] for own in used)
        if sizes[name] > MAX_ENTITY_CHARS:
            self._refuse(f"the entity {name} is over the limit of {MAX_ENTITY_CHARS:,} characters")

    def _declare_attribute(self, *_: object) -> None:
        self._declared_attributes += 1
        if self._declared_attributes > _MAX_DECLARED_ATTRIBUTES:
            self._refuse(f"it declares over the limit of {_MAX_DECLARED_ATTRIBUTES} attributes")

    def _count_expansion(self) -> None:
        """Count what the entities in the current piece stand for, before Expat expands them."""
        for use in _ENTITY.finditer(self._text) if self._entity_sizes else ():
            self._expansion_left -= self._entity_sizes.get(use[1], 0)
            if self._expansion_left < 0:
                self._refuse(
                    "its entities are over the limit, which is the file's own size and "
                    f"{MAX_EXPANSION:,} characters more"
                )

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(f"{self._name}, line {self._parser.CurrentLineNumber:,}: {reason}.")


class _LocatingReader(_Reader):
    """Reads a text that comes in one piece, and gives each node its offsets."""

    _bytes_seen = _characters_seen = 0

    def _start(self, tag: str, attributes: list[str]) -> None:
        super()._start(tag, attributes)
        node = self._open[-1][0]
        node.start, node._start_tag = self._current_tag()

    def _end(self, tag: str) -> None:
        node = self._open[-1][0]
        if self._text[(inner := node.inner) - 2] != "/":
            close, node._end_tag = self._current_tag()
            node._content = close - inner
        super()._end(tag)

    def _current_tag(self) -> tuple[int, int]:
        """Return the offset and the length of the tag that Expat has just read."""
        offset = self._parser.CurrentByteIndex
        self._characters_seen += len(self._data[self._bytes_seen : offset].decode())
        self._bytes_seen, start = offset, self._characters_seen
        if not (tag := _TAG.match(self._text, start)):
            self._refuse("an entity holds an element. Write the element in its place")
        return start, tag.end() - start


def _with_whole_references(texts: Iterable[str]) -> Iterator[str]:
    """Yield the same text, in pieces that cut no character reference."""
    rest = ""
    for piece in texts:
        text = rest + piece
        cut = _CUT_REFERENCE.search(text, max(len(text) - 12, 0))
        rest = cut[0] if cut else ""
        yield text.removesuffix(rest)
    if rest:
        yield rest


def escape(text: str) -> str:
    """Escape text for XML. A control character that XML cannot hold becomes a space."""
    return saxutils.escape(CONTROL.sub(" ", text), {"\r": "&#13;"})


def without_controls(
    name: str, units: Iterable[tuple[str, str, str]]
) -> Iterator[tuple[str, str, str]]:
    """Yield each context, source and target that XML can hold, and warn of the others."""
    count, example = 0, ""
    for unit in units:
        if control := CONTROL.search(unit[1]) or CONTROL.search(unit[2]):
            count, example = count + 1, example or control.string[:80]
        else:
            yield unit
    if count:
        warn_left_out(name, count, f"with a control character, which XML forbids: {example!r}")


def name_in(tag: str) -> str:
    """Return a start tag's name, with its namespace prefix."""
    return found[1] if (found := _TAG_NAME.match(tag)) else ""


def with_content(tag: str, content: str) -> str:
    """Return the element that has this start tag, or this empty-element tag, and this content."""
    start = f"{tag[:-2].rstrip()}>" if tag.endswith("/>") else tag
    return f"{start}{content}</{name_in(tag)}>"


def with_attributes(tag: str, values: Mapping[str, str | None]) -> str:
    """Return the start tag with these attributes set, each in its place. `None` removes one."""
    left = dict(values)

    def replace(match: re.Match[str]) -> str:
        if match[1] not in left:
            return match[0]
        if (value := left.pop(match[1])) is None:
            return ""
        return match[0].removesuffix(match[2]) + saxutils.quoteattr(value)

    tag = _ATTRIBUTE.sub(replace, tag)
    added = "".join(
        f" {name}={saxutils.quoteattr(value)}" for name, value in left.items() if value is not None
    )
    body = tag.removesuffix(">").removesuffix("/").rstrip()
    return body + added + tag[len(body) :]


def set_attributes(document: Document, node: Node, values: dict[str, str]) -> None:
    tag = with_attributes(document.file.text[node.start : node.inner], values)
    document.patch(node.start, node.inner, lambda: tag)
