"""A system as one folder: `system.json`, and the files of its models in numbered parts.

A stored phrase table, grammar or aligner follows the order of its corpus, so saving writes each in
a canonical form. Loading checks every model. Both run in the process of `process.py`.
"""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from mtfarm.core.errors import InputError
from mtfarm.core.io.checksums import file_hash
from mtfarm.core.io.folders import replacing_folder
from mtfarm.core.systems.base import ENGINES, System, system_of
from mtfarm.core.systems.guidance import without_unused_indexes
from mtfarm.core.systems.runtime import Files, Json
from mtfarm.core.systems.saved.process import run_beside
from mtfarm.core.systems.saved.system_file import FILE as FILE
from mtfarm.core.systems.saved.system_file import (
    damaged,
    member,
    parts_in,
    read_system_file,
    write_system_file,
)

#: For each model that is rewritten and is no system, which of its subfolders is, and as what.
_REWRITTEN = {"joint": ("aligner", "aligner"), "lexicon": (".", "aligner")}


class Importer(Protocol):
    """What takes in a saved folder's files: the store, or `LinkedFiles`."""

    def put_by_content(self, folder: Path, files: Sequence[Path], /) -> list[Any]:
        """Return a blob for each of these files of the folder."""


def save_system(
    store: Files, system: Json, folder: Path, *, recipe: Json | None = None, ours: bool = False
) -> None:
    """Write a system, and the `recipe` that says how it was made.

    The folder must be new, empty or a saved system. One that someone has changed is kept beside it,
    and so is another system, unless it is `ours`: an earlier output of the caller's.
    """
    _check_portable(system)
    tree = without_unused_indexes(system_of(system))
    if folder.exists() and not _may_replace(folder):
        raise InputError(f"{folder} exists, and is not only a saved system. Name a new folder.")

    def why_keep(old: Path) -> str | None:
        if (reason := _foreign_content(old)) or ours or not (old / FILE).exists():
            return reason
        same = read_system_file(old)["system"] == read_system_file(folder)["system"]
        return None if same else "it is another system, and may be the only copy"

    with replacing_folder(folder, why_keep) as draft:
        write_system_file(draft, _Parts(store, tree, draft).write(), recipe)


def read_recipe(folder: Path) -> Json | None:
    """The recipe that a system was saved with. A folder of format 1 has none."""
    return read_system_file(folder).get("recipe")


def load_system(store: Importer, folder: Path) -> Json:
    """Check a saved system, and return its tree, with its files in the store."""
    parts: dict[str, list[Json]] = {}

    def stored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(stored, value))
        if not isinstance(value, dict):
            return value
        if "$folder" not in value:
            if value.keys() & {"path", "job", "$job"}:
                raise InputError(f"{folder / FILE} refers to something outside its folder.")
            return {key: stored(part) for key, part in value.items()}
        if (key := json.dumps(value)) not in parts:
            parts[key] = _store_part(store, folder, value)
        return parts[key][0] if value.get("single") else parts[key]

    saved = read_system_file(folder)["system"]
    try:
        _check_portable(saved)
        system = dict(stored(saved))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(folder, error) from None
    run_beside(f"Checking {folder}", "check", folder=str(folder), system=saved)
    return system


class _Parts:
    """Writes the files of a system's tree as the parts of a folder."""

    def __init__(self, store: Files, system: Json, folder: Path) -> None:
        self._store, self._system, self._folder = store, system, folder
        self._parts: dict[str, Json] = {}
        self._rewrites: list[list[str]] = []

    def write(self) -> Json:
        """Write the parts, and return the tree that names them."""
        tree: Json = self._saved(self._system)
        if self._rewrites:
            run_beside("Saving the system", "rewrite", models=self._rewrites)
        for part in self._parts.values():
            for name in part["files"]:
                part["files"][name] = file_hash(self._folder / part["$folder"] / name)
        return tree

    def _saved(self, value: Any, key: str = "", owner: str = "") -> Any:
        """`value` is under `key` in a dict whose engine, or else whose own key, is `owner`."""
        if isinstance(value, dict) and value.keys() == {"path", "sha256", "size"}:
            return self._part([value], "") | {"single": True}
        if isinstance(value, dict):
            own = {"files": None} | value if "files" in value else value  # They are part 1.
            kind = value.get("engine", key)
            return {name: self._saved(own[name], name, kind) for name in own if name != "job"}
        if not isinstance(value, list):
            return value
        if key == "files":
            return self._part(value, owner)
        return list(map(self._saved, value))

    def _part(self, blobs: list[Json], owner: str) -> Json:
        """Copy the files that stay as they are. Their hashes, and the other files, come later."""
        paths = [Path(blob["path"]) for blob in blobs]
        top = os.path.commonpath([path.parent for path in paths])
        names = [path.relative_to(top).as_posix() for path in paths]
        if (key := json.dumps([names, [blob["sha256"] for blob in blobs]])) in self._parts:
            return self._parts[key]
        part, source = self._folder / f"part{len(self._parts) + 1}", self._store.fetch_folder(blobs)
        form = ENGINES.get(owner, System).rewritten_as
        rewritten, form = (".", form) if form else _REWRITTEN.get(owner, ("", ""))
        for name in names:
            (part / name).parent.mkdir(parents=True, exist_ok=True)
            if not (rewritten and Path(name).is_relative_to(rewritten)):
                shutil.copyfile(source / name, part / name)
        if rewritten:
            self._rewrites.append([form, str(source / rewritten), str(part / rewritten)])
        self._parts[key] = {"$folder": part.name, "files": dict.fromkeys(names)}
        return self._parts[key]


def _store_part(store: Importer, folder: Path, part: Json) -> list[Json]:
    if not (files := [member(folder, part["$folder"], name) for name in part["files"]]):
        raise ValueError(f"it names no file of {part['$folder']}")
    blobs = store.put_by_content(folder / part["$folder"], files)
    for file, blob, digest in zip(files, blobs, part["files"].values(), strict=True):
        if blob["sha256"] != digest:
            raise InputError(f"{file} has changed since it was saved. Copy it again.")
    return blobs


def _check_portable(system: Json) -> None:
    for each in system_of(system).walk():
        if each.unsavable:
            raise InputError(each.unsavable)


def _may_replace(folder: Path) -> bool:
    """Whether it is an empty folder, or one with only a `system.json` and parts."""
    if not folder.is_dir():
        return False
    names = {path.name for path in folder.iterdir()}
    return not names or {name for name in names if not re.fullmatch(r"part\d+", name)} == {FILE}


def _foreign_content(folder: Path) -> str | None:
    """Say what in a folder mtfarm cannot tell that it wrote, if there is anything."""
    if not (paths := sorted(folder.rglob("*"))):
        return None
    try:
        about = read_system_file(folder)
    except InputError:
        return f"its {FILE} is not as mtfarm wrote it"
    if "sha256" not in about:
        return (
            f"its {FILE} is of format 1, which has no checksum to show edits. A phrase table of "
            "that format holds its corpus's target text, so do not share it"
        )
    parts = parts_in(about["system"])
    digests = {folder / p["$folder"] / name: sha for p in parts for name, sha in p["files"].items()}
    ours = {folder / FILE, *digests, *(parent for file in digests for parent in file.parents)}
    for path in paths:
        if path not in ours or path.is_symlink():
            return f"mtfarm did not write {path.relative_to(folder)}"
        if path in digests and not (path.is_file() and file_hash(path) == digests[path]):
            return f"{path.relative_to(folder)} is not as mtfarm wrote it"
    return None
