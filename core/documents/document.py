"""A file being translated: the lines to translate, and the edits that write the translations back.

A format's reader only finds the places. Everything between them is copied as it is.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import regex

from mtfarm.core.documents.collector import collector_paused
from mtfarm.core.documents.files import File, check_segment, one_line
from mtfarm.core.documents.segments.accelerators import markers_in, take_accelerator
from mtfarm.core.documents.segments.format_strings import FormatString
from mtfarm.core.documents.segments.inline import Code, Inline, Part
from mtfarm.core.documents.segments.outlines import Segment
from mtfarm.core.documents.segments.output_lines import OutputLines
from mtfarm.core.documents.segments.sizes import SizeLimit
from mtfarm.core.documents.segments.wrapping import cells_in, sentences_in, spread
from mtfarm.core.errors import InputError
from mtfarm.core.messages.syntaxes import as_line
from mtfarm.core.messages.tree import LINE_BREAK
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.placeholders import Grammar
from mtfarm.core.text.placeholders.dates import is_date_format
from mtfarm.core.text.similarity import NearMatch

#: A deferred piece of the output, which can be called once the translations are known.
Later = Callable[[], str]

#: The most rows, columns and placeholders that a reader may `reserve`. Each takes some kilobytes.
MAX_PIECES = 400_000

_UNWRITTEN = "The file keeps the source, since this translation would break its markup"

_WORDS = regex.compile(r"</?\w++(?:\s[^<>=]*+=[^<>]*+)?/?>(*SKIP)(*FAIL)|\p{L}")
_PIECE = re.compile(r"[\n\t%{$<~|]|(?<! )  ")
_LAYOUT = re.compile(r"[ \t\r\n]+")


class _Edit(NamedTuple):
    start: int
    end: int
    write: Later


@dataclass(slots=True)
class _Row:
    """The translation of a text of one row. A file may have millions, so it is no closure."""

    document: "Document"
    text: str
    number: int

    def __call__(self) -> str:
        piece = self.document.translation(self.number)
        return _with_margins(self.text, piece) if piece else ""


@dataclass(slots=True)
class Message:
    """A string that a translation memory may match whole, though an engine gets it as `lines`."""

    text: str
    context: str
    lines: range
    #: The number of its entry in a catalogue.
    entry: int | None = None
    #: The plural, if this is the singular of one.
    plural: str | None = None
    #: Its placeholders and escapes, if its grammar is known.
    format: FormatString | None = None
    #: The memory's translation of the whole message, if it has one.
    match: str | None = None
    #: The memory's near match, from which it is drafted.
    near: NearMatch | None = None
    #: Whether the memory translates it, either whole or line by line.
    remembered: bool = False
    #: Whether its match was approved for another context.
    borrowed: bool = False
    #: The memory's name for its form, if it is a form of a plural.
    form: str | None = None
    #: The limits that its file sets on its translation. To pass one is a fault.
    limits: tuple[SizeLimit, ...] = ()
    #: Gives its translation by way of a sample number, if that is the one to use.
    inflected: Callable[[], str | None] = lambda: None

    def approved(self) -> str | None:
        """Return the match as a valid message, which a review sheet's need not be."""
        if self.match is None or not self.format:
            return self.match
        return self.format.mended(self.match, singular=bool(self.plural or self.form))


