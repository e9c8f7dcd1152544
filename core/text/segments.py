"""Dividing a line into the sentences that an engine sees and the layout round them.

Training and translation both go through here, so an engine meets only one form of text.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from mtfarm.core.text import casing
from mtfarm.core.text.capitals import Lowered
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS, Pairs
from mtfarm.core.text.masking import BLOCK, CLOSE, MARK, OPEN, Masked, mask
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.sentences import BREAKS, best_cut, may_divide, sentence_boundaries
from mtfarm.core.text.spans import may_have_spans
from mtfarm.core.text.tags import pair_tags
from mtfarm.core.text.typography import INVISIBLE, INVISIBLES, normalized_source

_MARKERS = re.compile(
    r"\s*+(?:(?:[-*+•◦▪‣·–—]|>++|#{1,6}|\[[ xX]\]|\d{1,3}(?>(?:\.\d{1,3})*)[.)]"
    r"|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})\)|[a-h]\.(?!\s\w\.))\s++)*"
)
_SPACES = re.compile(f"[ \n{BREAKS}]{{2,}}|[\n{BREAKS}]")
_TOKEN_GAP = re.compile("[ \t\n]{2,}|[\t\n]")
_TAGS = OPEN + CLOSE + BLOCK


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence as an engine sees it, the span behind each mark, and whether it was all caps."""

    text: str
    spans: tuple[str, ...]
    capitals: bool
    #: The sentence as it was written, with its spans, if `text` has other typography or capitals.
    written: str = ""
    #: What the translation needs to know of the capitals that the engine did not get.
    lowered: Lowered | None = None
    #: The quotes that the source had, if the engine got the other kind and writes what it reads.
    quotes: Literal["straight", "curly"] | None = None

    @property
    def pairs(self) -> Pairs:
        if not self.spans:
            return ()
        partners = pair_tags(self.spans).items()
        return tuple((MARKS[a], MARKS[b]) for a, b in partners if b is not None and a < b)


def segment(
    line: str, convention: Convention, fits: Callable[[str], bool]
) -> list[Sentence | Masked]:
    """The line as sentences to translate, and layout to copy, in order."""
    rules = TextRules.of(convention)
    lang, tokenized = rules.source_lang, rules.verbatim

    def sentence(body: Masked, capitals: bool) -> Sentence:
        text = single_spaced(body.fill(MARKS), rules.tokenized)
        plain = text if tokenized else normalized_source(text, lang, rules.normalizing)
        written = ""
        if plain != text or capitals:
            written = Masked(text, body.spans).fill(body.spans)
            plain = single_spaced(plain, False)
        if capitals or rules.lowercase:
            plain = casing.lower(plain, lang)
        return Sentence(plain, body.spans, capitals, written)

    def divide(piece: Masked, capitals: bool) -> Iterator[Sentence | Masked]:
        if not piece.has_words:
            yield piece
            return
        before, body, after = peel(piece)
        yield before
        own = sentence(body, capitals) if len(body.spans) <= len(MARKS) else None
        if own and (len(body.text) == 1 or fits(own.text)):
            yield own
        else:
            for half in body.cut([best_cut(body.text, tokenized)]):
                yield from divide(half, capitals)
        yield after

    whole = (
        bool(line.strip()) if rules.bare else not (tokenized or rules.patterns) and is_plain(line)
    )
    if whole and fits((own := sentence(Masked(line), False)).text):
        return [own]
    if tokenized:
        parts = list(divide(Masked(_TOKEN_GAP.sub(" ", line)), False))
    else:
        marker, masked = mask_line(line, rules.patterns)
        parts = [Masked(marker)]
        for piece in split(masked, lang):
            parts += divide(piece, casing.in_capitals(piece.text))
    return [part for part in parts if part.text]


def is_plain(line: str) -> bool:
    """Test quickly whether the line is surely one sentence with nothing to mask or recase."""
    return (
        line[:1].isalpha()
        and not (line[-1].isspace() or _marker(line))
        and not (may_have_spans(line) or may_divide(line) or casing.in_capitals(line))
    )


def mask_line(line: str, patterns: tuple[str, ...] = ()) -> tuple[str, Masked]:
    """The line's indent and list markers, and the rest of it, masked."""
    if line.isascii() or patterns or not INVISIBLES.search(line):
        marker = _marker(line)
        return marker, mask(line[len(marker) :], patterns)
    # Invisible characters must neither hide a span nor cut one short.
    places = [place for place, character in enumerate(line) if character not in INVISIBLE]
    marker, masked = mask_line(INVISIBLES.sub("", line))
    done = first = places[len(marker) - 1] + 1 if marker else 0
    parts, spans, passed = [], [], len(marker)
    for slot, span in zip(MARK.finditer(masked.text), masked.spans, strict=False):
        start = slot.start() + passed
        start, end = places[start], places[start + len(span) - 1] + 1
        parts += [line[done:start], slot[0]]
        spans.append(line[start:end])
        done, passed = end, passed + len(span) - 1
    return line[:first], Masked("".join(parts) + line[done:], tuple(spans))


def _marker(line: str) -> str:
    return match[0] if (match := _MARKERS.match(line)) else ""


def split(masked: Masked, lang: str) -> list[Masked]:
    """Split a masked line into pieces of at most one sentence each, dropping nothing."""
    offsets = list(sentence_boundaries(masked, lang))
    return list(masked.cut(offsets)) if offsets else [masked]


def peel(piece: Masked) -> tuple[Masked, Masked, Masked]:
    """Split off outer whitespace and enclosing or unpaired tags, as (prefix, body, suffix)."""
    text = piece.text
    partners = pair_tags(piece.spans)
    start, end, first, last = 0, len(text), 0, len(piece.spans) - 1
    while start < end:
        opens = first in partners and text[start] in _TAGS
        closes = last in partners and text[end - 1] in _TAGS
        if text[start].isspace() or text[start] in INVISIBLE:
            start += 1
        elif text[end - 1].isspace() or text[end - 1] in INVISIBLE:
            end -= 1
        elif opens and closes and partners[first] == last:
            start, end, first, last = start + 1, end - 1, first + 1, last - 1
        elif opens and partners[first] is None and text[start] != CLOSE:
            start, first = start + 1, first + 1
        elif closes and partners[last] is None and text[end - 1] != OPEN:
            end, last = end - 1, last - 1
        else:
            break
    # A direction mark that touches the sentence is part of it, and would be wrong in a translation.
    start = len(text[:start].rstrip(INVISIBLE))
    end = len(text) - len(text[end:].lstrip(INVISIBLE))
    return (
        Masked(text[:start], piece.spans[:first]),
        Masked(text[start:end], piece.spans[first : last + 1]),
        Masked(text[end:], piece.spans[last + 1 :]),
    )


def single_spaced(text: str, tokenized: bool) -> str:
    """Collapse each run of spaces and breaks to one space. No-break spaces stay."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    return (_TOKEN_GAP if tokenized else _SPACES).sub(" ", text).strip()
