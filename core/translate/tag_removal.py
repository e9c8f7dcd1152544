"""Taking the inline tags out of a line, so that its words are those of the untagged text.

This comes before the line is masked or split, so no tag can hide a sentence's end, a list marker,
a number or a term. `tag_projection.py` puts the tags into the translation.

Three kinds stay in the line. A block's tag ends a sentence. A lone tag with a word's place, as in
`Click <img/> now`, is a placeholder. And pairs stay for an engine that places them better itself.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import regex

from mtfarm.core.text.masking import BLOCK, MARK, mask
from mtfarm.core.text.spans import COLOUR, UNSPACED, UNSPACED_CHARACTER
from mtfarm.core.text.tags import native_code, parse_code, parse_tag

_NAME = re.compile(r"<(\w[\w:.-]*+)[^<>]*+>")
_ATTRIBUTE = re.compile(r"""\s([\w:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
#: XLIFF's codes: those without content, and those that hold what they stand for.
_EMPTY_CODES, _FULL_CODES = {"x", "bx", "ex", "sc", "ec", "sm", "ph"}, {"bpt", "ept", "it", "ph"}
_VOID, _BREAKS = {"img", "input", "link", "meta", "wbr"}, {"br", "hr"}
#: The end of a terminal's code that turns a colour or a style off.
_RESET = re.compile(r"\[(?:0*+|2[2-9]|[34]9)m")
#: Elements whose words never run into a neighbour's.
_CONTROLS = {"a", "button", "label", "["}

#: The most characters on either side of a tag that are looked at, and the most that a note has.
_CONTEXT = 24

_WORD = rf"(?:(?![{UNSPACED}])[\w\p{{M}}])"
_STOPS = r"""[\p{Term}…\p{Pe}\p{Pf}"'%]"""
_IN_WORD = regex.compile(rf"{_WORD}\0{_WORD}")
#: The rest match a text in which NUL stands for the tag.
_AFTER_WORD = regex.compile(rf"(?:{_WORD}{{2}}|\d|\w{_STOPS}++)\0(?![-'’/]\w)")
_AFTER_STOP = regex.compile(rf"\w{_STOPS}++\0")
#: One or two letters after a placeholder are its unit or its ending, unless they start a sentence.
_BEFORE_WORD = regex.compile(rf"\0(?:{_WORD}{{3}}|\p{{Lu}}\p{{Ll}}|\d|[AI] )")
_BETWEEN_WORDS = regex.compile(rf"\S\0[\p{{Ps}}\p{{Pi}}¿¡]?{_WORD}")
_NEW_WORD = regex.compile(r"[\p{Ll}\p{Term}]\0\p{Lu}")

_NUMBERS = r"[\[(]?[\d*†‡]++(?:[,–-] ?\d++)*+[\])]?"
_SIGN = r"(?:[®™©℠*†‡§¶]++|TM|SM|\[[^\[\]{}%]++\]|\(\d++\))"
#: A raised sign or a note's number, between two NULs. The 2 of `CO2` or `km2` is part of its word.
_NOTE = regex.compile(
    rf"(?:\w|\w{_STOPS}++)\0{_SIGN}\s*+\0"
    rf"|(?:(?:\p{{L}}|\d{{4}}|[\p{{Pe}}%]){_STOPS}++|\p{{L}}\p{{Ll}}{{2}}|[{UNSPACED}])"
    rf"\0{_NUMBERS}(?:\s++\0|\0(?![\d\p{{Ll}}]|[.,]\d))"
    rf"|\p{{L}}{{2}}\p{{Term}}{_STOPS}*+\0[a-z]\)?\0(?!\S)"
    rf"|\p{{Ll}}{{4}}\p{{STerm}} \0{_NUMBERS}\0(?:$| \p{{Lu}})"
    rf"|(?<!\S)\0{_NUMBERS}\0(?:\p{{Lu}}\p{{Ll}}|[AI] )"
)
_RAISED = regex.compile(r"\S\0(?:[^\p{L}\s{%][^\p{L}{%]*+)\0(?!\w)")


@dataclass(slots=True)
class Tag:
    """A tag as it was written, or a whole note with its tags."""

    text: str
    #: Its offset in the line without tags.
    at: int
    name: str = ""
    #: Whether it ends an element, or `None` if it neither starts nor ends one.
    closes: bool | None = None
    #: The number of the tag with which it makes a well-nested pair.
    partner: int | None = None

    @property
    def is_break(self) -> bool:
        return self.name in _BREAKS


@dataclass(frozen=True, slots=True)
class TaggedLine:
    """A `line` as its untagged `text` and its tags."""

    line: str
    text: str
    tags: list[Tag]
    #: The offsets of the spaces in `text` that part words which only tags had parted.
    added: set[int]

    @property
    def needs_links(self) -> bool:
        """Whether any tag has words on both sides."""
        start, end = len(self.text) - len(self.text.lstrip()), len(self.text.rstrip())
        return any(start < tag.at < end for tag in self.tags)


def remove_tags(line: str, patterns: tuple[str, ...], keep_pairs: bool) -> TaggedLine | None:
    """Return the line and its tags apart, or `None` if it has none to take out.

    With `keep_pairs`, tags that start or end an element stay, unless they would split a word.
    """
    if "<" not in line and "](" not in line and not ("[" in line and COLOUR.search(line)):
        return None
    bare, tags = _find_tags(line, patterns)
    _pair(tags)
    bare, tags = _with_whole_notes(bare, tags)
    halves = [
        tag for n, tag in enumerate(tags) if tag.closes is not None and not _is_empty(n, tags)
    ]
    keep = keep_pairs and not any(
        _IN_WORD.search(_context(bare, tag.at)) or tag.name[0] == "=" for tag in halves
    )
    kept = set(map(id, halves)) if keep else set()
    pieces, removed, added, size, done = list[str](), list[Tag](), set[int](), 0, 0
    for at, group in groupby(tags, lambda tag: tag.at):
        run, context = list(group), _context(bare, at)
        pieces.append(bare[done:at])
        size, done = size + at - done, at
        lone = [tag for tag in run if tag.partner is None]
        stay = [id(tag) in kept or _is_word(tag, lone, context) for tag in run]
        # A placeholder that stays is parted from its neighbours as a word would be.
        spaced = any(stay) and not UNSPACED_CHARACTER.search(context)
        for tag, stays in zip(run, stay, strict=True):
            if stays:
                pieces.append(tag.text)
                size += len(tag.text)
                continue
            removed.append(replace(tag, at=size))
            if spaced and tag.closes is None and tag.name not in ("note", "wbr"):
                pieces.append(" ")
                added.add(size)
                size += 1
        if not any(stay) and _separates(run, context):
            pieces.append(" ")
            added.add(size)
            size += 1
    _pair(removed)
    return TaggedLine(line, "".join(pieces) + bare[done:], removed, added) if removed else None


def _find_tags(line: str, patterns: tuple[str, ...]) -> tuple[str, list[Tag]]:
    """Return the line without any inline tag, and those tags."""
    pieces, tags, size, done = list[str](), list[Tag](), 0, 0
    for start, end in _spans(line, patterns):
        if start < done or not (tag := _read(line, start, end)):
            continue
        if tag.text == "[" and line[done:start].endswith("!"):  # A Markdown image.
            start, tag.text = start - 1, "!["
        pieces.append(line[done:start])
        tag.at = size = size + start - done
        tags.append(tag)
        done = start + len(tag.text)
    return "".join(pieces) + line[done:], tags


def _spans(line: str, patterns: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    """Yield the places of the protected spans that may be inline tags."""
    masked, shift = mask(line, patterns), 0
    for slot, span in zip(MARK.finditer(masked.text), masked.spans, strict=False):
        if slot[0] != BLOCK and (span == "[" or span.startswith(("<", "](")) or COLOUR.match(span)):
            yield slot.start() + shift, slot.start() + shift + len(span)
        shift += len(span) - 1


def _read(line: str, start: int, end: int) -> Tag | None:
    """Return the tag that this span starts. The name of a half of XLIFF's begins with `=`."""
    span = line[start:end]
    if COLOUR.fullmatch(span):
        return Tag(span, 0, "=colour", bool(_RESET.search(span)))
    name, half = found[1].lower() if (found := _NAME.fullmatch(span)) else "", parse_tag(span)
    content, close = "", line.find("<", end) if half else end
    if half and name in _FULL_CODES and line.startswith(f"</{name}>", close):
        content = html.unescape(line[end:close])
        if name in ("bpt", "ept") or "pos=" in span or content.startswith("<"):
            span, half = line[start : close + len(name) + 3], None
    if half:
        return Tag(span, 0, *half)
    if found and name in _EMPTY_CODES | _FULL_CODES:
        pairs = _ATTRIBUTE.findall(found[0])
        attributes = {key: html.unescape(one or other) for key, one, other in pairs}
        if half := parse_code(name, attributes, content):
            return Tag(span, 0, f"={half[0]}", half[1])
        native = _NAME.fullmatch(native_code(attributes, content))
        name = "br" if attributes.get("ctype") == "lb" else native[1].lower() if native else name
    return Tag(span, 0, name) if name in _VOID | _BREAKS or (name and "/" in span[-6:]) else None


def _pair(tags: list[Tag]) -> None:
    """Set the tags' partners. Elements that overlap get none, nor do those that are round them."""
    opened: dict[str, list[int]] = {}
    partners: dict[int, int] = {}
    for number, tag in enumerate(tags):
        tag.partner = None
        if tag.closes is False:
            opened.setdefault(tag.name, []).append(number)
        elif tag.closes and opened.get(tag.name):
            start = partners[number] = opened[tag.name].pop()
            partners[start] = number
    stack: list[int] = []
    for number, partner in sorted(partners.items()):
        if number < partner:
            stack.append(number)
        elif stack and stack[-1] == partner:
            tags[number].partner, tags[stack.pop()].partner = partner, number
        elif not stack or stack[-1] > partner:
            stack.clear()


def _with_whole_notes(bare: str, tags: list[Tag]) -> tuple[str, list[Tag]]:
    """Make one tag of each raised sign or note's number, with the tags that are round it."""
    pieces, found, before, size, done, following = list[str](), list[Tag](), "", 0, 0, 0
    for number, tag in enumerate(tags):
        if number < following:
            continue
        pieces.append(bare[done : tag.at])
        before, size = (before + pieces[-1])[-_CONTEXT:], size + tag.at - done
        last = tag.partner if tag.partner and tag.partner > number else number
        done, end = tag.at, tags[last].at
        follows_note = bool(found) and found[-1].name == "note" and found[-1].at == size
        if 0 < end - done <= _CONTEXT and tag.name != "sub":
            text = f"{before}\0{bare[done:end]}\0{bare[end : end + 3]}"
            if _NOTE.search(text) or ((tag.name == "sup" or follows_note) and _is_raised(text)):
                inner = zip(tags[number:last], tags[number + 1 : last + 1], strict=True)
                note = "".join(own.text + bare[own.at : after.at] for own, after in inner)
                found.append(Tag(note + tags[last].text, size, "note"))
                done, following = end, last + 1
                continue
        found.append(replace(tag, at=size))
    _pair(found)
    return "".join(pieces) + bare[done:], found


def _is_raised(text: str) -> bool:
    """Whether what is known to be raised is a note or a power, and no part of a unit like `m2`."""
    return bool(_RAISED.search(text)) and not regex.search(r"(?<!\p{L})\p{L}{1,2}\0[23]\0", text)


def _context(bare: str, at: int) -> str:
    return f"{bare[max(at - _CONTEXT, 0) : at]}\0{bare[at : at + _CONTEXT]}"


def _is_empty(number: int, tags: list[Tag]) -> bool:
    """Whether this tag is half of a pair that encloses nothing at all."""
    partner = tags[number].partner
    return partner in (number - 1, number + 1) and tags[partner or 0].at == tags[number].at


def _is_word(tag: Tag, lone: list[Tag], context: str) -> bool:
    """Whether a tag has a word's place. `lone` are the tags at its offset that have no partner."""
    if tag.partner is not None or tag.name in ("note", "wbr") or tag.is_break:
        return False
    if tag.closes is not None and (tag.name[0] == "=" or " " in tag.text):
        return False
    if tag.closes:
        return " \0 " in context
    return not (
        (_AFTER_WORD if tag is lone[0] else _AFTER_STOP).search(context)
        or (tag is lone[-1] and _BEFORE_WORD.search(context))
    )


def _separates(run: list[Tag], context: str) -> bool:
    """Whether only these tags part two words."""
    before, _, after = context.partition("\0")
    if not before[-1:].strip() or not after[:1].strip() or UNSPACED_CHARACTER.match(before[-1]):
        return False
    if any(tag.is_break for tag in run):
        return True
    if any(tag.closes is None and tag.name != "wbr" for tag in run):
        return bool(_BETWEEN_WORDS.search(context))
    touch = run[0].closes and run[-1].closes is False
    controls = run[0].name in _CONTROLS or run[-1].name in _CONTROLS
    return bool(touch and (_BETWEEN_WORDS if controls else _NEW_WORD).search(context))
