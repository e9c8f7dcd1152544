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
    stale = [node for segment, node in _own_nodes(unit) if segment in drafted]
    text, holder = xliff.file.text, unit.node.first("matches")
    indent = _space_before(text, unit.node.all()[0])

    def elements(name: str) -> list[str]:
        found = ((segment, match) for segment, later in drafted.items() if (match := later()))
        return [_element(xliff, name, unit, *own) for own in found]

    def module() -> str:
        if not (own := "".join(elements("mtc:match"))):
            return ""
        return f'{indent}<mtc:matches xmlns:mtc="{_MODULE}">{own}</mtc:matches>'

    def beside(name: str, indent: str) -> str:
        return "".join(indent + own for own in elements(name))

    if not xliff.version_2:
        last = unit.node.all("source", "seg-source", "target")[-1]
        name = _prefix(text, unit.node) + "alt-trans"
        document.edit(last.end, last.end, partial(beside, name, indent))
    elif holder and set(holder.all()) - set(stale):
        name = _prefix(text, holder) + "match"
        document.edit(holder.close, holder.close, partial(beside, name, ""))
    else:
        document.edit(unit.node.inner, unit.node.inner, module)
        stale = [holder] if holder else []
    for node in stale:
        document.edit(node.start - len(_space_before(text, node)), node.end, str)


def shown_matches(unit: Unit) -> dict[Segment, NearMatch]:
    """Return the matches that `show_matches` wrote for a unit's segments."""
    found = {}
    for segment, node in _own_nodes(unit):
        percent, sides = node.get("similarity") or node.get("match-quality"), node.all()
        if percent.isdecimal() and len(percent) < 4 and len(sides) == 2:
            source, target = ("".join(side.itertext()) for side in sides)
            found[segment] = NearMatch(source, target, int(percent) / 100)
    return found


def id_of(unit: Unit, segment: Segment) -> str:
    """Return the id by which a match of version 2 refers to its segment, which may lack one yet."""
    return segment.entry.get("id") or f"{_ORIGIN}{segment.entry.start - unit.node.start}"


def _own_nodes(unit: Unit) -> list[tuple[Segment, Node]]:
    """Return the unit's matches that mtfarm wrote, each after its segment."""
    if holder := unit.node.first("matches"):
        key, nodes = "ref", holder.all()
        segments = {f"#{id_of(unit, own)}": own for own in unit.segments}
    else:
        key, nodes = "mid", unit.node.all("alt-trans")
        segments = {own.source.get("mid"): own for own in unit.segments}
    ours = (node for node in nodes if node.get("origin") == _ORIGIN)
    return [(segments[node.get(key)], node) for node in ours if node.get(key) in segments]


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


def _space_before(text: str, node: Node) -> str:
    before = text[max(node.start - 200, 0) : node.start]
    return before[len(before.rstrip()) :]
