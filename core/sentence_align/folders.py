"""Which files of two folders translate each other."""

import re
from collections import Counter
from itertools import product
from pathlib import Path
from typing import NamedTuple

from mtfarm.core.documents import formats
from mtfarm.core.documents.project.folders import list_folder
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.languages import base_language

_NO_CODE = "(?!)"


class Partners(NamedTuple):
    pairs: list[tuple[Path, Path]]
    #: A sentence for each file, or kind of file, that is in no pair.
    left_out: list[str]


def match_files(source: Path, target: Path, langs: tuple[str, str]) -> Partners:
    """Pair the files that have the same name, and then those that differ by a language code.

    Files of one format go first, so `guide.md` and `guide.docx` may each have a partner.
    """
    codes = "(?i:({})|({}))".format(*(_code(*order) for order in (langs, langs[::-1])))
    names = [
        {file: _name(file, file.relative_to(folder), codes) for file in list_folder(folder)[0]}
        for folder in (source, target)
    ]
    pairs, paired = list[tuple[Path, Path]](), set[Path]()
    for by_format, pattern in product((True, False), (_NO_CODE, codes)):
        ours, theirs = (
            _by_key(
                {f: n for f, n in own.items() if n and f not in paired}, pattern, side, by_format
            )
            for side, own in enumerate(names)
        )
        pairs += [pair for key in ours if key in theirs for pair in _pair(ours[key], theirs[key])]
        paired = {file for pair in pairs for file in pair}
    if not pairs:
        raise InputError(
            f"No document in {source} has a partner in {target}. "
            "Give partners the same name, with or without a language code."
        )
    rest = {file: name for own in names for file, name in own.items() if file not in paired}
    left_out = [f"{file.name} has no partner." for file, name in rest.items() if name]
    if kinds := Counter(file.suffix.lower() for file, name in rest.items() if not name):
        counts = ", ".join(f"{count:,} {suffix}" for suffix, count in kinds.most_common(8))
        left_out.append(f"files that are not documents of one language ({counts}).")
    return Partners(sorted(pairs), left_out)


def _code(lang: str, other: str) -> str:
    if (base := base_language(lang)) == base_language(other):
        return lang.replace("-", "[_-]")
    return base + "(?:[_-][a-z]{2}|[_-]han[st])?"


def _name(file: Path, path: Path, codes: str) -> str | None:
    """Return a file's `path` without its format's suffix, or `None` if it cannot be aligned."""
    path = path.with_suffix("") if path.suffix.lower() in compression.SUFFIXES else path
    if (format := formats.format_of(file)) and not formats.FORMATS[format].is_bilingual:
        return path.with_suffix("").as_posix()
    return path.as_posix() if not path.suffix or re.fullmatch(codes, path.suffix[1:]) else None


def _by_key(
    names: dict[Path, str], codes: str, side: int, by_format: bool
) -> dict[str, list[Path]]:
    """Key one side's files by their names without language codes. A file with a code wins.

    The code that counts is a folder's name, or else at the file name's end, or else at its start.
    """
    start = "(?<![^/])"
    places = f"{start}{codes}/", f"(?:{start}|[._-]){codes}$", f"{start}{codes}[._-](?!.*/)"
    found: dict[str, list[tuple[bool, Path]]] = {}
    for path, name in names.items():
        code = None
        for place in places:
            code, name = code or re.search(place, name), re.sub(place, "", name)
        if not code or code[1 + side]:
            suffix = f"/{formats.format_of(path)}" if by_format else ""
            found.setdefault(name.casefold() + suffix, []).append((not code, path))
    return {key: [path for rank, path in own if rank == min(own)[0]] for key, own in found.items()}


def _pair(ours: list[Path], theirs: list[Path]) -> list[tuple[Path, Path]]:
    """Return the pair of these files with one key, unless both sides have found the same file."""
    if any(one.samefile(other) for one in ours for other in theirs):
        return []
    for one, another, *_ in (files for files in (ours, theirs) if len(files) > 1):
        raise InputError(f"{one} and {another} would have the same partner. Rename or move one.")
    return [(ours[0], theirs[0])]
