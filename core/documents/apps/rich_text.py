"""Interface strings that are HTML, as Qt's labels and Android's `fromHtml` strings are.

Their tags stay in the line, where the pipeline protects them and a memory can match them.
"""

import re

_RICH = re.compile(r"</[a-zA-Z]\w*+>|<(?i:br|hr|p|qt|html)\s*+/?>|<(?i:img)\s")
_MARKUP = re.compile(r"<[/!]?[a-zA-Z-][^<>]*+>")
_TAG_OR_SIGN = re.compile(r"</?([a-zA-Z]\w*+)[^<>]*+>|<![^<>]*+>|<|&(?!#?\w++;)")
#: The elements that a translator may well add. Any other that the source lacks is text.
_STYLES = {"a", "b", "big", "br", "code", "em", "i", "p", "small", "strong", "sub", "sup", "u"}
_HEAD = re.compile(
    r"\s*+(?:<!DOCTYPE[^<>]*+>\s*+)?(?:<html[^<>]*+>\s*+)?"
    r"(?:<head\s*+/>|<head>(?>(?:(?!<title).)*?</head>)|<style(?>.*?</style>))\s*+(?:<body[^<>]*+>)?",
    re.IGNORECASE | re.DOTALL,
)


def split_head(text: str) -> tuple[str, str]:
    """Split off the head and style sheet that Qt Designer writes. No tag in the rest spans rows."""
    if not _RICH.search(text):
        return "", text
    head = found[0] if (found := _HEAD.match(text)) else ""
    return head, _MARKUP.sub(lambda tag: tag[0].replace("\n", " "), text[len(head) :])


def escaped_like(source: str, translation: str) -> str:
    """If the source is HTML, escape each `<` and `&` of its translation that is no markup."""
    if not _RICH.search(source):
        return translation
    own = {(found[1] or found[0]).lower() for found in _TAG_OR_SIGN.finditer(source)}

    def escaped(found: re.Match[str]) -> str:
        name = (found[1] or found[0]).lower()
        if name in own or name in _STYLES:
            return found[0]
        return "&amp;" if name == "&" else "&lt;" + found[0][1:]

    return _TAG_OR_SIGN.sub(escaped, translation)
