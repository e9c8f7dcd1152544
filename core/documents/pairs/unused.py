"""Finding the entries of a translation memory that go unused: rejected or conflicting ones."""

from array import array

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.documents.pairs.units import is_borrowed, stored_parts


class UnusedUnits:
    """Collects the hashes of a memory's pairs, which `add` must be given in order.

    Only whole units count. The pairs that `memory_pairs` derives from them do not.
    """

    def __init__(self) -> None:
        self._sources, self._pairs, self._parts = array("q"), array("q"), array("q")
        self._numbers, self._usable = array("q"), array("b")

    def add(self, number: int, source: str, target: str, *, usable: bool) -> None:
        if is_borrowed(source):
            return
        self._numbers.append(number)
        self._sources.append(_hash(source))
        self._pairs.append(_hash(source, target))
        self._parts.extend(_hash(*part) for part in stored_parts(source, target))
        self._usable.append(usable)

    def rejected(self) -> list[int]:
        """The numbers of the units that were not usable."""
        return [self._numbers[unit] for unit in self._units(usable=False)]

    def conflicting(self) -> list[int]:
        """The number of the first unit of each source that has several translations."""
        units = self._units(usable=True)
        distinct = np.sort(units[np.unique(np.array(self._pairs)[units], return_index=True)[1]])
        sources = np.array(self._sources)[distinct]
        _, first, counts = np.unique(sources, return_index=True, return_counts=True)
        return sorted(self._numbers[unit] for unit in distinct[first[counts > 1]])

    def _units(self, *, usable: bool) -> NDArray[np.intp]:
        whole = ~np.isin(self._pairs, self._parts)
        return np.flatnonzero(whole & (np.array(self._usable, bool) == usable))


def _hash(*texts: str) -> int:
    return hash(tuple(" ".join(text.split()) for text in texts))
