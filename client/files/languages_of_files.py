"""Sharing out the files of corpora, glossaries and memories among several language pairs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mtfarm.core.documents.files import file_encoding
from mtfarm.core.documents.formats import FORMATS, format_of_pairs
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.documents.project.project import Project
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.language_pairs import Pair, spelled
from mtfarm.core.text.languages import is_language
from mtfarm.files.pair_files import PairFile, find_pair_files
from mtfarm.report.notices import warn_of

#: A code for private use. A file that has pairs for it would give them for any language.
_NO_FILES_LANGUAGE = "qaa"


def files_by_pair(
    paths: list[Path], pairs: Sequence[Pair], encoding: str | None
) -> dict[Pair, list[Path]]:
    """Return the files and folders to read for each pair. Reading them may yet raise `NoPairs`."""
    for path in filter(Path.is_fifo, paths):
        raise InputError(f"{path} is a pipe, which cannot be read for each language. Give a file.")
    if pairs[1:]:
        _refuse_unlabelled(paths, pairs[0][0], encoding)
    if not paths[1:] and not paths[0].is_file():
        return dict.fromkeys(pairs, paths)
    found = {pair: _files_of(paths, pair, encoding, not pairs[1:]) for pair in pairs}
    for path in paths if any(found.values()) else ():
        if not any(path in own for own in found.values()):
            warn_of(str(path), {"warnings": [f"It has nothing for {spelled(pairs)}."]})
    return {pair: own for pair, own in found.items() if own}


def _files_of(paths: list[Path], pair: Pair, encoding: str | None, alone: bool) -> list[Path]:
    """Unless the pair is `alone`, a file of its target language goes with the last source."""
    found, source = list[Path](), list[Path]()
    for path in paths:
        lang = _language_of(path, pair, encoding)
        if not _has_one_language(path):
            found += [path] if _has_pairs(path, lang, pair, encoding) else []
        elif alone:
            found.append(path)
        elif lang and is_language(lang, pair[1]):
            found += [*source, path]
        elif not lang or is_language(lang, pair[0]):
            source = [path]
    return found


def _language_of(path: Path, pair: Pair, encoding: str | None) -> str | None:
    """Return the language of a file's text or translations, if it has just one and names it."""
    if not path.is_file():
        return None
    return Project(path, pair, format_of_pairs, encoding).members[0].lang


def _has_pairs(path: Path, lang: str | None, pair: Pair, encoding: str | None) -> bool:
    if lang and not any(is_language(lang, own) for own in pair):
        return False
    try:
        files = find_pair_files([path], pair, encoding)
        return path.is_dir() or any(_read(files[0], pair, encoding))
    except NoPairs:
        return False


def _refuse_unlabelled(paths: list[Path], source: str, encoding: str | None) -> None:
    """Refuse a file that does not say its target language, unless it only repeats its sources."""
    langs, files = (source, _NO_FILES_LANGUAGE), list[PairFile]()
    for path in paths:
        with suppress(InputError):
            files += find_pair_files([path], langs, encoding)
    for file in files:
        translates = False
        with suppress(InputError):  # It has other languages, or reading it for them will fail.
            translates = any(ours != theirs for ours, theirs in _read(file, langs, encoding))
        if translates and not _language_of(file.path, langs, encoding):
            raise InputError(
                f"{file.path} does not say which language its translations are in, and there are "
                "several targets. Name the languages in its header, or leave it out."
            )


def _has_one_language(path: Path) -> bool:
    return path.is_file() and not FORMATS[format_of_pairs(path)].is_bilingual


def _read(file: PairFile, langs: Pair, encoding: str | None) -> Iterator[tuple[str, str]]:
    own = file_encoding(file.path, encoding, format_of_pairs(file.path), shared=True)
    return read_pairs(file.path, langs, own, file.source)
