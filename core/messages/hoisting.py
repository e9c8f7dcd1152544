"""Moving the words that all of a selector's branches share back out of it."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from mtfarm.core.messages.tree import Code, Node, Nodes, Selector, joined
from mtfarm.core.text.tags import pair_tags

_TOKEN = regex.compile(r"</?\w[^<>]*+>|\w++(?:['’-]\w++)*+|\s++|.", regex.DOTALL)
_TAG = regex.compile(r"</?\w[^<>]*+>")


def hoisted(selector: Selector, before: Nodes, after: Nodes, *, margins: bool) -> Nodes:
    """Return a selector of whole sentences as a common start, the selector and a common end.

    Each is moved only if the source had text there, `before` or `after` its selector. No branch is
    left with half a pair of tags or, unless the source's had `margins`, with a space at an end.
    """
    bodies = [tokens(branch.body) for branch in selector.branches]
    start = _shared(bodies, tokens(before), selector)
    end = _shared([body[start:][::-1] for body in bodies], tokens(after)[::-1], selector)
    for first, last in (start, end), (start, 0), (0, end):
        middles = [joined(body[first : len(body) - last]) for body in bodies]
        if (
            (first or last)
            and any(middles)
            and all(_may_stand(middle, margins) for middle in middles)
        ):
            pairs = zip(selector.branches, middles, strict=True)
            inner = replace(selector, branches=tuple(replace(b, body=own) for b, own in pairs))
            return joined([*bodies[0][:first], inner, *bodies[0][len(bodies[0]) - last :]])
    return (selector,)


def tokens(nodes: Nodes) -> list[Node]:
    return [
        t for node in nodes for t in (_TOKEN.findall(node) if isinstance(node, str) else [node])
    ]


def _shared(bodies: Sequence[list[Node]], outside: list[Node], selector: Selector) -> int:
    """Count the tokens that start every body. If they are the source's, count only those."""
    if not outside:
        return 0
    size = 0
    for first, *others in zip(*bodies, strict=False):
        is_count = isinstance(first, Code) and (first.text, first.count) == ("#", selector.count)
        if is_count or any(other != first for other in others):
            break
        size += 1
    same = list(map(_folded, bodies[0][: len(outside)])) == list(map(_folded, outside))
    if same:
        return min(size, len(outside))
    # Where no branch differs, nothing shows which words belong in the selector.
    return size if any(body != bodies[0] for body in bodies) else 0


def _folded(token: Node) -> object:
    if isinstance(token, Selector):
        return token.count
    return token.casefold() if isinstance(token, str) else token


def _may_stand(body: Nodes, margins: bool) -> bool:
    text = "".join(node if isinstance(node, str) else "_" for node in body)
    tags = tuple(_TAG.findall(text))
    whole = None not in pair_tags(tags).values() and text.count("<") == text.count(">")
    return whole and (margins or text == text.strip())
