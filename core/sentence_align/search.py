"""The best path between two documents, in a band that widens wherever it has lost the translation.

Outside a band that holds the translation, the best path skips. Each stretch between two long runs
without a skip is searched again, around its own diagonal and twice as wide.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.sentence_align.lattice import Band, Odds, Path, best_path, posteriors

Scorer = Callable[[Band], Odds]

#: A band takes 40 bytes for each of its cells, and widens up to this many.
MAX_CELLS = 1 << 24

#: The half-widths of a band around a diagonal, and around a path that was found before.
WIDE, NARROW = 64, 6

#: Skips more than `_RUN` beads apart are searched again separately, with a margin at each end.
_RUN, _MARGIN = 24, 8


def diagonal(first: NDArray[np.int64], last: NDArray[np.int64]) -> Path:
    steps = max(*(last - first), 1)
    path: Path = first + np.arange(steps + 1)[:, None] * (last - first) // steps
    return path


def search(guide: Path, width: int, scorer: Scorer) -> Path:
    length = int((guide[-1] - guide[0]).max())
    band = Band.around(guide, width := _capped_width(width, length))
    path, skipped = best_path(band, scorer(band))
    if band.is_whole:
        return path
    pieces, done = [], 0
    for first, last in _skipped_stretches(skipped):
        stretch = int((path[last] - path[first]).max())
        wider = _capped_width(max(2 * width, WIDE), stretch)
        if wider > width or stretch < 0.99 * length:
            found = search(diagonal(path[first], path[last]), wider, scorer)
            pieces += [path[done:first], found[:-1]]
            done = last
    return np.concatenate([*pieces, path[done:]])


def confidences(path: Path, scorer: Scorer) -> NDArray[np.float64]:
    band = Band.around(path, NARROW)
    return posteriors(band, scorer(band), path)


def _capped_width(width: int, length: int) -> int:
    return min(width, max(MAX_CELLS // (2 * length + 1), NARROW))


def _skipped_stretches(skipped: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """The first and last node of each stretch that has skips."""
    beads = np.flatnonzero(skipped)
    for group in np.split(beads, np.flatnonzero(np.diff(beads) > _RUN) + 1) if len(beads) else ():
        yield max(int(group[0]) - _MARGIN, 0), min(int(group[-1]) + 1 + _MARGIN, len(skipped))
