"""Listing a folder's files, and saying why any other entry is skipped."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LINKED = "a link to a folder"

#: Folders that a package manager or a build fills: by their names alone, by a file that they have,
#: or by their names and a file beside them.
_INSTALLED = {"node_modules", "bower_components", "site-packages", "dist-packages", "__pycache__"}
_SIGNS_INSIDE = "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt"
_SIGNS_BESIDE = {
    "vendor": ("composer.json", "go.mod", "Gemfile"),
    "Pods": ("Podfile",),
    "build": ("build.gradle", "build.gradle.kts", "pubspec.yaml", "package.json"),
    "dist": ("package.json",),
    "target": ("pom.xml",),
}


class Skipped(NamedTuple):
    """An entry of a folder that is not read, by its path from that folder."""

    file: str
    reason: str


def list_folder(folder: Path) -> tuple[list[Path], list[Skipped]]:
    """Return the files under the folder, in order, and the entries that are skipped."""
    files, skipped = [], []
    for path, reason in sorted(_entries(folder)):
        if reason:
            skipped.append(Skipped(shown_name(path.relative_to(folder)), reason))
        else:
            files.append(path)
    return files, skipped


def shown_name(path: Path) -> str:
    """Return the path as text that can be stored and printed, whatever its bytes."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def _entries(top: Path) -> Iterator[tuple[Path, str]]:
    pending = [top]
    while pending:
        try:
            paths = list((folder := pending.pop()).iterdir())
        except OSError as error:
            yield folder, f"a folder that cannot be read ({error.strerror})"
            continue
        for path in paths:
            if (reason := _reason(path)) is None:
                pending.append(path)
            else:
                yield path, reason


def _reason(path: Path) -> str | None:
    """Return why the entry is skipped: nothing for a file, and `None` for a folder to enter."""
    if path.name.startswith("."):
        return "hidden"
    if shown_name(Path(path.name)) != path.name:
        return "its name is not UTF-8"
    try:
        if path.is_dir():
            installed = "installed packages or a build" if _is_installed(path) else None
            return LINKED if path.is_symlink() else installed
        return "" if path.is_file() else "a broken link" if path.is_symlink() else "not a file"
    except OSError as error:
        return f"it cannot be read ({error.strerror})"


def _is_installed(folder: Path) -> bool:
    signs = [folder / name for name in _SIGNS_INSIDE]
    signs += map(folder.with_name, _SIGNS_BESIDE.get(folder.name, ()))
    return folder.name in _INSTALLED or any(map(os.path.exists, signs))
