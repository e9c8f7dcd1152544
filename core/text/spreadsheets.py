"""Writing CSV and TSV files that spreadsheets open with the right encoding and no formulas.

An apostrophe guards a text that would be a formula. Reading such a sheet back removes it.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.line_files import writing

#: A spreadsheet would run such a cell as a formula. One that only looks guarded gets a guard too,
#: so that removing a guard always gives the text back.
_FORMULA = re.compile(r"'*+\s*+[=+@-]")

#: Columns of the sheets of `Review.save`, `save_dropped` and `save_matches`.
_REVIEW_COLUMNS = (
    {"reason", "source", "translation"},
    {"fault", "source", "translation"},
    {"line", "reason"},
    {"file", "sentences", "confidence"},
)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write TSV if the suffix says so, or else CSV. The byte-order mark tells Excel it is UTF-8."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} cannot be written. Spreadsheets also open .csv and .tsv files.")
    delimiter = "\t" if compression.inner_suffix(path) == ".tsv" else ","
    with writing(path) as file, compression.compressing(file, path.suffix) as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
        table = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(header)
        table.writerows(map(_as_text, row) for row in rows)
        text.detach()


def is_review_header(cells: Iterable[str]) -> bool:
    """Whether these are the columns of a sheet that mtfarm writes for a person to check."""
    names = {cell.strip().casefold() for cell in cells}
    return any(map(names.issuperset, _REVIEW_COLUMNS))


def is_own_header(cells: Sequence[str]) -> bool:
    """Whether these are the columns of a sheet of pairs from `write_table`, or a dictionary's."""
    return is_review_header(cells) or ("links" in cells and any("p(" in cell for cell in cells))


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
