"""Markdown: CommonMark with GitHub's extensions, and the syntax that the makers of web sites add.

A block's text is taken out of its quotes and lists, row by row, and their markers are put back.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, pairwise, repeat, zip_longest
from typing import NamedTuple

from markdown_it.common.html_blocks import block_names
from markdown_it.common.html_re import HTML_OPEN_CLOSE_TAG_STR
from markdown_it.token import Token

from mtfarm.core.documents.document import Document, Later
from mtfarm.core.documents.html import html, tokens
from mtfarm.core.documents.html.languages import is_foreign
from mtfarm.core.documents.markdown import front_matter
from mtfarm.core.documents.markdown.anchors import Anchors
from mtfarm.core.documents.markdown.blocks import blocks_of, imports_components
from mtfarm.core.documents.markdown.codes import Syntax
from mtfarm.core.documents.markdown.text import BOX, Frame, Page, Text

#: A heading's own anchor, and the classes of a heading or a paragraph.
_TRAILER = re.compile(r"(?<![\s\])`*_\\])\s*+\\?\{(?::|/\*)? ?[#.][^{}\n]*+\}\Z")
#: A row of a paragraph that only its indentation keeps from starting a block.
_ONLY_INDENTED = re.compile(r" {4,}+(?:[-+*>#=_|:]++\s|[-=*_]++$|<|\d++[.)]\s|```|~~~)")
#: What makes a block HTML although it is no block's tag: a comment, or a tag alone in its row.
_HTML_START = re.compile(
    rf"<!--.*?-->|(?!</?(?:{'|'.join(block_names)}|pre|script|style|textarea)\b)"
    rf"{HTML_OPEN_CLOSE_TAG_STR.lstrip('^')}",
    re.DOTALL | re.IGNORECASE,
)
#: A template's comment, at which the reader of HTML ends a segment.
_CUT = "{# mtfarm #}"
_FENCE = re.compile(rf"\n```(?s:.*?)(?:\n```+\n?|\Z)|{re.escape(_CUT)}")


class _Block(NamedTuple):
    """A block's text, from `start` to `end` in the file, without the markers of its containers."""

    start: int
    end: int
    text: str
    #: What stands between each two of its rows: the line end, and those markers.
    breaks: tuple[str, ...] = ()


