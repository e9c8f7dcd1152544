"""DOCX and PPTX (ECMA-376, transitional and strict): finding the texts in a package's parts."""

import re
from collections.abc import Callable
from functools import partial

from mtfarm.core.documents.document import Document, Later, has_words
from mtfarm.core.documents.office.drawing import Drawing
from mtfarm.core.documents.office.package import MAX_XML_BYTES, Package, unpack
from mtfarm.core.documents.office.paragraphs import Paragraph, Piece
from mtfarm.core.documents.office.parts import XmlPart, find, value_of
from mtfarm.core.documents.office.word import DELETIONS, Word, is_computed, is_drop_cap
from mtfarm.core.documents.segments.inline import Code, Inline
from mtfarm.core.documents.segments.outlines import Segment
from mtfarm.core.documents.xml import tree
from mtfarm.core.documents.xml.tree import Node
from mtfarm.core.errors import InputError

__all__ = ["mark_up", "recognizes", "unpack"]

MAX_SEGMENTS = 400_000

#: The attributes that people read, by their elements.
_ATTRIBUTES = {
    **dict.fromkeys(("docPr", "cNvPr"), ("title", "descr")),
    **dict.fromkeys(("shape", "rect", "roundrect", "oval", "line", "group"), ("title", "alt")),
    **dict.fromkeys(("tblCaption", "tblDescription"), ("val",)),
    **dict.fromkeys(("hyperlink", "hlinkClick"), ("tooltip",)),
    "textpath": ("string",),
    "listItem": ("displayText",),
    "section": ("name",),
}
#: The elements whose paragraphs are DrawingML's, in whichever part they are.
_TEXT_BODIES = {"txBody", "rich", "txPr", "t"}
#: The elements under which a chart has its labels.
_LABELS = {"strCache", "strLit", "multiLvlStrCache", "txData", "strDim"}
_WORD_ROOTS = {"document", "glossaryDocument", "hdr", "ftr", "footnotes", "endnotes", "comments"}
_WORD_ROOTS |= {"styles", "numbering"}
_TEMPLATES = {"sldLayout", "sldMaster", "notesMaster", "handoutMaster"}
_MATH = {"oMath", "oMathPara"}

_PICTURE_FILE = re.compile(r"(?i)\.(?:png|jpe?g|gif|bmp|tiff?|svg|[ew]mf|webp)\Z")
_LIST_NUMBER = re.compile(r"(%\d)")


def recognizes(name: str, start: bytes) -> bool:
    """Whether this is a document, and not the lock file that Office keeps beside an open one."""
    return not name.startswith("~$")


