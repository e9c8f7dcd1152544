"""HTML: the text of each block with its inline elements, and the attributes that people read."""

import html
import re
from functools import partial
from html.parser import HTMLParser

from mtfarm.core.documents.document import Document, Later, has_words
from mtfarm.core.documents.inline import Code, Part

_INLINE = {"a", "abbr", "b", "bdi", "bdo", "big", "cite", "data", "del", "dfn", "em", "font", "i"}
_INLINE |= {"ins", "mark", "q", "s", "small", "span", "strike", "strong", "sub", "sup", "time", "u"}
#: Inline elements whose content is not text to translate, and blocks of that kind.
_VERBATIM = {"code", "kbd", "samp", "var", "tt", "svg", "math"}
_SKIPPED = {"script", "style", "pre", "textarea"}
_INLINE_VOID = {"img", "input", "wbr"}
_BLOCK_VOID = {"area", "base", "br", "col", "embed", "hr", "link", "meta", "source", "track"}
_VOID = _INLINE_VOID | _BLOCK_VOID
#: Elements that the next of their kind, or the end of their parent, also closes.
_SELF_ENDING = {"p", "li", "dt", "dd", "tr", "td", "th", "option"}
_TEXT_ATTRIBUTES = {"alt", "title", "placeholder", "aria-label"}
_DESCRIPTIONS = {"description", "keywords", "og:title", "og:description"}
_ATTRIBUTE = re.compile(r"""([^\s"'<>/=]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")


def mark_up(document: Document) -> None:
    document.encode = partial(document.file.encode, errors="xmlcharrefreplace")
    _Page(document).read()


class _Page(HTMLParser):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._text = document, document.file.text
        self._lines = document.file.line_starts()
        #: The block's parts so far, and where it starts.
        self._parts: list[Part] = []
        self._start = 0
        #: Inside an untranslated element: its offset, and the stack of elements that are open.
        self._skip_start = 0
        self._skipping: list[str] = []

    def read(self) -> None:
        self.feed(self._text)
        self.close()
        self._flush(self._skip_start if self._skipping else len(self._text), len(self._text))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._open(tag, {name: value or "" for name, value in attrs}, tag in _VOID)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._open(tag, {name: value or "" for name, value in attrs}, True)

    def handle_endtag(self, tag: str) -> None:
        start, end = self._span(">")
        if tag in self._skipping:
            outermost = self._skipping[0]
            while self._skipping.pop() != tag:
                pass
            if not self._skipping:
                self._add(outermost, Code(self._skip_start, end))
        elif not self._skipping or _ends(tag, self._skipping[0]):
            self._stop_skipping(start)
            self._add(tag, Code(start, end, "close", tag))

    def handle_data(self, data: str) -> None:
        if not self._skipping:
            self._parts.append(data)

    def handle_comment(self, data: str) -> None:
        self._add_fixed_code("-->" if self._text.startswith("<!--", self._here) else ">")

    def handle_decl(self, decl: str) -> None:
        self._add_fixed_code(">")

    handle_pi = handle_decl  # type: ignore[assignment]

    def unknown_decl(self, data: str) -> None:
        self._add_fixed_code("]>")

    @property
    def _here(self) -> int:
        line, column = self.getpos()
        return self._lines[line - 1] + column

    def _span(self, ending: str) -> tuple[int, int]:
        end = self._text.find(ending, start := self._here)
        return start, end + len(ending) if end >= 0 else len(self._text)

    def _add_fixed_code(self, ending: str) -> None:
        if not self._skipping:
            self._parts.append(Code(*self._span(ending), fixed=True))

    def _open(self, tag: str, attributes: dict[str, str], void: bool) -> None:
        start, raw = self._here, self.get_starttag_text() or ""
        if self._skipping == [tag] and tag in _SELF_ENDING:
            self._stop_skipping(start)
        if self._skipping:
            self._skipping += [tag] * (not void)
            return
        classes = attributes.get("class", "").split()
        kept = attributes.get("translate") == "no" or "notranslate" in classes
        if not kept:
            self._patch(tag, attributes, start, raw)
        if not void and (kept or tag in _VERBATIM | _SKIPPED) and tag != "html":
            self._skip_start, self._skipping = start, [tag]
        else:
            self._add(tag, Code(start, start + len(raw), "alone" if void else "open", tag))

    def _stop_skipping(self, end: int) -> None:
        if self._skipping:
            self._flush(self._skip_start, end)
            self._skipping = []

    def _add(self, tag: str, code: Code) -> None:
        if tag in _INLINE | _VERBATIM | _INLINE_VOID:
            self._parts.append(code)
        else:
            self._flush(code.start, code.end)

    def _flush(self, end: int, following: int) -> None:
        parts = self._parts
        if has_words("".join(part for part in parts if isinstance(part, str))):
            translation = self._document.ask_marked(parts, _escape, reflow=True)
            self._document.edit(self._start, end, translation)
        self._parts, self._start = [], following

    def _patch(self, tag: str, attributes: dict[str, str], start: int, raw: str) -> None:
        document, names = self._document, _text_attributes(tag, attributes)
        if tag == "html" and "lang" not in attributes:
            document.patch(start + 5, start + 5, lambda: f' lang="{document.langs[1]}"')
        for found in _ATTRIBUTE.finditer(raw):
            name, place = found[1].lower(), (start + found.start(2), start + found.end(2))
            if tag == "html" and name in ("lang", "xml:lang"):
                document.patch(*place, lambda: f'"{document.langs[1]}"')
            elif name in names and has_words(value := attributes.get(name, "")):
                translation = document.ask(value, reflow=True)
                document.patch(*place, partial(_quoted, translation))


def _ends(tag: str, unclosed: str) -> bool:
    """Whether the end tag `tag` implicitly closes the element `unclosed` inside it."""
    inline = _INLINE | _VERBATIM
    return unclosed in _SELF_ENDING or (unclosed in inline and tag not in inline | _VOID)


def _text_attributes(tag: str, attributes: dict[str, str]) -> set[str]:
    """The attributes of this element that people read."""
    about = (attributes.get(key, "").lower() for key in ("name", "property"))
    if tag == "meta" and _DESCRIPTIONS.intersection(about):
        return _TEXT_ATTRIBUTES | {"content"}
    if tag == "input" and attributes.get("type") in ("button", "submit", "reset"):
        return _TEXT_ATTRIBUTES | {"value"}
    return _TEXT_ATTRIBUTES


def _quoted(translation: Later) -> str:
    return f'"{html.escape(translation())}"'


def _escape(text: str) -> str:
    return html.escape(text, quote=False).replace("\xa0", "&#160;")
