"""Streams a client's files into the store, once each. Workers never see a path."""

import hashlib
import json
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from mtfarm.calls.arguments import FilePath, check_path
from mtfarm.core.documents import formats
from mtfarm.core.documents.corpora.line_inputs import format_of_lines
from mtfarm.core.documents.corpora.segments import Choice, read_one
from mtfarm.core.documents.files import file_encoding
from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import check_lines, read_lines, write_lines
from mtfarm.core.translate.moses_nbest import is_nbest, parse_nbest
from mtfarm.files.conversions import convert
from mtfarm.files.edits import note_inputs
from mtfarm.files.pair_files import PairFile, find_pair_files
from mtfarm.files.stored_pairs import Use, store_pairs
from mtfarm.files.stored_rows import RowWriter, StoredRows, has_document_ids, in_order
from mtfarm.handles.handle import Handle
from mtfarm.report.notices import warn_of
from mtfarm.session import Session
from mtfarm.workers.job import Json
from mtfarm.workers.kinds.data.corpora import AddText
from mtfarm.workers.texts import read_chunk, write_chunks

if TYPE_CHECKING:
    from mtfarm.core.phrase.moses_ini import MosesModel

#: Raise this when a reader would give other lines for the same file.
_READERS = 1

#: Raise this when that holds only for texts and files of pairs, to spare the models a new import.
_TEXT_READER = 5

#: Raise this when importing a pretrained model would store other files for the same checkpoint.
_PRETRAINED_READER = 2

#: A file that changed this recently could change again within the same tick of its clock.
_SETTLE_NS = 2_000_000_000

#: ISO 639's code for lines that are not running text, such as links.
NO_LANGUAGE = "zxx"


def lines_as_text(session: Session, lines: Iterable[str], lang: str, tokenized: bool) -> AddText:
    return AddText(tuple(write_chunks(session.store, check_lines(lines))), lang, tokenized)


def file_as_text(
    session: Session,
    path: FilePath,
    lang: str,
    tokenized: bool,
    encoding: str | None,
    *,
    format: str | None = None,
    **choice: Unpack[Choice],
) -> AddText:
    """The lines of a text, or the segments in `lang` of a corpus file, by default its sources.

    A document or a binary file is refused. `format="text"` takes any other file for lines.
    """
    rows = file_as_rows(session, path, lang, encoding, format=format, **choice)
    return AddText(tuple(rows["texts"][0]), lang, tokenized)


def file_as_rows(
    session: Session,
    path: FilePath,
    lang: str,
    encoding: str | None,
    *,
    format: str | None = None,
    **choice: Unpack[Choice],
) -> StoredRows:
    """As `file_as_text`, with the other columns, and with every reference of a "target"."""
    format = format or format_of_lines(check_path(path), lang)
    if choice.get("column") is not None and not formats.FORMATS[format].columns:
        raise InputError(f"column= is for JSON Lines, Parquet and WMT's formats, and not {path}.")

    def read() -> StoredRows:
        own = file_encoding(file := check_path(path), encoding, format)
        if not formats.FORMATS[format].columns:
            chunks = write_chunks(session.store, read_lines(file, own))
            return StoredRows(texts=[chunks], columns=[], warnings=[])
        rows = read_one(formats.FORMATS[format].code.read_segments, file, lang, own, **choice)
        writer = RowWriter(session.store, rows.width)
        writer.write_all(rows)
        return writer.finish()

    how = [lang, choice] if formats.FORMATS[format].columns else []
    return cast(StoredRows, _once(session, [path], [format, _TEXT_READER, encoding, *how], read))


def pairs_as_texts(
    session: Session,
    given: list[FilePath],
    langs: tuple[str, str],
    tokenized: bool,
    encoding: str | None,
    *,
    memory: bool = False,
    shared: bool = False,
) -> list[AddText]:
    """The two sides of a glossary or else a `memory`, which keeps its contexts and line breaks.

    `shared` says that `encoding` was given for other files too.
    """
    files = find_pair_files(named := list(map(check_path, given)), langs, encoding)
    use: Use = "memory" if memory else "glossary"
    sides = pairs_as_rows(session, named, files, langs, encoding, use, shared=shared)["texts"]
    return [AddText(tuple(side), lang, tokenized) for side, lang in zip(sides, langs, strict=True)]


