"""Markdown's blocks, as `markdown-it-py` finds them with two rules for the makers of web sites.

One rule is for blocks that are copied or hold only tags, and one for those that contain others.
"""

import re
from functools import cache

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from mtfarm.core.documents.markdown.codes import ATTRIBUTES, BRACES, SHORTCODE, STATEMENT, TAG
from mtfarm.core.documents.segments.wrapping import ends_sentence
from mtfarm.core.errors import InputError

#: The parser passes over what is nested this deeply. A list takes two levels.
_MAX_DEPTH = 100
#: The most starts, texts and ends of blocks. A table's short rows are filled up with cells, so a
#: small file could otherwise have any number.
_MAX_TOKENS = 1_000_000


def _between(start: str, end: str) -> str:
    """Return a pattern for a pair and its content. It fails at the next start."""
    return rf"{start}(?:(?!{start}|{end})(?s:.))*+{end}"


_CODE_TAGS = "highlight|comment|code(?:-?block|-toggle)?|mermaid|katex|math|latex|chart|goat"
_COPIED = (
    r"\$\$(?:(?!\$\$|\n\n)(?s:.))*+\$\$(?: *+\(\w++\))?",
    _between(r"\\\[ *+\n", r"\\\]"),
    _between(
        r"\\begin\{(?:equation|align|gather|multline|eqnarray)",
        r"\\end\{(?:equation|align|gather|multline|eqnarray).*",
    ),
    _between(rf"\{{%-?\s*+(?:{_CODE_TAGS})\b", rf"\{{%-?\s*+end(?:{_CODE_TAGS})\s*+-?%\}}"),
    _between(
        rf"\{{\{{[<%]\s*+(?:{_CODE_TAGS})\s", rf"\{{\{{[<%]\s*+/\s*+(?:{_CODE_TAGS})\s*+[>%]\}}\}}"
    ),
    # A tab or a card that names a language holds code.
    r"\{\{< *+(?P<name>tab(?:pane)?|card|snippet)"
    r"(?= )(?=[^<>\n]*? (?:(?:code)?lang(?:uage)?=|code=.?true))"
    r"(?![^<>\n]*?text=.?true)(?:(?!\{\{< *+/? *+(?P=name)\b)(?s:.))*+"
    r"\{\{< *+/ *+(?P=name) *+>\}\}",
    r"\{:[^{}\n]*+\}|" + ATTRIBUTES,
    r"\[TOC\]|<<< .*+|\*\[[^\]\n]++\]:.*+|\[[^\]\[\n^]++\]: *+\{[{%].*+",
    r"-+8<-+ .*+|-+8<-+\n(?:[^\s<]++\n)*+-+8<-+",
    r"::: ++\w++(?:\.\w++)++|:{3,}+ *+\{[^{}\n]*+\}(?:\n *+:[\w-]++:.*+)*+",
)
_IMPORT = (
    r"""import\s++(?:[\w$]++,?\s++)?(?:(?:\{[\w$,\s]*+\}|\* as \w++)\s*+)?(?:from\s++)?['"].*+"""
)
_SCRIPT = r"export (?:const|default|function|let|\{).*+(?:\n.++)*+"
_MDX_COPIED = (
    _between("<!--", "-->"),
    *(_between(rf"<{name}[\s>]", f"</{name}>") for name in ("pre", "script", "style")),
)
_COMPONENT = rf"(?=</?[A-Z][a-z]|<[^<>\n]*?\smarkdown\b){TAG}"
_TITLED = (
    r":{3,}+ *+(?:[\w-]++|\{[\w-]++\})?+(?:\[(?P<title>.*)\]| ++(?P<title>[^{\s].*+))?"
    r"(?: *+\{.*\})?",
    r"/{3,}+(?: *+[\w-]++(?: *+\| *+(?P<title>.*+))?(?:\n {4}[\w-]++: .*+)*+)?",
    r"\[![A-Za-z]++\][-+]?(?: ++(?P<title>[^(\[].*+))?",
)
_CONTAINER = regex.compile(
    r"""(?:!!!|\?\?\?\+?|===[!+]{0,2}(?= +"))(?: *+[\w-]++)*+(?: *+"(?P<title>.*)")?"""
    r"(?<=[\w\"])[ \t]*+$|(?P<marker>\[\^[^\s\[\]]++\]:[ \t]*+|:[ \t]++(?=\S))",
    regex.MULTILINE,
)
_IMPORTS = regex.compile(_IMPORT)


