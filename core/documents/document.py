"""A file to translate: the lines that it asks for, and the edits that put their translations in.

A format's reader only finds the places. Everything between them is copied as it is.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import regex

from mtfarm.core.documents.files import File
from mtfarm.core.documents.inline import Code, Inline, Part
from mtfarm.core.documents.wrapping import runs_on, spread
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.reading import MAX_LINE_CHARS

#: Gives a piece of the output, once the translations are there.
Later = Callable[[], str]

#: The most rows that are taken as one sentence.
MAX_ROWS = 12

_WORDS = regex.compile(r"</?\w++(?:\s[^<>=]*+=[^<>]*+)?/?>(*SKIP)(*FAIL)|\p{L}")
_LAYOUT = re.compile(r"[ \t\r\n]+")


class _Edit(NamedTuple):
    start: int
    end: int
    write: Later


class Document:
    def __init__(self, file: File, langs: tuple[str, str]) -> None:
        self.file, self.langs = file, langs
        self.lines: list[str] = []
        #: Turns the edited text into bytes.
        self.encode: Callable[[str], bytes] = file.encode
        self._translations: Sequence[str] = ()
        self._edits: list[_Edit] = []
        self._patches: list[_Edit] = []

    def render(self, translations: Sequence[str]) -> bytes:
        """The file with a translation for each of `lines`."""
        self._translations = translations
        self._patches.sort(key=lambda edit: edit[:2])
        pieces, done = [], 0
        for start, end, write in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self.copy(done, start), write()]
            done = end
        return self.encode("".join([*pieces, self.copy(done, len(self.file.text))]))

    def edit(self, start: int, end: int, write: Later) -> None:
        self._edits.append(_Edit(start, end, write))

    def patch(self, start: int, end: int, write: Later) -> None:
        """An edit within a tag, which holds wherever that tag is copied to."""
        self._patches.append(_Edit(start, end, write))

    def copy(self, start: int, end: int) -> str:
        pieces, patches = [], self._patches
        first, last = (bisect_left(patches, at, key=lambda edit: edit.start) for at in (start, end))
        for patch in patches[first:last]:
            pieces += [self.file.text[start : patch.start], patch.write()]
            start = patch.end
        return "".join([*pieces, self.file.text[start:end]])

    def ask_rows(self, rows: Sequence[str]) -> Callable[[], list[str]]:
        """Have these rows translated as one line, and that shared out among them."""
        line = unicodedata.normalize("NFC", " ".join(row.strip() for row in rows))
        if not has_words(line):
            return lambda: [row.strip() for row in rows]
        if len(line) > MAX_LINE_CHARS:
            raise InputError(
                f"{self.file.name} has a segment of over {MAX_LINE_CHARS:,} characters, which is "
                f"the limit. Split the one that starts {line[:40]!r}."
            )
        self.lines.append(line)
        number, lengths = len(self.lines) - 1, [len(row.strip()) for row in rows]
        if len(rows) == 1:
            return lambda: [self._translations[number]]
        return lambda: spread(self._translations[number], lengths)

    def ask(self, text: str, *, reflow: bool = False) -> Later:
        """A text's translation, with its margins. Unless it may `reflow`, it keeps its breaks."""
        groups: list[list[str]] = []
        if reflow:
            body = text.strip()
            groups = [[text.replace(body, _LAYOUT.sub(" ", body), 1)]]
        for row in () if reflow else text.split("\n"):
            if groups and len(groups[-1]) < MAX_ROWS and runs_on(groups[-1][-1], row):
                groups[-1].append(row)
            else:
                groups.append([row])
        asked = [(rows, self.ask_rows(rows)) for rows in groups]

        def write() -> str:
            pairs = (pair for rows, pieces in asked for pair in zip(rows, pieces(), strict=True))
            return "\n".join(
                _within(row, piece) for row, piece in pairs if piece or not row.strip()
            )

        return write

    def ask_marked(
        self, parts: Sequence[Part], escape: Callable[[str], str], reflow: bool
    ) -> Later:
        inline = Inline(parts)
        translation = self.ask(inline.text, reflow=reflow)

        def write(part: Part) -> str:
            return self.copy(part.start, part.end) if isinstance(part, Code) else escape(part)

        return lambda: inline.restore(translation(), write)

    def check_language(self, side: int, code: str | None) -> None:
        if code and not is_language(code, self.langs[side]):
            raise InputError(
                f"{self.file.name} has the {('source', 'target')[side]} language {code}, and the "
                f"system translates {'→'.join(self.langs)}. "
                "Use another system, or correct the file."
            )


def has_words(text: str) -> bool:
    """Whether there is a letter outside tags."""
    return bool(_WORDS.search(text))


def _within(row: str, piece: str) -> str:
    """The piece, between the row's margins."""
    return row.replace(row.strip(), piece, 1) if row.strip() else row