def pairs_as_rows(
    session: Session,
    named: list[Path],
    files: list[PairFile],
    langs: tuple[str, str],
    encoding: str | None,
    use: Use = "corpus",
    *,
    shared: bool = False,
) -> StoredRows:
    """Store the pairs of the `files` that were found for the `named` files and folders."""
    shared |= len(named) > 1 or [file.path for file in files] != named

    def read() -> StoredRows:
        return store_pairs(session.store, named, files, langs, encoding, use, shared)

    paths: list[FilePath] = [path for file in files for path in file if path]
    rows: StoredRows = _once(session, paths, [use, _TEXT_READER, encoding, shared, langs], read)
    for name, warning in rows["warnings"]:
        warn_of(name, {"warnings": [warning]})
    return rows


def import_outputs(
    session: Session, path: FilePath, encoding: str | None, corpus: Handle, column: str | None
) -> Json:
    """A file of translations or, if it starts as one does, of n-best lists, which are checked.

    If the file and the corpus both have document ids, these pick the translations.
    """
    store, (source, target) = session.store, corpus._traits.langs
    has_columns = formats.FORMATS[format_of_lines(check_path(path), target)].columns
    order = corpus._result.get("columns", []) if has_columns else []
    suites = has_document_ids(store, order)
    choice = Choice(purpose="output", other=source, column=column, suites=suites)
    rows = file_as_rows(session, path, target, encoding, **choice)
    (chunks,) = in_order(store, str(path), rows, order)
    nbest = bool(chunks) and not has_columns and is_nbest(read_chunk(store, chunks[0]))

    def count_lists() -> int:
        lines = (line for chunk in chunks for line in read_chunk(store, chunk))
        return sum(1 for _ in parse_nbest(lines, str(path)))

    count = sum(chunk["lines"] for chunk in chunks)
    if nbest:
        count = _once(session, [path], ["lists", _TEXT_READER, encoding], count_lists)
    return {"chunks": chunks, "nbest": nbest, "lines": count}


def import_links(session: Session, path: FilePath, encoding: str | None) -> AddText:
    """The links in their plain form, so that their order and spacing do not count."""

    def read() -> list[Json]:
        from mtfarm.core.align.pharaoh import link_lines, read_links

        return write_chunks(session.store, link_lines(read_links(path, encoding)))

    return AddText(tuple(_once(session, [path], ["links", encoding], read)), NO_LANGUAGE, True)


def import_arpa(session: Session, path: FilePath, encoding: str | None) -> Json:
    return _converted(session, [path], "import_arpa", path=check_path(path), encoding=encoding)


def import_tables(session: Session, model: "MosesModel", encoding: str | None) -> Json:
    return _converted(
        session,
        [path for path in (model.phrase_table, model.reordering_table) if path],
        "import_tables",
        phrases=model.phrase_table,
        reordering=model.reordering_table,
        scores=model.scores,
        max_phrase_length=model.max_phrase_length,
        encoding=encoding,
    )


def import_grammar(session: Session, path: FilePath, encoding: str | None) -> Json:
    return _converted(session, [path], "import_grammar", path=check_path(path), encoding=encoding)


def import_pretrained(session: Session, name: str, langs: tuple[str, str], prefix: str) -> Json:
    if not (folder := check_path(name)).is_dir():
        from mtfarm.core.neural.pretrained.hub import download

        folder = download(name)
    paths: list[FilePath] = [path for path in sorted(folder.iterdir()) if path.is_file()]
    order = {"folder": folder, "langs": langs, "prefix": prefix}
    how = ["import_pretrained", _PRETRAINED_READER, order]
    return dict(_once(session, paths, how, lambda: convert(session, "import_pretrained", **order)))


def _converted(session: Session, paths: list[FilePath], name: str, **order: Any) -> Json:
    return dict(_once(session, paths, [name, order], lambda: convert(session, name, **order)))


def _once(session: Session, paths: list[FilePath], how: object, read: Callable[[], Any]) -> Any:
    """Call `read`, unless these very files were read in this way before and the result is there."""
    note_inputs(session.store, paths)
    entry, files = None, [_identity(check_path(path)) for path in paths]
    if all(files):
        key = hashlib.sha256(ascii([_READERS, files, how]).encode()).hexdigest()
        entry = session.settings.cache / "imports" / key
    with suppress(OSError, ValueError):
        if entry and session.store.holds(stored := json.loads(entry.read_bytes())):
            return stored
    stored = read()
    if entry:
        with suppress(InputError):  # A cache that can't be written costs only time.
            write_lines(entry, [json.dumps(stored)])
    return stored


def _identity(path: Path) -> list[object] | None:
    """What changes whenever the file does, if anything can be trusted to."""
    try:
        file = path.stat()
    except (OSError, ValueError):  # The reader explains.
        return None
    if not stat.S_ISREG(file.st_mode) or time.time_ns() - file.st_ctime_ns < _SETTLE_NS:
        return None
    return [str(path.absolute()), file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns]