def mark_up(document: Document) -> None:
    _Reader(document).read()
    document.encode = document.file.encode_or_utf8


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document, self._text = document, document.file.text
        offset = front_matter.mark_up(document)
        body, name = self._text[offset:], document.file.name
        syntax = Syntax(document.langs, ".mdx" in name.lower())
        self._tokens = blocks_of(name, body, syntax.is_mdx, syntax.env)
        if not syntax.is_mdx and any(map(imports_components, self._tokens)):
            syntax = Syntax(document.langs, True)
            self._tokens = blocks_of(name, body, True, syntax.env)
        self._page = Page(document, syntax, Anchors(self._text))
        ends = (end.end() for end in re.finditer(r"\r\n?|\n|\Z", body))
        self._starts = [offset, *(offset + end for end in ends)]
        #: Where the last cell of a table ended.
        self._cell_end = 0

    def read(self) -> None:
        kept, code_blocks = self._kept(), 0
        for number, token in enumerate(self._tokens):
            code_blocks += token.type in ("fence", "code_block")
            if number in kept or token.nesting:
                continue
            if token.type == "definition":
                self._definition(token)
            elif token.type == "html_block":
                self._html(self._block(token, token.content.rstrip("\n")))
            elif token.type in ("inline", "title", "tags") and token.content:
                self._inline(number, f" after {code_blocks:,} blocks of code" * bool(code_blocks))

    def _kept(self) -> set[int]:
        """Return the blocks within an element that has `translate="no"` or another language."""
        is_raw = [token.type in ("html_block", "tags") for token in self._tokens]
        if not any(is_raw):
            return set()
        numbers = [n for n, token in enumerate(self._tokens) if is_raw[n] or token.content]
        texts = ["<wbr>" + self._tokens[number].content * is_raw[number] for number in numbers]
        starts = dict(zip(accumulate(map(len, texts), initial=0), numbers, strict=False))
        langs = self._document.langs
        page = tokens.Page("".join(texts), [], True, lambda code: is_foreign(code, *langs))
        refused = tokens.REFUSED | tokens.FOREIGN
        return {
            starts[own.start] for own, _, state in page if state & refused and own.start in starts
        }

    def _line(self, number: int) -> tuple[int, int]:
        start, end = self._starts[number : number + 2]
        return start, start + len(self._text[start:end].rstrip("\r\n"))

    def _block(self, token: Token, content: str) -> _Block:
        """Find each row of a token's content at the end of its line."""
        spans: list[tuple[int, int]] = []
        for number, row in zip(_rows(token), content.split("\n"), strict=False):
            start, end = self._line(number)
            own = row.lstrip(" \t")
            end = self._text.rfind(own, start, end) + len(own)
            if spans and token.type == "inline" and _ONLY_INDENTED.match(row):
                own = self._text[start + len(self._text[start : end - len(own)].rstrip()) : end]
            spans.append((end - len(own), end))
        breaks = (self._text[end:start] for (_, end), (start, _) in pairwise(spans))
        text = "\n".join(self._text[start:end] for start, end in spans)
        return _Block(spans[0][0], spans[-1][1], text, tuple(breaks))

    def _inline(self, number: int, place: str) -> None:
        token = self._tokens[number]
        outer, parent = (self._tokens[max(number - back, 0)] for back in (2, 1))
        start = self._starts[_rows(token).start]
        if token.type != "inline":
            block, frame = self._block(token, token.content), Frame(f"a title{place}")
        elif parent.tag in ("th", "td"):
            block = self._found(token.content.replace("|", "\\|"), max(start, self._cell_end))
            is_first = "|" not in self._text[max(start, self._cell_end) : block.start]
            frame = Frame(f"a table cell{place}", ("", "") if is_first else None, "|")
            self._cell_end = block.end
        elif parent.markup.startswith("#"):
            block = self._found(token.content, self._text.index("#", start) + len(parent.markup))
            frame = Frame(f"a heading of level {parent.tag[1]}{place}", ("# ", ""))
        else:
            block = self._block(token, token.content)
            # A row in quotes would be the title of the definition before it.
            before = "[a]: b\n" * (
                outer.type == "definition" and _rows(outer).stop == _rows(token).start
            )
            after = f"\n{parent.markup * 3}" * bool(parent.markup)
            kind = (
                f"a heading of level {parent.tag[1]}"
                if after
                else "a list item"
                if outer.tag == "li"
                else "a paragraph"
            )
            frame = Frame(kind + place, (before, after))
        self._ask(block, frame, outer.tag == "li", parent.type == "heading_open")

    def _found(self, text: str, start: int) -> _Block:
        at = self._text.index(text, start)
        return _Block(at, at + len(text), text)

    def _ask(self, block: _Block, frame: Frame, is_item: bool, is_heading: bool) -> None:
        if is_item and (box := BOX.match(block.text)) and box[0][-1] != "]":
            block = block._replace(start=block.start + box.end(), text=block.text[box.end() :])
        trailer = _TRAILER.search(block.text, block.text.rfind("\n") + 2)
        if trailer:
            block = block._replace(
                end=block.end - len(trailer[0]), text=block.text[: trailer.start()]
            )
        text = Text(self._page, block.text, frame, block.start)
        if is_heading and not (trailer and "#" in trailer[0]):
            self._page.anchors.headings.append(text.plain)
        if text:
            self._edit(block, text)

    def _edit(self, block: _Block, write: Later) -> None:
        later = partial(_with_breaks, write, block.breaks) if block.breaks else write
        self._document.edit(block.start, block.end, later)

    def _html(self, block: _Block) -> None:
        """Request a block of HTML, of which the reader sees no fenced code."""
        at = start.end() if (start := _HTML_START.match(block.text)) else 0
        head, rest = block.text[:at], block.text[at:]
        hidden = [*_FENCE.findall(head), *[""] * bool(at), *_FENCE.findall(rest)]
        text = _FENCE.sub(_CUT, head) + _CUT * bool(at) + _FENCE.sub(_CUT, rest)
        translation = self._document.embed(text, block.start, html.mark_up)

        def write() -> str:
            pieces = self._page.anchors.relink(translation()).split(_CUT)
            return "".join(chain(*zip_longest(pieces, hidden, fillvalue="")))

        self._edit(block, write)

    def _definition(self, token: Token) -> None:
        if token.meta["url"].startswith("#"):
            start, end = self._line(_rows(token).start)
            relink = self._page.anchors.relink
            self._document.edit(start, end, partial(relink, self._text[start:end]))


def _rows(token: Token) -> range:
    return range(*token.map or (0, 0))


def _with_breaks(write: Later, breaks: tuple[str, ...]) -> str:
    pending: Iterator[str] = chain(breaks, repeat(breaks[-1]))
    return re.sub("\n", lambda _: next(pending), write())
