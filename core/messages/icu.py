"""ICU's MessageFormat, and Java's, from which it has the `choice`.

An apostrophe quotes only where syntax follows it, as in ICU. The branches of a `choice` follow
Java, which takes one level of quotes off them, and parses them again if they have a brace.
"""

import re
from collections.abc import Container
from decimal import Decimal
from itertools import groupby
from typing import cast

from mtfarm.core.messages.tree import (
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
    walk,
)
from mtfarm.core.text.plural_rules import CATEGORIES, WHOLE_SAMPLES

START = re.compile(r"\{\s*+([\w.-]++)\s*+,\s*+(plural|selectordinal|select|choice)\s*+,")

_PLURALS = ("plural", "selectordinal")
_OFFSET = re.compile(r"\s*+offset\s*+:\s*+(\d{1,9})")
_KEY = re.compile(r"(\s*+)([^\s{}]++)(\s*+)\{")
_EXACT = re.compile(r"=-?\d{1,15}(?:\.\d{1,15})?")
_END = re.compile(r"\s*+\}")
_TEXT = re.compile(r"[^{}#']++|.", re.DOTALL)
_QUOTED = re.compile(r"'((?>(?:[^']|'')*))(?:'|\Z)")
_NUMBER = re.compile(r"\{++\s*+([\w.-]++)\s*+(?:,\s*+number\s*+(?:,\s*+integer\s*+)?)?\}++")
_LIMIT = re.compile(r"\s*+(-?(?:\d{1,15}(?:\.\d{1,15})?|∞))\s*+([#<≤])")
_CHOICE_PIECE = re.compile(r"''|'(?>(?:[^']|'')*)'|[^'{}|]++|.", re.DOTALL)
#: Angular names no argument. It shows the count by an inline code, which XLIFF makes a tag.
_ANGULAR_CODE = re.compile(r"(<x_*\d+/>)")


def parse(text: str, copied: Container[int]) -> Nodes:
    """A selector that starts at one of the `copied` places stays a code."""
    return _Parser(text, copied).message(())


def write(nodes: Nodes, source: str) -> str:
    """Apostrophes are all doubled if the `source` does so or is Java's, and else where needed."""
    java = any(isinstance(node, Selector) and node.kind == "choice" for node in walk(nodes))
    return _message(nodes, (), doubled=java or "''" in source)


