"""The distinct n-grams of the text to select for, and where other texts have them."""

from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.jit.ngram_slots import find_slot, table_size
from mtfarm.core.text.encoded import Encoded

_Int32s = NDArray[np.int32]
_Int64s = NDArray[np.int64]


class Occurrences(NamedTuple):
    """Sentence `n` has `features[starts[n] : starts[n + 1]]`. A repeat within it is `~feature`."""

    features: _Int32s
    starts: _Int64s


class Features:
    """Numbers a text's distinct n-grams, and finds them in others. `sizes` has their lengths."""

    def __init__(self, text: Encoded, order: int) -> None:
        self.order, self._ids = order, {word: number for number, word in enumerate(text.words)}
        slots = table_size(order * len(text.ids))
        self._keys, self._numbers = np.zeros(slots, np.int64), np.zeros(slots, np.int32)
        self.sizes = _number(text.ids, text.starts, order, self._keys, self._numbers)

    def find(self, text: Encoded) -> Occurrences:
        ids = np.fromiter(map(self._ids.get, text.words, repeat(-1)), np.int32)[text.ids]
        # Only the part of this array that is written takes memory.
        found, starts = np.empty(self.order * len(ids), np.int32), np.zeros_like(text.starts)
        owners = np.full(len(self.sizes), -1)
        _find(ids, text.starts, self.order, self._keys, self._numbers, owners, found, starts)
        return Occurrences(found[: starts[-1]], starts)

    def counts(self, occurrences: Occurrences) -> _Int64s:
        _count(occurrences.features, counts := np.zeros(len(self.sizes), np.int64))
        return counts


def coverage(text: Encoded, other: Encoded) -> dict[str, Any]:
    """The stats of how well `other` covers a text.

    `unknown` counts the text's running words that it lacks. `coverage` has, for n from 1 to 4, the
    share of the text's distinct n-grams that it has, or None if there are none.
    """
    features = Features(text, 4)
    found, sizes = features.counts(features.find(other)) > 0, features.sizes
    shares = [float(found[sizes == n].mean()) if n in sizes else None for n in range(1, 5)]
    unknown = int(features.counts(features.find(text))[~found & (sizes == 1)].sum())
    return {"unknown": unknown, "unknown_share": unknown / len(text.ids), "coverage": shares}


@kernel
def _number(ids: _Int32s, starts: _Int64s, order: int, keys: _Int64s, numbers: _Int32s) -> _Int32s:
    sizes, count = np.empty(order * len(ids), np.int32), 0
    for sentence in range(1, len(starts)):
        for start in range(starts[sentence - 1], starts[sentence]):
            feature = wide(-1)
            for place in range(start, min(start + order, starts[sentence])):
                slot, key = find_slot(keys, feature, wide(ids[place]))
                if not keys[slot]:
                    keys[slot], numbers[slot], sizes[count] = key, count, place - start + 1
                    count += 1
                feature = numbers[slot]
    return sizes[:count].copy()


@step
def _find(
    ids: _Int32s,
    starts: _Int64s,
    order: int,
    keys: _Int64s,
    numbers: _Int32s,
    owners: _Int64s,
    found: _Int32s,
    found_starts: _Int64s,
) -> None:
    """List each sentence's known n-grams. `owners` has the last sentence that had each one."""
    count = 0
    for sentence in range(1, len(starts)):
        for start in range(starts[sentence - 1], starts[sentence]):
            feature = wide(-1)
            for place in range(start, min(start + order, starts[sentence])):
                if ids[place] < 0:
                    break
                slot, _ = find_slot(keys, feature, wide(ids[place]))
                if not keys[slot]:
                    break
                feature = numbers[slot]
                found[count] = ~feature if owners[feature] == sentence else feature
                owners[feature], count = sentence, count + 1
        found_starts[sentence] = count


@step
def _count(found: _Int32s, counts: _Int64s) -> None:
    for feature in found:
        counts[max(feature, ~feature)] += 1
