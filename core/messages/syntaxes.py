"""Recognizing a message that has selectors, in any of the syntaxes."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from mtfarm.core.messages import fluent, icu, laravel
from mtfarm.core.messages.tree import (
    LINE_BREAK,
    MAX_SELECTORS,
    MalformedError,
    Nodes,
    Selector,
    walk,
)
from mtfarm.core.text.patterns import find_matches
from mtfarm.core.text.spans import find_spans

#: Each has `START`, a pattern that a selector must match, `parse` and `write`.
_SYNTAXES = (icu, fluent, laravel)


class Message(NamedTuple):
    nodes: Nodes
    #: Writes nodes in this message's syntax, given its text.
    write: Callable[[Nodes, str], str]


def parse_message(text: str, patterns: tuple[str, ...] = ()) -> Message | None:
    """Return the message, if it is well formed and has a selector. This is quick for plain text.

    A selector does not count within code, a tag or a match of the user's `patterns`.
    """
    if "{" not in text and "|" not in text:
        return None
    for syntax in _SYNTAXES:
        if not (starts := {found.start() for found in syntax.START.finditer(text)}):
            continue
        copied = starts & _copied(text, patterns)
        with suppress(MalformedError):
            nodes = syntax.parse(text, copied) if copied != starts else ()
            if 0 < sum(isinstance(node, Selector) for node in walk(nodes)) <= MAX_SELECTORS:
                return Message(nodes, syntax.write)
    return None


def as_line(text: str) -> str | None:
    """Return a text as one line with `LINE_BREAK`s, if it is a message with selectors."""
    line = text.replace("\n", LINE_BREAK)
    return line if parse_message(line) else None


def _copied(text: str, patterns: tuple[str, ...]) -> set[int]:
    spans = [span.span() for span in find_spans(text) if span.lastgroup in ("code", "tag")]
    return {place for span in [*spans, *find_matches(text, patterns)] for place in range(*span)}
