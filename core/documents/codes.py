"""The inline elements of TMX and XLIFF, which have much the same names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mtfarm.core.documents.inline import Code, Inline, Part
from mtfarm.core.documents.tree import Node
from mtfarm.core.text.tags import code_key, native_code, parse_code

_ENCLOSING = {"g", "pc", "hi", "mrk"}


def parts_of(node: Node) -> list[Part]:
    """Return an element's text and codes. The content of a code, such as `<bpt>`, is not text.

    A start and its end get the start's key, whatever says that they belong together.
    """
    found = list(_parts(node))
    parts = [part for part, _ in found]
    ended = {kind for part, kind in found if isinstance(part, Code) and part.role == "close"}
    opened: dict[str, list[tuple[int, Code]]] = {}
    for number, (part, kind) in enumerate(found):
        if not isinstance(part, Code) or not kind:
            continue
        if kind[0] == "<":  # A placeholder is half of a pair only if it has a partner.
            parts[number] = replace(part, role="alone")
        if part.role == "open":
            # Some tools number a start and its end apart, so the end names no start.
            opened.setdefault(kind if kind in ended or kind[0] == "<" else "", []).append(
                (number, part)
            )
        elif starts := opened.get(kind) or (kind[0] != "<" and opened.get("")):
            place, start = starts.pop()
            parts[place], parts[number] = start, replace(part, key=start.key)
    return parts


def _parts(node: Node) -> Iterator[tuple[Part, str]]:
    """Yield each text and code. A separate start or end comes with what names its pair."""
    # TMX pairs codes by `i`, and matches them with the other language's by `x`.
    matched = {code.get("i"): code.get("x") for code in node.all("bpt") if code.get("x")}
    for child in node.children:
        if isinstance(child, str):
            yield child, ""
            continue
        key = code_key(child.name, child.attributes)
        key = matched.get(key, key) if child.get("i") else key
        code = Code(child.start, child.end, "alone", key, child.get("canReorder", "yes") != "yes")
        kept = child.get("translate") == "no" or child.get("mtype") == "protected"
        content = "".join(text for text in child.children if isinstance(text, str))
        if child.name in _ENCLOSING and child.children and not kept:
            yield replace(code, end=child.inner, role="open"), ""
            yield from _parts(child)
            yield replace(code, start=child.close, role="close"), ""
        elif child.name not in _ENCLOSING and (
            half := parse_code(child.name, child.attributes, content)
        ):
            yield replace(code, role="close" if half[1] else "open"), half[0]
        elif native_code(child.attributes, content).startswith("<wbr"):
            # An empty pair, unlike a lone code, does not part the word that it is in.
            yield replace(code, role="open"), ""
            yield replace(code, start=child.end, role="close"), ""
        else:
            yield code, ""


def insert_original_data(node: Node, data: dict[str, Sequence[Node | str]]) -> None:
    """Give each `<ph>` of XLIFF 2 the content that it refers to, as it has in version 1."""
    for child in node.all():
        if child.name == "ph":
            child.children = data.get(child.get("dataRef"), [])
        else:
            insert_original_data(child, data)


def pair_of(source: Node, target: Node) -> tuple[str, str]:
    """Return the source and target as text, with the same tag for a code on both sides."""
    ours = Inline(parts_of(source))
    return ours.text, Inline(parts_of(target), ours).text
