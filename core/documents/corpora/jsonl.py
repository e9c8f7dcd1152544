"""JSON Lines, or one JSON array of the same records, read a record at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from mtfarm.core.documents.corpora.records import has_both_sides, segment_of
from mtfarm.core.documents.corpora.segments import Columns, Segment, first_references
from mtfarm.core.documents.files import decode
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.line_files import read_chunks

MAX_RECORD_CHARS = 10_000_000

_GAP = re.compile(r"[\s,\ufeff]*")
_NESTED = re.compile(r"\[\s*[{\[]")
_LINES = re.compile(r"\s*\{[^\n]*\}\s*\n\s*\{")

_decode = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode


def recognizes(name: str, start: bytes) -> bool:
    """Whether a `.json` file has a record on each line, or an array of records with two sides."""
    if compression.inner_suffix(Path(name)) != ".json":
        return True
    text = start.decode("utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "ignore")
    if _LINES.match(text := text.lstrip("\ufeff")):
        return True
    with suppress(InputError):
        for record in islice(_Records(name, iter([text])), int(text.lstrip().startswith("["))):
            return has_both_sides(record)
    return False


def read_segments(path: Path, langs: tuple[str, ...], encoding: str | None) -> Iterator[Segment]:
    texts = decode(str(path), filter(None, read_chunks(path)), encoding, "jsonl")[1]
    return (segment_of(record, langs) for record in _Records(str(path), texts))


stream_units = partial(first_references, read_segments)


class _Records:
    """The records in a text that comes in pieces. A record may run over several lines."""

    def __init__(self, name: str, texts: Iterator[str]) -> None:
        self._name, self._texts = name, texts
        #: The text that is held, how far it has been read, and how many lines came before it.
        self._text, self._at, self._lines = "", 0, 0

    def __iter__(self) -> Iterator[Columns]:
        self._extend()
        first = self._next_character()
        if "\0" in self._text[:4]:
            raise InputError(
                f"{self._name} is not text, or is UTF-16 without a byte-order mark. "
                "Save it as UTF-8."
            )
        is_json = compression.inner_suffix(Path(self._name)) == ".json"
        in_array = first == "[" and (is_json or bool(_NESTED.match(self._text, self._at)))
        self._at += in_array
        while character := self._next_character():
            if in_array and character == "]":
                self._at, in_array = self._at + 1, False
                if self._next_character():
                    raise self._error(self._at, "has more after the end of the array. Remove it")
            else:
                yield self._record()
        if in_array:
            raise self._error(self._at, "ends inside the array. Copy the whole file again")

    def _record(self) -> Columns:
        match self._value():
            case dict(record), end:
                pass
            case str(text), end:
                record = {"text": text}
            case [str(source), str(target)], end:
                record = {"source": source, "target": target}
            case _:
                raise self._error(self._at, 'is no record, such as {"source": …, "target": …}')
        self._at = end
        return record

    def _value(self) -> tuple[Any, int]:
        while True:
            try:
                return _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 20
                if is_cut and len(self._text) - self._at > MAX_RECORD_CHARS:
                    fault = f"starts a record over the limit of {MAX_RECORD_CHARS:,} characters"
                    raise self._error(self._at, fault) from None
                if not (is_cut and self._extend()):
                    fault = (
                        f"starts a record that is not valid JSON: {error.msg.removesuffix(' at')}"
                    )
                    raise self._error(self._at, fault) from None
            except (RecursionError, ValueError):
                fault = "starts a record that nests too deeply, or has too long a number"
                raise self._error(self._at, fault) from None

    def _next_character(self) -> str:
        """Pass the spaces and commas between records, and return what follows, if anything does."""
        while True:
            self._at = gap.end() if (gap := _GAP.match(self._text, self._at)) else self._at
            if self._at < len(self._text) or not self._extend():
                return self._text[self._at : self._at + 1]

    def _extend(self) -> bool:
        """Drop what has been read and at least double the rest. Return whether there was more."""
        self._lines += self._text.count("\n", 0, self._at)
        rest, more, size = self._text[self._at :], [], 0
        for text in self._texts:
            more.append(text)
            if (size := size + len(text)) > len(rest):
                break
        self._text, self._at = "".join([rest, *more]), 0
        return size > 0

    def _error(self, at: int, fault: str) -> InputError:
        line = self._lines + self._text.count("\n", 0, at) + 1
        return InputError(f"{self._name}, line {line:,} {fault}.")
