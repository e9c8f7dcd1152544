"""Keyboard accelerators, as in `&Open` and `Save _As`, which an engine must not see.

A marker counts only in a label, and in a word that could not be an identifier or `R&D`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import regex

from mtfarm.core.text.spans import find_spans

MAX_LABEL = 100

_MARKED = regex.compile(
    r"(?<=^|[\s(>]|\p{L}-)(?P<head>\p{L}*+)(?P<marker>[&_])(?P<tail>\p{L}++|\d)"
    r"(?![\w&(=@\\]|\.\w)"
)
_LONE_MARKER = regex.compile(r"(?<!&)&(?![&\s])|_")
_NO_LABEL = regex.compile(r"^[\s&_]*+\p{Ll}|(?<!\.)\.\s*+$|\S\s*\n\s*\S|^\s*+-|\S {3}")
#: Scripts whose characters have no key of their own. Their labels show the key in brackets.
_KEYLESS = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_BRACKETED = regex.compile(r"(?<=\S) ?\([&_][A-Z\d]\)")
_ENDING = regex.compile(r"[\s.…:：]*$")


@dataclass(frozen=True)
class Accelerator:
    marker: str
    key: str

    def put(self, text: str) -> str:
        """Insert the marker before the same letter, or else the first. CJK may get a `(&O)`."""
        taken = _protected(text)
        places = [n for n, letter in enumerate(text) if letter.isalnum() and n not in taken]
        same = [n for n in places if text[n].lower() == self.key.lower()]
        if not places or (not same and _KEYLESS.search(text)):
            return _ENDING.sub(lambda end: f"({self.marker}{self.key.upper()}){end[0]}", text, 1)
        initial = [n for n in same if not text[n - 1 : n].isalnum()]
        place = (initial or same or [n for n in places if text[n].isascii()] or places)[0]
        return text[:place] + self.marker + text[place:]


def markers_in(texts: Iterable[str]) -> set[str]:
    """Return the markers (`&`, `_`) that start a word in some label, and so are surely in use."""
    return {found["marker"] for text in texts if (found := _find(text)) and not found["head"]}


def take_accelerator(text: str, in_use: set[str]) -> tuple[str, Accelerator | None]:
    """Split off the accelerator. Mid-word, its marker must be `in_use` or as clear as `E&xit`."""
    if not (found := _find(text)):
        return text, None
    head, marker, tail = found.group("head", "marker", "tail")
    if head:
        # A lower-case word with `_` is an identifier, except in a caption like `Output t_ray:`.
        word, captions = head + tail, len(head) < 3 and text[found.end() :].strip() == ":"
        plain = word.istitle() or (word.islower() and (marker == "&" or captions))
        evident = len(head) == 1 and head.isupper() and len(text.split()) < 4
        if not plain or not (marker in in_use or evident):
            return text, None
    start, end = found.span("marker")
    if bracketed := _BRACKETED.search(text):
        start, end = bracketed.span()
    return text[:start] + text[end:], Accelerator(marker, tail[0])


def _find(text: str) -> regex.Match[str] | None:
    if len(text) > MAX_LABEL or not _LONE_MARKER.search(text) or _NO_LABEL.search(text):
        return None
    taken = _protected(text)
    found = [match for match in _MARKED.finditer(text) if match.start("marker") not in taken]
    found = [match for match in found if not match["head"]] or found
    if len(found) != 1:
        return None
    # Underscores at both ends of some words are emphasis.
    return None if regex.search(r"\w_(?!\w)", text) else found[0]


def _protected(text: str) -> set[int]:
    spans = (span for span in find_spans(text) if span.lastgroup != "number")
    return {place for span in spans for place in range(*span.span())}
