"""A run of HTML text with its inline codes: asking for its translation, and writing that back."""

import html
import re
import unicodedata
from collections.abc import Sequence

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.segments.inline import Code, Inline, Part

_REFERENCE = re.compile(r"&(?:#\d{1,7}+|#[xX][0-9a-fA-F]{1,6}+|[a-zA-Z][a-zA-Z0-9]{1,31}+);")
_LAYOUT = re.compile(r"[ \t\r\n]+")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\xa0": "&#160;"}
_AMPERSAND = ord("&")


class Text:
    """The translation of `parts`, which are written from `start` to `end`. Call it to get its HTML.

    It is escaped for a value between `quote`s, if that is given. If it is the same as its source,
    the page's own bytes stay. A page has very many of these, so each keeps little.
    """

    __slots__ = "_document", "_end", "_parts", "_quote", "_start", "_translation"

    def __init__(
        self,
        document: Document,
        kind: str,
        parts: Sequence[Part],
        start: int,
        end: int,
        quote: str = "",
        reflow: bool = True,
    ) -> None:
        self._document, self._parts, self._quote = document, tuple(parts), quote
        self._start, self._end, inline = start, end, Inline(parts)
        self._translation = document.ask(inline.text, reflow=reflow)
        document.note(kind, start, inline, document.file.text)

    def __call__(self) -> str:
        document, inline, new = self._document, Inline(self._parts), self._translation()
        if _key(new) == _key(inline.text):
            written = document.file.text[self._start : self._end]
            return written if self._quote else document.copy(self._start, self._end)
        table = _table(self._written_text(), self._quote)

        def write(part: Part) -> str:
            if isinstance(part, Code):
                return document.copy(part.start, part.end)
            # A bare ampersand must not start a reference.
            is_safe = "&" not in part or html.unescape(part) == part
            return part.translate(
                table if is_safe or table[_AMPERSAND] != "&" else table | {_AMPERSAND: "&amp;"}
            )

        return inline.restore(new, write)

    def _written_text(self) -> str:
        """Return the source's text as the page has it, without its codes."""
        codes = [
            at for part in self._parts if isinstance(part, Code) for at in (part.start, part.end)
        ]
        starts, ends = [self._start, *codes[1::2]], [*codes[::2], self._end]
        text = self._document.file.text
        return "\0".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _table(written: str, quote: str) -> dict[int, str]:
    """Return how to write special characters: as this text does, or else as references."""
    bare = _REFERENCE.sub("", written)
    found = {ord(own): own if own != "<" and own in bare else _ESCAPES[own] for own in _ESCAPES}
    if quote:
        found[ord(quote)] = html.escape(quote)
    for reference in dict.fromkeys(_REFERENCE.findall(written)):
        if len(own := html.unescape(reference)) == 1 and not (own.isascii() and own.isspace()):
            found[ord(own)] = reference
    return found


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", _LAYOUT.sub(" ", text))
