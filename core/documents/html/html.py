"""HTML: the text of each block with its inline elements, and the attributes that people read."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from mtfarm.core.documents.document import Document, Later, has_words
from mtfarm.core.documents.html import tokens
from mtfarm.core.documents.html.blocks import segments_of
from mtfarm.core.documents.html.languages import Declarations
from mtfarm.core.documents.html.templates import find_code
from mtfarm.core.documents.html.text import Text
from mtfarm.core.documents.html.tokens import FOREIGN, KEPT, PRE, READING, REFUSED, TOOLTIP, Token
from mtfarm.core.documents.segments.inline import Code, Piece

#: Memory grows with a page's lines, tags and attributes, and little with its embedded pictures.
MAX_MARKS = 2_000_000

#: The elements that end a sentence. Any other may stand inside one, as in a browser.
_BLOCK_NAMES = """
    address area article aside audio base blockquote body canvas caption center col colgroup
    datalist dd details dialog dir div dl dt embed fieldset figcaption figure footer foreignobject
    form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe legend li link listing
    main marquee menu meta nav noembed noframes noscript object ol optgroup option p param plaintext
    pre script search section select style summary table tbody td template text tfoot th thead title
    tr track ul video xmp
"""
BLOCKS = frozenset(_BLOCK_NAMES.split())
_RUBY = {"ruby", "rb", "rt", "rp", "rtc"}
_OPTION_ENDS = {"option", "optgroup", "select", "datalist", "hr"}

_TEXT_ATTRIBUTES = {"alt", "title", "placeholder", "aria-label", "aria-description"}
_TEXT_ATTRIBUTES |= {"aria-placeholder", "aria-roledescription", "aria-valuetext"}
_OWN_ATTRIBUTES = {"option": "label", "optgroup": "label", "track": "label", "th": "abbr"}
_DESCRIPTIONS = re.compile(
    r"keywords|(?:og:|twitter:)?description|(?:og|twitter):(?:title|image:alt)"
)

_SPACES = re.compile(r"[ \t\r\n\f]+")
_XML = re.compile(r"\s*+<\?xml\s")
_EXPONENT = re.compile(r"(?i)(?<=\d)[.,]?<sup(?:\s[^<>]*+)?>[-−\d,]++</sup>")


def mark_up(document: Document) -> None:
    document.file.check_density("\n<{=", "lines, tags and attributes", MAX_MARKS)
    _Reader(document).read()


@dataclass(slots=True)
class _Kept:
    """An element that is being copied, and how many of its name are open."""

    tag: Token
    depth: int = 1


@dataclass(slots=True)
class _Option:
    """An `<option>` without a value, for which a form submits its text."""

    tag: Token
    #: That text as an attribute's value, and the translations that may replace it.
    texts: list[str] = field(default_factory=list)
    edits: list[tuple[int, int, Later]] = field(default_factory=list)


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document, self._text = document, document.file.text
        self._code = list(find_code(self._text))
        self._declarations = Declarations(document)
        name = document.file.name.lower()
        is_xml = ".xhtml" in name or bool(_XML.match(self._text))
        self._page = tokens.Page(self._text, self._code, is_xml, self._declarations.is_foreign)
        #: The block's content so far, and whether its line breaks are mere layout.
        self._pieces: list[Piece] = []
        self._reflow = True
        #: The name in the last tag of a block.
        self._block = "body"
        self._kept: _Kept | None = None
        #: The elements that are open inside a ruby's reading.
        self._in_reading = Counter[str]()
        self._option: _Option | None = None

    def read(self) -> None:
        for token, outer, inner in self._page:
            if token.name in _OPTION_ENDS:
                self._end_option()
            if token.kind == "start":
                self._attributes(token, outer)
            elif token.kind == "text" and self._option:
                self._option.texts += map(self._as_value, self._text_pieces(token.start, token.end))
            if not self._keeps(token, inner):
                self._add(token, inner)
        self._flush()
        self._end_option()
        self._declarations.finish()

    def _keeps(self, token: Token, state: int) -> bool:
        """Whether the token is copied. An inline element that is copied whole becomes one code."""
        kept, is_text = self._kept, token.kind == "text"
        if token.kind == "start" or (is_text and self._text[token.start : token.end].strip()):
            if not state & KEPT:
                if kept:  # It has no end tag, or has text to translate inside.
                    self._kept = None
                    self._flush()
                return False
            if is_text and state & TOOLTIP and not state & (REFUSED | FOREIGN):
                self._patch_text(token.start, token.end, ">")
            if not kept:
                kept = self._kept = _Kept(token, 0)
        if not kept:
            return False
        if token.name and token.name == kept.tag.name:
            kept.depth += (not token.void) if token.kind == "start" else -1
            if not kept.depth:
                self._kept = None
                self._add_code(kept.tag, Code(kept.tag.start, token.end, key=token.name))
        return True

    def _add(self, token: Token, state: int) -> None:
        kind, start, end, name, attributes, void = token
        if kind == "doctype":
            self._declarations.doctype(token)
            self._flush()
        elif kind == "comment":
            is_condition = "[" in self._text[start : start + 6]
            self._add_code(token, Code(start, end, key="!", fixed=is_condition))
        elif name not in BLOCKS and (name in _RUBY or state & READING or self._in_reading[name]):
            # A reading belongs to the source's own letters, so it has no place in a translation.
            self._pieces.append(Piece("", start, end))
            if name and name not in _RUBY and not void:
                self._in_reading[name] += 1 if kind == "start" and state & READING else -1
        elif kind == "text":
            self._add_text(start, end, state)
        elif name == "tspan" and {"x", "y", "dy"} & attributes.keys():  # A row in a picture.
            self._flush()
        else:
            code = Code(start, end, "open" if kind == "start" else "close", name)
            self._add_code(token, Code(start, end, key=name) if void or name == "br" else code)
            if kind == "end" and name == "sup":
                self._join_exponent()
            if kind == "start" and name == "option" and "value" not in attributes:
                self._option = _Option(token)

    def _add_code(self, tag: Token, code: Code) -> None:
        if tag.name in BLOCKS or tag.name.endswith("_"):  # A template may write its name.
            self._flush()
            self._block = tag.name
        else:
            self._pieces.append(Piece.of(code))

    def _add_text(self, start: int, end: int, state: int) -> None:
        for piece in self._text_pieces(start, end):
            if isinstance(piece.part, Code) and piece.part.fixed:
                self._flush()  # Words must not move into or out of a template's condition.
            else:
                self._pieces.append(piece)
                self._reflow &= not state & PRE

    def _text_pieces(self, start: int, end: int) -> Iterator[Piece]:
        """Yield the texts in this part of the page, and the template's codes between them."""
        first, last = (bisect_left(self._code, (at,)) for at in (start, end))
        for code in [*self._code[first:last], None]:
            if start < (stop := code.start if code else end):
                yield Piece(tokens.decoded(self._text[start:stop]), start, stop)
            if code:
                yield Piece(Code(code.start, code.end, fixed=not code.prints), code.start, code.end)
                start = code.end

    def _join_exponent(self) -> None:
        """Make one code of digits that are raised after a number, which they are no part of."""
        if len(pieces := self._pieces[-3:]) == 3 and isinstance(pieces[1].part, str):
            start, end = pieces[0].start, pieces[-1].end
            if any(_EXPONENT.fullmatch(self._text, at, end) for at in (start, start - 1)):
                self._pieces[-3:] = [Piece(Code(start, end), start, end)]

    def _flush(self) -> None:
        if not self._pieces:
            return
        for pieces in segments_of(self._pieces, self._text):
            parts, start, end = [piece.part for piece in pieces], pieces[0].start, pieces[-1].end
            translation = Text(
                self._document, f"text by <{self._block}>", parts, start, end, "", self._reflow
            )
            self._document.edit(start, end, translation)
            if self._option:
                self._option.edits.append((start, end, translation))
        self._pieces, self._reflow = [], True
        self._in_reading.clear()

    def _end_option(self) -> None:
        """Give an option that is translated its old text as its value, for the form to submit."""
        if not (option := self._option):
            return
        self._flush()
        self._option, copy = None, self._document.copy
        value = _SPACES.sub(" ", "".join(option.texts)).strip(" ")

        def write() -> str:
            changed = any(new() != copy(start, end) for start, end, new in option.edits)
            return f' value="{value}"' * changed

        self._document.patch(option.tag.name_end, option.tag.name_end, write)

    def _as_value(self, piece: Piece) -> str:
        written = self._text[piece.start : piece.end]
        return written if isinstance(piece.part, Code) else written.replace('"', "&quot;")

    def _attributes(self, tag: Token, state: int) -> None:
        self._declarations.check(tag)
        if state & KEPT or not (tag.attributes or tag.name in ("html", "body")):
            return
        changes = self._declarations.changes(tag, tag.name not in BLOCKS)
        texts = [name for name in tag.attributes if _is_text(name, tag)]
        places = self._page.places(tag) if changes or texts else {}
        self._add_attributes(tag, {n: own for n, own in changes.items() if n not in places})
        for name in [name for name in [*changes, *texts] if name in places]:
            start, end = places[name]
            quote = self._text[start] if self._text[start] in "\"'" else ""
            if name not in changes:
                self._patch_text(start + len(quote), end - len(quote), quote)
            elif changes[name] != tag.attributes[name]:
                self._replace(start, end, changes[name].join([quote or '"'] * 2))

    def _add_attributes(self, tag: Token, values: dict[str, str]) -> None:
        if values:
            at = tag.name_end
            self._replace(at, at, "".join(f' {name}="{value}"' for name, value in values.items()))

    def _replace(self, start: int, end: int, text: str) -> None:
        self._document.patch(start, end, lambda: text)

    def _patch_text(self, start: int, end: int, opener: str) -> None:
        """Translate a text that lies inside a code: after a quote, a tag, or neither."""
        parts = [piece.part for piece in self._text_pieces(start, end)]
        if not has_words("".join(part for part in parts if isinstance(part, str))):
            return
        text = self._text
        quote = "'" if opener == "'" else '"'
        translation = Text(self._document, "an attribute", parts, start, end, quote)

        def write() -> str:
            quote = '"' * ((new := translation()) != text[start:end] and not opener)
            return f"{text[start - 1]}{quote}{new}{quote}"

        # The patch starts a character early, so that it is no part of a code at its start.
        self._document.patch(start - 1, end, write)


def _is_text(name: str, tag: Token) -> bool:
    """Whether people read this attribute. A named button's value is submitted, and so stays."""
    attributes = tag.attributes
    if tag.name == "meta" and name == "content":
        return any(
            _DESCRIPTIONS.fullmatch(attributes.get(key, "").lower()) for key in ("name", "property")
        )
    if tag.name == "input" and name == "value":
        kind = attributes.get("type", "").lower()
        return kind in ("button", "reset") or (kind == "submit" and "name" not in attributes)
    return name in _TEXT_ATTRIBUTES or name == _OWN_ATTRIBUTES.get(tag.name)
