"""Streams a client's files into the store, once each. Workers never see a path."""

import hashlib
import json
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtfarm.calls.arguments import FilePath, check_path
from mtfarm.core.documents import formats
from mtfarm.core.documents.files import file_encoding
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.line_files import check_lines, read_lines, write_lines
from mtfarm.core.translate.moses_nbest import is_nbest, parse_nbest
from mtfarm.files.conversions import convert
from mtfarm.files.edits import note_inputs
from mtfarm.files.pair_files import find_pair_files
from mtfarm.session import Session
from mtfarm.workers.job import Json
from mtfarm.workers.kinds.data.corpora import AddText
from mtfarm.workers.texts import ChunkWriter, read_chunk, write_chunks

if TYPE_CHECKING:
    from mtfarm.core.phrase.moses_ini import MosesModel

#: Raise this when a reader would give other lines for the same file.
_READERS = 1

#: Raise this when that holds only for texts and files of pairs, to spare the models a new import.
_TEXT_READER = 3

#: Raise this when importing a pretrained model would store other files for the same checkpoint.
_PRETRAINED_READER = 2

#: A file that changed this recently could change again within the same tick of its clock.
_SETTLE_NS = 2_000_000_000

#: ISO 639's code for lines that are not running text, such as links.
NO_LANGUAGE = "zxx"


def lines_as_text(session: Session, lines: Iterable[str], lang: str, tokenized: bool) -> AddText:
    return AddText(tuple(write_chunks(session.store, check_lines(lines))), lang, tokenized)


def file_as_text(
    session: Session, path: FilePath, lang: str, tokenized: bool, encoding: str | None
) -> AddText:
    def read() -> list[Json]:
        return _chunks_of(session, path, encoding)

    chunks = _once(session, [path], ["text", _TEXT_READER, encoding], read)
    return AddText(tuple(chunks), lang, tokenized)


def _chunks_of(session: Session, path: FilePath, encoding: str | None) -> list[Json]:
    return write_chunks(session.store, read_lines(path, file_encoding(check_path(path), encoding)))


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
    """The two sides of tables, memories and catalogues, and of the folders that hold them.

    For a `memory`, they keep their contexts and line breaks. `shared` says that `encoding`
    was given for other files too.
    """
    from mtfarm.core.documents import pairs, units

    read_pairs = units.memory_pairs if memory else pairs.read_pairs
    files = find_pair_files(named := list(map(check_path, given)), langs, encoding)
    shared |= len(named) > 1 or [file.path for file in files] != named

    def read() -> list[list[Json]]:
        source, target = ChunkWriter(session.store), ChunkWriter(session.store)
        for path, source_file in files:
            own = file_encoding(path, encoding, formats.format_of_pairs(path), shared=shared)
            # A folder may have a memory or a table for each language.
            with suppress(NoPairs) if files[1:] and path not in named else nullcontext():
                for pair in read_pairs(path, langs, own, source_file):
                    source.write(pair[0])
                    target.write(pair[1])
        return [source.finish(), target.finish()]

    how = ["memory" if memory else "table", _TEXT_READER, encoding, shared, langs]
    sides = _once(session, [path for file in files for path in file if path], how, read)
    return [AddText(tuple(side), lang, tokenized) for side, lang in zip(sides, langs, strict=True)]


def import_outputs(session: Session, path: FilePath, encoding: str | None) -> Json:
    """A file of translations or, if it starts as one does, of n-best lists, which are checked."""

    def read() -> Json:
        chunks = _chunks_of(session, path, encoding)
        lines = (line for chunk in chunks for line in read_chunk(session.store, chunk))
        nbest = bool(chunks) and is_nbest(read_chunk(session.store, chunks[0]))
        count = sum(1 for _ in (parse_nbest(lines, str(path)) if nbest else lines))
        return {"chunks": chunks, "nbest": nbest, "lines": count}

    return dict(_once(session, [path], ["outputs", _TEXT_READER, encoding], read))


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
