"""Writing CSV and TSV files that spreadsheets open with the right encoding and no formulas."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.line_files import writing

#: A spreadsheet would run a cell that starts with one of these as a formula.
_FORMULA = "=", "+", "-", "@"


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


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA) else cell
