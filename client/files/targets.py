"""Saving translated documents, so that the files that they replace keep their translations."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mtfarm.core.documents import formats
from mtfarm.core.documents.formats import FORMATS, Merged
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.line_files import read_chunks, writing
from mtfarm.db.store import Store
from mtfarm.files.destinations import destination, is_stream
from mtfarm.files.edits import is_own_output
from mtfarm.files.origins import refusal
from mtfarm.files.outputs import saving
from mtfarm.workers.job import Json


@dataclass
class _Target:
    """A file's `earlier` content and its new one."""

    earlier: bytes
    content: bytes
    #: Whether the new content has someone's translations from the earlier.
    keeps: bool = False
    #: Whether the new content has all the text of the earlier, which then needs no backup.
    extends: bool = True
    #: Whether it drops the translation of a source that has changed or gone.
    replaces: bool = False
    #: Why the earlier content could not be joined with the new, if it could not.
    unreadable: str = ""


def name_of(document: Json) -> str:
    """Return the name of a translated document's file, within its folder."""
    return str(document.get("output") or formats.output_name(document["name"]))


def output_files(result: Json, path: Path) -> list[Path]:
    if not result["folder"]:
        return [destination(path)]
    folder, names = destination(path, folder=True), list(map(name_of, result["documents"]))
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"{name!r} would be saved outside the folder.")
    return [destination(folder / name) for name in names]


def save_documents(
    store: Store, translations: Sequence[tuple[Json, tuple[str, str]]], path: Path, overwrite: bool
) -> int:
    """Write every file of these results, each with its languages, or else none.

    Returns how many files have changed. Only `overwrite`, or a translation in place, lets a file
    replace its own original.
    """
    targets: dict[Path, _Target] = {}
    for result, langs in translations:
        for document, file in zip(result["documents"], output_files(result, path), strict=True):
            # 0.1.0 recorded no format, and merged only catalogues.
            format = document.get("format") or ("po" if formats.format_of(file) == "po" else "text")
            if file not in targets:
                targets[file] = _Target(earlier := _read(file, format), earlier)
            target, content = targets[file], store.read(document["file"])
            digest = hashlib.sha256(target.content).hexdigest()
            is_original = digest == document["original"]
            if (
                is_original
                and content != target.content
                and not (overwrite or result.get("in_place"))
            ):
                raise refusal(file)
            kept = int(digest == document.get("existing"))
            is_known = is_original or digest == document.get("existing")
            if target.content and not is_known and FORMATS[format].merges:
                check_language(file, target.content, format, langs)
                try:
                    content, kept = _merged(file, content, target.content, format, langs)
                except InputError as error:  # What cannot be parsed is only backed up.
                    target.unreadable = str(error)
            unseen = target.content == target.earlier and not is_known
            target.extends &= bool(result.get("in_place")) and not (unseen or document["replaces"])
            target.replaces |= bool(document.get("replaces"))
            target.content, target.keeps = content, target.keeps or bool(kept)
    with saving(store) as save:
        for file, target in targets.items():
            if target.extends and target.content == target.earlier:
                continue
            digest = hashlib.sha256(target.earlier).hexdigest()
            keeps = target.keeps and not is_own_output(store, file, digest)
            but = ", but for those whose source has changed" * target.replaces
            note = f"Its finished translations stay in the new file{but}." * keeps
            if target.unreadable:
                note = f"None of its translations is in the new file. {target.unreadable}"
            draft = save.draft(file, includes=note, extends=target.extends)
            with writing(draft) as opened, compression.compressing(opened, file.suffix) as stream:
                stream.write(target.content)
    return sum(target.content != target.earlier for target in targets.values())


def earlier_target(path: Path, format: str, source: Path, *, strict: bool) -> bytes | None:
    """Return the file at the path, if translations of `source` can be added to it."""
    if not (FORMATS[format].merges and path.is_file()) or is_stream(path):
        return None
    # Without its own bytes as a target, a barely begun catalogue would pass for a template.
    if path.samefile(source) and not (strict and format in ("po", "xliff")):
        return None
    data = formats.gather(str(path), read_chunks(path), format) if strict else _read(path, format)
    return data if data.strip() else None


def check_language(path: Path, content: bytes, format: str, langs: tuple[str, str]) -> None:
    """Refuse to write over a file that declares a third language."""
    declared = None
    with suppress(InputError):
        if FORMATS[format].declares:
            file = formats.open_file(str(path), content, format, None)
            declared = FORMATS[format].code.declared_language(file)
    if declared and not any(is_language(declared, lang) for lang in langs):
        raise InputError(
            f"{path} is in {declared}, and the system translates into {langs[1]}. "
            "Choose another place for the output."
        )


def _read(file: Path, format: str) -> bytes:
    """Return the document that is at the path now. What cannot be read is only backed up."""
    with suppress(InputError):
        return b"" if is_stream(file) else formats.gather(str(file), read_chunks(file), format)
    return b""


def _merged(file: Path, new: bytes, old: bytes, format: str, langs: tuple[str, str]) -> Merged:
    both = (formats.open_file(str(file), content, format, None) for content in (new, old))
    merged: Merged = FORMATS[format].code.merge(*both, langs)
    return merged
