"""Telling when a kernel's source has changed, so that its compiled form is out of date."""

import hashlib
import re
from functools import cache
from pathlib import Path

_CORE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from mtfarm\.core\.?([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def fingerprint(file: Path) -> str:
    """A hash of a module and of all that it imports by `from mtfarm.core... import`.

    Numba checks only a kernel's own file, and would run a stale copy of a callee from another.
    """
    seen, unread = {file}, [file]
    while unread:
        found = _imports(unread.pop()) - seen
        seen |= found
        unread += found
    sources = sorted(source.read_bytes() for source in seen)
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]


@cache
def _imports(file: Path) -> set[Path]:
    candidates = []
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        path = _CORE.joinpath(*module.split("."))
        candidates += [path, *(path / name for name in re.findall(r"\w+", names))]
    return {source for path in candidates if (source := path.with_suffix(".py")).is_file()}
