"""An XML tree whose nodes keep their offsets in the text, so that edits leave the rest alone.

Expat parses it. Names lose their prefixes. No entity may be declared, so none is ever expanded.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat
from xml.sax import saxutils

from mtfarm.core.documents.document import Document
from mtfarm.core.errors import InputError

MAX_DEPTH = 100

_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*>""")
_ATTRIBUTE = re.compile(r"""\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(slots=True)
class Node:
    """An element. Its start tag is at `start:inner`, and its end tag, if any, at `close:end`."""

    name: str
    attributes: dict[str, str]
    children: list["Node | str"] = field(default_factory=list)
    start: int = 0
    inner: int = 0
    close: int = 0
    end: int = 0

    def get(self, attribute: str, default: str = "") -> str:
        return self.attributes.get(attribute, default)

    def all(self, *names: str) -> list["Node"]:
        nodes = (child for child in self.children if isinstance(child, Node))
        return [node for node in nodes if not names or node.name in names]

    def first(self, name: str) -> "Node | None":
        return next(iter(self.all(name)), None)


def parse(name: str, text: str) -> Node:
    data, characters, seen = text.encode(), 0, 0

    def place(offset: int) -> int:
        nonlocal characters, seen
        characters, seen = characters + len(data[seen:offset].decode()), offset
        return characters

    def tag_end(start: int) -> int:
        return tag.end() if (tag := _TAG.match(text, start)) else start

    def opened(node: Node, offset: int) -> None:
        node.start = place(offset)
        node.inner = node.close = node.end = tag_end(node.start)

    def closed(node: Node, offset: int) -> None:
        if text[node.inner - 2] != "/":
            node.close = place(offset)
            node.end = tag_end(node.close)

    (root,) = stream(name, [text], None, opened, closed)
    return root


def stream(
    name: str,
    texts: Iterable[str],
    wanted: str | None,
    opened: Callable[[Node, int], None] | None = None,
    closed: Callable[[Node, int], None] | None = None,
) -> Iterator[Node]:
    """Yield each `wanted` element, or else the root. Callbacks get a node and its byte offset."""
    parser, stack, ready = expat.ParserCreate("utf-8"), list[Node](), list[Node]()

    def refuse(reason: str) -> NoReturn:
        raise InputError(f"{name}, line {parser.CurrentLineNumber:,}: {reason}.")

    def start(tag: str, attributes: dict[str, str]) -> None:
        stack.append(node := Node(tag.rpartition(":")[2], attributes))
        if len(stack) > MAX_DEPTH:
            refuse(f"elements nest deeper than the limit of {MAX_DEPTH}")
        if opened:
            opened(node, parser.CurrentByteIndex)

    def end(_: str) -> None:
        node = stack.pop()
        if closed:
            closed(node, parser.CurrentByteIndex)
        if node.name == wanted or not (wanted or stack):
            ready.append(node)
            for parent in stack[-1:]:
                parent.children.clear()
        elif stack:
            stack[-1].children.append(node)

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: stack[-1].children.append(text)
    parser.EntityDeclHandler = lambda entity, *_: refuse(
        f"it declares the entity {entity}, and entities are not read"
    )
    parser.SkippedEntityHandler = lambda entity, _: refuse(f"the entity &{entity}; is not XML's")
    try:
        for text in texts:
            parser.Parse(text.encode())
            yield from ready
            ready.clear()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise InputError(f"{name}, line {error.lineno:,} is not valid XML: {reason}.") from None
    yield from ready


def escape(text: str) -> str:
    """Escape text for XML, dropping the control characters that XML cannot hold."""
    return saxutils.escape(_FORBIDDEN.sub("", text), {"\r": "&#13;"})


def with_attributes(tag: str, values: dict[str, str]) -> str:
    """Return the start tag with these attributes set, replacing existing ones in place."""
    left = dict(values)

    def replace(match: re.Match[str]) -> str:
        if match[1] not in left:
            return match[0]
        return match[0].removesuffix(match[2]) + saxutils.quoteattr(left.pop(match[1]))

    tag = _ATTRIBUTE.sub(replace, tag)
    added = "".join(f" {name}={saxutils.quoteattr(value)}" for name, value in left.items())
    body = tag.removesuffix(">").removesuffix("/").rstrip()
    return body + added + tag[len(body) :]


def set_attributes(document: Document, node: Node, values: dict[str, str]) -> None:
    tag = with_attributes(document.file.text[node.start : node.inner], values)
    document.patch(node.start, node.inner, lambda: tag)
