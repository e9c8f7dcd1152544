"""`system.json`, which describes a saved system's folder.

It has the `format`, the `recipe` and the `system`'s tree. In the tree, each stored folder is the
name of a `$folder` beside the file, with the SHA-256 of each of its `files`. A lone file is a
folder that is `single`.

`sha256` is the checksum of the file's own bytes, with that value left empty. Format 1 has neither
it nor a recipe. A file must have exactly the keys of its format, so damage to the number cannot
turn the checksum off.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mtfarm.core.errors import InputError
from mtfarm.core.io.versions import check_version
from mtfarm.core.systems.runtime import Json

FORMAT = 2
FILE = "system.json"

_KEYS = {1: {"format", "system"}, 2: {"format", "sha256", "recipe", "system"}}


def write_system_file(folder: Path, system: Json, recipe: Json | None) -> None:
    about = {"format": FORMAT, "sha256": "", "recipe": recipe, "system": system}
    about["sha256"] = hashlib.sha256(_encoded(about)).hexdigest()
    (folder / FILE).write_bytes(_encoded(about))


def read_system_file(folder: Path) -> Json:
    """Return the file's content, once its checksum and its format have passed."""
    content = (file := member(folder, FILE)).read_bytes()
    try:
        about = dict(json.loads(content))
        if type(version := about["format"]) is not int:
            raise TypeError(f"its format is {version!r:.40}")
        if (digest := about.get("sha256")) is not None:
            unsealed = content.replace(str(digest).encode(), b"", 1)
            if hashlib.sha256(unsealed).hexdigest() != digest:
                newer = f", or a newer mtfarm saved it in format {version}" * (version > FORMAT)
                raise InputError(f"{file} has changed since it was saved{newer}. Copy it again.")
        check_version(folder, version, FORMAT)
        if about.keys() != _KEYS.get(version) or (version > 1 and digest is None):
            raise ValueError(f"it does not have the keys of format {version}")
        if not isinstance(about.get("recipe"), dict | None):
            raise TypeError("its recipe is not an object")
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged(folder, error) from None
    return about


def damaged(folder: Path, error: Exception) -> InputError:
    """The error for a `system.json` that could not be read because of `error`."""
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    return InputError(f"{folder / FILE} is damaged: {cause.removesuffix('.')}. Copy it again.")


def parts_in(value: Any) -> Iterator[Json]:
    """Every `$folder` of a saved tree, as often as it is named."""
    if isinstance(value, dict) and "$folder" in value:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_in(item)


def member(folder: Path, *names: str) -> Path:
    """The path of a file in a saved folder. It must be an ordinary file, and lie inside."""
    path, name = folder.joinpath(*names), Path(*names)
    if (
        name.is_absolute()
        or ".." in name.parts
        or not path.resolve().is_relative_to(folder.resolve())
    ):
        raise InputError(f"{str(name)!r} is outside {folder}.")
    if not path.is_file():
        raise InputError(f"{path} is missing. Copy the whole folder.")
    return path


def _encoded(about: Json) -> bytes:
    return f"{json.dumps(about, indent=1)}\n".encode()
