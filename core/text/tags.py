"""Reading the tags among a text's protected spans, and pairing them."""

import re
from collections.abc import Mapping

_TAG = re.compile(r"<(/?)(\w[\w:.-]*+)(?:[^<]*[^/<])?>")
_VOID = {"br", "hr", "img", "input", "link", "meta", "wbr", "unk"}

#: The codes of XLIFF and TMX that start a stretch of text, and those that end one.
_STARTS, _ENDS = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}
_ANGULAR = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")
_NATIVE_TAG = re.compile(r"<[^<>]*+>")


def parse_tag(span: str) -> tuple[str, bool] | None:
    """The name of a tag that opens or closes something, and whether it closes."""
    if span == "[" or span.startswith("]("):
        return "[", span[0] == "]"
    if (tag := _TAG.fullmatch(span)) and tag[2].lower() not in _VOID:
        return tag[2].lower(), bool(tag[1])
    return None


def pair_tags(spans: tuple[str, ...]) -> dict[int, int | None]:
    """Map the index of each tag to its partner's, or to None if that is outside these spans.

    A tag that is alone inside a pair, as in `<b>Dear <name></b>`, is a placeholder and left out.
    """
    partners: dict[int, int | None] = {}
    pending: list[int] = []
    opened: dict[str, list[int]] = {}
    for index, span in enumerate(spans):
        if not (tag := parse_tag(span)):
            continue
        name, closes = tag
        starts = opened.setdefault(name, [])
        while starts and starts[-1] not in partners:
            starts.pop()
        if closes and starts:
            start = starts.pop()
            while (inner := pending.pop()) != start:
                del partners[inner]
            partners[start], partners[index] = index, start
        else:
            partners[index] = None
            pending.append(index)
            if not closes:
                starts.append(index)
    return partners


def parse_code(name: str, attributes: Mapping[str, str], content: str) -> tuple[str, bool] | None:
    """Return the key of an XLIFF or TMX code that starts or ends something, and whether it ends.

    A placeholder counts too if it stands for a start or an end tag. Its key then begins with `<`.
    """
    position = attributes.get("pos")
    ends = name in _ENDS or position in ("end", "close")
    if ends or name in _STARTS or position in ("begin", "open"):
        return code_key(name, attributes), ends
    for label in attributes.get("id", ""), attributes.get("equiv", ""):
        if angular := _ANGULAR.fullmatch(label):
            return f"<{angular[2]}", angular[1] == "CLOSE"
    native = native_code(attributes, content)
    tags = [parse_tag(tag) for tag in _NATIVE_TAG.findall(native)]
    if not _NATIVE_TAG.sub("", native).strip() and len({tag and tag[1] for tag in tags}) == 1:
        outermost = tags[-1] if tags[0] and tags[0][1] else tags[0]
        return outermost and (f"<{outermost[0]}", outermost[1])
    return None


def code_key(name: str, attributes: Mapping[str, str]) -> str:
    """Return what identifies a code, and is the same for its start and its end."""
    return next(filter(None, map(attributes.get, ("startRef", "rid", "i", "id", "x"))), name)


def native_code(attributes: Mapping[str, str], content: str) -> str:
    """Return what a code stands for in the file from which its text was taken, if it says."""
    given = map(attributes.get, ("equiv-text", "disp", "equiv"))
    return (content or next(filter(None, given), "")).strip()
