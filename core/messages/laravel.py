"""Laravel's plurals: `one apple|:count apples`, and `{0} none|[1,19] some|[20,*] many`.

A bar is common in other text too. So every branch must have its range, or else the last must show
the count, and no bar have a space beside it. Symfony's older messages have `%count%`.
"""

import re
from collections.abc import Container

from mtfarm.core.messages.tree import Branch, Code, Count, MalformedError, Nodes, Selector, joined
from mtfarm.core.text.languages import base_language
from mtfarm.core.text.plural_rules import (
    WHOLE_SAMPLES,
    PluralForms,
    parse_plural_forms,
    usual_plural_forms,
)

START = re.compile(r"\|")

_COUNT = Count("count")
_SHOWN = re.compile(r"((?<![\w:]):count(?!\w)|%count%)")
_RANGE = re.compile(r"\s*+(?:\{(\d{1,15})\}|\[(\d{1,15}|\*), ?(\d{1,15}|\*)\])\s*+")

#: The languages for which Laravel's `MessageSelector` has other forms than CLDR.
_RULES = dict.fromkeys(("az", "ka", "kn", "tr"), "nplurals=1; plural=0;") | {
    "cy": "nplurals=4; plural=n == 1 ? 0 : n == 2 ? 1 : n == 8 || n == 11 ? 2 : 3;",
    "fil": "nplurals=2; plural=n > 1;",
    "ga": "nplurals=3; plural=n == 1 ? 0 : n == 2 ? 1 : 2;",
    "he": "nplurals=2; plural=n != 1;",
    "is": "nplurals=2; plural=n != 1;",
    "mt": "nplurals=4; plural=n == 1 ? 0 : n == 0 || n % 100 > 1 && n % 100 < 11 ? 1 : "
    "n % 100 > 10 && n % 100 < 20 ? 2 : 3;",
}


def plural_forms(lang: str) -> PluralForms:
    return parse_plural_forms(_RULES.get(base_language(lang), "")) or usual_plural_forms(lang)


def parse(text: str, copied: Container[int]) -> Nodes:
    """The message is one selector."""
    texts = text.split("|")
    ranges = [found for own in texts if (found := _RANGE.match(own))]
    if len(ranges) == len(texts):
        # Without a set or a range among them, `{0} files|{1} folders` are arguments.
        if not any(found[2] for found in ranges) and not _SHOWN.search(text):
            raise MalformedError
        return (Selector("choice", _COUNT, tuple(map(_ranged, ranges))),)
    if ranges or not _SHOWN.search(texts[-1]) or not all(t and t == t.strip() for t in texts):
        raise MalformedError
    return (Selector("forms", _COUNT, tuple(Branch("", _body(own)) for own in texts)),)


def write(nodes: Nodes, source: str) -> str:
    """Nothing escapes a bar, so one in a translation becomes a slash."""
    pieces = []
    for node in nodes:
        if isinstance(node, Selector):
            pieces.append("|".join(own.key + write(own.body, source) for own in node.branches))
        else:
            pieces.append(node.text if isinstance(node, Code) else node.replace("|", "/"))
    return "".join(pieces)


def _ranged(found: re.Match[str]) -> Branch:
    low, high = found[1] or found[2], found[1] or found[3]
    least, most = float(low.replace("*", "0")), float(high.replace("*", "inf"))
    samples = [n for n in WHOLE_SAMPLES if least <= n <= most] or [int(least)]
    return Branch(found[0], _body(found.string[found.end() :]), tuple(samples))


def _body(text: str) -> Nodes:
    pieces = enumerate(_SHOWN.split(text))
    return joined(Code(piece, _COUNT) if place % 2 else piece for place, piece in pieces)
