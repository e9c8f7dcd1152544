"""The messages of a Qt Linguist file, read and written as Qt's own tools do."""

import re
from dataclasses import dataclass

from mtfarm.core.documents.files import File
from mtfarm.core.documents.xml.edits import parse_root
from mtfarm.core.documents.xml.tree import CONTROL, Node

#: Parts the longer wordings of a text from the shorter ones.
VARIANT = "\x9c"

_BYTE = re.compile(r"x([0-9a-fA-F]{1,4})|([0-9]{1,5})")
_WRITTEN = {code: f'<byte value="x{code:x}"/>' for code in range(1, 32) if chr(code) not in "\t\n"}
_WRITTEN |= str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"})


@dataclass(frozen=True, slots=True)
class Unit:
    """A `<message>`."""

    node: Node
    #: Its place in the file, from 1.
    number: int
    #: The name of its `<context>`, and after a `|` its disambiguation, if it has one.
    context: str
    source: str
    translation: Node | None

    @property
    def key(self) -> tuple[str, str]:
        return ("", own) if (own := self.node.get("id")) else (self.context, self.source)

    @property
    def is_plural(self) -> bool:
        return self.node.get("numerus") == "yes"

    @property
    def state(self) -> str:
        """`unfinished`, `vanished` or `obsolete`, or nothing if it is finished."""
        return self.translation.get("type") if self.translation else "unfinished"

    @property
    def is_retired(self) -> bool:
        return self.state in ("vanished", "obsolete")

    @property
    def forms(self) -> list[Node]:
        """The elements that hold its translations."""
        if not self.translation:
            return []
        return self.translation.all("numerusform") or [self.translation]

    @property
    def targets(self) -> list[str]:
        """The text of each form, which is empty if it is blank."""
        return [text if (text := text_of(form)).strip() else "" for form in self.forms]


class Catalogue:
    """A file's `contexts`, each with its name and its units."""

    def __init__(self, file: File) -> None:
        self.file, self.root = parse_root(file, "TS", "a Qt Linguist file")
        self.language = self.root.get("language").strip()
        self.contexts: list[tuple[Node, str, list[Unit]]] = []
        self.units: list[Unit] = []
        for context in self.root.all("context"):
            name, first = text_of(context.first("name")), len(self.units)
            for node in context.all("message"):
                comment, source = text_of(node.first("comment")), text_of(node.first("source"))
                own = f"{name}|{comment}" if comment else name
                number = len(self.units) + 1
                self.units.append(Unit(node, number, own, source, node.first("translation")))
            self.contexts.append((context, name, self.units[first:]))

    def copy(self, node: Node) -> str:
        return self.file.text[node.start : node.end]


def text_of(node: Node | None) -> str:
    """Return an element's text. Of several length variants, that is the first."""
    if not node:
        return ""
    if variants := node.all("lengthvariant"):
        return next(filter(None, map(text_of, variants)), "")
    return "".join(part if isinstance(part, str) else _byte(part) for part in node.children)


def written(text: str) -> str:
    """Return a text as an element's content."""
    return CONTROL.sub(" ", text.translate(_WRITTEN))


def _byte(node: Node) -> str:
    found = _BYTE.fullmatch(node.get("value"))
    code = (int(found[1], 16) if found[1] else int(found[2])) if found else 0
    return chr(code) if code and not 0xD800 <= code < 0xE000 else ""
