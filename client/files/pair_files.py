"""Finding the files of a corpus, a glossary or a memory among the files and folders given."""

import re
from pathlib import Path
from typing import NamedTuple

from mtfarm.core.documents.files import file_encoding
from mtfarm.core.documents.formats import FORMATS, format_of, format_of_pairs
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.documents.pairs.sheets import is_review_sheet
from mtfarm.core.documents.project.folders import LINKED, list_folder
from mtfarm.core.documents.project.paths import Layout, Slot
from mtfarm.core.documents.project.project import Member, Project
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.headers import header_columns
from mtfarm.core.text.languages import base_language, is_language
from mtfarm.core.text.line_files import read_lines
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
    """Return the files that give pairs, in the order in which they or their folders are named.

    Two files of one language each, which are named in turn, are a source and its translation.
    """
    found: list[PairFile] = []
    pending = list(named)
    while pending:
        if (path := pending.pop(0)).is_dir():
            found += _without_sheets(_in_folder(path, langs, encoding), encoding)
        elif FORMATS[format := format_of_pairs(path)].is_bilingual:
            _check_language(path, format, langs, encoding)
            found += _without_sheets([PairFile(path)], encoding)
        else:
            found.append(_with_partner(path, pending, langs, encoding))
    return found


def pair_sides(source: Path, target: Path, langs: tuple[str, str]) -> list[PairFile]:
    """Pair a document with its translation, or each of a folder's with that of the same name."""
    if not (source.is_dir() and target.is_dir()):
        return [PairFile(target, source)]
    names = (path.relative_to(target) for path in files_with_pairs(target))
    found = [PairFile(target / name, source / name) for name in names if (source / name).is_file()]
    if not (found := [own for own in found if not FORMATS[format_of_pairs(own.path)].is_bilingual]):
        raise InputError(f"No document in {target} has one of the same name in {source}.")
    return found


def files_with_pairs(folder: Path) -> list[Path]:
    """Return the files under a folder whose format can give pairs."""
    return list(filter(_format, list_folder(folder)[0]))


def _format(path: Path) -> str | None:
    format = format_of(path)
    return format if format and FORMATS[format].pairs else None


def _in_folder(folder: Path, langs: tuple[str, str], encoding: str | None) -> list[PairFile]:
    """A catalogue may translate in either direction. Files of other languages are left out."""
    project, found = Project(folder, langs, _format, encoding), []
    reverse = {own for own in project.members if own.lang and project.is_source(own)}
    has_target = any(map(project.is_target, project.members))
    if base_language(langs[1]) != "en" and any(own.lang for own in {*project.members} - reverse):
        reverse.clear()  # Beside other languages, `en_GB` is a translation like any, from English.
    for member in project.members:
        if member.format == "mo" and member.path.with_suffix(".po").exists():
            continue
        if not FORMATS[member.format].is_bilingual:
            if project.is_target(member) and (source := _source_of(member, project, langs)):
                found.append(PairFile(member.path, source))
        elif project.is_target(member) or not member.lang or (member in reverse and not has_target):
            found.append(PairFile(member.path))
    for file, reason in project.skipped:
        if "cannot be read" in reason or reason == LINKED:
            warn_of(str(folder), {"warnings": [f"{file} is left out: {reason}."]})
    found = [own for own in found if not _is_stray(own, folder, langs, encoding)]
    if not found:
        others = ", ".join(sorted({own.lang for own in project.members if own.lang}))
        raise NoPairs(
            f"The folder {folder} has no file with pairs of {' and '.join(langs)}, such as a "
            f"catalogue, a TMX file or a table.{f' Its files are in {others:.200}.' * bool(others)}"
        )
    return found


def _source_of(member: Member, project: Project, langs: tuple[str, str]) -> Path | None:
    """Return a translation's source, which is outside the folder if that is one language's."""
    if source := project.source_of(member):
        return source.path
    is_outside = member.slot and not member.slot.folder.is_relative_to(project.root.absolute())
    return _source_at(member.slot, langs) if is_outside else None


def _source_at(slot: Slot | None, langs: tuple[str, str]) -> Path | None:
    if not (slot and slot.lang and is_language(slot.lang, langs[1])):
        return None
    codes = slot.spelled(langs[0]), slot.spelled(base_language(langs[0])), "", "Base"
    return next(filter(Path.is_file, map(slot.path_with, codes)), None)


def _is_stray(file: PairFile, folder: Path, langs: tuple[str, str], encoding: str | None) -> bool:
    """Whether to leave a folder's file out, with a warning.

    A page may have drifted from its source, and most of a repository's tables are other data.
    """
    format = format_of_pairs(file.path)
    try:
        if FORMATS[format].pairs == "segments":
            own = file_encoding(file.path, encoding, format, shared=True)
            next(read_pairs(file.path, langs, own, file.source), None)
        elif format == "table" and (folder / ".git").exists():
            _check_header(file.path, langs, file_encoding(file.path, encoding, shared=True))
    except InputError as error:
        warn_of(str(file.path), {"warnings": [f"It is left out. {error}"]})
        return True
    return False


def _check_header(table: Path, langs: tuple[str, str], encoding: str | None) -> None:
    cells = re.split("[,;\t]", next(read_lines(table, encoding), "").replace('"', ""))
    if not header_columns(cells, langs, "Its first row"):
        raise InputError(f"It has no header for {' and '.join(langs)}. To use it, give it by name.")


def _check_language(path: Path, format: str, langs: tuple[str, str], encoding: str | None) -> None:
    """Refuse a file whose path names a third language. Its reader judges one that declares it."""
    if FORMATS[format].declares and path.is_file():
        project = Project(path, langs, lambda _: format, encoding)
        lang = project.members[0].lang
        if lang and not project.declares(path) and not any(is_language(lang, own) for own in langs):
            raise InputError(
                f"{path} has translations into {lang}, by its path, not {' or '.join(langs)}."
            )


def _with_partner(
    path: Path, following: list[Path], langs: tuple[str, str], encoding: str | None
) -> PairFile:
    """Pair a file with the next that is named, which it takes, or else with its own source."""

    def lang_of(file: Path) -> str:
        return Project(file, langs, format_of_pairs, encoding).members[0].lang or ""

    if following and format_of_pairs(following[0]) == format_of_pairs(path):
        ours, theirs = lang_of(path), lang_of(following[0])
        if is_language(theirs, langs[0]) and not is_language(ours, langs[0]):
            return PairFile(path, following.pop(0))
        if not (is_language(ours, langs[1]) and is_language(theirs, langs[1])):
            if theirs and not is_language(theirs, langs[1]):
                raise InputError(f"{following[0]} is in {theirs}, not {langs[1]}.")
            return PairFile(following.pop(0), path)
    if source := _source_at(Layout(path.absolute().parent.parent, langs).slot(path), langs):
        return PairFile(path, source)
    raise InputError(
        f"{path} has only one language. Give the file in {langs[0]}, and then that in {langs[1]}."
    )


def _without_sheets(files: list[PairFile], encoding: str | None) -> list[PairFile]:
    """Leave out the review sheets, if there is any other file."""
    sheets = [file for file in files if is_review_sheet(file.path, encoding)]
    others = [file for file in files if file not in sheets]
    for sheet in sheets:
        warn_of(str(sheet.path), {"warnings": [_SHEET_LEFT_OUT if others else _SHEET_TAKEN]})
    return others or sheets
