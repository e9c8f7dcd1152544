"""What SubRip and WebVTT share: a sentence is translated whole, and wrapped over its cues again."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from mtfarm.core.documents.document import Document, has_words
from mtfarm.core.documents.segments.inline import Code, Inline, Part, Piece, pair_codes
from mtfarm.core.documents.segments.wrapping import MAX_ROWS, ends_sentence, runs_on, spread

#: A sentence never continues across a longer gap between cues than this, in seconds.
_MAX_GAP = 5

_TIME = r"(-?\d{1,9}+(?:: ?\d\d?+){1,2})(?:[,.:] ?(\d{1,9}+))?"
#: Word processors and typists make other arrows of `-->`.
_TIMING = re.compile(rf"[\s\ufeff]*+{_TIME}\s*+(?:[-–—−][-–—− ]*+(?:>++|&gt;)|[→⟶])\s*+{_TIME}")
_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_LEAD = re.compile(r"(?:[\s♪♫\u200e\u200f\u202a-\u202e–—]|-(?!\d)|>>|&gt;&gt;|&(?:lrm|rlm|nbsp);)*")
_TAIL = re.compile(r"[\s♪♫\u200e\u200f\u202c]*+")
_SPEAKS = re.compile("[-–—♪♫>]|&gt;")
_NUMBERED = re.compile(r"<x(\d+)/>")

Span = tuple[int, int]


class Cue(NamedTuple):
    #: When it appears and when it goes, in seconds, if its timing can be read.
    times: tuple[float, float] | None
    rows: list[Span]


class Dialect(NamedTuple):
    #: Yields the tags of a cue, in order. Those with the key "v" name a speaker. Those with "ruby"
    #: belong to the source's own letters, and have no place in a translation.
    codes: Callable[[str, Span], Iterable[Code]]
    decode: Callable[[str], str]
    #: Escapes a text in the manner of its source, which it gets as the file has it.
    escape: Callable[[str, str], str]


class _Row(NamedTuple):
    """The words of a cue's line, from `start` to `end`, without the tags and dashes round them."""

    start: int
    end: int
    parts: list[Part]
    cue: Cue
    #: Whether a dash or a note gives it a new speaker.
    speaks: bool
    voice: str

    @property
    def text(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))


def lines_of(text: str) -> Iterator[tuple[str, Span]]:
    return ((line[1], line.span(1)) for line in _LINE.finditer(text))


def times_of(line: str) -> tuple[float, float] | None:
    """Return the two times of a timing line in seconds, or `None` for any other line."""
    if not (timing := _TIMING.match(line)):
        return None
    return _seconds(timing[1], timing[2]), _seconds(timing[3], timing[4])


def _seconds(clock: str, fraction: str | None) -> float:
    fields = reversed(clock.split(":"))
    whole: int = sum(int(field) * 60**power for power, field in enumerate(fields))
    return whole + float(f"0.{fraction or 0}")


def mark_up_cues(document: Document, cues: Iterable[Cue], dialect: Dialect) -> None:
    rows: list[_Row] = []
    for row in (row for cue in cues for row in _rows(document.file.text, cue, dialect)):
        if rows and not (len(rows) < MAX_ROWS and _joins(rows[-1], row)):
            _ask(document, rows, dialect)
            rows = []
        rows.append(row)
    if rows:
        _ask(document, rows, dialect)


def _rows(text: str, cue: Cue, dialect: Dialect) -> Iterator[_Row]:
    if not cue.rows:
        return
    codes = list(dialect.codes(text, (cue.rows[0][0], cue.rows[-1][1])))
    rows = list(_pieces(text, cue.rows, codes))
    spans = [_speech(pieces) for pieces in rows]
    # A style of some of the words stays with them, even if one of its tags is at a row's edge.
    inner = {
        piece.part
        for pieces, (start, end) in zip(rows, spans, strict=True)
        for piece in pieces
        if start <= piece.start < end
    }
    inner |= {codes[other] for own, other in pair_codes(codes).items() if codes[own] in inner}
    inner |= {code for code in codes if code.key == "ruby"}
    voice = ""
    for pieces, (start, end) in zip(rows, spans, strict=True):
        tags = [piece.part for piece in pieces if isinstance(piece.part, Code)]
        voices = [tag for tag in tags if tag.key == "v" and tag.start < start]
        voice = text[voices[-1].start : voices[-1].end] if voices else voice
        if start == end:
            continue
        start = min([start, *(tag.start for tag in tags if tag in inner)])
        end = max([end, *(tag.end for tag in tags if tag in inner)])
        parts = [
            part if isinstance(part, Code) else dialect.decode(text[max(a, start) : min(b, end)])
            for part, a, b in pieces
            if a < end and b > start and not (isinstance(part, Code) and part.key == "ruby")
        ]
        lead = "".join(
            text[a : min(b, start)] for part, a, b in pieces if not isinstance(part, Code)
        )
        yield _Row(start, end, parts, cue, bool(_SPEAKS.search(lead)), voice)


