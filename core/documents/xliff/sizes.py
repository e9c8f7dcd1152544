"""The limits that an XLIFF file sets on the size of its targets. Inline codes take no room."""

import html
import re
from collections.abc import Iterator, Mapping
from functools import partial

from mtfarm.core.documents.document import Later
from mtfarm.core.documents.segments.sizes import SizeLimit
from mtfarm.core.documents.xliff.units import Segment, Unit, Xliff
from mtfarm.core.documents.xml.codes import is_deletion
from mtfarm.core.documents.xml.tree import Node

#: The attributes that set or qualify a limit, without their prefixes.
ATTRIBUTES = ["maxwidth", "size-unit", "maxbytes", "maxlengthchars"]
ATTRIBUTES += ["sizeRestriction", "storageRestriction"]

# The default unit is the pixel. But tools that name none mean characters, and a text with too many
# of those has too many pixels too.
_WIDTHS = {
    "": "characters",
    "char": "characters",
    "col": "glyphs",
    "glyph": "glyphs",
    "byte": "bytes",
}

#: For each restriction of version 2, the attribute that names its profile, and the profiles.
_PROFILES = {
    "sizeRestriction": ("generalProfile", {"": "characters", "xliff:codepoints": "characters"}),
    "storageRestriction": (
        "storageProfile",
        {
            "": "bytes",
            "xliff:utf8": "bytes",
            "xliff:utf16": "bytes of UTF-16",
            "xliff:utf32": "bytes of UTF-32",
        },
    ),
}

_NUMBER = re.compile(r"\s*0*([1-9][0-9]{0,11})\s*")
_WEBLATE = re.compile(r"max-length:(\d+)")
_NATIVE_CODES = ("ph", "bpt", "ept", "it")
_TAG_REST = r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*"""
_MARKUP = re.compile(
    rf"(?s)<((?:\w++:)?(?:{'|'.join(_NATIVE_CODES)}))\b{_TAG_REST}(?<!/)>.*?</\1\s*+>|<{_TAG_REST}>"
)


def limits_in(
    xliff: Xliff, part: Node, contents: Mapping[Segment, Later]
) -> Iterator[tuple[Segment, SizeLimit]]:
    """Yield each limit of a `<file>` that covers one of the new targets, with its first."""
    profiles = part.first("profiles") or Node("profiles", {})
    covered: dict[Node, list[Unit]] = {}
    for unit in xliff.files[part]:
        # A group's limit is on all its text in version 2, and a default for its units in version 1.
        for node in (unit.node, *unit.parents) if xliff.version_2 else (unit.node,):
            covered.setdefault(node, []).append(unit)
    for node, units in covered.items():
        stated = _restrictions(node, profiles) if xliff.version_2 else _maxima(xliff, units[0])
        for most, measure in stated:
            drafted = (
                segment for unit in units for segment in unit.segments if segment in contents
            )
            if measure and (number := _NUMBER.fullmatch(most)) and (first := next(drafted, None)):
                yield first, SizeLimit(int(number[1]), measure, partial(_text_of, units, contents))


def _maxima(xliff: Xliff, unit: Unit) -> Iterator[tuple[str, str | None]]:
    yield unit.get("maxwidth"), _WIDTHS.get(unit.get("size-unit"))
    yield unit.get("maxbytes"), "bytes"
    yield unit.get(f"{xliff.memoq}:maxlengthchars"), "characters"
    if flag := _WEBLATE.search(unit.get("weblate-flags")):
        yield flag[1], "characters"


def _restrictions(node: Node, profiles: Node) -> Iterator[tuple[str, str | None]]:
    """A restriction is `most` or `least,most`, where `*` is no limit."""
    for key, value in node.attributes.items():
        if found := _PROFILES.get(key.rpartition(":")[2]):
            yield value.rpartition(",")[2], found[1].get(profiles.get(found[0]))


def _text_of(units: list[Unit], contents: Mapping[Segment, Later]) -> str:
    return "".join(_unit_text(unit, contents) for unit in units)


def _unit_text(unit: Unit, contents: Mapping[Segment, Later]) -> str:
    """Return the unit's translation, with the text between its segments."""
    segments = {segment.source: segment for segment in unit.segments}

    def text(node: Node) -> str:
        if segment := segments.get(node):
            if segment in contents:
                return html.unescape(_MARKUP.sub("", contents[segment]()))
            node = segment.target or node
        if node.name in _NATIVE_CODES or is_deletion(node):
            return ""
        return "".join(part if isinstance(part, str) else text(part) for part in node.children)

    first, entries = next(iter(unit.segments), None), unit.node.all("segment", "ignorable")
    name = "seg-source" if first and first.is_mark else "source"
    whole = "".join(text(source) for entry in entries or [unit.node] for source in entry.all(name))
    return whole if first and unit.preserves(first) else " ".join(re.findall(r"[^ \t\r\n]+", whole))
