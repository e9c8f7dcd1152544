"""Whether a translation has its source's tags, nested and filled as they are there."""

import re
from collections import Counter
from typing import NamedTuple

from mtfarm.core.translate.check.codes import Scanned
from mtfarm.core.translate.check.fault import Fault, fault_of

_NAME = re.compile(r"</?([\w:.-]+)")
_FOR_PEOPLE = re.compile(r"""(?<=\s)(title|alt|placeholder|aria-label)=(?:"[^"]*"|'[^']*')""")
_CONTENT = re.compile(r"[^\s.,;:!?]")


class _Elements(NamedTuple):
    """Every tag, the opening tags that are closed in their turn, and those that enclose text."""

    tags: Counter[str]
    closed: Counter[str]
    filled: Counter[str]


def damaged_tags(source: Scanned, target: Scanned) -> list[Fault]:
    if "<" not in source.text and "<" not in target.text:
        return []
    ours, theirs = _elements(source), _elements(target)
    return (
        fault_of("tag", "A tag differs", (ours.tags - theirs.tags) + (theirs.tags - ours.tags))
        or fault_of("tag", "A tag is badly nested", ours.closed - theirs.closed)
        or fault_of("tag", "A tag encloses nothing", ours.filled - theirs.filled)
    )


def _elements(side: Scanned) -> _Elements:
    found = _Elements(Counter(), Counter(), Counter())
    #: Each open tag's name and text, and how many pieces of content came before it.
    stack, opened, pieces, done = list[tuple[str, str, int]](), Counter[str](), 0, 0
    for code in side.codes:
        if code.kind != "tag" or not (named := _NAME.match(code.text)):
            continue
        is_ordinal = code.text == "</sup>" and side.text[done : code.start] == "."  # German `1.`
        pieces += bool(is_ordinal or _CONTENT.search(side.text, done, code.start))
        done, name, tag = code.start + len(code.text), named[1], _FOR_PEOPLE.sub(r"\1", code.text)
        found.tags[tag] += 1
        if tag[1] != "/":
            if not tag.endswith("/>"):
                stack.append((name, tag, pieces))
                opened[name] += 1
            continue
        while opened[name]:
            inner, opening, before = stack.pop()
            opened[inner] -= 1
            if inner == name:
                found.closed[opening] += 1
                found.filled[opening] += pieces > before
                break
    return found