def _pieces(text: str, rows: list[Span], codes: list[Code]) -> Iterator[list[Piece]]:
    """Yield each row's texts and tags. A tag that goes on in the next row belongs to its first."""
    done, pending = 0, codes[::-1]
    for start, end in rows:
        pieces, done = [], max(start, done)
        while pending and pending[-1].start < end:
            code = pending.pop()
            pieces += [Piece(text[done : code.start], done, code.start), Piece.of(code)]
            done = code.end
        pieces.append(Piece(text[done:end], done, end))
        yield [piece for piece in pieces if piece.part]


def _speech(pieces: list[Piece]) -> Span:
    """Return where a row's words start and end."""
    spans = [
        (start + len(lead[0]), end - len(tail[0]))
        for part, start, end in pieces
        if isinstance(part, str)
        and (lead := _LEAD.match(part))
        and (tail := _TAIL.match(part[::-1]))
        and len(lead[0]) < len(part)
    ]
    return (spans[0][0], spans[-1][1]) if spans else (0, 0)


def _joins(row: _Row, following: _Row) -> bool:
    """Whether `following` continues the sentence in `row`. Across cues, it must clearly do so."""
    is_fixed = any(isinstance(part, Code) and part.fixed for part in row.parts + following.parts)
    if is_fixed or following.speaks or following.voice not in ("", row.voice):
        return False
    if row.cue is following.cue:
        return not ends_sentence(row.text)
    # Rolling captions show a row again in the next cue.
    if not (row.cue.times and following.cue.times) or row.text == following.text:
        return False
    gap = following.cue.times[0] - row.cue.times[1]
    return -0.5 < gap < _MAX_GAP and runs_on(row.text, following.text)


def _ask(document: Document, rows: list[_Row], dialect: Dialect) -> None:
    if any(has_words(row.text) for row in rows):
        document.edit(rows[0].start, rows[-1].end, _Sentence(document, rows, dialect))


class _Sentence:
    """The translation of these rows. Call it to get what replaces them and all between them."""

    __slots__ = "_dialect", "_document", "_rows", "_translation"

    def __init__(self, document: Document, rows: list[_Row], dialect: Dialect) -> None:
        self._document, self._rows, self._dialect = document, rows, dialect
        inline, first, last = self._inline(), rows[0].cue.times, rows[-1].cue.times
        self._translation = document.ask(inline.text)
        times = first and last and (first[0], last[1])
        document.note("a subtitle", rows[0].start, inline, document.file.text, times)

    def __call__(self) -> str:
        document, rows, inline, new = (
            self._document,
            self._rows,
            self._inline(),
            self._translation(),
        )
        if not has_words(new) or new in (inline.text, unicodedata.normalize("NFC", inline.text)):
            return document.copy(rows[0].start, rows[-1].end)
        source = "".join(document.file.text[row.start : row.end] for row in rows)
        parts = inline.arrange(new)
        codes = [part for part in parts if isinstance(part, Code)]
        tags = (f"<x{number}/>" for number in range(len(codes)))
        escape = self._dialect.escape
        line = "".join(next(tags) if isinstance(p, Code) else escape(p, source) for p in parts)
        lengths = [len(escape(row.text, source)) + _width(row.parts) for row in rows]
        return self._placed(self._with_tags(spread(line, lengths), codes))

    def _inline(self) -> Inline:
        return Inline([part for row in self._rows for part in (" ", *row.parts)][1:])

    def _with_tags(self, pieces: list[str], codes: list[Code]) -> Iterator[str]:
        """Put the tags back. A style that is open at a cue's end is opened again in the next."""
        partners, opened = pair_codes(codes), list[int]()

        def spelled(numbers: Iterable[int]) -> str:
            return "".join(self._document.copy(codes[n].start, codes[n].end) for n in numbers)

        for _, group in groupby(zip(self._rows, pieces, strict=True), lambda own: id(own[0].cue)):
            texts, before = [piece for _, piece in group], spelled(opened)
            for number in map(int, _NUMBERED.findall(" ".join(texts))):
                if number in partners:
                    opened = opened[:-1] if partners[number] < number else [*opened, number]
            if filled := sum(map(bool, texts)):
                texts[0] = before + texts[0]
                texts[filled - 1] += spelled(partners[number] for number in reversed(opened))
            yield from (_NUMBERED.sub(lambda tag: spelled([int(tag[1])]), own) for own in texts)

    def _placed(self, pieces: Iterator[str]) -> str:
        """Write the rows. An empty row is dropped, and an empty cue repeats the last text."""
        written = [last := next(pieces)]
        for (before, row), piece in zip(pairwise(self._rows), pieces, strict=True):
            last, between = piece or last, self._document.copy(before.end, row.start)
            is_shown = piece or row.cue is not before.cue
            written += [between, last] if is_shown else [re.sub("[\r\n]", "", between)]
        return "".join(written)


def _width(parts: Sequence[Part]) -> int:
    """Return how many characters a row's tags take as numbered ones."""
    return len("<x0/>") * sum(isinstance(part, Code) for part in parts)
