"""Finding the files of a corpus, a glossary or a memory among the files and folders given."""

from pathlib import Path
from typing import NamedTuple

from mtfarm.core.documents.folders import list_folder
from mtfarm.core.documents.formats import FORMATS, format_of
from mtfarm.core.documents.sheets import is_review_sheet
from mtfarm.core.errors import InputError
from mtfarm.report.notices import warn_of

_SHEET_LEFT_OUT = (
    "This review sheet is left out of its folder, since its rows may be unchecked. "
    "Once you have checked them, give it by name."
)
_SHEET_TAKEN = (
    "Every row of this review sheet is taken as approved, whether or not it was edited. "
    "Delete the rows that you have not corrected or approved."
)


class PairFile(NamedTuple):
    """A file with both languages, or one with the target and the `source` that it translates."""

    path: Path
    source: Path | None = None


def find_pair_files(
    named: list[Path], langs: tuple[str, str], encoding: str | None
) -> list[PairFile]:
    return [PairFile(file) for path in named for file in _without_sheets(path, encoding)]


def files_with_pairs(folder: Path) -> list[Path]:
    """Return the files under a folder whose format can give pairs."""
    return [path for path in list_folder(folder)[0] if (f := format_of(path)) and FORMATS[f].pairs]


def _without_sheets(path: Path, encoding: str | None) -> list[Path]:
    """Return the file, or a folder's files. Review sheets are left out if it has any other."""
    if not (files := files_with_pairs(path) if path.is_dir() else [path]):
        raise InputError(f"The folder {path} has no file that ends in one of .po, .tmx, .xlf.")
    sheets = [file for file in files if is_review_sheet(file, encoding)]
    others = sorted({*files} - {*sheets})
    for sheet in sheets:
        warn_of(str(sheet), {"warnings": [_SHEET_LEFT_OUT if others else _SHEET_TAKEN]})
    return others or sheets