class Document:
    """A format's `mark_up` requests translations with `ask…`, and places them with `edit`."""

    def __init__(self, file: File, langs: tuple[str, str]) -> None:
        self.file, self.langs = file, langs
        #: An earlier target. Its translations stay, and only what it lacks is asked for and added.
        self.existing: File | None = None
        #: Whether a memory's exact match for the same context is written as approved.
        self.approve_matches = False
        #: Whether the output lacks text that a person may have written in the file that it updates.
        self.replaces = False
        #: The lines whose source stays, since their translation would break the file's structure.
        self.unwritten: set[int] = set()
        #: How many earlier drafts and outdated entries it drafts again.
        self.redrafted = 0
        self.lines: list[str] = []
        self.messages: list[Message] = []
        #: Requests for messages with sample numbers. Their lines come last, and are no segments.
        self.sampling: list[Callable[[], None]] = []
        self.segments = 0
        #: The UI strings from which the file's accelerator marker is detected.
        self.labels: list[str] = []
        #: The memory's translations of lines that it has only as their messages spell them.
        self.recalled: dict[int, str] = {}
        #: The segments with their places, if they are wanted to pair it with its translation.
        self.outline: list[Segment] | None = None
        #: Yields the whole output, for a format that makes no edits.
        self.pieces: Callable[[], Iterator[str]] | None = None
        #: Turns the edited text into bytes.
        self.encode: Callable[[str], bytes] = file.encode
        #: For each segment, its line in what `render` last gave.
        self.rows: Sequence[int] = ()
        #: How much of `MAX_PIECES` its messages take.
        self.reserved = 0
        self._translations: Sequence[str] = ()
        self._written: list[int] = []
        self._edits: list[_Edit] = []
        self._patches: list[_Edit] = []

    def close(self) -> None:
        """Count the segments, once all are asked for, and add the lines with sample numbers."""
        self.segments, messages = len(self.lines), len(self.messages)
        for ask in self.sampling:
            ask()
        del self.messages[messages:]

    @collector_paused()
    def render(self, translations: Sequence[str]) -> bytes:
        """The file with a translation for each of `lines`."""
        self._translations = self._with_recalled(translations)
        rows = OutputLines(self._translations)
        self._written = rows.written
        content = self.encode(text := "".join(map(rows.add, (self.pieces or self._pieces)())))
        self.rows = rows.within(text, content, self.file.codec)[: self.segments]
        return content

    @collector_paused()
    def with_matches(self, translations: Sequence[str]) -> list[str]:
        """Return the segments' translations. A message's match or inflected form fills its own."""
        self._translations = self._with_recalled(translations)
        texts = self._translations[: self.segments]
        for message in self.messages:
            if message.lines and (match := message.approved() or message.inflected()):
                own = slice(message.lines.start, message.lines.stop)
                match = message.format.shown(match) if message.format else match
                rows = filter(None, map(str.strip, match.split("\n")))
                cells = [cell.strip() for row in rows for cell in cells_in(row) if has_words(cell)]
                if len(cells) != len(message.lines) or len(cells) == 1:
                    cells = spread(one_line(match), list(map(len, self.lines[own])))
                texts[own] = cells
        return texts

    def unfit(self) -> dict[int, str]:
        """Map each line whose translation `render` could not fit into the file to the reason."""
        limits = ((m.lines[0], limit) for m in self.messages if m.lines for limit in m.limits)
        too_long = {line: fault for line, limit in limits if (fault := limit.fault())}
        return too_long | dict.fromkeys(self.unwritten, _UNWRITTEN)

    def write_into(self, target: File) -> None:
        """Make the edits apply to an earlier target, which is then written in its own encoding."""
        self.file, self.encode = replace(target, name=self.file.name), target.encode

    def reserve(self, text: str, forms: int = 0, codes: int = 0) -> None:
        """Count a message before it is asked for, and refuse a file that has too many.

        Each of a plural's `forms` counts twice, since it is also asked for with a sample number.
        Ten inline `codes` take as much memory as a row.
        """
        check_segment(self.file.name, text)
        self.reserved += codes // 10
        self.reserved += (2 * forms or 1) * (1 + len(_PIECE.findall(text)) + len(text) // 100)
        if self.reserved > MAX_PIECES:
            raise InputError(
                f"{self.file.name} has over {MAX_PIECES:,} rows and placeholders to translate, "
                "which is the limit. Split it."
            )

    def edit(self, start: int, end: int, write: Later) -> None:
        self._edits.append(_Edit(start, end, write))

    def patch(self, start: int, end: int, write: Later) -> None:
        """Register an edit inside a tag, which applies wherever that tag is copied to."""
        self._patches.append(_Edit(start, end, write))

    def copy(self, start: int, end: int) -> str:
        """That part of the file, with its patches."""
        if not self._patches:
            return self.file.text[start:end]
        pieces, patches = [], self._patches
        first, last = (bisect_left(patches, at, key=lambda edit: edit.start) for at in (start, end))
        for patch in patches[first:last]:
            pieces += [self.file.text[start : patch.start], patch.write()]
            start = patch.end
        return "".join([*pieces, self.file.text[start:end]])

    def translation(self, number: int) -> str:
        """Return the translation of one of `lines`, while the file is being rendered."""
        self._written.append(number)
        return self._translations[number]

    def note(
        self,
        kind: str,
        start: int,
        inline: Inline,
        page: str,
        times: tuple[float, float] | None = None,
    ) -> None:
        """Add a segment to the `outline`, if one is wanted. Its codes are places in `page`."""
        if self.outline is not None:
            text = _LAYOUT.sub(" ", inline.text)
            self.outline.append(Segment(kind, start, text, inline.spellings(page), times))

    def embed(self, text: str, start: int, mark_up: Callable[["Document"], None]) -> Later:
        """Request the translation of a text in another format, which stands at `start`."""
        inner = Document(File(self.file.name, text), self.langs)
        inner.lines, inner.outline = self.lines, None if self.outline is None else []
        mark_up(inner)
        if self.outline is not None:
            self.outline += [
                own._replace(start=start + (own.start or 0)) for own in inner.outline or ()
            ]

        def write() -> str:
            inner._translations, inner._written = self._translations, self._written
            return "".join(inner._pieces())

        return write if inner._edits or inner._patches else lambda: text

    def add_line(self, text: str) -> int | None:
        """Add a line to translate and return its number, unless it has no words."""
        if not has_words(line := unicodedata.normalize("NFC", text)):
            return None
        check_segment(self.file.name, line)
        self.lines.append(line)
        return len(self.lines) - 1

    def ask_rows(self, rows: Sequence[str]) -> Callable[[], list[str]]:
        """Request these rows' translation as one line, which is then wrapped over as many rows."""
        if (number := self.add_line(" ".join(row.strip() for row in rows))) is None:
            return lambda: [row.strip() for row in rows]
        lengths = [len(row.strip()) for row in rows]
        return lambda: spread(self.translation(number), lengths)

    def ask(self, text: str, *, reflow: bool = False) -> Later:
        """Request a translation that keeps the text's margins and, unless `reflow`, its breaks."""
        text = _unwrapped(text) if reflow else text
        if "\n" not in text:
            number = self.add_line(text.strip())
            return (lambda: text) if number is None else _Row(self, text, number)
        groups = sentences_in(text.split("\n"))
        asked = [self._ask_sentence(rows) for rows in groups]
        return lambda: "\n".join(row for rows in asked for row in rows())

    def ask_message(
        self,
        text: str,
        context: str = "",
        entry: int | None = None,
        plural: str | None = None,
        *,
        grammar: Grammar | None = None,
    ) -> Later:
        """Request the translation of a UI string, which may have an accelerator or columns.

        With a `grammar` that the text obeys, so does its translation, and it takes the same
        arguments. Otherwise the placeholders are guessed. A date format is copied.
        """
        first = len(self.lines)
        if is_date_format(text):
            self.messages.append(date := Message(text, context, range(first, first), entry, plural))
            return lambda: text if date.match is None else _with_margins(text, date.match)
        if line := as_line(text):
            return self._ask_selectors(Message(text, context, range(0), entry, plural), line)
        grammar = grammar.fit(text) if grammar else None
        format = FormatString(text, grammar) if grammar else None
        plain, accelerator = take_accelerator(format.text if format else text, self._markers)
        groups = sentences_in(plain.split("\n"))
        # In a single unindented row, two spaces are more likely a typo than a column gap.
        laid_out = regex.search(r"^[\s-]|\S[^\S\n]*+\n\s*+\S|\t|   ", plain)
        asked = [
            self._ask_cells(rows[0]) if laid_out and len(rows) == 1 else self._ask_sentence(rows)
            for rows in groups
        ]
        lines = range(first, len(self.lines))
        self.messages.append(message := Message(text, context, lines, entry, plural, format))

        def write() -> str:
            self._written += lines
            if (match := message.approved()) is not None:
                return _with_margins(text, _wrapped_like(text, match))
            translation = "\n".join(row for rows in asked for row in rows())
            translation = accelerator.put(translation) if accelerator else translation
            return format.restore(translation) if format else translation

        return write

    def ask_marked(
        self,
        parts: Sequence[Part],
        escape: Callable[[str], str],
        reflow: bool,
        *,
        message: bool = False,
        grammar_of: Callable[[str], Grammar | None] = lambda _: None,
    ) -> Later:
        """Request the translation of text with inline codes. `escape` escapes it for the format.

        If it is a `message`, `grammar_of` gives the grammar of its text.
        """
        inline = Inline(parts)
        text = _unwrapped(inline.text) if reflow else inline.text
        translation = (
            self.ask_message(text, grammar=grammar_of(text)) if message else self.ask(text)
        )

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

    @cached_property
    def _markers(self) -> set[str]:
        return markers_in(self.labels)

    def _pieces(self) -> Iterator[str]:
        """Yield the output: what is copied and what each edit writes, in turn."""
        self._patches.sort(key=itemgetter(0, 1))
        done = 0
        for start, end, write in sorted(self._edits, key=itemgetter(0, 1)):
            yield self.copy(done, start)
            yield write()
            done = end
        yield self.copy(done, len(self.file.text))

    def _with_recalled(self, translations: Sequence[str]) -> list[str]:
        return [self.recalled.get(number, text) for number, text in enumerate(translations)]

    def _ask_sentence(self, rows: list[str]) -> Callable[[], list[str]]:
        pieces = self.ask_rows(rows)
        return lambda: _filled(rows, pieces())

    def _ask_selectors(self, message: Message, line: str) -> Later:
        """Request a message with plurals or selects as one line, which the pipeline takes apart."""
        first, rows, text = len(self.lines), self._ask_sentence([line]), message.text
        message.lines = range(first, len(self.lines))
        self.messages.append(message)

        def write() -> str:
            self._written += message.lines
            if message.match is not None:
                return _with_margins(text, message.match)
            return "".join(rows()).replace(LINE_BREAK, "\n" if "\n" in text else LINE_BREAK)

        return write

    def _ask_cells(self, row: str) -> Callable[[], list[str]]:
        cells = [self._ask_sentence([cell]) for cell in cells_in(row)]
        return lambda: ["".join(piece for cell in cells for piece in cell())]


def has_words(text: str) -> bool:
    """Whether there is a letter outside tags."""
    return bool(_WORDS.search(text))


def _unwrapped(text: str) -> str:
    return _with_margins(text, _LAYOUT.sub(" ", text.strip()))


def _wrapped_like(source: str, match: str) -> str:
    """Give a memory match the source's line breaks, unless both have breaks of their own."""
    rows = source.strip().split("\n")
    if len(rows) == 1:
        return one_line(match)
    if "\n" in match:
        return match
    pieces = iter(spread(match, [len(row.strip()) for row in rows if row.strip()]))
    return "\n".join(_filled(rows, [next(pieces) if row.strip() else "" for row in rows])).strip()


def _filled(rows: list[str], pieces: list[str]) -> list[str]:
    """Put each piece between its row's margins, and drop the rows whose piece is empty."""
    pairs = zip(rows, pieces, strict=True)
    return [_with_margins(row, piece) for row, piece in pairs if piece or not row.strip()]


def _with_margins(row: str, piece: str) -> str:
    """Replace the row's text with `piece`, keeping its leading and trailing whitespace."""
    return row.replace(row.strip(), piece, 1) if row.strip() else row
