"""A parsed message: text, codes, and selectors whose branches are messages in turn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from mtfarm.core.text.plural_rules import Number

#: Stands for a line break in a message that must be one line.
LINE_BREAK = "\u2028"

#: The deepest nesting of selectors, and the most of them in a message.
MAX_DEPTH = 6
MAX_SELECTORS = 100


class MalformedError(Exception):
    """The text breaks the syntax that it seemed to have."""


class Count(NamedTuple):
    """The value of an argument, less an offset."""

    argument: str
    offset: int = 0


@dataclass(frozen=True)
class Code:
    """What is copied: an argument as it is written or, if `quoted`, text that looks like syntax."""

    text: str
    #: The number that it shows, if it can show one.
    count: Count | None = None
    quoted: bool = False
    #: Whether it is a `#` within a `select`, which only some formatters take for the count.
    loose: bool = False


@dataclass(frozen=True)
class Branch:
    """`key` is a category, `=N`, a value to select, or the limits of a range as written."""

    key: str
    body: "Nodes"
    #: Counts for which the branch is taken, the best sample first.
    samples: tuple[Number, ...] = field(default=(), compare=False)
    #: Whether to leave it out if it equals the `other` branch.
    optional: bool = False


#: `choice` has ranges of numbers for keys, and `forms` one branch for each form of a gettext rule.
Kind = Literal["plural", "selectordinal", "select", "choice", "forms"]


@dataclass(frozen=True)
class Selector:
    kind: Kind
    count: Count
    branches: tuple[Branch, ...]
    #: What its syntax needs to write it as it was written, such as its spaces.
    layout: tuple[str, ...] = ()


Node: TypeAlias = str | Code | Selector
Nodes: TypeAlias = tuple[Node, ...]


def joined(nodes: Iterable[Node]) -> Nodes:
    """Return the nodes with adjacent texts as one, and no empty text."""
    found: list[Node] = []
    for is_text, run in groupby(nodes, lambda node: isinstance(node, str)):
        own = list(run)
        found += ["".join(map(str, own))] if is_text else own
    return tuple(filter(None, found))


def walk(nodes: Nodes) -> Iterator[Node]:
    """Yield the nodes, each selector followed by all that is in it."""
    for node in nodes:
        yield node
        if isinstance(node, Selector):
            for branch in node.branches:
                yield from walk(branch.body)
