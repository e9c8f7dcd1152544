"""Reading a client's documents into the store, and saving their translations."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mtfarm.core.documents import formats
from mtfarm.core.documents.files import File, declared
from mtfarm.core.documents.folders import list_folder
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.line_files import read_chunks, writing
from mtfarm.db.store import Store
from mtfarm.files.destinations import destination, is_stream
from mtfarm.files.edits import note_inputs
from mtfarm.files.origins import refusal
from mtfarm.files.outputs import saving
from mtfarm.workers.job import Json, Ref
from mtfarm.workers.kinds.data.corpora import AddText
from mtfarm.workers.kinds.translate.changes import TranslateChanges
from mtfarm.workers.kinds.translate.documents import WriteDocuments
from mtfarm.workers.texts import ChunkWriter


class Documents:
    """The lines of any number of files, as one text."""

    def __init__(self, store: Store, system: Ref, encoding: str | None) -> None:
        if system.traits.tokenized:
            raise InputError("A document is raw text, and this system has tokenized=True.")
        self._store, self._system, self._encoding = store, system, encoding
        self._writer, self._folder = ChunkWriter(store), False
        self._files: list[Json] = []
        self._refused: list[Json] = []

    def add(self, name: str, chunks: Iterator[bytes], format: str) -> None:
        data, (source, target) = formats.gather(name, chunks, format), self._system.traits.langs
        encoding = None if self._folder and declared(data, format) else self._encoding
        document = formats.open_document(name, data, format, (source, target), encoding)
        for line in document.lines:
            self._writer.write(line)
        file = {"name": name, "format": format, "file": self._store.put_bytes(data)}
        self._files.append(file | {"lines": len(document.lines), "encoding": encoding})

    def add_folder(self, folder: Path, format: str | None) -> None:
        """Its files of that format, or of any. A bad file is left out, unless all are bad."""
        self._folder = True
        paths = [
            p
            for p in list_folder(folder)[0]
            if formats.format_of(p) in ([format] if format else formats.DOCUMENTS)
        ]
        note_inputs(self._store, paths)
        names = {path.relative_to(folder).as_posix(): path for path in paths}
        for name, path in names.items():
            if (output := formats.output_name(name)) != name and output in names:
                warnings.warn(
                    f"The template {name} is skipped, since {output} exists.", stacklevel=3
                )
                continue
            try:
                self.add(name, read_chunks(path), formats.format_of(path) or "text")
            except InputError as error:
                self._refused.append({"name": name, "cause": str(error)})
        if not self._files:
            raise InputError(f"No file in {folder} can be translated. {self._refused[0]['cause']}")

    def job(self, nbest: int) -> WriteDocuments:
        system, files, refused = self._system, tuple(self._files), tuple(self._refused)
        text = AddText(tuple(self._writer.finish()), system.traits.langs[0], False)
        lines = TranslateChanges(system, text, nbest)
        return WriteDocuments(system, text, nbest, lines, files, self._folder, refused)


def output_files(result: Json, path: Path) -> list[Path]:
    if not result["folder"]:
        return [destination(path)]
    folder = destination(path, folder=True)
    return [destination(folder / _output_name(each["name"])) for each in result["documents"]]


def save_documents(store: Store, result: Json, path: Path, overwrite: bool) -> None:
    """Write every file or none. Only `overwrite` lets a file replace its own original."""
    with saving(store) as save:
        for document, file in zip(result["documents"], output_files(result, path), strict=True):
            content, earlier, note = store.read(document["file"]), _earlier(file), ""
            is_original = hashlib.sha256(earlier).hexdigest() == document["original"]
            if is_original and content != earlier and not overwrite:
                raise refusal(file)
            if earlier and formats.format_of(file) == "po":
                content, kept = _with_approved(str(file), content, earlier)
                note = f"Its approved entries ({kept:,}) stay in the new file." if kept else ""
            draft = save.draft(file, includes=note)
            with writing(draft) as opened, compression.compressing(opened, file.suffix) as stream:
                stream.write(content)


def _earlier(file: Path) -> bytes:
    """The document that is at the path now. What cannot be read as one is only backed up."""
    with suppress(InputError):
        return b"" if is_stream(file) else formats.gather(str(file), read_chunks(file), "po")
    return b""


def _with_approved(name: str, new: bytes, earlier: bytes) -> tuple[bytes, int]:
    from mtfarm.core.documents.po import merge

    with suppress(InputError):  # What cannot be parsed is only backed up.
        return merge(File.of(name, new, None, "po"), File.of(name, earlier, None, "po"), ("", ""))
    return new, 0


def _output_name(name: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"{name!r} would be saved outside the folder.")
    return Path(formats.output_name(name))
