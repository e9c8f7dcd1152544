"""What an output's path names: a file, a folder, or a stream such as standard output or a pipe."""

import codecs
import os
import re
import shutil
import stat
import sys
from pathlib import Path

from mtfarm.calls.arguments import FilePath, check_path
from mtfarm.core.errors import InputError
from mtfarm.core.io.durable import explaining

STANDARD_OUTPUT = Path("-")

#: An open file of a process, once links such as /dev/stdout and /proc/self are followed.
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")

_MAX_LINKS = 40


def destination(given: FilePath, *, folder: bool | None = False) -> Path:
    """Check that a file, or a `folder`, can be saved there. With `None`, either may be.

    `-` is standard output, and `./-` is a file.
    """
    if (path := check_path(given)) == STANDARD_OUTPUT and os.fspath(given) != "-":
        path = path.absolute()
    with explaining(path):
        if is_stream(path):
            if folder:
                raise InputError(f"{path} cannot hold several files. Give the path of a folder.")
            if (number := _own_descriptor(path)) is not None:
                os.fstat(number)
        elif (place := place_of(path)).is_dir() and folder is False:
            raise InputError(f"{path} is a folder. Give the path of a file.")
        elif place.is_file() and folder:
            raise InputError(f"{path} is a file. Give the path of a folder.")
        elif not os.access(nearest := nearest_folder(place), os.W_OK | os.X_OK):
            raise InputError(f"{path} cannot be written: the folder {nearest} is read-only.")
    return path


def nearest_folder(path: Path) -> Path:
    """The resolved path itself if it is a folder, or else the innermost that exists above it."""
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def is_stream(path: Path) -> bool:
    """Whether the path names an open file, a pipe or a device, which must never be replaced."""
    if path == STANDARD_OUTPUT or _descriptor(path):
        return True
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def place_of(path: Path) -> Path:
    """The path with its links followed, so that two names of one destination are equal.

    Two descriptors are two destinations, even if both lead to one terminal.
    """
    number = _own_descriptor(path)
    return Path(os.path.realpath(path) if number is None else f"/dev/fd/{number}")


def append(content: Path, stream: Path) -> None:
    """Add a file's content to the end of a stream, after all that this process has printed."""
    for printed in filter(None, (sys.stdout, sys.stderr)):
        printed.flush()
    with content.open("rb") as source:
        if stream != STANDARD_OUTPUT or sys.stdout is sys.__stdout__:
            # Opening /dev/fd/N anew would not move the offset at which the shell goes on writing.
            number = _own_descriptor(stream)
            with stream.open("ab") if number is None else os.fdopen(os.dup(number), "ab") as target:
                shutil.copyfileobj(source, target)
        elif hasattr(sys.stdout, "buffer"):
            shutil.copyfileobj(source, sys.stdout.buffer)
        else:  # A notebook's output takes only text.
            sys.stdout.writelines(codecs.iterdecode(source, "utf-8", "replace"))


def _own_descriptor(path: Path) -> int | None:
    if path == STANDARD_OUTPUT:
        return 1
    found = _descriptor(path)
    return int(found["number"]) if found and found["process"] in (None, str(os.getpid())) else None


def _descriptor(path: Path) -> re.Match[str] | None:
    """Follow links one at a time, because a descriptor is itself a link, to its file."""
    for _ in range(_MAX_LINKS):
        path = Path(os.path.realpath(path.parent), path.name)
        if (found := _DESCRIPTOR.fullmatch(str(path))) or not path.is_symlink():
            return found
        path = path.parent / path.readlink()
    return None
