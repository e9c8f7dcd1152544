"""WordprocessingML's paragraphs: their runs, the elements round those, and writing them again."""

import re
from collections.abc import Iterator
from itertools import groupby

from mtfarm.core.documents.office.fields import computes, with_fields
from mtfarm.core.documents.office.paragraphs import Kind, Piece, Run, text_pieces
from mtfarm.core.documents.office.parts import XmlPart, find, value_of
from mtfarm.core.documents.office.properties import Properties
from mtfarm.core.documents.xml import tree
from mtfarm.core.documents.xml.tree import Node

DELETIONS = {"del", "moveFrom"}

_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
_CONTAINERS |= {"fldSimple", "sdt"}
#: The properties that come first in a container.
_HEADS = {"smartTagPr", "customXmlPr", "fldData"}
#: The content controls whose text Word makes from their data.
_COMPUTED_CONTROLS = ("date", "checkbox", "citation", "bibliography", "equation")
_RANGE = re.compile(r"(\w+)(Start|End)")

#: What describes only the source's own words and lines.
_DROPPED = {"proofErr", "lastRenderedPageBreak", "softHyphen", "rPr"}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("tab", "ptab"), "tab"),
    **dict.fromkeys(("br", "cr"), "break"),
    **dict.fromkeys(("sym", "object", "oMath", "pgNum"), "word"),
    **dict.fromkeys(("footnoteReference", "endnoteReference", "footnoteRef", "endnoteRef"), "mark"),
    **dict.fromkeys(("drawing", "pict", "AlternateContent", "oMathPara"), "mark"),
}
_SYMBOL_FONT = re.compile(r"Symbol|Webdings|Wingdings(?: \d)?")
_NO_BREAK_HYPHEN = "\u2011"
_SPACES = " \t\r\n"

#: A drop cap has at most this many characters.
_DROP_CAP = 3


def is_computed(node: Node) -> bool:
    """Whether this is a simple field or a content control whose text Word works out."""
    if node.name == "fldSimple":
        return computes(value_of(node, "instr"))
    properties = node.first("sdtPr") if node.name == "sdt" else None
    if not properties or properties.first("showingPlcHdr"):
        return False
    return bool(properties.all(*_COMPUTED_CONTROLS))


def is_drop_cap(paragraph: Node, pieces: list[Piece]) -> bool:
    framed = value_of(find(paragraph, "pPr", "framePr"), "dropCap") in ("drop", "margin")
    return framed and 0 < sum(len(piece.text) for piece in pieces) <= _DROP_CAP


class Word:
    def __init__(self, langs: tuple[str, str]) -> None:
        self._properties = Properties(langs)
        self.declare, self.direction = self._properties.declare, self._properties.direction

    def pieces(self, part: XmlPart, paragraph: Node) -> list[Piece]:
        return with_fields(part, self._pieces(part, paragraph.all(), None))

    def write(self, part: XmlPart, pieces: list[Piece]) -> str:
        pieces = [own for piece in pieces for own in piece.members or [piece]]
        text = "".join(piece.text or "\t" * (piece.kind in ("tab", "break")) for piece in pieces)
        flags, written = iter(self._properties.flags(text)), []
        for piece in pieces:
            if piece.run and (piece.kind == "text" or piece.text):
                for flag, own in groupby(piece.text, lambda _: next(flags)):
                    written.append(self._text_run(part, piece.run, "".join(own), flag))
                continue
            if piece.kind in ("tab", "break"):
                next(flags)
            xml = part.copy(piece.start, piece.end)
            if run := piece.run:
                properties = part.copy(run.inner, run.content)
                xml = tree.with_content(part.text[run.start : run.inner], properties + xml)
            written.append(xml)
        return "".join(written)

    def _pieces(self, part: XmlPart, nodes: list[Node], run: Run | None) -> Iterator[Piece]:
        """Yield the pieces of a paragraph's or a container's children, or else of this run's."""
        for node in nodes:
            name = node.name
            if name == "r":
                yield from self._run(part, node)
            elif run and name == "t":
                kept = node.get("xml:space", "preserve" * part.keeps_spaces) == "preserve"
                text = "".join(node.itertext())
                yield from text_pieces(text if kept else text.strip(_SPACES), run)
            elif run and name == "noBreakHyphen":
                yield from text_pieces(_NO_BREAK_HYPHEN, run)
            elif name == "ruby":  # A reading belongs to the source's own letters.
                for base in node.all("rubyBase"):
                    yield from self._pieces(part, base.all(), None)
            elif name in _CONTAINERS:
                yield from self._container(part, node)
            elif name not in _DROPPED:
                yield _code(node, run)

    def _run(self, part: XmlPart, node: Node) -> Iterator[Piece]:
        children, properties = node.all(), node.first("rPr")
        font = value_of(find(node, "rPr", "rFonts"), "ascii")
        # Letters in a symbol font are pictures, and a note's own mark is no word.
        if any(value_of(own, "customMarkFollows") in ("1", "true", "on") for own in children):
            yield Piece("mark", node.start, node.end)
        elif _SYMBOL_FONT.fullmatch(font) and node.first("t"):
            yield Piece("word", node.start, node.end)
        else:
            end = properties.end if properties and properties is children[0] else node.inner
            run = Run(node.start, node.inner, end, self._properties.look(part, properties))
            yield from self._pieces(part, children, run)

    def _container(self, part: XmlPart, node: Node) -> Iterator[Piece]:
        content = node.first("sdtContent") if node.name == "sdt" else node
        children = [own for own in content.all() if own.name not in _HEADS] if content else []
        if is_computed(node) or not children:
            shows = children or node.name == "fldSimple"
            yield Piece("word" if shows else "hidden", node.start, node.end)
            return
        yield Piece("open", node.start, children[0].start, key=f"<{node.start}")
        yield from self._pieces(part, children, None)
        yield Piece("close", children[-1].end, node.end, key=f"<{node.start}")

    def _text_run(self, part: XmlPart, run: Run, text: str, flag: str) -> str:
        prefix = part.prefix(run.start)
        properties = part.copy(run.inner, run.content).strip()
        texts = [_text_element(prefix, own) for own in text.split(_NO_BREAK_HYPHEN)]
        content = f"<{prefix}noBreakHyphen/>".join(texts)
        properties = self._properties.of_run(properties, prefix, flag)
        return tree.with_content(part.text[run.start : run.inner], properties + content)


def _code(node: Node, run: Run | None) -> Piece:
    piece = Piece(_KINDS.get(node.name, "hidden"), node.start, node.end, run)
    if node.name == "fldChar":
        piece.key, piece.fixed = value_of(node, "fldCharType"), True
    elif node.name == "instrText":
        piece.key, piece.fixed = "".join(["=", *node.itertext()]), True
    elif half := _RANGE.fullmatch(node.name):
        piece.kind = "open" if half[2] == "Start" else "close"
        piece.key = half[1] + value_of(node, "id")
    elif node.first("anchor") or find(node, "Choice", "drawing", "anchor"):
        piece.kind = "hidden"  # It floats, so it is only tied to this place.
    return piece


def _text_element(prefix: str, text: str) -> str:
    """Return the element for a text. Without `xml:space`, Word would drop its outer spaces."""
    text = tree.escape(text)
    space = ' xml:space="preserve"' * (text != " ".join(text.split()))
    return text and tree.with_content(f"<{prefix}t{space}>", text)
