"""Which files of two folders translate each other."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from mtfarm.core.documents import formats
from mtfarm.core.documents.folders import list_folder
from mtfarm.core.errors import InputError
from mtfarm.core.text import compression
from mtfarm.core.text.languages import base_language

_NO_CODE = "(?!)"


class Partners(NamedTuple):
    pairs: list[tuple[Path, Path]]
    #: A sentence for each file, or kind of file, that is in no pair.
    left_out: list[str]


def match_files(source: Path, target: Path, langs: tuple[str, str]) -> Partners:
    """Pair the files that have the same name, and then those that differ by a language code."""
    codes = "(?i:({})|({}))".format(*(_code(*order) for order in (langs, langs[::-1])))
    names = [
        {file: _name(file.relative_to(folder), codes) for file in list_folder(folder)[0]}
        for folder in (source, target)
    ]
    pairs, paired = list[tuple[Path, Path]](), set[Path]()
    for pattern in (_NO_CODE, codes):
        ours, theirs = (
            _by_key({f: name for f, name in own.items() if name and f not in paired}, pattern, side)
            for side, own in enumerate(names)
        )
        partners = ((file, theirs.get(key, file)) for key, file in ours.items())
        pairs += [pair for pair in partners if not pair[0].samefile(pair[1])]
        paired = {file for pair in pairs for file in pair}
    if not pairs:
        raise InputError(
            f"No text, HTML or SRT file in {source} has a partner in {target}. "
            "Give partners the same name, with or without a language code."
        )
    rest = {file: name for own in names for file, name in own.items() if file not in paired}
    left_out = [f"{file.name} has no partner." for file, name in rest.items() if name]
    if kinds := Counter(file.suffix.lower() for file, name in rest.items() if not name):
        counts = ", ".join(f"{count:,} {suffix}" for suffix, count in kinds.most_common(8))
        left_out.append(f"files that are not text, HTML or SRT ({counts}).")
    return Partners(sorted(pairs), left_out)


def _code(lang: str, other: str) -> str:
    if (base := base_language(lang)) == base_language(other):
        return lang.replace("-", "[_-]")
    return base + "(?:[_-][a-z]{2}|[_-]han[st])?"


def _name(path: Path, codes: str) -> str | None:
    """Return the path without its format's suffix, or `None` if that format cannot be aligned."""
    path = path.with_suffix("") if path.suffix.lower() in compression.SUFFIXES else path
    if formats.format_of(path) in ("html", "srt", "text"):
        return path.with_suffix("").as_posix()
    return path.as_posix() if not path.suffix or re.fullmatch(codes, path.suffix[1:]) else None


def _by_key(names: dict[Path, str], codes: str, side: int) -> dict[str, Path]:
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
            found.setdefault(name.casefold(), []).append((not code, path))
    for (rank, one), (next_rank, another), *_ in (sorted(f) for f in found.values() if len(f) > 1):
        if rank == next_rank:
            raise InputError(
                f"{one} and {another} would have the same partner. Rename or move one."
            )
    return {key: min(files)[1] for key, files in found.items()}
