"""Adding elements to an XML file in its own layout, and telling one by its root."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mtfarm.core.documents.document import Document, Later
from mtfarm.core.documents.files import File
from mtfarm.core.documents.xml.tree import Node, parse, with_content
from mtfarm.core.errors import InputError

_ROOT = re.compile(
    r"""(?>(?: \s++ | <\?.*?\?> | <!--.*?--> | <!DOCTYPE [^\[>]*+ (?: \[ .*? \] \s*+ )? > )*)
    < ([\w:.-]++)""",
    re.VERBOSE | re.DOTALL,
)
_REMARK = re.compile(r"[ \t]{0,100}+(?><!--[^\n]{0,500}?-->)(?=[ \t\r]{0,100}+\n)")
_MAX_INDENT = 100


class Edit(NamedTuple):
    start: int
    end: int
    write: Later


def root_name(start: str) -> str | None:
    return found[1] if (found := _ROOT.match(start)) else None


def parse_root(file: File, name: str, format: str) -> tuple[File, Node]:
    """Return the file and its root, which must have this name. `<root/>` gets an end tag."""
    if (root := parse(file.name, file.text)).name != name:
        raise InputError(f"{file.name} is not {format}: its root is <{root.name}>, not <{name}>.")
    if root.inner < root.end:
        return file, root
    opened = with_content(file.text[root.start : root.end], "\n")
    text = file.text[: root.start] + opened + file.text[root.end :]
    return parse_root(replace(file, text=text), name, format)


def write_into(document: Document, target: File) -> None:
    """Make the edits apply to this file. What its encoding lacks becomes a character reference."""
    document.write_into(target)
    document.encode = partial(target.encode, errors="xmlcharrefreplace")


def gap_before(text: str, place: int) -> str:
    """Return the line break and the indent before this place, or the spaces if it has no break."""
    before = text[max(place - _MAX_INDENT, 0) : place]
    return before[len(before.rstrip(" \t").removesuffix("\n")) :]


def place_after(text: str, node: Node) -> int:
    """Return where a following element can go, which is past a comment that ends the line."""
    return remark.end() if (remark := _REMARK.match(text, node.end)) else node.end


def spliced(text: str, node: Node, edits: Iterable[Edit]) -> Later:
    """Return a copy of the element with these edits, which may go into another file."""
    ordered = sorted(edits, key=lambda edit: edit[:2])

    def write() -> str:
        pieces, done = [], node.start
        for start, end, later in ordered:
            pieces += [text[done:start], later()]
            done = end
        return "".join([*pieces, text[done : node.end]])

    return write


def insertion(place: int, gap: str, element: Later) -> Edit:
    return Edit(place, place, lambda: gap + element())
