"""The text of a Markdown block: asking for its segments' translations, and writing them back."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from markdown_it.common.utils import unescapeAll

from mtfarm.core.documents.document import Document, Later, has_words
from mtfarm.core.documents.html import html
from mtfarm.core.documents.html.blocks import segments_of
from mtfarm.core.documents.markdown.anchors import Anchors
from mtfarm.core.documents.markdown.blocks import blocks_of
from mtfarm.core.documents.markdown.codes import EMPHASIS, Syntax, alt_end
from mtfarm.core.documents.markdown.writing import Draft, Speller, with_label, wrapped
from mtfarm.core.documents.segments.inline import Code, Inline, Part, Piece, pair_codes

_GAP = re.compile(r"[ \t\n]+")
_TITLE = re.compile(
    r"""\]\(\s*+(?:<(?:\\.|[^\\<>])*>|\S++)\s++(["'(])(.*)["')]\s*+\)(?:\{.*\})?""",
    re.DOTALL | re.ASCII,
)
_COMPONENT = re.compile(r"\{\{[<%]|\{%-?\s*(?:include|tab|hint)\b|<[A-Z][a-z]|<[^<>]*?=\{")
_PARAMETER = re.compile(r'\s(?:title|label|alt|caption|description|summary|text)="([^"{}\\]++)"')
_HTML_TEXTS = re.compile(r"(?i)\s(?:alt|title|placeholder|aria-\w+|value|label|lang|dir)\s*=|<svg")
#: A task's box, at the start of a paragraph.
BOX = re.compile(r"\[[ xX]\](?:[ \t]+|(?=\n)|\Z)")


class Frame(NamedTuple):
    """Where a text stands, which decides how it may be written."""

    kind: str
    #: The markup that makes it a whole block, or `None` if it can start none.
    around: tuple[str, str] | None = None
    #: The characters that it cannot hold without a backslash.
    escaped: str = ""


@dataclass(frozen=True)
class Page:
    document: Document
    syntax: Syntax
    anchors: Anchors


class _Segment(NamedTuple):
    start: int
    end: int
    parts: tuple[Part, ...]
    translation: Later


class Text:
    """The translation of inline Markdown in the block at `start`. Call it to get its Markdown."""

    __slots__ = "_codes", "_first", "_frame", "_inner", "_page", "_segments", "_text"

    def __init__(self, page: Page, text: str, frame: Frame, start: int) -> None:
        self._page, self._text, self._frame = page, text, frame
        self._codes, self._first = tuple(page.syntax.codes(text)), len(page.document.lines)
        pieces = self._pieces(0, len(text), self._codes)
        runs = (list(run) for is_block, run in groupby(pieces, _is_block) if not is_block)
        self._segments = [self._ask(own, start) for run in runs for own in segments_of(run, text)]
        #: The codes that have texts or anchors of their own, by where they start.
        self._inner = {
            code.start: later for code in self._codes if (later := self._ask_inside(code, start))
        }

    def __bool__(self) -> bool:
        """Whether it has anything that may change."""
        return bool(self._segments or self._inner)

    def __call__(self) -> str:
        if (parts := self._translated()) is not None:
            draft = Draft(parts, self._text)
            source = "\0".join(part for part in self._raw_parts() if isinstance(part, str))
            for text in draft.attempts(self._spell, Speller(source, self._frame.escaped)):
                if self._is_read_back(text, draft.codes):
                    return text
            self._page.document.unwritten.add(self._first)
        return (
            Draft(self._raw_parts(), self._text).with_codes(self._spell)
            if self._inner
            else self._text
        )

    def plain(self) -> tuple[str, str]:
        """Return the words that a reader sees, in the source and in the translation."""

        def shown(part: Part) -> str:
            if isinstance(part, str):
                return part
            written = self._text[part.start : part.end]
            return written.strip("` ") if part.key in ("code", "url") else ""

        source = [piece.part for piece in self._pieces(0, len(self._text), self._codes)]
        return "".join(map(shown, source)), "".join(map(shown, self._translated() or source))

    def _pieces(self, start: int, end: int, codes: Sequence[Code]) -> Iterator[Piece]:
        """Yield the codes, and the texts between them, in which a soft break is a line feed."""
        for code in [*codes, None]:
            if start < (stop := code.start if code else end):
                rows = re.split(r"\n[ \t]*", self._text[start:stop])
                text = "\n".join(re.sub("[\r\n]", " ", unescapeAll(row)) for row in rows)
                yield Piece(
                    _GAP.sub(lambda gap: "\n" if "\n" in gap[0] else " ", text), start, stop
                )
            if code:
                yield Piece.of(code)
                start = code.end

    def _raw_parts(self) -> list[Part]:
        parts, done = list[Part](), 0
        for code in self._codes:
            parts += [self._text[done : code.start], code]
            done = code.end
        return [*parts, self._text[done:]]

    def _ask(self, pieces: list[Piece], start: int) -> _Segment:
        document, parts = self._page.document, tuple(piece.part for piece in pieces)
        inline = Inline(parts)
        document.note(self._frame.kind, start, inline, self._text)
        return _Segment(
            pieces[0].start, pieces[-1].end, parts, document.ask(inline.text, reflow=True)
        )

    def _translated(self) -> list[Part] | None:
        """Return the translation's parts, or `None` if it says what the source does."""
        parts, is_changed = list[Part](), False
        pending = list(self._pieces(0, len(self._text), self._codes))[::-1]
        for segment in self._segments:
            while pending and pending[-1].start < segment.end:
                piece = pending.pop()
                parts += [piece.part] * (piece.start < segment.start)
            inline, new = Inline(segment.parts), segment.translation().replace("\0", "")
            if _key(new) == _key(inline.text) or not re.sub("<[^<>]*>", "", new).strip():
                parts += segment.parts
            else:
                parts += _wrapped(_nested(inline, new), segment.parts)
                is_changed = True
        return parts + [piece.part for piece in reversed(pending)] if is_changed else None

    def _is_read_back(self, text: str, codes: list[Code]) -> bool:
        """Whether the text is one block, of just these codes."""
        syntax, around = self._page.syntax, self._frame.around
        if _outline(syntax.codes(text)) != _outline(codes):
            return False
        if around is None or (text[0].isalpha() and not re.search("[#|\n]", text)):
            return True
        tokens = blocks_of(self._page.document.file.name, text.join(around), syntax.is_mdx, {})
        contents = [token.content for token in tokens if token.type in ("inline", "tags")]
        return contents == [text] and not (BOX.match(text) and not BOX.match(self._text))

    def _spell(self, code: Code) -> str:
        if code.start not in self._inner:
            return self._text[code.start : code.end]
        written = self._inner[code.start]()
        return re.sub(r"(?<!\\)\|", r"\\|", written) if "|" in self._frame.escaped else written

    def _ask_inside(self, code: Code, start: int) -> Later | None:
        """Request the texts within a code: a title, an alternative text, or a tag's attributes."""
        page, markup = self._page, self._text[code.start : code.end]
        if code.key == "img" and markup[0] == "!":
            return self._ask_image(markup, start)
        if markup[0] == "]":
            return self._ask_title(markup, start)
        if _COMPONENT.match(markup):
            return self._ask_parameters(markup, start)
        if markup[0] == "<" and _HTML_TEXTS.search(markup):
            tag = page.document.embed(markup, start, html.mark_up)
            return lambda: page.anchors.relink(tag())
        return (lambda: page.anchors.relink(markup)) if markup[0] == "<" and "#" in markup else None

    def _ask_image(self, markup: str, start: int) -> Later:
        end = alt_end(markup, self._page.syntax)
        frame = Frame("an image's text", None, "[]")
        alt = Text(self._page, re.sub(r"\n(?=\w)", " ", markup[2:end]), frame, start)
        rest = self._ask_title(markup[end:], start)

        def write() -> str:
            text = new if _key(new := alt()) != _key(markup[2:end]) else markup[2:end]
            return f"![{text}{with_label(rest() if rest else markup[end:], markup[2:end], text)}"

        return write

    def _ask_title(self, end: str, start: int) -> Later | None:
        """Request the title in the end of a link, and keep a link to a heading at that heading."""
        relink = self._page.anchors.relink
        if not (title := _TITLE.fullmatch(end)):
            return (lambda: relink(end)) if "#" in end else None
        translation = self._ask_value("a link's title", source := unescapeAll(title[2]), start)
        special = rf"[\\{'()' if title[1] == '(' else title[1]}]|&(?=#?\w+;)"

        def write() -> str:
            new = translation()
            text = title[2] if new == source else re.sub(special, r"\\\g<0>", new)
            return relink(end[: title.start(2)]) + text + end[title.end(2) :]

        return write

    def _ask_parameters(self, markup: str, start: int) -> Later | None:
        """Request a shortcode's or a component's texts. Their quotes have no common escape."""
        values = {
            own: self._ask_value("a parameter", own, start) for own in _PARAMETER.findall(markup)
        }

        def write(parameter: re.Match[str]) -> str:
            if (new := values[parameter[1]]()) == parameter[1]:
                return parameter[0]
            new = re.sub(r'(?<!\S)"', "“", new).translate(str.maketrans('"{}\\', "”()/"))
            return f'{parameter[0].partition("=")[0]}="{new}"'

        return (lambda: _PARAMETER.sub(write, markup)) if values else None

    def _ask_value(self, kind: str, text: str, start: int) -> Later:
        document = self._page.document
        if has_words(text):
            document.note(kind, start, Inline([text]), text)
        translation = document.ask(text, reflow=True)
        return lambda: new if (new := translation()).strip() and _key(new) != _key(text) else text


def _is_block(piece: Piece) -> bool:
    return isinstance(piece.part, Code) and piece.part.key in html.BLOCKS


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", _GAP.sub(" ", text))


def _outline(codes: Sequence[Code]) -> list[str]:
    """Return what each code is. An address may come and go, since it is text to CommonMark."""
    keys = (code.key + code.role * (code.key in (*EMPHASIS, "a")) for code in codes)
    return ["br" if key == "wbr" else key for key in keys if key != "url"]


def _nested(inline: Inline, translation: str) -> list[Part]:
    """Return the translation's parts. If a code has left its pair, all take the source's order."""
    parts = inline.arrange(translation)
    moved = [part for part in parts if isinstance(part, Code)]
    if moved == inline.codes or len(moved) != len(inline.codes):
        return parts
    if _parents(moved) == _parents(inline.codes):
        return parts
    codes = iter(inline.codes)
    return [next(codes) if isinstance(part, Code) else part for part in parts]


def _parents(codes: list[Code]) -> dict[Code, Code | None]:
    partners, opened, parents = pair_codes(codes), list[Code](), {}
    for number, code in enumerate(codes):
        if partners.get(number, number) < number:
            opened.pop()
        parents[code] = opened[-1] if opened else None
        opened += [code] * (partners.get(number, number) > number)
    return parents


def _wrapped(parts: list[Part], source: Sequence[Part]) -> list[Part]:
    """Give the parts their source's soft breaks."""
    new, old = ("".join(p if isinstance(p, str) else "\0" for p in own) for own in (parts, source))
    texts = wrapped(_GAP.sub(" ", new), old).split("\0")
    codes = [part for part in parts if isinstance(part, Code)]
    return [texts[0], *(part for pair in zip(codes, texts[1:], strict=True) for part in pair)]
