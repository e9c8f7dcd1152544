"""SubRip subtitles. They have no specification, and are read as leniently as players read them."""

import re
from collections.abc import Iterator

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.files import File
from mtfarm.core.documents.segments.inline import Code
from mtfarm.core.documents.subtitles.cues import (
    Cue,
    Dialect,
    Span,
    lines_of,
    mark_up_cues,
    times_of,
)
from mtfarm.core.errors import InputError

_STYLE = re.compile(r"<(/?)([a-zA-Z]\w*+)[^<>\r\n]*+>|\{(?:\\|[a-zA-Z]:)[^{}\r\n]*+\}")
_NUMBER = re.compile(r"[\s\ufeff]*+(\d{1,9})\.?\s*+")
#: The start of a line that was meant as a timing.
_BROKEN_TIMING = re.compile(r"\s*+(?:\d++\s++)?(?:\d++:\S{0,20}\s*+--?>|\d++:\d\d:\d\d[,.]\d{3})")


def mark_up(document: Document) -> None:
    mark_up_cues(document, _cues(document.file), Dialect(_codes, str, _escape))
    document.encode = document.file.encode_or_utf8


def _cues(file: File) -> Iterator[Cue]:
    """Yield the cues. Blank lines do not end one, since files have them in any place."""
    cue: Cue | None = None
    # The last line, if it is a number. It is the next cue's if a timing follows it.
    held: Span | None = None
    held_number = expected = 0
    is_due = after_blank = False
    for row, (line, span) in enumerate(lines_of(file.text), 1):
        if not line.strip("\ufeff\x1a").strip():
            after_blank = True
            continue
        if times := times_of(line):
            yield from [cue] if cue else []
            cue, expected, held = Cue(times, []), held_number + 1 if held else 0, None
        else:
            number = _NUMBER.fullmatch(line)
            if (held and is_due) or _BROKEN_TIMING.match(line) or not (cue or number):
                raise InputError(
                    f"{file.name}, line {row:,} should be a timing such as "
                    f"00:00:01,000 --> 00:00:02,500, and is {line!r:.60}."
                )
            if cue:
                cue.rows.extend([held] if held else [])
                cue.rows.extend([] if number else [span])
            held, held_number = (span, int(number[1])) if number else (None, 0)
            is_due = bool(after_blank and held_number == expected and cue and cue.rows)
        after_blank = False
    yield from [cue] if cue else []


def _codes(text: str, span: Span) -> Iterator[Code]:
    for tag in _STYLE.finditer(text, *span):
        if tag[2]:
            yield Code(*tag.span(), "close" if tag[1] else "open", tag[2].lower())
        else:
            yield Code(*tag.span(), fixed=True)


def _escape(text: str, source: str) -> str:
    """SubRip has no escapes, so what a player would take for a tag or a timing gets other signs."""
    text = _STYLE.sub(lambda tag: f"‹{tag[0][1:-1]}›", text)
    return text if "-->" in source else re.sub("(?<!-)--++>", "→", text)