@cache
def _leaves(is_mdx: bool) -> regex.Pattern[str]:
    copied = "|".join([*_COPIED, _IMPORT, *[_SCRIPT, *_MDX_COPIED] * is_mdx])
    tags = "|".join(
        [SHORTCODE, STATEMENT, *([TAG, rf"(?!\{{\{{){BRACES}"] if is_mdx else [_COMPONENT])]
    )
    return regex.compile(
        rf"(?:{copied}|(?P<tags>(?:(?:{tags})[ \t]*+)++)|{'|'.join(_TITLED)})[ \t]*+$",
        regex.MULTILINE,
    )


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    options = {"maxNesting": _MAX_DEPTH, "inline_definitions": True, "mdx": is_mdx}
    parser = MarkdownIt("commonmark", options).enable("table")
    parser.disable(["code", "html_block"] * is_mdx)
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    for name, rule in (("leaf", _leaf), ("container", _container)):
        parser.block.ruler.before(
            "fence", name, rule, {"alt": ["paragraph", "reference", "blockquote"]}
        )
    return parser


class _Tokens(list[Token]):
    """The tokens of the file of this name, which is refused as soon as it passes a limit."""

    def __init__(self, name: str) -> None:
        self._name = name

    def append(self, token: Token) -> None:
        if len(self) >= _MAX_TOKENS:
            raise InputError(f"{self._name} has over 300,000 blocks and cells. Split it.")
        if token.level >= _MAX_DEPTH - 1:
            raise InputError(
                f"{self._name} nests its quotes and lists beyond the limit of {_MAX_DEPTH} levels, "
                "of which a list takes two. Flatten them."
            )
        super().append(token)


def blocks_of(name: str, text: str, is_mdx: bool, env: dict[str, object]) -> list[Token]:
    """Return the tokens of the blocks, and put the definitions of references in `env`."""
    parser, tokens = _parser(is_mdx), _Tokens(name)
    parser.block.parse(re.sub(r"\r\n?", "\n", text), parser, env, tokens)
    return tokens


def imports_components(token: Token) -> bool:
    """Whether this block shows that the file is MDX, as Docusaurus takes any `.md` file to be."""
    return token.type == "copied" and bool(_IMPORTS.match(token.content))


def _leaf(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Read math, a directive, an admonition's fence, or a line of shortcodes or components."""
    start, end = state.bMarks[first] + state.tShift[first], state.eMarks[last - 1]
    found = _leaves(state.md.options["mdx"]).match(state.src, start, end)
    if not found or state.is_code_block(first):
        return False
    if silent:  # A shortcode or a component may be a word of a wrapped sentence.
        is_word = regex.fullmatch(
            r"\{\{[<%]\s*+[\w-]++\s++\w.*|<\w.*/>|\{\w.*", found["tags"] or ""
        )
        before = state.src[state.bMarks[first - 1] : state.eMarks[first - 1]]
        return not is_word or ends_sentence(before)
    state.line = first + 1 + found[0].count("\n")
    if found["tags"]:
        _push(state, "tags", state.getLines(first, state.line, state.blkIndent, False), first)
    else:
        _push(state, "title" if found["title"] else "copied", found["title"] or found[0], first)
    return True


def _container(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Read an admonition, a tab, a footnote or a definition, whose content is indented."""
    start = state.bMarks[first] + state.tShift[first]
    found = _CONTAINER.match(state.src, start, state.eMarks[first])
    if not found or state.is_code_block(first):
        return False
    if silent:
        return True
    marker, outer = found["marker"], state.blkIndent
    line = state.bMarks[first], state.tShift[first], state.sCount[first]
    state.push("container_open", "", 1).map = [first, first + 1]
    state.blkIndent = state.sCount[first] + min(len(marker.expandtabs(4)) if marker else 4, 4)
    if found["title"]:
        _push(state, "title", found["title"], first)
    if marker:
        state.bMarks[first], state.tShift[first] = found.end(), 0
        state.sCount[first] = state.blkIndent
    state.line = first + 1
    state.md.block.tokenize(state, first + (not marker), last)
    state.bMarks[first], state.tShift[first], state.sCount[first] = line
    state.blkIndent = outer
    state.push("container_close", "", -1)
    return True


def _push(state: StateBlock, kind: str, content: str, line: int) -> None:
    token = state.push(kind, "", 0)
    token.content, token.map = content.strip(" \t"), [line, line + 1 + content.count("\n")]
