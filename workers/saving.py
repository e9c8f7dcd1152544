"""A system as one folder: `system.json`, and the files of its models in numbered parts."""

import json
import os
import shutil
import tempfile
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from mtfarm.core.errors import InputError
from mtfarm.db.store import Blob, Store, is_blob
from mtfarm.workers.engines import ENGINES, check_format, trees_in
from mtfarm.workers.job import Json
from mtfarm.workers.system_file import FILE as FILE
from mtfarm.workers.system_file import damaged, member, read_system_file, write_system_file

_NUMBERED = "part{}"


def save_system(store: Store, system: Json, folder: Path, *, recipe: Json | None = None) -> None:
    """The folder must be new, empty or a saved system, and is replaced only once all is written."""
    _check_portable(system)
    if folder.exists() and not (folder.is_dir() and _is_ours(folder)):
        raise InputError(f"{folder} exists, and is not only a saved system. Name a new folder.")
    folder, numbers, names = folder.resolve(), count(1), dict[str, str]()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        (new := Path(scratch, "new")).mkdir()

        def copy(blobs: list[Blob]) -> Json:
            top = os.path.commonpath([PurePosixPath(blob["path"]).parent for blob in blobs])
            files = {
                PurePosixPath(blob["path"]).relative_to(top).as_posix(): blob for blob in blobs
            }
            if (key := json.dumps(blobs)) not in names:
                names[key] = _NUMBERED.format(next(numbers))
                for name, blob in files.items():
                    (path := new / names[key] / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(store.fetch(blob), path)
            return {
                "$folder": names[key],
                "files": {n: blob["sha256"] for n, blob in files.items()},
            }

        def saved(value: Any, key: str = "") -> Any:
            if is_blob(value):
                return copy([value]) | {"single": True}
            if isinstance(value, dict):
                own = {"files": None} | value if "files" in value else value  # They are part 1.
                return {name: saved(part, name) for name, part in own.items() if name != "job"}
            if isinstance(value, list):
                return copy(value) if key == "files" else list(map(saved, value))
            return value

        write_system_file(new, saved(system), recipe)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        new.rename(folder)


def read_recipe(folder: Path) -> Json | None:
    """The recipe that a system was saved with. A folder of format 1 has none."""
    return read_system_file(folder).get("recipe")


def load_system(store: Store, folder: Path) -> Json:
    """The tree, with its files in the store. Every file that it names must be in the folder."""

    def stored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(stored, value))
        if not isinstance(value, dict):
            return value
        if "$folder" not in value:
            if value.keys() & {"path", "job", "$job"}:
                raise InputError(f"{folder / FILE} refers to something outside its folder.")
            return {key: stored(part) for key, part in value.items()}
        files = [member(folder, value["$folder"], name) for name in value["files"]]
        blobs = store.put_by_content(part := folder / value["$folder"], files)
        for blob, (name, digest) in zip(blobs, value["files"].items(), strict=True):
            if blob["sha256"] != digest:
                raise InputError(f"{part / name} has changed since it was saved. Copy it again.")
        return blobs[0] if value.get("single") else blobs

    try:
        saved = read_system_file(folder)
        _check_portable(saved["system"])
        return dict(stored(saved["system"]))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged(folder, error) from None


def _check_portable(system: Json) -> None:
    for tree in trees_in(system):
        check_format(tree)
        if tree["engine"] not in ENGINES:
            raise InputError(f"The engine {tree['engine']} is of a newer mtfarm. Upgrade mtfarm.")
        if tree["engine"] == "tool":
            raise InputError("A system that runs a tool is not a model, and has no saved form.")


def _is_ours(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()}
    return not names or names == {FILE, *map(_NUMBERED.format, range(1, len(names)))}