def mark_up(document: Document) -> None:
    assert isinstance(document.file, Package)
    reader = _Reader(document)
    for start, file in document.file.parts():
        reader.read(part := XmlPart(file.name, file.text))
        document.edit(start, start + len(file.text), part.render)


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document, self._part = document, XmlPart("", "")
        self._word, self._drawing = Word(document.langs), Drawing(document.langs)
        #: The size of the runs' properties, once each piece has its own copy.
        self._formatting = 0
        self._paragraphs: list[Paragraph] = []
        self._is_template = False
        #: The paragraph that holds only the next one's first letter, and its pieces.
        self._drop_cap: tuple[Node, list[Piece]] | None = None

    def read(self, part: XmlPart) -> None:
        root, self._part, self._drop_cap = part.parse(), part, None
        self._is_template = root.name in _TEMPLATES
        self._visit(root, root, self._word if root.name in _WORD_ROOTS else self._drawing, True)

    def _visit(self, node: Node, parent: Node, dialect: Word | Drawing, translates: bool) -> None:
        name, first = node.name, len(self._paragraphs)
        if name in DELETIONS or name in _MATH or name.endswith("PrChange"):
            return
        if name == "altChunk":
            raise InputError(
                f"{self._document.file.name} has text in another format inside it (altChunk). "
                "Open it in Word and save it, which converts that text."
            )
        if name in _TEXT_BODIES or name == "txbxContent":
            dialect = self._drawing if name in _TEXT_BODIES else self._word
        translates = translates and not (is_computed(node) or self._is_prompt(node))
        dialect.declare(self._part, node, parent)
        if name == "p" or (name in ("Choice", "Fallback") and node.first("r")):
            self._paragraph(node, dialect, translates)
        elif translates:
            self._other_text(node, parent)
        for child in node.all():
            self._visit(child, node, dialect, translates)
        if name == "sdt":
            self._unbind(node, self._paragraphs[first:])

    def _check_size(self) -> None:
        if len(self._document.lines) > MAX_SEGMENTS or self._formatting > 2 * MAX_XML_BYTES:
            raise InputError(
                f"{self._document.file.name} is over the limit of {MAX_SEGMENTS:,} segments, or of "
                f"{2 * MAX_XML_BYTES // 10**6} MB of formatting in their translations. Split it."
            )

    def _is_prompt(self, node: Node) -> bool:
        """Whether it is a layout's stock "Click to edit", which no slide shows."""
        holder = self._is_template and node.name == "sp" and find(node, "nvSpPr", "nvPr", "ph")
        if not holder or holder.get("hasCustomPrompt") in ("1", "true"):
            return False
        return holder.get("type") not in ("hdr", "ftr")

    def _paragraph(self, node: Node, dialect: Word | Drawing, translates: bool) -> None:
        part, cap, self._drop_cap = self._part, self._drop_cap, None
        pieces = dialect.pieces(part, node) if translates else []
        self._formatting += sum(own.run.content - own.run.start for own in pieces if own.run)
        self._check_size()
        if is_drop_cap(node, pieces):
            self._drop_cap = node, pieces
            return
        initial = "".join(piece.text for piece in cap[1]) if cap else ""
        paragraph = Paragraph(self._document, part.text, pieces, initial)
        if cap:
            self._write(cap[0], dialect, partial(paragraph.drop_cap, cap[1]))
        if paragraph.segments:
            self._paragraphs.append(paragraph)
        self._write(node, dialect, paragraph.translated if paragraph.segments else None)

    def _write(
        self, node: Node, dialect: Word | Drawing, pieces: Callable[[], list[Piece]] | None
    ) -> None:
        """Give the paragraph these pieces, unless there are none, and any direction it lacks."""
        part = self._part
        added = "" if node.name != "p" or node.first("pPr") else dialect.direction(part, node)
        if pieces or added:
            part.fill(node, partial(_content, part, dialect, added, pieces, node.inner, node.close))

    def _unbind(self, control: Node, paragraphs: list[Paragraph]) -> None:
        """Free a translated content control from its data, which Word would put back on opening."""
        binding = find(control, "sdtPr", "dataBinding")
        if binding and paragraphs and not find(control, "sdtPr", "showingPlcHdr"):
            self._part.rewrite(binding, lambda xml: xml * all(p.is_same() for p in paragraphs))

    def _other_text(self, node: Node, parent: Node) -> None:
        if node.name in _LABELS:
            self._labels(node)
        elif (parent.name, node.name) in (("cm", "text"), ("tx", "v")):
            self._plain(node)
        elif node.name == "lvlText" and value_of(parent.first("numFmt")) != "bullet":
            self._attributes(node, ("val",), self._ask_numbered)
        elif node.name in _ATTRIBUTES:
            self._attributes(node, _ATTRIBUTES[node.name], self._ask)

    def _labels(self, node: Node) -> None:
        for child in node.all():
            self._labels(child)
        if node.name in ("v", "pt") and not node.all():
            self._plain(node)

    def _plain(self, node: Node) -> None:
        if has_words(text := "".join(node.itertext())):
            new, written = self._ask(text), self._part.text[node.inner : node.close]
            self._part.fill(node, lambda: written if new() == text else tree.escape(new()))

    def _attributes(self, node: Node, names: tuple[str, ...], ask: Callable[[str], Later]) -> None:
        asked = {
            key: (text, ask(text))
            for key, text in node.attributes.items()
            if key.rpartition(":")[2] in names
            if has_words(text) and not _PICTURE_FILE.search(text)
        }
        if asked:
            self._part.set_attributes(node, lambda: _changed(asked))

    def _ask(self, text: str) -> Later:
        self._check_size()
        document = self._document
        if document.outline is not None and has_words(text):
            document.outline.append(Segment("a label", None, text, {}))
        return document.ask(text)

    def _ask_numbered(self, label: str) -> Later:
        """Request a list's label, such as `Chapter %1`, with its numbers as codes."""
        texts = _LIST_NUMBER.split(label)
        inline = Inline([Code(0, 0, key=own) if n % 2 else own for n, own in enumerate(texts)])
        new = self._ask(inline.text)
        return lambda: inline.restore(new(), lambda own: own if isinstance(own, str) else own.key)


def _changed(asked: dict[str, tuple[str, Later]]) -> dict[str, str]:
    return {key: tree.CONTROL.sub(" ", new()) for key, (old, new) in asked.items() if new() != old}


def _content(
    part: XmlPart,
    dialect: Word | Drawing,
    added: str,
    pieces: Callable[[], list[Piece]] | None,
    start: int,
    end: int,
) -> str:
    new = pieces() if pieces else None
    return added + (dialect.write(part, new) if new else part.copy(start, end))
