"""Telling the sheets that mtfarm writes for a person to check from other tables of pairs."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mtfarm.core.documents.formats import format_of_pairs
from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.spreadsheets import is_review_header

#: A spreadsheet or its user may put a few rows above the header.
_FIRST_ROWS = 7


def is_review_sheet(path: Path, encoding: str | None) -> bool:
    """Whether it has the header of such a sheet, however a spreadsheet has saved it since."""
    if path.is_file() and format_of_pairs(path) == "table":
        with suppress(InputError):  # Reading its pairs gives the error.
            for row in islice(read_lines(path, encoding), _FIRST_ROWS):
                if is_review_header(cell.strip('" ') for cell in re.split("[,;\t]", row)):
                    return True
    return False
