"""Reading the tags among a text's protected spans, and pairing them."""

import re

_TAG = re.compile(r"<(/?)(\w[\w:.-]*+)(?:[^<]*[^/<])?>")
_VOID = {"br", "hr", "img", "input", "link", "meta", "wbr", "unk"}


def parse_tag(span: str) -> tuple[str, bool] | None:
    """The name of a tag that opens or closes something, and whether it closes."""
    if span[0] in "[]":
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
