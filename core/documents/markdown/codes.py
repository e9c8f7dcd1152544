"""The inline markup of a Markdown block, as codes with their places in its text.

`markdown-it-py` gives no such places, so each of its rules is wrapped in one that notes them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any

import regex
from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from mtfarm.core.documents.html import tokens as html_tokens
from mtfarm.core.documents.html.languages import is_foreign
from mtfarm.core.documents.segments.inline import Code
from mtfarm.core.text.spans import UNSPACED

#: The keys of the pairs whose delimiters depend on the characters beside them.
EMPHASIS = ("*", "**", "~~")

BRACES = r"\{[^{}]*+\}"
for _ in range(5):
    BRACES = rf"\{{(?:[^{{}}]++|{BRACES})*+\}}"
SHORTCODE = r"\{\{[<%](?:(?![>%]\}\}|\{\{[<%])(?s:.))*+[>%]\}\}"
STATEMENT = r"\{%(?:(?!%\}|\{%)(?s:.))*+%\}"
ATTRIBUTES = r"\{:?[ \t]*+(?:[#.][\w-]|[\w-]++=)[^{}\n]*+\}"
#: A tag of HTML or of JSX, whose values may be expressions.
TAG = rf"""</?[A-Za-z][\w.-]*+(?:\s(?:[^<>{{}}"']++|"[^"]*+"|'[^']*+'|{BRACES})*+|/)?>"""

_TEXT = r"(?:\\[\[\]]|[^\[\]])++"
#: The end of a link that only a site's maker resolves, or whose definition is in another file.
_UNRESOLVED = (
    r"\](?:\[[^\[\]]*+\](?![(\[])"
    r'|\((?=[^()\[]*?\{|[^()\["]*?\.\w++\))(?:[^()\[]|\([^()]*+\))*+\))'
)
_URL = rf"""[^\s<>*`|\\\[\]()\p{{Pi}}\p{{Pf}}\u3000-\u303f\uff00-\uffef{UNSPACED}]"""
_KINDS = {
    "kept": [
        r"\[\^[^\s\[\]]++\]|\[\[[^\[\]\n]++\]\]",  # A footnote's mark, and a link in a wiki.
        r"\$\$[^$]++\$\$|\$`[^`]++`\$",
        r"(?<![a-zA-Z\d$])\$(?!\s)[^$`]++(?<![\s(\[*_/])\$(?![a-zA-Z\d{])",
        r"\\\((?=\S++\\\)|[^()]*?[\\^_=][^)])(?:(?!\\[()])(?s:.))++\\\)(?<!\(\p{L}{3,}[.!]?..)",
        r"\+\+[a-z\d-]++(?:\+[a-z\d-]++)*+\+\+",
        r"(?<![a-zA-Z\d:]):(?:[a-z][a-z\d_+-]*+|[+-]1|100):(?![a-zA-Z\d])",
        r"\{[a-z:]++\}`[^`]++`",  # A role of MyST.
        r"<\{\{[^<>\n]++>",  # An address that a template writes.
        rf"(?!\{{\{{[<%])(?=\{{\{{){BRACES}",
    ],
    "shortcode": [SHORTCODE],
    "statement": [STATEMENT, r"\{#\s[^{}]*?#\}"],
    "attributes": [ATTRIBUTES],
    "url": [
        rf"(?<=(?<![a-zA-Z\d])(?P<scheme>[a-zA-Z]{{2,12}}))://(?:{_URL}|\({_URL}*+\))+(?<![.,;:!?'\"_~])"
    ],
    "html": [rf"(?=<[^<>]*?=\{{|</?\w++\.\w){TAG}"],
    "open": [rf"(?:!|(?<![a-zA-Z\d\]]))\[(?={_TEXT}{_UNRESOLVED})"],
    "close": [rf"(?=\])(?<=(?:!|(?<![a-zA-Z\d\]\\]))\[{_TEXT}){_UNRESOLVED}"],
}
_ANY = "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _KINDS.items())
_EXTENSIONS = regex.compile(_ANY), regex.compile(f"{_ANY}|(?P<kept>{BRACES})")
_MARKUP = re.compile(r"[\n!$*+:<\[\\\]_`{~]")
_TAG_NAME = re.compile(r"<(/?)([A-Za-z][\w.-]*)")

_Rule = Callable[[StateInline, bool], bool]


@dataclass
class Syntax:
    """What the inline markup of a file depends on."""

    langs: tuple[str, str]
    is_mdx: bool
    #: The parser's environment, which has the definitions of references.
    env: dict[str, Any] = field(default_factory=dict)

    def codes(self, text: str) -> list[Code]:
        """Return the codes in order. An element that is left alone is one, with its content."""
        if not _MARKUP.search(text):
            return []
        parser = _parser(self.is_mdx)
        tokens = parser.inline.parse(text, parser, self.env, [])
        halves = [token for token in tokens if token.type in ("open", "close")]
        for one, other in pairwise(halves):  # A code span may have hidden a half's partner.
            if (one.type, other.type) == ("open", "close"):
                one.type, other.type = "link_open", "link_close"
        codes = [code for token in tokens if token.map and (code := _code(token, text))]
        return list(self._joined(codes, text))

    def _joined(self, codes: list[Code], text: str) -> Iterator[Code]:
        ends, opened = {}, defaultdict[str, list[int]](list)
        for number, code in enumerate(codes):
            if code.role == "open":
                opened[code.key].append(number)
            elif code.role == "close" and opened[code.key]:
                ends[opened[code.key].pop()] = number
        number = 0
        while number < len(codes):
            code = codes[number]
            tag = text[code.start : code.end]
            if tag[0] == "<" and number in ends and _is_kept(tag, self.langs):
                code = Code(code.start, codes[number := ends[number]].end, key="kept")
            number += 1
            after = codes[number] if number < len(codes) else code
            if after.key == "attributes" and after.start == code.end and code.key not in EMPHASIS:
                code, number = replace(code, end=after.end), number + 1
            yield code


@lru_cache(1024)
def _is_kept(tag: str, langs: tuple[str, str]) -> bool:
    page = html_tokens.Page(tag, [], False, lambda code: is_foreign(code, *langs))
    return any(state & html_tokens.KEPT for _, _, state in page)


def _code(token: Token, text: str) -> Code | None:
    start, end = token.map or (0, 0)
    match token.type.split("_"):
        case ["em" | "strong" | "s" as name, side]:
            start -= token.type == "strong_open"  # Of its two delimiters, only one has the type.
            end += token.type == "strong_close"
            key = {"em": "*", "strong": "**", "s": "~~"}[name]
            return Code(start, end, "open" if side == "open" else "close", key)
        case ["link", _] if token.markup == "autolink":
            return Code(start, end, key="kept")
        case ["link", "open"]:
            return Code(start, end, "open", "a")
        case ["link", "close"]:
            return Code(start, end, "close", "a")
        case ["image"]:
            return Code(start, end, key="img")
        case ["hardbreak"]:
            while start and text[start] != "\\" and text[start - 1] == " ":
                start -= 1
            return Code(start, end, key="br")
        case ["html", *_]:
            return _tag(text, start, end)
        case ["code" | "kept" | "url" | "attributes" as key, *_]:
            return Code(start, end, key=key)
        case ["shortcode" | "statement" as key]:
            # Words stay on their side of a condition, and within a pair of shortcodes.
            return Code(start, end, key=key, fixed=True)
    return None


def _tag(text: str, start: int, end: int) -> Code:
    if not (tag := _TAG_NAME.match(text, start)):
        return Code(start, end, key="!")
    name = tag[2].lower()
    if name in html_tokens.VOID or text[end - 2] == "/":
        return Code(start, end, key=name)
    return Code(start, end, "close" if tag[1] else "open", name)


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"strikethrough_single_tilde": True}).enable("strikethrough")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    rules: dict[str, _Rule] = {
        "newline": rules_inline.newline,
        "escape": rules_inline.escape,
        "backticks": rules_inline.backtick,
        "strikethrough": rules_inline.strikethrough.tokenize,
        "emphasis": rules_inline.emphasis.tokenize,
        "link": rules_inline.link,
        "image": rules_inline.image,
        "autolink": rules_inline.autolink,
        "html_inline": rules_inline.html_inline,
    }
    ruler, extension = parser.inline.ruler, partial(_extension, _EXTENSIONS[is_mdx])
    for name, rule in rules.items():
        ruler.at(name, partial(_placed, rule))
    ruler.before("escape", "math", lambda s, silent: s.src[s.pos] == "\\" and extension(s, silent))
    ruler.push("extension", extension)
    return parser


def _placed(rule: _Rule, state: StateInline, silent: bool) -> bool:
    """Run a rule, and put the start and end of each of its tokens in the token's `map`."""
    start, count = state.pos, len(state.tokens)
    if not rule(state, silent):
        return False
    if silent or count == len(state.tokens):
        return True
    last, end = state.tokens[-1], state.pos
    last.map = [start, end]
    if rule is rules_inline.link:
        opener = next(token for token in state.tokens[count : count + 2] if token.nesting)
        opener.map = [start, start + 1]
        last.map = [state.md.helpers.parseLinkLabel(state, start, True), end]
    elif last.type == "text":  # A run of delimiters has several tokens.
        for token in reversed(state.tokens[count:]):
            if end > start:
                token.map = [end - len(token.content), end]
                end -= len(token.content)
    return True


def _extension(pattern: regex.Pattern[str], state: StateInline, silent: bool) -> bool:
    """Read what CommonMark takes for text and a site's maker does not. It hides no link's end."""
    if silent or not (found := pattern.match(state.src, state.pos, state.posMax)):
        return False
    start = found.start("scheme") if found["scheme"] else found.start()
    state.push(found.lastgroup or "", "", 0).map = [start, found.end()]
    state.pos = found.end()
    return True


def alt_end(image: str, syntax: Syntax) -> int:
    """Return where the alternative text ends in the markup of an image."""
    parser = _parser(syntax.is_mdx)
    end: int = parser.helpers.parseLinkLabel(StateInline(image, parser, syntax.env, []), 1, False)
    return end
