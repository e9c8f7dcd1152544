"""A digest of a tool's code, which is part of its jobs' ids, so that an edit gives new results.

It leaves out programs in binary form, which differ between machines that behave alike, and models
and other data, which may be large. A tool's `version` stands for those.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

_SCRIPT_SUFFIXES = (".py", ".sh", ".pl", ".perl", ".rb", ".js", ".awk", ".sed", ".lua", ".R")


def code_digest(action: Callable[..., object] | Sequence[str], module: str) -> str:
    """Hash a command and its scripts, or a function's module and the `module` that has its tool."""
    if callable(action):
        words, sources = [], list(_modules(action, module))
    else:
        words, sources = list(map(_placeless, action)), list(_scripts(action))
    parts = [words, [hashlib.sha256(source).hexdigest() for source in sources]]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _placeless(word: str) -> str:
    """A program's or a script's name without its folder, which differs between installations."""
    is_code = os.access(word, os.X_OK) or word.endswith(_SCRIPT_SUFFIXES)
    return Path(word).name if is_code and os.path.isfile(word) else word  # noqa: PTH113


def _modules(function: Callable[..., object], module: str) -> Iterator[bytes]:
    wrapped = getattr(function, "func", function)  # A `partial` has its function there.
    for name in sorted({module, getattr(wrapped, "__module__", None) or module}):
        yield from _script(getattr(sys.modules.get(name), "__file__", None) or "")


def _scripts(command: Sequence[str]) -> Iterator[bytes]:
    program, *arguments = command
    for word in shutil.which(program) or program, *arguments:
        yield from _script(word)


def _script(path: str) -> Iterator[bytes]:
    """The file's content, if there is such a file and it has a script's suffix or first line.

    A `#!` line is left out, since pip writes the path of the environment there.
    """
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                if (start := file.read(2)) == b"#!" or path.endswith(_SCRIPT_SUFFIXES):
                    content = start + file.read()
                    yield content.partition(b"\n")[2] if start == b"#!" else content
