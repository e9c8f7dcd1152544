"""The inline elements of TMX and XLIFF, which have much the same names."""

from collections.abc import Iterator

from mtfarm.core.documents.inline import Code, Inline, Part
from mtfarm.core.documents.tree import Node

_ENCLOSING = {"g", "pc", "hi", "mrk"}
_OPENING, _CLOSING = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}


def parts_of(node: Node) -> Iterator[Part]:
    """Yield an element's text and codes. The content of a code, such as `<bpt>`, is not text."""
    # TMX pairs codes by `i`, and matches them with the other language's by `x`.
    matched = {code.get("i"): code.get("x") for code in node.all("bpt") if code.get("x")}
    for child in node.children:
        if isinstance(child, str):
            yield child
            continue
        key = next(filter(None, map(child.get, ("startRef", "rid", "i", "id", "x"))), child.name)
        key = matched.get(key, key) if child.get("i") else key
        fixed = child.get("canReorder", "yes") != "yes"
        kept = child.get("translate") == "no" or child.get("mtype") == "protected"
        if child.name in _ENCLOSING and child.children and not kept:
            yield Code(child.start, child.inner, "open", key, fixed)
            yield from parts_of(child)
            yield Code(child.close, child.end, "close", key, fixed)
        elif child.name in _OPENING or child.get("pos") in ("begin", "open"):
            yield Code(child.start, child.end, "open", key, fixed)
        elif child.name in _CLOSING or child.get("pos") in ("end", "close"):
            yield Code(child.start, child.end, "close", key, fixed)
        else:
            yield Code(child.start, child.end, "alone", key, fixed)


def pair_of(source: Node, target: Node) -> tuple[str, str]:
    """Return the source and target as text, with the same tag for a code on both sides."""
    ours = Inline(list(parts_of(source)))
    return ours.text, Inline(list(parts_of(target)), ours).text
