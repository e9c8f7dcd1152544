"""Remembers which files each text, corpus, alignment and ARPA model came from, to spare them.

Ids depend on content alone and workers never see a path, so this is kept in the client's cache.
"""

import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from mtfarm.calls.arguments import FilePath, paths_among
from mtfarm.core.errors import InputError
from mtfarm.files.destinations import destination, is_stream
from mtfarm.files.edits import note_inputs
from mtfarm.files.pair_files import files_with_pairs
from mtfarm.handles.handle import Handle


def note_origins(handle: Handle, given: Iterable[object]) -> None:
    """Of what was `given`, only the paths count. A folder stands for the pairs' files in it."""
    for path in paths_among(given):
        files = files_with_pairs(path) if path.is_dir() else [path]
        note_inputs(handle._session.store, files)
        for file in files:
            if file.is_file() and handle.id not in _added_as(entry := _entry(handle, file)):
                with suppress(OSError):
                    entry.parent.mkdir(parents=True, exist_ok=True)
                    with entry.open("a") as ids:
                        ids.write(f"{handle.id}\n")


def output_path(handle: Handle, path: FilePath, overwrite: bool | None = None) -> Path:
    """Where to save something of the handle's. `overwrite` is `None` if the call lacks it."""
    path = destination(path)
    if not overwrite:
        check_output(path, origins_among(handle, [path]), overridable=overwrite is not None)
    return path


def check_output(path: Path, inputs: Collection[Path], *, overridable: bool = True) -> None:
    """Refuse a path that is one of the resolved `inputs`, or lies in one."""
    if is_stream(path):
        return
    if path.resolve() in inputs:
        raise refusal(path, "an input", overridable)
    if any(parent in inputs for parent in path.resolve().parents):
        raise refusal(path, "inside an input folder", overridable)


def refusal(path: Path, what: str = "an input", overridable: bool = True) -> InputError:
    remedy = "Choose another place for the output" + ", or give overwrite=True" * overridable
    return InputError(f"{path} is {what}. {remedy}.")


def origins_among(handle: Handle, paths: Iterable[Path]) -> set[Path]:
    """Those of the files, resolved, that anything in the handle's lineage was added from."""
    added = {path.resolve(): _added_as(_entry(handle, path)) for path in paths if path.is_file()}
    lineage = {step["id"] for step in handle.lineage()} if any(added.values()) else set()
    return {path for path, ids in added.items() if ids & lineage}


def _entry(handle: Handle, file: Path) -> Path:
    key = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()
    return handle._session.settings.cache / "origins" / key


def _added_as(entry: Path) -> set[str]:
    with suppress(OSError):
        return set(entry.read_text(errors="replace").split())
    return set()
