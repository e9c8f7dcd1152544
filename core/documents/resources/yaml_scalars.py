"""Telling whether a YAML scalar is a string, and writing a text so that it is read back alike."""

import re
from contextlib import suppress
from itertools import islice

import yaml

from mtfarm.core.documents.resources.tree import wrapped

#: What a plain scalar is other than a string in YAML 1.1 or 1.2, or for Ruby, which has `:symbols`.
_TYPED = re.compile(
    r"""
    (?i: true | false | null | [-+]?\.inf | \.nan ) | ~ | << | = | :\S.* |
    | [-+]? (?: \.?[0-9][0-9_,.:]*+ (?:[eE][-+]?[0-9]++)? | 0[xob][0-9a-fA-F_]++ )
    | [0-9]{4}-[0-9]{1,2}-[0-9]{1,2} (?: [Tt\ \t][-+0-9:.Z\ \t]*+ )?
    """,
    re.VERBOSE,
)
#: The words that are booleans only in YAML 1.1.
_OLD_BOOLEANS = {"yes", "no", "on", "off"}
_UNPRINTABLE = "\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_NEEDS_ESCAPES = re.compile(f"[{_UNPRINTABLE}]")
_ESCAPED = re.compile(rf'[{_UNPRINTABLE}"\\]')
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r", '"': '\\"', "\\": "\\\\"}
_FOLDED_BREAK = re.compile(r"(?m)^(\S.*+\n)(?=\n*+\S)")


def is_string(plain: str, *, old_booleans: bool) -> bool:
    """Whether a scalar without quotes is a string. `Yes` and `Off` are, unless `old_booleans`."""
    if plain.lower() in _OLD_BOOLEANS:
        return plain.istitle() and not old_booleans
    return not _TYPED.fullmatch(plain)


def inline(text: str, like: str, *, flow: bool) -> str:
    """Write a text on one line, in the quotes of the scalar `like` or without, if it can be."""
    if like.startswith('"') or _NEEDS_ESCAPES.search(text):
        return double_quoted(text)
    if like.startswith("'"):
        return "'" + text.replace("'", "''") + "'"
    typed = not is_string(text, old_booleans=True) or text.lower() in ("y", "n")
    if typed or (flow and re.search(r"[,:?\[\]{}]", text)) or _read(text, 0) != text:
        return double_quoted(text)
    return text


def double_quoted(text: str) -> str:
    return '"' + _ESCAPED.sub(lambda own: _ESCAPES.get(own[0]) or escape(own[0]), text) + '"'


def escape(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"


def block(text: str, header: str, indent: int, column: int, width: int) -> str:
    """Write a text under a header such as `>-`, as the value of a key in `column`.

    It gets double quotes if it would not be read back the same.
    """
    body = text.rstrip("\n")
    if header.startswith(">"):
        rows = _FOLDED_BREAK.sub("\\1\n", body).split("\n")
        body = "\n".join(row if row[:1].isspace() else wrapped(row, width, "\n") for row in rows)
    written = "\n".join([header, *(row and " " * indent + row for row in body.split("\n"))])
    if (read := _read(written, column)) is not None and read.rstrip("\n") == text.rstrip("\n"):
        return written
    return double_quoted(text)


def _read(scalar: str, column: int) -> str | None:
    """Return what the parser reads if this follows a key, provided that it is one bare scalar."""
    events = yaml.parse(f"{' ' * column}k: {scalar}\n", yaml.CBaseLoader)
    with suppress(yaml.YAMLError):
        match list(islice(events, 4, 6)):
            case [
                yaml.ScalarEvent(anchor=None, tag=None, value=str(value)),
                yaml.MappingEndEvent(),
            ]:
                return value
    return None
