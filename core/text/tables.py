"""Sentence pairs from TSV and CSV files.

Two kinds of file share the suffix `.tsv`. Spreadsheets quote cells as in CSV, while MT people
join two lines with a tab, and their quote marks are text. The whole file says which it is, so
it is read twice. Whatever stays ambiguous is an error.
"""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.headers import header_columns, status_columns
from mtfarm.core.text.languages import parse_language
from mtfarm.core.text.line_files import MAX_LINE_CHARS, read_lines
from mtfarm.core.text.spreadsheets import is_own_header, unguarded
from mtfarm.core.text.term_status import FORBIDDEN, forbids

_DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma"}
_SAMPLE_ROWS = 200
_TITLE_ROWS = 5
_CR = "\ud800"  # Stands in for a lone CR, at which `csv` would end the row. No text holds it.
#: OmegaT starts a glossary with this comment, in the language of its interface.
_OMEGAT_START = re.compile(r"#[^\t]*(?:-\*-|[Gg]lossar)")
_LETTER = re.compile(r"[^\W\d]")


@dataclass(frozen=True, slots=True)
class _Row:
    line: int
    cells: list[str]
    raw: str

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


class _QuoteError(InputError):
    pass


def read_pairs(
    path: str | os.PathLike[str],
    langs: tuple[str, str],
    encoding: str | None = None,
    *,
    glossary: bool = False,
) -> Iterator[tuple[str, str]]:
    """Stream a table's (source, target) pairs, without its header, comments and empty rows."""
    return (unit[1:] for unit in read_units(path, langs, encoding, glossary=glossary))


def read_units(
    path: str | os.PathLike[str],
    langs: tuple[str, str],
    encoding: str | None = None,
    *,
    glossary: bool = False,
) -> Iterator[tuple[str, str, str]]:
    """Stream each pair after its context, which only a review sheet has.

    A `glossary` needs no header to have notes after its two columns, as OmegaT's has. Only it
    gets the rows that a column of statuses forbids, each with `FORBIDDEN` before its target.
    """
    path = Path(path).expanduser()
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe, and a table is read twice. Save it as a file.")
    keeps_forbidden = glossary
    glossary |= bool(_OMEGAT_START.match(next(read_lines(path, encoding), "")))
    glossary |= compression.inner_suffix(path) == ".utf8"
    table = _Table(path, (parse_language(langs[0]), parse_language(langs[1])), encoding, glossary)
    delimiter = table.delimiter()
    quoted = delimiter != "\t" or table.is_csv or table.quotes_cells()
    return table.units(table.rows(delimiter, quoted), delimiter, keeps_forbidden)


