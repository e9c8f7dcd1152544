"""Fluent's select expressions: `{ $n -> [one] a file *[other] { $n } files }`."""

import re
from collections.abc import Container

from mtfarm.core.messages.tree import (
    LINE_BREAK,
    MAX_DEPTH,
    Branch,
    Code,
    Count,
    Kind,
    MalformedError,
    Node,
    Nodes,
    Selector,
    joined,
)
from mtfarm.core.text.plural_rules import CATEGORIES

_EXPRESSION = r"\$[\w-]++|-[\w-]++\.[\w-]++|[A-Z][A-Z\d_-]*+\([^(){}]*+\)"
START = re.compile(rf"\{{\s*+({_EXPRESSION})\s++->(?=\s++\*?\[)")

_KEY = r"(\*?)\[\s*+([\w.-]{1,100})\s*+\]([ ]*+)"
_PLACEABLE = re.compile(r"""\{(?>(?:[^{}"]++|"(?>(?:[^"\\]|\\.)*)")*)\}""")
_NUMBER = re.compile(r"\{\s*+(?:NUMBER\(\s*+)?(\$[\w-]++)\s*+\)?\s*+\}")
_VARIABLE = re.compile(r"(?:NUMBER\(\s*+)?(\$[\w-]++)")
_NUMERAL = re.compile(r"-?\d{1,15}(?:\.\d{1,15})?")
_END = re.compile(r"\s*+\}")
_TEXT = re.compile(r"[^{}\s]++|\s++")
_SYNTAX = re.compile(rf"[{{}}]|{LINE_BREAK}\s*+[\[*.]")


def parse(text: str, copied: Container[int]) -> Nodes:
    """A selector that starts at one of the `copied` places is not of this syntax."""
    # A variant starts a line, if the message still has its lines.
    lead = rf"[ ]*+{LINE_BREAK}\s*+" if LINE_BREAK in text else r"\s++"
    variant = re.compile(f"({lead}){_KEY}")

    def pattern(at: int, depth: int) -> tuple[Nodes, int]:
        nodes: list[Node] = []
        while at < len(text) and not (depth and (variant.match(text, at) or _END.match(text, at))):
            if at not in copied and (head := START.match(text, at)) and depth < MAX_DEPTH:
                node, at = selector(head, depth + 1)
                nodes.append(node)
            elif found := _TEXT.match(text, at):
                nodes.append(found[0])
                at = found.end()
            elif found := _PLACEABLE.match(text, at):
                name = _NUMBER.fullmatch(found[0])
                nodes.append(Code(found[0], Count(name[1]) if name else None))
                at = found.end()
            else:
                raise MalformedError
        return joined(nodes), at

    def selector(head: re.Match[str], depth: int) -> tuple[Selector, int]:
        keys, bodies, at = [], [], head.end()
        while key := variant.match(text, at):
            body, at = pattern(key.end(), depth)
            keys.append(key)
            bodies.append(body)
        defaults = [key[3] for key in keys if key[2]]
        if len(defaults) != 1 or not (end := _END.match(text, at)):
            raise MalformedError
        names = [f"={key[3]}" if _NUMERAL.fullmatch(key[3]) else key[3] for key in keys]
        variable, kind = _VARIABLE.match(head[1]), _kind(head[1], names)
        layout = head[0], keys[0][1], keys[0][4], end[0], defaults[0]
        count = Count(variable[1] if variable else head[1])
        return Selector(kind, count, tuple(map(Branch, names, bodies)), layout), end.end()

    return pattern(0, 0)[0]


def _kind(expression: str, keys: list[str]) -> Kind:
    plural = "other" in keys and all(key in CATEGORIES or key[0] == "=" for key in keys)
    if not plural or not _VARIABLE.match(expression):
        return "select"
    return "selectordinal" if '"ordinal"' in expression else "plural"


def write(nodes: Nodes, source: str) -> str:
    return "".join(_node(node, source) for node in nodes)


def _node(node: Node, source: str) -> str:
    if isinstance(node, str):
        return _SYNTAX.sub(lambda found: f'{found[0][:-1]}{{"{found[0][-1]}"}}', node)
    if isinstance(node, Code):
        return node.text
    head, lead, gap, end, default = node.layout
    keys = [branch.key.lstrip("=") for branch in node.branches]
    default = default if default in keys else "other"
    texts = (write(branch.body, source) or '{""}' for branch in node.branches)
    variants = zip(keys, texts, strict=True)
    return head + "".join(f"{lead}{'*' * (k == default)}[{k}]{gap}{t}" for k, t in variants) + end
