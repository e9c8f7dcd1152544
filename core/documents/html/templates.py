"""The code in a template for HTML: PHP, Jinja, Django, Liquid, ERB, Handlebars, Go and the like."""

from collections.abc import Iterator
from typing import NamedTuple

import regex


def _braced(start: str, end: str) -> str:
    """Code stops at the next start, and may hold an end tag only in a string."""
    string = r""""[^"\n]{0,200}+"|'[^'\n]{0,200}+'"""
    return rf"{start}(?:(?!{end}|{start}|</)(?:{string}|.)){{0,2000}}+{end}"


_STATEMENTS = (
    r"\A---\n.*?\n---$",  # Front matter.
    r"<\?(?:php\b|=|\s).*?(?:\?>|\Z)",
    r"<%(?:(?!<%|%>).)*+%>",
    r"\{%-?\s*+(?P<block>comment|verbatim)\b(?:(?!\{%-?\s*+(?:end)?(?P=block)).)*+\{%[^%]*+%\}",
    _braced(r"\{%", r"%\}"),
    _braced(r"\{#", r"#\}"),
    r"\{\{!--(?:(?!\{\{!--|--\}\}).)*+--\}\}",
    _braced(r"\{\{++", r"\}\}++"),
    r"^[ \t]*+(?:\}[ \t]*+)?@(?:(?:else ?)?if|else|for(?:each)?|end[a-z]++|switch|case|empty"
    r"|section|extends|include|yield|model|using)\b[^\n<]*+",
)
_CODE = regex.compile(
    r"(?P<text><!--.*?(?:-->|\Z)|<(?P<raw>script|style)[\s>].*?(?:</(?P=raw)|\Z))|"
    + "|".join(_STATEMENTS),
    regex.DOTALL | regex.MULTILINE | regex.IGNORECASE,
)
_HINT = regex.compile(r"<[?%]|\{[{%#]|@|\A---")
_PRINTS = regex.compile(
    r"<[?%]=|<\?(?:php)?\s*+(?:echo|print)\b"
    r"|\{\{++(?![-~]?\s*+(?:[#/^!>]|(?:if|else|end|range|with|define|block|template)\b))"
)


class TemplateCode(NamedTuple):
    start: int
    end: int
    #: Whether it prints a value, which has a word's place in its sentence.
    prints: bool


def find_code(text: str) -> Iterator[TemplateCode]:
    """Yield the page's pieces of code, but for those in comments, scripts and styles."""
    for match in _CODE.finditer(text) if _HINT.search(text) else ():
        if not match["text"]:
            yield TemplateCode(*match.span(), bool(_PRINTS.match(text, match.start())))
