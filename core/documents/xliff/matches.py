"""Showing a draft's near match in XLIFF: as `<alt-trans>`, or in version 2 by the matches module.

Those that mtfarm wrote have its name as their `origin`, and are replaced with their drafts.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.xliff.units import Segment, Unit, Xliff
from mtfarm.core.documents.xml.tree import Node, escape, name_in, with_attributes
from mtfarm.core.text.similarity import NearMatch

#: Gives a draft's match, once the memory has been asked.
LaterMatch = Callable[[], NearMatch | None]

_ORIGIN, _MODULE = "mtfarm", "urn:oasis:names:tc:xliff:matches:2.0"

#: A memory's inline codes, which mean nothing in another file.
_CODE = re.compile(r"</?g\d+>|<x\d+/>")


def show_matches(
    document: Document, xliff: Xliff, unit: Unit, drafted: Mapping[Segment, LaterMatch]
) -> None:
    """Register the edits that give these segments of a unit their matches, and no earlier ones."""
    stale = [node for segment in drafted for node in _own_nodes(unit, segment)]
    text, holder = xliff.file.text, unit.node.first("matches")

    def remove(node: Node, after: int) -> None:
        document.edit(after + len(text[after : node.start].rstrip()), node.end, str)

    def elements(name: str) -> list[str]:
        found = ((segment, match) for segment, later in drafted.items() if (match := later()))
        return [_element(xliff, name, unit, *own) for own in found]

    def module() -> str:
        if not (own := "".join(elements("mtc:match"))):
            return ""
        return f'{_indent(text, unit)}<mtc:matches xmlns:mtc="{_MODULE}">{own}</mtc:matches>'

    def beside(name: str, indent: str) -> str:
        return "".join(indent + own for own in elements(name))

    if not xliff.version_2:
        last = unit.node.all("source", "seg-source", "target")[-1]
        name, indent = _prefix(text, unit.node) + "alt-trans", _indent(text, unit)
        document.edit(last.end, last.end, partial(beside, name, indent))
    elif holder and set(holder.all()) - set(stale):
        name = _prefix(text, holder) + "match"
        document.edit(holder.close, holder.close, partial(beside, name, ""))
    else:
        document.edit(unit.node.inner, unit.node.inner, module)
        stale = [holder] if holder else []
    for node in stale:
        remove(node, unit.node.inner)


def shown_match(unit: Unit, segment: Segment) -> NearMatch | None:
    """Return the match that `show_matches` wrote for a segment."""
    for node in _own_nodes(unit, segment):
        percent, sides = node.get("similarity") or node.get("match-quality"), node.all()
        if percent.isdecimal() and len(percent) < 4 and len(sides) == 2:
            source, target = ("".join(side.itertext()) for side in sides)
            return NearMatch(source, target, int(percent) / 100)
    return None


def id_of(unit: Unit, segment: Segment) -> str:
    """Return the id by which a match of version 2 refers to its segment, which may lack one yet."""
    return segment.entry.get("id") or f"{_ORIGIN}{segment.entry.start - unit.node.start}"


def _own_nodes(unit: Unit, segment: Segment) -> list[Node]:
    if holder := unit.node.first("matches"):
        nodes = [own for own in holder.all() if own.get("ref") == f"#{id_of(unit, segment)}"]
    else:
        mid = segment.source.get("mid")
        nodes = [own for own in unit.node.all("alt-trans") if own.get("mid") == mid]
    return [own for own in nodes if own.get("origin") == _ORIGIN]


def _element(xliff: Xliff, name: str, unit: Unit, segment: Segment, match: NearMatch) -> str:
    values: dict[str, str | None]
    if xliff.version_2:
        values = {"ref": f"#{id_of(unit, segment)}", "similarity": str(match.percent), "type": "tm"}
    else:
        values = {"mid": segment.source.get("mid") or None, "match-quality": str(match.percent)}
    prefix = _prefix(xliff.file.text, unit.node)
    sides = "".join(
        f"<{prefix}{side}>{escape(_CODE.sub('', text))}</{prefix}{side}>"
        for side, text in (("source", match.source), ("target", match.target))
    )
    return f"{with_attributes(f'<{name}>', values | {'origin': _ORIGIN})}{sides}</{name}>"


def _prefix(text: str, node: Node) -> str:
    return name_in(text[node.start : node.inner]).removesuffix(node.name)


def _indent(text: str, unit: Unit) -> str:
    """Return the line break and spaces before the unit's first element."""
    before = text[unit.node.inner : unit.node.all()[0].start]
    return before[len(before.rstrip()) :]
