"""Taking protected spans out of a text, and putting them back.

In a masked text one character, a slot, stands for each span. Slots say only what the sentence
splitter needs to know. An engine sees them numbered, as the first characters of `MARKS`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import regex

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.patterns import find_matches
from mtfarm.core.text.spans import find_spans
from mtfarm.core.text.tags import parse_tag

ATOM, NUMBER, OPEN, CLOSE, BLOCK = tuple(MARKS[:5])
MARK = re.compile(f"[{MARKS}]")

_BLOCK_TAG = re.compile("p|div|li|[uod]l|d[td]|t[dhr]|table|h[1-6]|title|blockquote|option")
_LETTER = regex.compile(r"\p{L}")
_CONTEXT = 12  # How many characters on each side can change where a span starts or ends.


@dataclass(frozen=True, slots=True)
class Masked:
    """A text with one slot for each of `spans`. Without spans, any character is only text."""

    text: str
    spans: tuple[str, ...] = ()

    @property
    def has_words(self) -> bool:
        return bool(_LETTER.search(self.text))

    def fill(self, fillers: Iterable[str]) -> str:
        """The text with its slots replaced, in order."""
        fillers = iter(fillers)
        return MARK.sub(lambda _: next(fillers), self.text) if self.spans else self.text

    def cut(self, offsets: Iterable[int]) -> Iterator["Masked"]:
        """Yield the pieces that result from cutting at these ascending offsets."""
        start = used = 0
        for end in (*offsets, len(self.text)):
            text = self.text[start:end]
            count = len(MARK.findall(text)) if self.spans else 0
            yield Masked(text, self.spans[used : used + count])
            start, used = end, used + count


def mask(text: str, patterns: tuple[str, ...] = ()) -> Masked:
    """Replace each protected span with a slot. `patterns` are a user's, for more spans."""
    found = [(*match.span(), _slot(match)) for match in find_spans(text)]
    parts, spans, done = [], [], 0
    for start, end, slot in _with_matches(text, found, patterns) if patterns else found:
        parts += [text[done:start], slot]
        spans.append(text[start:end])
        done = end
    return Masked("".join(parts) + text[done:], tuple(spans))


def _with_matches(
    text: str, found: list[tuple[int, int, str]], patterns: tuple[str, ...]
) -> list[tuple[int, int, str]]:
    """Add the patterns' matches to the spans. Those that overlap become one."""
    matches = [(start, end, ATOM) for start, end in find_matches(text, patterns)]
    merged: list[tuple[int, int, str]] = []
    for start, end, slot in sorted(found + matches, key=lambda span: (span[0], -span[1])):
        if not merged or start >= merged[-1][1]:
            merged.append((start, end, slot))
        elif end > merged[-1][1]:
            merged[-1] = merged[-1][0], end, ATOM
    return merged


def unmask(masked: Masked) -> str:
    """Put the spans back, with a space wherever one would run into its new neighbour."""
    if not masked.spans:
        return masked.text
    plain = masked.fill(masked.spans)
    matches = list(find_spans(plain))
    found = {match.span() for match in matches}
    # A price's number stays with its sign, even where the two now look like the parameter `$1`.
    found |= {(m.start() + 1, m.end()) for m in matches if m.lastgroup == "parameter"}
    first, *texts = MARK.split(masked.text)
    parts, start = [first], len(first)
    before = first[-_CONTEXT:]
    for span, text in zip(masked.spans, texts, strict=True):
        end = start + len(span)
        # A space before the next span can turn `%s` and the letters after it into `%swort`.
        runs_on = text[:1].isalpha() and not _is_found("", span, text[:_CONTEXT])
        lost = (runs_on or (start, end) not in found) and _is_found("", span, "")
        start = end + len(text)
        following = plain[end : end + _CONTEXT]
        if lost and text[:1] != " " and (runs_on or not _is_found("", span, following)):
            split = 1 if text.startswith(tuple(".,:;!?")) else 0
            text = f"{text[:split]} {text[split:]}"
        if lost and before[-1:] != " " and not _is_found(before, span, ""):
            span = " " + span
        parts += [span, text]
        before = (before + span + text)[-_CONTEXT:]
    return "".join(parts)


def _slot(match: regex.Match[str]) -> str:
    if match.lastgroup == "tag" and (tag := parse_tag(match[0])):
        name, closes = tag
        return BLOCK if _BLOCK_TAG.fullmatch(name) else CLOSE if closes else OPEN
    return NUMBER if match.lastgroup == "number" else ATOM


def _is_found(before: str, span: str, after: str) -> bool:
    """Whether `find_spans` would still find exactly this span between these neighbours."""
    place = len(before), len(before) + len(span)
    return any(match.span() == place for match in find_spans(before + span + after))
