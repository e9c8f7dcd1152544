r"""The text of one Android string, read as `aapt2` reads it, and written so that it reads the same.

XML is decoded first. Then a backslash escapes the next character, double quotes keep the spaces
between them and are dropped, and any other run of spaces is one space.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import groupby
from xml.sax import saxutils

import regex

from mtfarm.core.documents.apps.rich_text import escaped_like
from mtfarm.core.documents.segments.inline import Code, Inline, Part
from mtfarm.core.documents.xml.tree import CONTROL, Node

_SPACES = " \t\r\n"
_LEADING = re.compile(r"(?>(?:[ \t\r\n]++|<!--.*?-->)*)", re.DOTALL)
_XML = re.compile(
    r"<!\[CDATA\[(?P<cdata>.*?)\]\]>|(?P<comment><!--.*?-->|<\?.*?\?>)"
    r"|&#(?P<number>x?[0-9a-fA-F]++);|(?P<text>[^<&]++|&(?:lt|gt|amp|apos|quot);)|&[^;]++;",
    re.DOTALL,
)
_QUOTES = {"&apos;": "'", "&quot;": '"'}
_HTML_TAG = r"<[a-zA-Z][^<>]*+>"
_TOKEN = re.compile(r'\\u[0-9a-fA-F]{4}|\\.?|"|[ \t\r\n]++|[^\\" \t\r\n]++', re.DOTALL)
_BARE_QUOTES = re.compile(r'(<[a-zA-Z][^<>"\\]*+(?>(?:"[^<>"\\]*+"[^<>"\\]*+)+)>)')
_DIRECTIVE = re.compile(r"(%%|%(?:\d++\$)?[-#+,(]*+[\d.]*+[a-zA-Z])")
_UNNUMBERED = re.compile(r"%(?!\d++\$)")
_ESCAPES = {"\\": r"\\", "'": r"\'", '"': r"\"", "\n": r"\n", "\t": r"\t", "@": r"\@", "?": r"\?"}
_CONTROLS = {r"\n": "\n", r"\t": "\t"}
_SPECIAL = r"""[\\'"\p{Cc}\p{Zl}\p{Zp}]|[^\P{Zs} ]|(?<=^(?:</?[gx]_*\d+/?>){0,9})[@?]"""
_IN_QUOTES, _OUTSIDE_QUOTES = map(regex.compile, (_SPECIAL, rf"{_SPECIAL}|(?<=^| ) | \Z"))


class Text:
    """An element's content. Its `line` has tags for the codes, and no escapes.

    Styles, entities and `<xliff:g>` are codes, but a placeholder in `<xliff:g>` stands for itself.
    """

    def __init__(self, source: str, node: Node) -> None:
        self._source, self._node = source, node
        leading = _LEADING.match(source, node.inner, node.close)
        self._start = leading.end() if leading else node.inner
        self._end = self._start + len(source[self._start : node.close].rstrip(_SPACES))
        #: The elements that are shown as their placeholders, by the placeholder.
        self._wrapped = defaultdict[str, list[str]](list)
        self._comments, self._has_styles, self._has_bare_quotes = "", False, False
        pieces = _joined(self._pieces(node, self._start, self._end))
        #: Whether it is no text, but names another resource or an attribute of the theme.
        self.is_reference = len(pieces) == 1 and bool(re.fullmatch(r"[@?]\S+", str(pieces[0])))
        parts = _joined(self._unescaped(pieces))
        # Codes are numbered in an order that a translation's share, wherever it has moved them.
        keys = sorted(own.key for own in parts if isinstance(own, Code) and own.role != "close")
        self._inline = Inline(parts, Inline([Code(0, 0, key=key) for key in keys]))
        self.line = self._inline.text

    def written(self, translation: str, *, is_unicode: bool = True) -> str:
        """Return the content for a translation of `line`, in the same style."""
        source, node = self._source, self._node
        if translation == self.line:
            return source[node.inner : node.close]
        body = source[self._start : self._end]
        in_cdata = is_unicode and "<![CDATA[" in body
        quote = '"' if body[:1] == body[-1:] == '"' and not self._has_styles else ""
        unused = {key: deque(elements) for key, elements in self._wrapped.items()}

        def as_xml(text: str) -> str:
            text = CONTROL.sub(" ", text)
            if in_cdata and text:
                return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"
            text = saxutils.escape(text)
            return text if "&gt;" in body else re.sub(r"(?<!\]\])&gt;", ">", text)

        def write(part: Part) -> str:
            if isinstance(part, Code):
                return source[part.start : part.end]
            pieces = _DIRECTIVE.split(part) if unused else [part]
            return "".join(unused[p].popleft() if unused.get(p) else as_xml(p) for p in pieces)

        if not self._inline.codes:
            translation = escaped_like(self.line, translation)
        content = self._inline.restore(self._escaped(translation, bool(quote)), write)
        margins = source[node.inner : self._start], source[self._end : node.close]
        return f"{margins[0]}{quote}{content}{quote}{self._comments}{margins[1]}"

    def _escaped(self, text: str, in_quotes: bool) -> str:
        special = _IN_QUOTES if in_quotes else _OUTSIDE_QUOTES
        text = special.sub(lambda own: _ESCAPES.get(own[0]) or rf"\u{ord(own[0]):04X}", text)
        if self._has_bare_quotes:
            return re.sub(_HTML_TAG, _with_bare_quotes, text)
        return text

    def _pieces(self, node: Node, start: int, end: int) -> Iterator[Part]:
        """Yield the codes, and the texts with their XML decoded."""
        source = self._source
        for child in node.all():
            yield from self._decoded(start, child.start)
            tag, start = source[child.start : child.inner], child.end
            is_foreign = ":" in tag.split(maxsplit=1)[0]
            self._has_styles |= not is_foreign
            content = "".join(child.itertext())
            if child.name == "g" and is_foreign and _DIRECTIVE.fullmatch(content):
                self._wrapped[content].append(source[child.start : child.end])
                yield content
            elif child.name == "g" and is_foreign:
                key, fixed = f"{child.get('id')} {content}", bool(_UNNUMBERED.search(content))
                yield Code(child.start, child.end, "alone", key, fixed)
            elif child.children:
                yield Code(child.start, child.inner, "open", tag)
                yield from self._pieces(child, child.inner, child.close)
                yield Code(child.close, child.end, "close", tag)
            else:
                yield Code(child.start, child.end, "alone", tag)
        yield from self._decoded(start, end)

    def _decoded(self, start: int, end: int) -> Iterator[Part]:
        for found in _XML.finditer(self._source, start, end):
            match found.lastgroup:
                case "cdata":
                    yield found["cdata"]
                case "comment":
                    self._comments += found[0]
                case "number":
                    digits = found["number"]
                    yield chr(int(digits[1:], 16) if digits[0] == "x" else int(digits[-9:]))
                case "text":
                    yield saxutils.unescape(found[0], _QUOTES)
                case _:
                    yield Code(*found.span(), "alone", found[0])

    def _unescaped(self, pieces: list[Part]) -> Iterator[Part]:
        """Apply the escapes, quotes and rules for spaces. A style ends a quotation."""
        quoted = started = spaced = False
        for piece in pieces:
            for token in self._tokens(piece):
                if token == '"':
                    quoted = not quoted
                elif isinstance(token, str) and token[0] in _SPACES and not quoted:
                    spaced = started
                else:
                    yield from [" "] * spaced
                    yield token if isinstance(token, Code) else _character(token)
                    started, spaced = True, False
                    quoted &= isinstance(token, str) or token.key[0] != "<"

    def _tokens(self, piece: Part) -> Iterator[Part]:
        """An escaped HTML tag is one token if it has bare quotes, which are to be written again."""
        if isinstance(piece, Code):
            yield piece
            return
        for number, text in enumerate(_BARE_QUOTES.split(piece)):
            self._has_bare_quotes |= bool(number % 2)
            yield from [" ".join(text.split())] if number % 2 else _TOKEN.findall(text)


def _with_bare_quotes(tag: re.Match[str]) -> str:
    return tag[0] if tag[0].count('"') % 2 else tag[0].replace(r"\"", '"')


def _character(token: str) -> str:
    """Return what an escape stands for. Any other token stands for itself."""
    if token[0] != "\\":
        return token
    return chr(int(token[2:], 16)) if len(token) == 6 else _CONTROLS.get(token, token[1:])


def _joined(parts: Iterator[Part]) -> list[Part]:
    """Join the texts that touch, and with them the halves of each surrogate pair."""
    joined: list[Part] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        if is_text:
            text = "".join(map(str, run)).encode("utf-16", "surrogatepass")
            joined.append(text.decode("utf-16", "replace"))
        else:
            joined += run
    return joined
