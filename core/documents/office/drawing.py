"""DrawingML's paragraphs, which are those of slides, notes, charts and SmartArt."""

import re

from mtfarm.core.documents.office.paragraphs import Kind, Piece, Run, text_pieces
from mtfarm.core.documents.office.parts import XmlPart, canonical, proofing_tag
from mtfarm.core.documents.xml import tree
from mtfarm.core.documents.xml.tree import Node
from mtfarm.core.text.languages import is_right_to_left

#: The attributes of a run that do not show.
_UNSEEN = {"lang", "altLang", "dirty", "err", "noProof", "smtClean", "smtId", "bmk", "kumimoji"}
_KINDS: dict[str, Kind] = {"br": "break", "pPr": "hidden", "endParaRPr": "hidden"}
_PARAGRAPH_PROPERTIES = re.compile(r"pPr|lvl\dpPr")
_MIRRORED = {"l": "r", "r": "l"}
_MISSPELLED = re.compile(r"""\serr=["'](?:1|true)["']""")


class Drawing:
    def __init__(self, langs: tuple[str, str]) -> None:
        self._tag, self._is_rtl = proofing_tag(langs[1]), is_right_to_left(langs[1])
        self._turns = is_right_to_left(langs[0]) != self._is_rtl

    def declare(self, part: XmlPart, node: Node, parent: Node) -> None:
        """Make any language or direction that this element sets the target's."""
        values = {}
        if node.name in ("rPr", "endParaRPr", "defRPr") and node.get("lang"):
            values["lang"] = self._tag
        elif self._turns and (node.name == "tblPr" or _PARAGRAPH_PROPERTIES.fullmatch(node.name)):
            values["rtl"] = str(int(self._is_rtl))
            if node.get("algn") in _MIRRORED:  # Unlike Word's, these sides are the page's.
                values["algn"] = _MIRRORED[node.get("algn")]
        if values:
            part.set_attributes(node, values.copy)

    def direction(self, part: XmlPart, paragraph: Node) -> str:
        """Return the properties that a paragraph without any needs."""
        return f'<{part.prefix(paragraph.start)}pPr rtl="1"/>' * (self._turns and self._is_rtl)

    def pieces(self, part: XmlPart, paragraph: Node) -> list[Piece]:
        pieces: list[Piece] = []
        for node in paragraph.all():
            if node.name != "r":
                pieces.append(Piece(_KINDS.get(node.name, "word"), node.start, node.end))
            elif text := node.first("t"):
                properties = node.first("rPr")
                end = properties.end if properties else node.inner
                pieces += text_pieces(
                    "".join(text.itertext()), Run(node.start, node.inner, end, _look(properties))
                )
        return pieces

    def write(self, part: XmlPart, pieces: list[Piece]) -> str:
        return "".join(self._written(part, piece) for piece in pieces)

    def _written(self, part: XmlPart, piece: Piece) -> str:
        if not (run := piece.run):
            return part.copy(piece.start, piece.end)
        prefix = part.prefix(run.start)
        properties = part.copy(run.inner, run.content).strip() or f"<{prefix}rPr/>"
        tag, end, rest = _MISSPELLED.sub("", properties).partition(">")
        properties = tree.with_attributes(tag + end, {"lang": self._tag}) + rest
        text = tree.with_content(f"<{prefix}t>", tree.escape(piece.text))
        return tree.with_content(part.text[run.start : run.inner], properties + text)


def _look(properties: Node | None) -> frozenset[str]:
    if not properties:
        return frozenset()
    shown = (f"{key}={own}" for key, own in properties.attributes.items() if key not in _UNSEEN)
    children = (canonical(child) for child in properties.all() if child.name != "rtl")
    return frozenset([*shown, *children])
