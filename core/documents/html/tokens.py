"""A page's tags and texts with their offsets, and what each inherits from the elements round it.

`turbohtml` follows the WHATWG rules. Its tokens have offsets, but the texts in its tree have none.
So the tree is built from an outline of the page, in which each token is known by its number.
"""

import html
import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import turbohtml
from turbohtml import TokenType

from mtfarm.core.documents.html.templates import TemplateCode

#: A token's state is a set of these bits: under `translate="no"`, in another language, in an
#: element that holds no prose, in `code`, in `pre`, in a ruby's reading, and in a picture's title.
REFUSED, FOREIGN, NO_PROSE, CODE, PRE, READING, TOOLTIP = (1 << bit for bit in range(7))
#: Past a depth of 512 a browser nests no further. The state of a tag near that has this bit.
_DEEP, _DEPTH = 1 << 7, 500
KEPT = REFUSED | FOREIGN | NO_PROSE | CODE

VOID = {"area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "img", "input"}
VOID |= {"image", "keygen", "link", "meta", "param", "source", "track", "wbr"}

#: The elements whose content is not read as markup.
_RAW = {"script", "style", "textarea", "xmp", "iframe", "noembed", "noframes", "plaintext"}
_BITS = dict.fromkeys((*_RAW, "svg", "math"), NO_PROSE) | dict.fromkeys(
    ("rt", "rp", "rtc"), READING
)
_BITS |= dict.fromkeys(("code", "kbd", "samp", "var", "tt"), CODE)
_BITS |= dict.fromkeys(("pre", "listing"), CODE | PRE)
_RENAMED = {f"{name[:-1]}_": name for name in (*_RAW, "title", "noscript")}
_TABLE_PARTS = {"caption", "colgroup", "col", "thead", "tbody", "tfoot", "tr", "td", "th"}
#: The elements whose attributes bear on the tree.
_TYPED = {"input", "font", "annotation-xml"}

_UNFINISHED_TAG = re.compile(r"</?[a-zA-Z]")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_NOSCRIPT = re.compile(r"(?i)(?:(?<=<)|(?<=</))noscript(?=[\s/>])")
_EMPTY_RAW = re.compile(rf"(?i)(?<=<)(?:{'|'.join(_RAW)}|title)(?=(?:\s[^<>]*+)?(?<=/)>|/>)")
_ATTRIBUTE = re.compile(
    r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]*+))?""", re.ASCII
)


class Token(NamedTuple):
    kind: Literal["start", "end", "text", "comment", "doctype"]
    start: int
    end: int
    name: str = ""
    #: Its attributes, in which a template's code is blanked.
    attributes: dict[str, str] = {}  # noqa: RUF012
    #: Whether it is a start tag that needs no end tag.
    void: bool = False

    @property
    def name_end(self) -> int:
        return self.start + 1 + len(self.name)


class Page:
    """A page's text. `is_foreign` says of a `lang` whether it is another language, if it knows."""

    def __init__(
        self,
        text: str,
        code: Iterable[TemplateCode],
        is_xml: bool,
        is_foreign: Callable[[str], bool | None],
    ) -> None:
        self._is_xml, self._is_foreign = is_xml, is_foreign
        #: What the tokenizer reads. It has the same offsets, all on one line, and no code.
        self._masked = _masked(text, code, is_xml)

    def __iter__(self) -> Iterator[tuple[Token, int, int]]:
        """Yield each token, the state of its attributes, and the state of its content."""
        outer, inner = self._states()
        opened = -1
        for number, token in enumerate(self._tokens()):
            # A text that follows a start tag is inside it, even past the depth of a tree.
            own = opened if token.kind == "text" and opened >= 0 else number
            yield token, outer[own], inner[own]
            opens = token.kind == "start" and inner[number] & _DEEP and not token.void
            opened = number if opens else -1

    def places(self, tag: Token) -> dict[str, tuple[int, int]]:
        """Return where each attribute's value is written, with its quotes."""
        found = _ATTRIBUTE.finditer(self._masked, tag.name_end, tag.end - 1)
        return {own[1].lower(): own.span(2) for own in reversed(list(found)) if own[2]}

    def _tokens(self) -> Iterator[Token]:
        masked, done, foreign, is_raw = self._masked, 0, 0, False
        for token in turbohtml.tokenize(masked, capture_source=True):
            if (kind := token.type) is TokenType.TEXT:
                continue
            start, end = token.col, token.col + len(token.source or "")
            if done < start:
                yield Token("text", done, start)
            done, name = end, token.tag or ""
            name = _RENAMED.get(name, name)
            if kind is TokenType.START_TAG:
                closed = token.self_closing and (self._is_xml or foreign or name in ("svg", "math"))
                foreign += name in ("svg", "math") and not closed
                attributes = dict(token.attrs or ())
                yield Token("start", start, end, name, attributes, bool(closed) or name in VOID)
            elif kind is TokenType.END_TAG:
                foreign -= bool(foreign) and name in ("svg", "math")
                yield Token("end", start, end, name)
            else:
                yield Token("doctype" if kind is TokenType.DOCTYPE else "comment", start, end)
            is_raw = kind is TokenType.START_TAG and name in _RAW
        unfinished = None if is_raw else _UNFINISHED_TAG.search(masked, done)
        if done < (end := unfinished.start() if unfinished else len(masked)):
            yield Token("text", done, end)

    def _states(self) -> tuple[bytearray, bytearray]:
        """Return each token's two states, by its number."""
        outline, tags, changes = self._outline()
        outer = bytearray(own & (REFUSED | FOREIGN) for own in changes[::2])
        inner, seen = changes[::2], bytearray(len(tags))
        tree = turbohtml.parse(outline, allow_declarative_shadow_roots=False)
        stack = [(iter(tree), 0)]
        while stack:
            nodes, inherited = stack[-1]
            for node in nodes:
                if isinstance(node, turbohtml.Text):
                    for number in map(int, re.findall(r"(\d+);", node.data)):
                        outer[number] = inner[number] = inherited
                    continue
                state = inherited
                if isinstance(node, turbohtml.Element) and (line := node.source_line):
                    number = tags[line - 1]
                    added, removed = changes[2 * number : 2 * number + 2]
                    state = (inherited & ~removed) | added | _DEEP * (len(stack) > _DEPTH)
                    if node.namespace is turbohtml.Namespace.SVG:
                        state = _in_picture(node.tag, state)
                    if seen[line - 1]:  # A `<code>` that was never closed ends with its block.
                        state = (state & ~CODE) | (inherited & CODE)
                    else:
                        inner[number], seen[line - 1] = state, True
                        outer[number] = state & ~(added & (NO_PROSE | CODE) & ~inherited)
                stack.append((iter(node), state))
                break
            else:
                stack.pop()
        return outer, inner

    def _outline(self) -> tuple[str, Sequence[int], bytearray]:
        """Return the outline, the number of the start tag on each of its lines, and the changes.

        Those are two bytes for each token: the bits of a state that it sets, and that it clears.
        """
        outline, tags, changes = io.StringIO(), array("q"), bytearray()
        has_exceptions, root = False, None
        for number, token in enumerate(self._tokens()):
            kind, start, end, name, _, void = token
            changes.extend(self._changes(token) if kind == "start" else (0, 0))
            if kind == "start":
                has_exceptions |= bool(changes[-1] & REFUSED)
                root = number if name == "html" and root is None else root
                outline.write("<table>" * (not tags and name in _TABLE_PARTS))
                rest = self._masked[token.name_end : end] if name in _TYPED else ">"
                outline.write(f"<{name}\n{rest}" + f"</{name}>" * (void and name not in VOID))
                tags.append(number)
            elif kind == "text":
                outline.write(f"{number};" if self._masked[start:end].strip(" \t\f") else " ")
            elif kind != "comment":
                outline.write(f"</{name}>" if kind == "end" else self._masked[start:end])
        # On a whole page, `translate="no"` only stops a browser from offering to translate it.
        if root is not None and not has_exceptions:
            changes[2 * root] &= ~REFUSED
        return outline.getvalue(), tags, changes

    def _changes(self, tag: Token) -> tuple[int, int]:
        added, removed, attributes = _BITS.get(tag.name, 0), 0, tag.attributes
        if not attributes:
            return added, removed
        mode = attributes.get("translate", "inherit").lower()
        if mode == "no" or "notranslate" in attributes.get("class", "").split():
            added |= REFUSED
        elif mode in ("yes", ""):
            added, removed = added & ~CODE, REFUSED | FOREIGN | CODE
        lang = attributes.get("lang") or attributes.get("xml:lang")
        if lang and (is_foreign := self._is_foreign(lang)) is not None:
            added, removed = added | FOREIGN * (is_foreign and not removed), removed | FOREIGN
        return added, removed


def decoded(text: str) -> str:
    """Return what a text token says: without CDATA's brackets, and with its references read."""
    pieces = _CDATA.split(text) if "<" in text else [text]
    pieces[::2] = [html.unescape(piece.replace("</>", "")) for piece in pieces[::2]]
    return "".join(pieces)


def _in_picture(name: str, state: int) -> int:
    """Return the state inside an element of SVG, of which only some hold prose."""
    if name in ("title", "desc"):
        return state | TOOLTIP
    return state & ~NO_PROSE if name in ("text", "foreignObject") else state


def _masked(text: str, code: Iterable[TemplateCode], is_xml: bool) -> str:
    """Blank the code and the line ends, and rename what must not be read as raw text."""
    pieces, done = [], 0
    for start, end, _ in code:
        first = "x" if text.endswith(("<", "</"), 0, start) else "_"  # It may write a tag's name.
        pieces += [text[done:start], first.ljust(end - start, "_")]
        done = end
    text = ("".join(pieces) + text[done:]).replace("\n", " ").replace("\r", " ")
    for pattern in [_NOSCRIPT, *[_EMPTY_RAW] * is_xml]:
        text = pattern.sub(lambda name: name[0][:-1] + "_", text)
    return text
