"""Editing the XML of an Office file's part. Edits may nest, as a text box does in a paragraph."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter

import langcodes

from mtfarm.core.documents.document import Later
from mtfarm.core.documents.xml import tree
from mtfarm.core.documents.xml.tree import Node

_PREFIX = re.compile(r"<([^\s:/>]++:)")

#: The languages whose tags in Office name a script.
_TWO_SCRIPTS = {"az", "bs", "sr", "tg", "uz"}


class XmlPart:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        #: Whether its root keeps all texts' outer spaces.
        self.keeps_spaces = False
        self._edits: list[tuple[int, int, Later]] = []

    def parse(self) -> Node:
        root = tree.parse(self.name, self.text)
        self.keeps_spaces = root.get("xml:space") == "preserve"
        return root

    def render(self) -> str:
        self._edits.sort(key=itemgetter(0))
        return self.copy(0, len(self.text))

    def copy(self, start: int, end: int) -> str:
        """Return that stretch with its edits. An edit that is inside another is left to that."""
        pieces, edits = [], self._edits
        while (n := bisect_left(edits, start, key=itemgetter(0))) < len(edits):
            first, last, write = edits[n]
            if first >= end:
                break
            pieces += [self.text[start:first], write()]
            start = last
        return "".join([*pieces, self.text[start:end]])

    def prefix(self, start: int) -> str:
        """Return the prefix, with its colon, of the element that starts here."""
        return prefix_of(self.text, start)

    def fill(self, node: Node, content: Later) -> None:
        """Replace what is between the element's tags."""
        places = node.start, node.inner
        self._edits.append((node.start, node.end, partial(self._filled, *places, content)))

    def rewrite(self, node: Node, change: Callable[[str], str]) -> None:
        """Replace the element with a function of its XML, in which the inner edits are made."""
        start, inner, end = node.start, node.inner, node.end
        self._edits.append(
            (start, end, lambda: change(self.text[start:inner] + self.copy(inner, end)))
        )

    def set_attributes(self, node: Node, values: Callable[[], dict[str, str]]) -> None:
        start, inner = node.start, node.inner
        self._edits.append(
            (start, inner, lambda: tree.with_attributes(self.text[start:inner], values()))
        )

    def _filled(self, start: int, inner: int, content: Later) -> str:
        return tree.with_content(self.text[start:inner], content())


def prefix_of(xml: str, start: int = 0) -> str:
    return prefix[1] if (prefix := _PREFIX.match(xml, start)) else ""


def with_children(xml: str, order: Sequence[str], changes: Mapping[str, str]) -> str:
    """Return the element with these children set in the schema's `order`. An empty one goes."""
    node, prefix = tree.parse("properties", xml), prefix_of(xml)
    children, done = list[tuple[str, str]](), node.inner
    for child in node.all():
        name = child.name if prefix_of(xml, child.start) == prefix else ""
        own = changes.get(name, xml[child.start : child.end])
        children.append((name, xml[done : child.start] + own))
        done = child.end
    for name, own in changes.items():
        if own and name not in dict(children):
            earlier = order[: order.index(name)]
            place = max((n for n, old in enumerate(children, 1) if old[0] in earlier), default=0)
            children.insert(place, (name, own))
    content = "".join(own for _, own in children) + xml[done : node.close]
    return (
        xml
        if content == xml[node.inner : node.close]
        else tree.with_content(xml[: node.inner], content)
    )


def find(node: Node, *path: str) -> Node | None:
    found: Node | None = node
    for name in path:
        found = found and found.first(name)
    return found


def value_of(node: Node | None, name: str = "val") -> str:
    """Return an attribute's value, whatever its prefix."""
    attributes = node.attributes.items() if node else ()
    return next((own for key, own in attributes if key.rpartition(":")[2] == name), "")


def canonical(node: Node) -> str:
    """Return a string that is the same for elements that differ only in how they are written."""
    return f"{node.name}{sorted(node.attributes.items())}({''.join(map(canonical, node.all()))})"


def proofing_tag(lang: str) -> str:
    """Return the language with its likeliest region, as Office names it: `de-DE`, `zh-TW`."""
    full = langcodes.Language.get(lang).maximize()
    script = full.script if full.language in _TWO_SCRIPTS else None
    return "-".join(filter(None, (full.language, script, full.territory)))
