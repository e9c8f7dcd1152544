"""Reading a client's documents into the store, for one job that translates them all."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from mtfarm.core.documents import formats
from mtfarm.core.documents.files import declared
from mtfarm.core.documents.formats import FORMATS
from mtfarm.core.documents.project.assignments import Assignment, assign
from mtfarm.core.documents.project.folders import Skipped
from mtfarm.core.documents.project.project import Project
from mtfarm.core.errors import InputError
from mtfarm.core.io.plurals import counted
from mtfarm.core.text.line_files import read_chunks
from mtfarm.db.store import Store
from mtfarm.files.edits import note_inputs
from mtfarm.files.targets import check_language, earlier_target
from mtfarm.workers.job import Json, Ref
from mtfarm.workers.kinds.data.corpora import AddText
from mtfarm.workers.kinds.translate.changes import TranslateChanges
from mtfarm.workers.kinds.translate.documents import WriteDocuments
from mtfarm.workers.texts import ChunkWriter


class Documents:
    """The lines of any number of files, as one text."""

    def __init__(
        self, store: Store, system: Ref, encoding: str | None, approve_matches: bool = False
    ) -> None:
        if system.traits.tokenized:
            raise InputError("A document is raw text, and this system has tokenized=True.")
        self._store, self._system, self._encoding = store, system, encoding
        self._langs = system.traits.langs[0], system.traits.langs[1]
        self._approve_matches, self._writer = approve_matches, ChunkWriter(store)
        self._folder = self._in_place = False
        self._files: list[Json] = []
        self._refused: list[Json] = []
        self._skipped: list[Skipped] = []

    def add_file(self, path: Path, format: str, existing: Path | None) -> None:
        """`existing` is where an earlier translation of it may be."""
        note_inputs(self._store, [path])
        if FORMATS[format].is_bilingual and path.is_file():
            project = Project(path, self._langs, lambda _: format, self._encoding)
            if not project.to_translate() and not project.declares(path):
                raise InputError(
                    f"{path} is {project.skipped[0].reason}, by its path, and the system "
                    f"translates {'→'.join(self._langs)}. Use another system, or move the file."
                )
        self._add(path.name, path, format, existing)

    def add_folder(self, folder: Path, format: str | None, existing: Path | None) -> None:
        """Add its files of that format, or of any. A bad file is left out, unless all are bad."""
        project = self._project(folder, format)
        for member in project.to_translate():
            name = project.name(member.path)
            earlier = existing and existing / formats.output_name(name)
            self._try(name, partial(self._add, name, member.path, member.format, earlier))
        self._finish(folder, project)

    def add_in_place(self, top: Path, format: str | None) -> Path:
        """Add what fills in the target language's own files. Return the folder that they are in."""
        if not top.exists():
            raise InputError(f"{top} does not exist. Looked for {top.absolute()}.")
        project, self._in_place = self._project(top, format), True
        for assignment in assign(project):
            name = project.name(assignment.output)
            self._try(name, partial(self._add_own, project, assignment))
        self._finish(top, project)
        return project.root

    def job(self, nbest: int) -> WriteDocuments:
        system, files, refused = self._system, tuple(self._files), tuple(self._refused)
        text = AddText(tuple(self._writer.finish()), self._langs[0], False)
        lines = TranslateChanges(system, text, nbest)
        skipped = None
        if self._skipped:
            file = self._store.put_bytes(json.dumps(sorted(self._skipped)).encode())
            skipped = {"count": len(self._skipped), "file": file}
        options = skipped, self._in_place, self._approve_matches
        return WriteDocuments(system, text, nbest, lines, files, self._folder, refused, *options)

    def _project(self, top: Path, format: str | None) -> Project:
        def wanted(path: Path) -> str | None:
            found = formats.format_of(path)
            if format and not top.is_dir():
                return format
            if not format and formats.is_for_a_program(path):
                return None
            if format == "text" and not found and path.suffix:
                return format if formats.is_plain_text(path, self._langs[:1]) else None
            if format and not found and path.suffix.lower() in FORMATS[format].suffixes:
                return format
            return found if found in ([format] if format else formats.DOCUMENTS) else None

        self._folder = True
        return Project(top, self._langs, wanted, self._encoding)

    def _try(self, name: str, add: Callable[[], None]) -> None:
        try:
            add()
        except InputError as error:
            self._refused.append({"name": name, "cause": str(error)})
        except Exception as error:  # A fault in one reader must not stop a whole project.
            cause = f"{name} could not be read: {type(error).__name__}: {error!s:.200}"
            self._refused.append({"name": name, "cause": cause})

    def _finish(self, top: Path, project: Project) -> None:
        self._skipped = project.skipped
        if self._files:
            return
        if self._refused:
            raise InputError(f"No file in {top} can be translated. {self._refused[0]['cause']}")
        examples = "; ".join(f"{file}: {reason}" for file, reason in sorted(self._skipped)[:3])
        if project.is_lone and self._skipped:
            raise NothingToTranslate(
                f"{top} cannot be translated {'→'.join(self._langs)} in place "
                f"({self._skipped[0].reason}). Translate it into another file."
            )
        skipped = f" Skipped: {counted(len(self._skipped), 'file')}, such as {examples}."
        raise NothingToTranslate(
            f"{top} has no file to translate {'→'.join(self._langs)}.{skipped * bool(examples)}"
        )

    def _add_own(self, project: Project, assignment: Assignment) -> None:
        member, output = assignment
        added = len(self._files)
        self._add(project.name(member.path), member.path, member.format, output, strict=True)
        for file in self._files[added:]:
            file["output"] = project.name(output)

    def _add(
        self, name: str, path: Path, format: str, existing: Path | None, *, strict: bool = False
    ) -> None:
        """An `existing` file that cannot be read is an error if `strict`, and else is ignored."""
        note_inputs(self._store, [path] * self._folder)
        data = formats.gather(name, read_chunks(path), format)
        encoding = None if self._folder and declared(data, format) else self._encoding
        file: Json = {"name": name, "format": format, "encoding": encoding}
        opened = partial(formats.open_document, name, data, format, self._langs, encoding)
        document = None
        if existing and (earlier := earlier_target(existing, format, path, strict=strict)):
            check_language(existing, earlier, format, self._langs)
            with suppress(*[InputError] * (not strict)):
                document = opened(existing=earlier)
                file["existing"] = self._store.put_bytes(earlier)
        elif strict and FORMATS[format].sparse:
            document, file["existing"] = opened(existing=b""), self._store.put_bytes(b"")
            if not document.lines:
                return
        for line in (document := document or opened()).lines:
            self._writer.write(line)
        self._files.append(
            file | {"file": self._store.put_bytes(data), "lines": len(document.lines)}
        )


class NothingToTranslate(InputError):
    """A folder has no file for this pair of languages."""
