"""The inline elements of TMX and XLIFF, which have much the same names."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mtfarm.core.documents.segments.inline import Code, Inline, Part
from mtfarm.core.documents.xml.tree import Node
from mtfarm.core.text.tags import code_key, native_code, parse_code

_ENCLOSING = {"g", "pc", "hi", "mrk"}
_ANNOTATIONS = {"mrk", "sm", "em"}
_HALVES = {"sc", "ec", "sm", "em"}

#: The `mtype`s of the tracked changes, comments and bookmarks of Trados and memoQ.
_EDITORS_MARKS = ("x-sdl-", "x-mq-tc")


class Marker(NamedTuple):
    """An `<sm>` that says whether the text up to its `<em>` is translated."""

    id: str
    translates: bool
    #: The marker that was in force before it.
    outer: "Marker | None" = None

    def after(self, node: Node) -> "Marker":
        """Return the marker that is in force after this element."""
        if node.name == "sm" and node.get("translate"):
            return Marker(node.get("id"), node.get("translate") == "yes", self)
        if node.name == "em" and self.outer and node.get("startRef") == self.id:
            return self.outer
        return self


TRANSLATED = Marker("", True)


def parts_of(
    node: Node, marker: Marker = TRANSLATED, annotations: Container[str] | None = None
) -> list[Part]:
    """Return an element's text and codes. The content of a code, such as `<bpt>`, is not text.

    A start and its end get the start's key, whatever says that they belong together. `marker` is
    in force where the element starts. `annotations` has the keys of the only ones that count.
    """
    found = list(_Walk(marker, annotations).parts(node))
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


class _Walk:
    """Yields each text and code. A separate start or end comes with what names its pair."""

    def __init__(self, marker: Marker, annotations: Container[str] | None) -> None:
        self._marker, self._annotations = marker, annotations

    def parts(self, node: Node) -> Iterator[tuple[Part, str]]:
        # TMX pairs codes by `i`, and matches them with the other language's by `x`.
        matched = {code.get("i"): code.get("x") for code in node.all("bpt") if code.get("x")}
        done, kept, texts = node.inner, _kept_spans(node), list[str]()
        inside: Code | None = None
        for child in node.children:
            if isinstance(child, str):
                texts.append(child)
                continue
            if not inside:
                yield from self._text("".join(texts), done, child.start)
            texts, done, key = [], child.end, code_key(child.name, child.attributes)
            if inside:
                inside = None if child.end == inside.end else inside
            elif (code := kept.get(child)) and self._counts(child, key):
                yield (inside := code), ""
            else:
                yield from self._element(child, matched.get(key, key) if child.get("i") else key)
        yield from self._text("".join(texts), done, node.close)

    def _text(self, text: str, start: int, end: int) -> Iterator[tuple[Part, str]]:
        if text:
            yield text if self._marker.translates else Code(start, end, "alone", "text", True), ""

    def _counts(self, node: Node, key: str) -> bool:
        if node.get("mtype").startswith(_EDITORS_MARKS):
            return False
        return (
            node.name not in _ANNOTATIONS or self._annotations is None or key in self._annotations
        )

    def _element(self, node: Node, key: str) -> Iterator[tuple[Part, str]]:
        if not self._counts(node, key):
            yield from () if is_deletion(node) else self.parts(node)
            return
        self._marker = self._marker.after(node)
        code = Code(node.start, node.end, "alone", key, node.get("canReorder", "yes") != "yes")
        content = "".join(text for text in node.children if isinstance(text, str))
        if node.name in _ENCLOSING:
            yield from self._enclosing(node, code)
        elif half := parse_code(node.name, node.attributes, content):
            yield replace(code, role="close" if half[1] else "open"), half[0]
        elif native_code(node.attributes, content).startswith("<wbr"):
            # An empty pair, unlike a lone code, does not part the word that it is in.
            yield replace(code, role="open"), ""
            yield replace(code, start=node.end, role="close"), ""
        else:
            yield code, ""

    def _enclosing(self, node: Node, code: Code) -> Iterator[tuple[Part, str]]:
        stated = "no" if node.get("mtype") == "protected" else node.get("translate")
        if not node.children or (stated == "no" and not _has_exception(node)):
            yield code, ""
            return
        outer = self._marker
        self._marker = Marker("", stated == "yes") if stated else outer
        yield replace(code, end=node.inner, role="open"), ""
        yield from self.parts(node)
        yield replace(code, start=node.close, role="close"), ""
        self._marker = outer if stated else self._marker


def _kept_spans(node: Node) -> dict[Node, Code]:
    """Return one code for each `<sm translate="no">` among these children, up to its `<em>`."""
    spans, start, fixed = {}, None, False
    for child in node.all() if node.first("sm") else ():
        if not start:
            kept = child.name == "sm" and child.get("translate") == "no"
            start, fixed = child if kept else None, False
        elif child.name == "em" and child.get("startRef") == start.get("id"):
            spans[start] = Code(start.start, child.end, "alone", start.get("id"), fixed)
            start = None
        elif child.get("translate") == "yes" or _has_exception(child):
            start = None
        else:
            fixed |= child.name in _HALVES
    return spans


def _has_exception(node: Node) -> bool:
    return any(child.get("translate") == "yes" or _has_exception(child) for child in node.all())


def is_deletion(node: Node) -> bool:
    """Whether it holds text that was deleted while changes were tracked."""
    kind = node.get("mtype")
    if kind == "x-mq-tc":
        return any(key.endswith("tctype") and node.get(key) == "del" for key in node.attributes)
    return kind.startswith("x-sdl-") and kind.endswith("deleted")


def insert_original_data(node: Node, data: dict[str, Sequence[Node | str]]) -> None:
    """Give each `<ph>` of XLIFF 2 the content that it refers to, as it has in version 1."""
    for child in node.all():
        if child.name == "ph":
            child.children = data.get(child.get("dataRef"), ())
        else:
            insert_original_data(child, data)


def pair_of(source: Node, target: Node, marker: Marker = TRANSLATED) -> tuple[str, str]:
    """Return the source and target as text, with the same tag for a code on both sides.

    An annotation that only the target has, such as a reviewer's comment, is no code.
    """
    if not (source.all() or target.all()) and marker.translates:
        return "".join(source.itertext()), "".join(target.itertext())
    ours = Inline(parts_of(source, marker))
    theirs = parts_of(target, marker, {code.key for code in ours.codes})
    return ours.text, Inline(theirs, ours).text