class _Parser:
    def __init__(self, text: str, copied: Container[int] = ()) -> None:
        self._text, self._copied, self._at = text, copied, 0

    def message(self, outer: tuple[Selector, ...], *, braced: bool = False) -> Nodes:
        """Parse up to the end or, if `braced`, the brace that closes a branch of `outer[-1]`."""
        text, nodes, plural = self._text, list[Node](), _plural_in(outer)
        syntax = ("{", "}", "#") if plural and plural is outer[-1] else ("{", "}")
        while self._at < len(text):
            character = text[self._at]
            if character == "}":
                self._at += 1
                if not braced:
                    raise MalformedError
                return joined(nodes)
            if character == "{":
                nodes.append(self._argument(outer))
            elif character == "#" and plural:
                self._at += 1
                nodes.append(Code("#", plural.count, loose=plural is not outer[-1]))
            elif text.startswith("''", self._at):
                self._at += 2
                nodes.append("'")
            elif character == "'" and text.startswith(syntax, self._at + 1):
                nodes.append(Code(self._need(_QUOTED)[1].replace("''", "'"), quoted=True))
            else:
                nodes.append(self._need(_TEXT)[0])
        if braced:
            raise MalformedError
        return joined(nodes)

    def _argument(self, outer: tuple[Selector, ...]) -> Node:
        start = self._at
        if start in self._copied or not (head := self._take(START)):
            text = "{" + "".join(self._up_to_brace(start + 1)) + "}"
            return Code(text, Count(name[1]) if (name := _NUMBER.fullmatch(text)) else None)
        if len(outer) == MAX_DEPTH:
            raise MalformedError
        kind = cast(Kind, head[2])
        offset = self._take(_OFFSET) if kind in _PLURALS else None
        own = Selector(kind, Count(head[1], int(offset[1]) if offset else 0), ())
        written = self._text[start : self._at]
        if kind == "choice":
            return Selector(kind, own.count, self._choices((*outer, own)), (written,))
        keys, branches = [], []
        while not (end := self._take(_END)):
            keys.append(key := self._need(_KEY))
            body = self.message((*outer, own), braced=True)
            branches.append(Branch(key[2], _with_angular_count(body, own.count)))
        _check_keys([branch.key for branch in branches], kind)
        between = keys[1][1] if keys[1:] else keys[0][1] or " "
        layout = written + keys[0][1], between, keys[0][3], end[0]
        return Selector(kind, own.count, tuple(branches), layout)

    def _choices(self, outer: tuple[Selector, ...]) -> tuple[Branch, ...]:
        texts, depth = [list[str]()], 0
        for piece in self._up_to_brace(self._at):
            depth += (piece == "{") - (piece == "}")
            if piece == "|" and not depth:
                texts.append([])
            elif piece == "'":
                raise MalformedError
            else:
                quoted = piece[0] == "'" and piece != "''"
                texts[-1].append((piece[1:-1] if quoted else piece).replace("''", "'"))
        found = [_Parser("".join(pieces)) for pieces in texts]
        limits = [parser._need(_LIMIT) for parser in found]
        # A number reaches a limit if it is as high or, after `<`, higher.
        bounds = [(Decimal(limit[1].replace("∞", "inf")), limit[2] == "<") for limit in limits]
        ranges = zip(bounds, [*bounds[1:], (Decimal("inf"), True)], strict=True)
        inner = outer[-1:] * len(outer)  # Its branches are as deep, but in no plural.
        return tuple(
            Branch(
                limit[0],
                parser.message(inner)
                if "{" in parser._text
                else joined([parser._text[limit.end() :]]),
                tuple(n for n in WHOLE_SAMPLES if low <= (Decimal(n), False) < high),
            )
            for parser, limit, (low, high) in zip(found, limits, ranges, strict=True)
        )

    def _up_to_brace(self, start: int) -> list[str]:
        """Pass the brace that closes an argument, and return the pieces from `start` to that."""
        pieces, depth = list[str](), 1
        for piece in _CHOICE_PIECE.finditer(self._text, start):
            depth += (piece[0] == "{") - (piece[0] == "}")
            if not depth:
                self._at = piece.end()
                return pieces
            pieces.append(piece[0])
        raise MalformedError

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _need(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (found := self._take(pattern)):
            raise MalformedError
        return found


def _plural_in(outer: tuple[Selector, ...]) -> Selector | None:
    """The innermost plural, whose count `#` shows."""
    return next((selector for selector in reversed(outer) if selector.kind in _PLURALS), None)


def _check_keys(keys: list[str], kind: Kind) -> None:
    known = "other" in keys and all(key in CATEGORIES or _EXACT.fullmatch(key) for key in keys)
    if not keys or len(set(keys)) < len(keys) or (kind in _PLURALS and not known):
        raise MalformedError


def _with_angular_count(body: Nodes, count: Count) -> Nodes:
    if count.argument.startswith("VAR_PLURAL") and len(body) == 1 and isinstance(body[0], str):
        match _ANGULAR_CODE.split(body[0]):
            case [before, code, after]:
                return joined([before, Code(code, count), after])
    return body


def _message(nodes: Nodes, outer: tuple[Selector, ...], *, doubled: bool) -> str:
    pieces, in_plural = [], bool(outer) and outer[-1].kind in _PLURALS
    for is_text, run in groupby(nodes, _is_text):
        if is_text:
            pieces.append(_escaped(_text_of(tuple(run)), "{}#" if in_plural else "{}", doubled))
            continue
        for node in run:
            if isinstance(node, Selector):
                pieces.append(_selector(node, outer, doubled=doubled))
            elif isinstance(node, Code):
                pieces.append(_code(node, outer))
    return "".join(pieces)


def _is_text(node: Node) -> bool:
    return isinstance(node, str) or (isinstance(node, Code) and node.quoted)


def _text_of(nodes: Nodes) -> str:
    return "".join(node.text if isinstance(node, Code) else str(node) for node in nodes)


def _code(code: Code, outer: tuple[Selector, ...]) -> str:
    """A `#` that has moved into another selector would not show its count there."""
    if code.text != "#" or not code.count:
        return code.text
    plural, (argument, offset) = _plural_in(outer), code.count
    if plural and plural.count == code.count and (code.loose or plural is outer[-1]):
        return "#"
    if offset:
        return f"{{{argument}, plural, offset:{offset} other {{#}}}}"
    return f"{{{argument}, number}}"


def _selector(selector: Selector, outer: tuple[Selector, ...], *, doubled: bool) -> str:
    outer, branches = (*outer, selector), selector.branches
    if selector.kind == "choice":
        texts = (branch.key + _choice(branch.body, outer) for branch in branches)
        return selector.layout[0] + "|".join(texts) + "}"
    head, between, gap, end = selector.layout
    texts = (f"{own.key}{gap}{{{_message(own.body, outer, doubled=doubled)}}}" for own in branches)
    return head + between.join(texts) + end


def _choice(body: Nodes, outer: tuple[Selector, ...]) -> str:
    if not all(map(_is_text, body)) or "{" in (text := _text_of(body)):
        return _escaped(_message(body, outer[-1:], doubled=True), "|#<≤", True)
    return _escaped(text, "|#<≤}", True)


def _escaped(text: str, syntax: str, doubled: bool) -> str:
    """Quote the characters of `syntax`, and double the apostrophes, or those that would quote."""
    special = rf"\{{[\w.-]*+\}}|[{syntax}]" if "{" in syntax else f"[{syntax}]"
    apostrophe = "'" if doubled else r"(?<=')'|'(?=['{}#|<>]|\Z)"

    def escape(found: re.Match[str]) -> str:
        return "''" if found[0] == "'" else "'" + found[0].replace("'", "''") + "'"

    return re.sub(rf"(?:{special})(?:{special}|')*|{apostrophe}", escape, text)