@dataclass(frozen=True)
class _Table:
    path: Path
    langs: tuple[str, str]
    encoding: str | None
    is_glossary: bool

    @property
    def is_csv(self) -> bool:
        return compression.inner_suffix(self.path) == ".csv"

    def at(self, line: int) -> str:
        return f"{self.path}, line {line:,}"

    def rows(self, delimiter: str, quoted: bool) -> Iterator[_Row]:
        """The rows that are not empty or comments, nor the `sep=;` that Excel may put first."""
        lines = read_lines(self.path, self.encoding)
        if quoted:
            rows = self._quoted_rows(lines, delimiter)
        else:
            rows = (
                _Row(n, line.split(delimiter), line)
                for n, line in enumerate(lines, 1)
                if not self._is_comment(line, delimiter)
            )
        for row in rows:
            if any(map(str.strip, row.cells)) and (row.line, row.raw) != (1, f"sep={delimiter}"):
                yield row

    def _is_comment(self, line: str, delimiter: str) -> bool:
        """Whether it starts with `#` and is no pair, or is a term that OmegaT would skip."""
        if not line.startswith("#"):
            return False
        _, divided, rest = line.partition(delimiter)
        if not (divided and self.is_glossary):
            return not divided
        is_spreadsheets = compression.inner_suffix(self.path) in (".csv", ".tsv")
        return not rest.strip(delimiter + " ") or (line[1] == " " and not is_spreadsheets)

    def _quoted_rows(self, lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
        raw: list[str] = []

        def feed() -> Iterator[str]:
            for line in lines:
                is_comment = not raw and self._is_comment(line, delimiter)
                raw.append(line)
                yield "\n" if is_comment else line.replace("\r", _CR) + "\n"

        reader = csv.reader(
            feed(), delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True
        )
        start = 1
        try:
            for cells in reader:
                yield _Row(start, [cell.replace(_CR, "\r") for cell in cells], "\n".join(raw))
                start += len(raw)
                raw.clear()
        except csv.Error:
            raise _QuoteError(
                f"{self.at(start)}: a quote mark opens a cell and does not close it. Put the "
                'whole cell in quotes, and write each quote mark inside it twice ("").'
            ) from None

    def delimiter(self) -> str:
        """Detect the delimiter: the header's, or else the one that gives rows two columns."""
        samples = {delimiter: self._sample(delimiter) for delimiter in _DELIMITERS}
        for delimiter, rows in samples.items():
            divides = 2 * sum(len(row.cells) > 1 for row in rows) >= len(rows)
            if divides and (self._header(rows) or (delimiter == "\t" and not self.is_csv)):
                return delimiter
        if not self.is_csv:  # A text with a comma in each line is not a table.
            return "\t"
        shares = {
            delimiter: sum(len(row.cells) > 1 and row.filled <= 2 for row in rows) / len(rows)
            for delimiter, rows in samples.items()
            if rows
        }
        best = [delimiter for delimiter in shares if shares[delimiter] == max(shares.values())]
        if best == [";", ","] and shares[";"] == 1:
            raise InputError(
                f"{self.at(samples[';'][0].line)}: either semicolons or commas could separate "
                f"the columns. Start the file with a header, such as {';'.join(self.langs)}"
            )
        if not any(shares.values()):  # A glossary may have notes in every row.
            full = (own for own, rows in samples.items() if all(row.cells[1:] for row in rows))
            return next(full, ",") if self.is_glossary else ","
        return best[0]

    def _sample(self, delimiter: str) -> list[_Row]:
        rows: list[_Row] = []
        with suppress(_QuoteError):
            rows.extend(islice(self.rows(delimiter, quoted=True), _SAMPLE_ROWS))
        return rows

    def _header(self, rows: list[_Row]) -> tuple[_Row, tuple[int, int]] | None:
        """The header and its two columns. Only titles, with fewer cells, may stand above it."""
        widest = 1
        for row in rows[: _TITLE_ROWS + 1]:
            if row.filled > widest:
                if columns := header_columns(row.cells, self.langs, self.at(row.line)):
                    return row, columns
                widest = row.filled
        return None

    def quotes_cells(self) -> bool:
        """Whether quote marks round the cells of a tab-separated file are CSV's, and not text."""
        escaped = wrapped = 0  # The first line with necessary quotes, and with optional ones.
        plain = plain_comma = False  # Some cell has words, or a comma, and no quotes.
        needless = False  # Some cell is quoted although it holds no delimiter.
        rows = 0
        try:
            for rows, row in enumerate(self.rows("\t", quoted=True), 1):
                for cell in filter(None, row.cells):
                    if '"' not in row.raw or '"' + cell.replace('"', '""') + '"' not in row.raw:
                        if '"' in cell:
                            raise _QuoteError(f"{self.at(row.line)}: a quote mark is bare.")
                        if _LETTER.search(cell) and not (rows == 1 and self._header([row])):
                            plain = True
                        plain_comma = plain_comma or "," in cell
                    elif "\t" in cell and ("\n" in cell or len(row.cells) == 1):
                        raise _QuoteError(f"{self.at(row.line)}: quotes span several cells.")
                    elif re.search('["\t\n]', cell):
                        escaped = escaped or row.line
                    else:
                        wrapped = wrapped or row.line
                        needless = needless or not re.search("[,;]", cell)
        except _QuoteError as error:
            if escaped:
                raise InputError(
                    f"{error} Line {escaped:,} is quoted as a spreadsheet does it, so this is "
                    "ambiguous. Quote both alike, or give the two sides as two files."
                ) from None
            return False
        if escaped or (wrapped and not plain and rows > 1):
            return True
        if not wrapped or plain_comma or (needless and plain):  # No spreadsheet writes these.
            return False
        raise InputError(
            f"{self.at(wrapped)}: the quote marks round a cell may be text or a spreadsheet's. "
            "If they are a spreadsheet's, name the file .csv. If they are text, give the two "
            "sides as two files."
        )

    def units(
        self, rows: Iterator[_Row], delimiter: str, keeps_forbidden: bool
    ) -> Iterator[tuple[str, str, str]]:
        sample = list(islice(rows, _SAMPLE_ROWS))
        header, (source, target) = self._header(sample) or (_Row(0, [], ""), (0, 1))
        width = max((i + 1 for i, cell in enumerate(header.cells) if cell.strip()), default=2)
        if not header.cells and self._has_notes(sample, delimiter):
            width = MAX_LINE_CHARS
        is_own = is_own_header(header.cells)
        names = [cell.strip().casefold() for cell in header.cells]
        context = names.index("context") if is_own and "context" in names else None
        statuses = status_columns(header.cells, (source, target), self.langs)
        for row in chain(sample, rows):
            cells = row.cells
            if row.line <= header.line or cells == header.cells:
                continue
            if len(cells) <= max(source, target) or any(map(str.strip, cells[width:])):
                raise self._width_error(row, width if header.cells else 2, delimiter)
            if is_own:
                cells = [*map(unguarded, cells), *[""] * width]
            pair = cells[source].replace("\n", " "), cells[target].replace("\n", " ")
            if len(row.raw) > MAX_LINE_CHARS:
                raise InputError(
                    f"{self.at(row.line)} starts a row that is longer than the limit of "
                    f"{MAX_LINE_CHARS:,} characters. Split it."
                )
            if statuses and any(forbids(name, cells[n]) for n, name in statuses if n < len(cells)):
                yield from [("", pair[0], FORBIDDEN + pair[1].strip())] * keeps_forbidden
                continue
            yield "" if context is None else cells[context], *pair

    def _has_notes(self, sample: list[_Row], delimiter: str) -> bool:
        """Whether the columns after the second are a glossary's notes.

        They are not if the first column numbers the rows, or a comma may be part of a term.
        """
        if not self.is_glossary or not any(_LETTER.search(row.cells[0]) for row in sample):
            return False
        return delimiter == "\t" or all(len(row.cells) > 2 for row in sample)

    def _width_error(self, row: _Row, width: int, delimiter: str) -> InputError:
        name = _DELIMITERS[delimiter]
        if len(row.cells) > width:
            remedy = (
                f"If a {name} is part of the text, quote its cell. If there are more columns, "
                f"start the file with a header that names each, {' and '.join(self.langs)} too."
            )
        else:
            remedy = f"Each row needs a source and a target, with a {name} between them."
            if delimiter == "\t" and not self.is_csv:
                remedy += " If commas or semicolons separate them, name the file .csv."
        columns = f"{len(row.cells)} column{'s' * (len(row.cells) > 1)}"
        return InputError(f"{self.at(row.line)} has {columns}, not {width}. {remedy}")
