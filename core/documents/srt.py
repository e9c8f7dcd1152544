"""SubRip subtitles. A sentence is translated whole, then wrapped over its rows and cues again."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.files import File
from mtfarm.core.documents.inline import Code, Part
from mtfarm.core.documents.wrapping import MAX_ROWS, ends_sentence, runs_on
from mtfarm.core.errors import InputError

#: A sentence never continues across a longer gap between cues than this, in seconds.
_MAX_GAP = 5

_TIME = r"(\d+):(\d\d?):(\d\d?(?:[,.]\d+)?)"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}.*")
_STYLE = r"<[^<>\s][^<>]*+>|\{\\[^{}]*+\}"
_LEADING = re.compile(rf"(?:\s|{_STYLE}|[-–—♪])*")
_PAIR = re.compile(r"<([biu]|font)(?:\s[^<>]*+)?>([^<>]*+)</\1>")
_TOKEN = re.compile(rf"({_STYLE})|[\s♪]|.")


@dataclass(frozen=True)
class _Row:
    """A line of a cue, at `start:end` in the file. Its spoken `text` begins at `offset`."""

    start: int
    end: int
    text: str
    offset: int
    cue: int
    times: tuple[float, float]
    speaks: bool


def mark_up(document: Document) -> None:
    sentences: list[list[_Row]] = []
    for row in _rows(document.file):
        if re.search(_STYLE, _PAIR.sub(r"\2", row.text)):
            parts = list(_parts(row))
            translation = document.ask_marked(parts, str, reflow=True)
            document.edit(row.offset, row.offset + len(row.text), translation)
            sentences.append([])
        elif sentences and 0 < len(sentences[-1]) < MAX_ROWS and _joins(sentences[-1][-1], row):
            sentences[-1].append(row)
        else:
            sentences.append([row])
    for rows in filter(None, sentences):
        pieces = document.ask_rows([row.text for row in rows])
        document.edit(rows[0].start, rows[-1].end, partial(_write, document, rows, pieces))
    document.encode = partial(_encode, document.file)


def _rows(file: File) -> Iterator[_Row]:
    lines, start, cue, times = file.text.split("\n"), 0, 0, (0.0, 0.0)
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if timing := _TIMING.fullmatch(line):
            cue, times = number, (_seconds(*timing.groups()[:3]), _seconds(*timing.groups()[3:]))
        elif line.strip() and not (line.strip().isdecimal() and "-->" in following):
            if not cue or re.match(r"\s*\d+:\d.*->", line):
                raise InputError(
                    f"{file.name}, line {number:,} should be a timing such as "
                    f"00:00:01,000 --> 00:00:02,500, and is {line!r:.60}."
                )
            first, last, speaks = _speech(line)
            text = line[first:last]
            yield _Row(start, start + len(line), text, start + first, cue, times, speaks)
        start += len(line) + 1


def _speech(line: str) -> tuple[int, int, bool]:
    """Where a row's words start and end, and whether a dash or a note gives them a new speaker."""
    lead = found[0] if (found := _LEADING.match(line)) else ""
    ends = (t.end() for t in _TOKEN.finditer(line) if not t[1] and t[0].strip("♪").strip())
    first, last = len(lead), max(ends, default=0)
    for pair in _PAIR.finditer(line):  # A style of some of the words stays with them.
        start, end = pair.span()
        if start < first < end < last or first < start < last < end:
            first, last = min(first, start), max(last, end)
    return first, last, bool(set(re.sub(_STYLE, "", lead)) & set("-–—♪"))


def _seconds(hours: str, minutes: str, seconds: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))


def _parts(row: _Row) -> Iterator[Part]:
    for token in _TOKEN.finditer(row.text):
        start, end = row.offset + token.start(), row.offset + token.end()
        if name := re.match(r"<(/?)(\w+)", token[1] or ""):
            yield Code(start, end, "close" if name[1] else "open", name[2].lower())
        else:
            yield Code(start, end, fixed=True) if token[1] else token[0]


def _joins(row: _Row, following: _Row) -> bool:
    """Whether `following` continues the sentence in `row`. Across cues, it must clearly do so."""
    if following.speaks or not row.text or not following.text:
        return False
    if row.cue == following.cue:
        return not ends_sentence(row.text)
    return -0.5 < following.times[0] - row.times[1] < _MAX_GAP and runs_on(row.text, following.text)


def _write(document: Document, rows: list[_Row], pieces: Callable[[], list[str]]) -> str:
    """Write a sentence's rows. An empty row is dropped, and an empty cue repeats the last text."""
    written, done, last, cue = [], rows[0].start, "", None
    for row, piece in zip(rows, _balance_tags(pieces()), strict=True):
        last, between = piece or last, document.copy(done, row.offset)
        written += [between, last] if piece or row.cue != cue else [between.replace("\n", "")]
        done, cue = row.offset + len(row.text), row.cue
    return "".join(written) + document.copy(done, rows[-1].end)


def _balance_tags(pieces: list[str]) -> Iterator[str]:
    """Close any style tag that is open at the end of a piece, and reopen it in the next."""
    opened: list[tuple[str, str]] = []
    for piece in pieces:
        before = "".join(tag for tag, _ in opened)
        for tag in re.finditer(r"<(/?)([biu]|font)\b[^<>]*>", piece):
            opened = opened[:-1] if tag[1] else [*opened, (tag[0], tag[2])]
        yield piece and before + piece + "".join(f"</{name}>" for _, name in reversed(opened))


def _encode(file: File, text: str) -> bytes:
    with suppress(UnicodeEncodeError):
        return file.encode(text)
    return replace(file, codec="utf-8").encode(text)
