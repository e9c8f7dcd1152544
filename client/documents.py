"""Reading a client's documents into the store, and saving their translations."""

import hashlib
import shutil
import warnings
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path

from mtfarm.core.documents import formats
from mtfarm.core.documents.files import declared
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.reading import read_chunks, writing
from mtfarm.db.store import Store
from mtfarm.workers.job import Json, Ref
from mtfarm.workers.kinds.corpora import AddText
from mtfarm.workers.kinds.documents import WriteDocuments
from mtfarm.workers.kinds.reusing import TranslateChanges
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
        data, (source, target) = formats.gather(name, chunks), self._system.traits.langs
        encoding = None if self._folder and declared(data, format) else self._encoding
        document = formats.open_document(name, data, format, (source, target), encoding)
        for line in document.lines:
            self._writer.write(line)
        file = {"name": name, "format": format, "file": self._store.put_bytes(data)}
        self._files.append(file | {"lines": len(document.lines), "encoding": encoding})

    def add_folder(self, folder: Path) -> None:
        """A bad file is left out, unless all are bad."""
        self._folder = True
        for path in formats.files_in(folder, formats.DOCUMENTS):
            name = path.relative_to(folder).as_posix()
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


def save_documents(
    store: Store, result: Json, path: Path, overwrite: bool, inputs: Collection[Path]
) -> None:
    """Nothing is written if any file would replace its own original, or one of `inputs`."""
    documents, names = result["documents"], {d["name"] for d in result["documents"]}
    paths = [path / _output_name(d["name"], names) if result["folder"] else path for d in documents]
    for document, file in zip(documents, paths, strict=True):
        if not overwrite and file.resolve() in inputs:
            raise overwriting(file)
        changes = document["original"] != document["file"]["sha256"]
        if changes and not overwrite and file.is_file() and _hash(file) == document["original"]:
            raise overwriting(file)
    for document, file in zip(documents, paths, strict=True):
        content = store.read(document["file"])
        if file.is_file() and file.stat().st_size and not overwrite:
            _keep_if_edited(store, file)
        with writing(file) as opened, compression.compressing(opened, file.suffix) as stream:
            stream.write(content)


def _keep_if_edited(store: Store, file: Path) -> None:
    """Every translated document is stored under its hash, so any other file is someone's work."""
    if not store.exists(f"texts/{_hash(file)}"):
        copies = (file.with_name(f"{file.name}.{number}.bak") for number in count(1))
        shutil.copy2(file, copy := next(copy for copy in copies if not copy.exists()))
        warnings.warn(
            f"{file} was not as mtfarm wrote it, so it is kept as {copy.name}.", stacklevel=2
        )


def overwriting(path: Path) -> InputError:
    return InputError(
        f"{path} is an input. Choose another place for the output, or give overwrite=True."
    )


def _output_name(name: str, names: set[str]) -> Path:
    """A template's translation is a catalogue."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"{name!r} would be saved outside the folder.")
    return Path(name[:-1] if name.endswith(".pot") and name[:-1] not in names else name)


def _hash(file: Path) -> str:
    digest = hashlib.sha256()
    for chunk in read_chunks(file):
        digest.update(chunk)
    return digest.hexdigest()
