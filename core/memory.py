"""A translation memory's exact matches, and the hashes by which any lines are looked up.

`hashes.npy` has the sorted hashes of the sources, and `places.npy` where each one's target starts
and ends in `targets.bin`, which is UTF-8.
"""

import hashlib
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.int64]


def line_hashes(lines: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(line.encode(), digest_size=8).digest() for line in lines)
    return np.fromiter((int.from_bytes(digest, signed=True) for digest in digests), np.int64)


def look_up(known: Hashes, wanted: Hashes) -> Hashes:
    """The first place of each in the sorted `known`, or -1."""
    if not len(known):
        return np.full(len(wanted), -1)
    places = known.searchsorted(wanted).clip(max=len(known) - 1)
    return np.where(known[places] == wanted, places, -1)


def write_memory(pairs: Iterable[tuple[str, str]], folder: Path) -> int:
    """Of pairs with one source, the last counts. Returns the number of sources."""
    ends = array("q", [0])

    def sources() -> Iterable[str]:
        with (folder / "targets.bin").open("wb") as file:
            for source, target in pairs:
                if source.strip() and target.strip():
                    ends.append(ends[-1] + file.write(target.strip().encode()))
                    yield _plain(source)

    hashes = line_hashes(sources())
    distinct, from_end = np.unique(hashes[::-1], return_index=True)
    rows, bounds = len(hashes) - 1 - from_end, np.array(ends)
    np.save(folder / "hashes.npy", distinct)
    np.save(folder / "places.npy", np.stack([bounds[rows], bounds[rows + 1]], 1))
    return len(distinct)


def recall(folder: Path, lines: Sequence[str]) -> dict[int, str]:
    """By their numbers, the translations of the lines that it has, within each line's margins."""
    hashes, places = (
        np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("hashes", "places")
    )
    found = {}
    with (folder / "targets.bin").open("rb") as file:
        for number, row in enumerate(look_up(hashes, line_hashes(map(_plain, lines))).tolist()):
            if row >= 0:
                start, end = places[row].tolist()
                file.seek(start)
                line = lines[number]
                found[number] = line.replace(line.strip(), file.read(end - start).decode(), 1)
    return found


def _plain(line: str) -> str:
    return " ".join(line.split())
