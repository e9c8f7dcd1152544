"""A translation memory's exact matches.

`hashes.npy` has the sorted hashes of the sources, and `places.npy` where each one's target starts
and ends in `targets.bin`, which is UTF-8. A source may have a context before it, as in gettext.
A source with special typography also has the hash of its plain form, which an exact source beats.
"""

import shutil
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.documents.files import one_line
from mtfarm.core.documents.pairs.units import BREAK, CONTEXT, borrowed, breaks_format
from mtfarm.core.documents.pairs.unused import UnusedUnits
from mtfarm.core.text.hashes import Hashes, line_hashes, look_up
from mtfarm.core.text.typography import typographic_key


def write_memory(pairs: Iterable[tuple[str, str]], folder: Path) -> tuple[int, UnusedUnits]:
    """Of pairs with one source, the last counts. Returns the number of sources, and what is unused.

    A pair is left out if its target would break the format of its source.
    """
    ends, unused = array("q", [0]), UnusedUnits()
    aliases: dict[int, str] = {}

    def sources() -> Iterable[str]:
        with (folder / "targets.bin").open("wb") as file:
            for number, (source, target) in enumerate(pairs):
                if not (source.rpartition(CONTEXT)[2].strip() and target.strip()):
                    continue
                usable = not breaks_format(source, target)
                unused.add(number, source, target, usable=usable)
                if usable:
                    if alias := _alias(source):
                        aliases[len(ends) - 1] = alias
                    ends.append(ends[-1] + file.write(target.strip().encode()))
                    yield _plain(source)

    hashes, bounds = line_hashes(sources()), np.array(ends)
    places = np.stack([bounds[:-1], bounds[1:]], 1)
    hashes = np.concatenate([line_hashes(aliases.values()), hashes])
    return _write_index(hashes, np.concatenate([places[list(aliases)], places]), folder), unused


def merge_memories(memories: Sequence[Path], folder: Path) -> int:
    """Write one memory, in which the last that has a source wins. Returns the number of sources."""
    hashes, places = [], []
    with (folder / "targets.bin").open("wb") as file:
        for memory in memories:
            hashes.append(np.load(memory / "hashes.npy"))
            places.append(np.load(memory / "places.npy") + file.tell())
            with (memory / "targets.bin").open("rb") as targets:
                shutil.copyfileobj(targets, file)
    return _write_index(np.concatenate(hashes), np.concatenate(places), folder)


def _write_index(hashes: Hashes, places: NDArray[np.int64], folder: Path) -> int:
    """Save the last place of each hash, and return the number of sources."""
    distinct, from_end = np.unique(hashes[::-1], return_index=True)
    np.save(folder / "hashes.npy", distinct)
    np.save(folder / "places.npy", kept := places[len(hashes) - 1 - from_end])
    return len(np.unique(kept[:, 0]))


class Memory:
    """A memory's files, mapped. It goes on answering if they are removed."""

    def __init__(self, folder: Path) -> None:
        self._hashes = np.load(folder / "hashes.npy", mmap_mode="r")
        self._places = np.load(folder / "places.npy", mmap_mode="r")
        # An empty file cannot be mapped.
        self._targets = np.memmap(folder / "targets.bin", mode="r") if len(self._hashes) else b""

    def recall(self, lines: Sequence[str]) -> dict[int, str]:
        """Return by number the translations of the lines that it has, in each line's margins."""
        found = self.recall_whole(list(map(borrowed, lines))) | self.recall_whole(lines)
        return {n: lines[n].replace(lines[n].strip(), one_line(found[n]), 1) for n in sorted(found)}

    def recall_whole(self, sources: Sequence[str]) -> dict[int, str]:
        """Return by number the translations of the sources that it has, with their line breaks."""
        rows = look_up(self._hashes, line_hashes(map(_plain, sources)))
        missed = np.flatnonzero(rows < 0).tolist()
        aliases = {n: alias for n in missed if (alias := _alias(sources[n]))}
        rows[list(aliases)] = look_up(self._hashes, line_hashes(aliases.values()))
        return {
            number: bytes(self._targets[slice(*self._places[row])]).decode().replace(BREAK, "\n")
            for number, row in enumerate(rows.tolist())
            if row >= 0
        }


class LayeredMemory(Memory):
    """Memories on top of each other. The last that has a source answers."""

    def __init__(self, layers: Sequence[Memory]) -> None:
        self._layers = layers

    def recall_whole(self, sources: Sequence[str]) -> dict[int, str]:
        return {n: text for own in self._layers for n, text in own.recall_whole(sources).items()}


def _plain(line: str) -> str:
    return " ".join(line.split())


def _alias(source: str) -> str | None:
    """Return the source's plain form, if that differs. A quote mark alone is only itself."""
    if source.isascii() or not any(map(str.isalpha, source)):
        return None
    return key if (key := typographic_key(source)) != _plain(source) else None
