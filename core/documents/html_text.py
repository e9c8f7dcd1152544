"""A run of HTML text with its inline codes: asking for its translation, and writing that back."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import partial

from mtfarm.core.documents.document import Document, Later, has_words
from mtfarm.core.documents.inline import Code, Part

_REFERENCE = re.compile(r"&(?:#\d{1,7}+|#[xX][0-9a-fA-F]{1,6}+|[a-zA-Z][a-zA-Z0-9]{1,31}+);")
_LAYOUT = re.compile(r"[ \t\r\n]+")
#: An ampersand that would start a reference.
_AMBIGUOUS = re.compile(r"&(?=[#a-zA-Z])")


def holds_words(parts: Sequence[Part]) -> bool:
    return any(isinstance(part, str) and has_words(part) for part in parts)


def ask_text(
    document: Document,
    parts: Sequence[Part],
    start: int,
    end: int,
    quote: str = "",
    reflow: bool = True,
) -> Later:
    """Request the translation of these parts, which are written from `start` to `end`.

    It is escaped for a value between `quote`s, if that is given. If it is the same as its source,
    then the page's own bytes stay.
    """
    text, done, written = document.file.text, start, []
    for code in (part for part in parts if isinstance(part, Code)):
        written.append(text[done : code.start])
        done = code.end
    escape = partial(
        _escape, spellings=_spellings("\0".join([*written, text[done:end]])), quote=quote
    )
    translation = document.ask_marked(parts, escape, reflow)

    def write() -> str:
        source = (
            document.copy(p.start, p.end) if isinstance(p, Code) else escape(p) for p in parts
        )
        if _key(new := translation()) != _key("".join(source)):
            return new
        return text[start:end] if quote else document.copy(start, end)

    return write


def _spellings(written: str) -> dict[int, str]:
    """Return how this text writes characters: as references, or as they are."""
    found = {ord(own): own for own in "&>\xa0" if own in _REFERENCE.sub("", written)}
    for reference in dict.fromkeys(_REFERENCE.findall(written)) if "&" in written else ():
        if len(own := html.unescape(reference)) == 1 and not (own.isascii() and own.isspace()):
            found[ord(own)] = reference
    return found


def _escape(text: str, spellings: dict[int, str], quote: str) -> str:
    special = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\xa0": "&#160;"}
    table = str.maketrans(special | ({quote: html.escape(quote)} if quote else {})) | spellings
    if table[ord("&")] == "&" and _AMBIGUOUS.search(text) and html.unescape(text) != text:
        table[ord("&")] = "&amp;"
    return text.translate(table)


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", _LAYOUT.sub(" ", text))
