"""How many n-grams each hypothesis of a list shares with its references, for BLEU and chrF.

A line's reference n-grams are slots in a hash table. A slot's key is made of the slot of its first
n - 1 words and its last word, and its limit is its highest count in one reference.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.jit.ngram_slots import find_slot, table_size

_Int32s = NDArray[np.int32]
_Int64s = NDArray[np.int64]


class _Slots(NamedTuple):
    keys: _Int64s
    limits: _Int64s
    counts: _Int64s  # The occurrences so far in the sentence that last had the n-gram.
    owners: _Int64s  # That sentence.


@kernel
def count_matches(
    ids: _Int32s, starts: _Int64s, references: int, sizes: _Int64s, matches: _Int32s
) -> None:
    """Add the clipped matches to `matches[hypothesis, n - 1]`. `list_layout.py` has the layout."""
    first, row, order = 0, 0, matches.shape[1]
    for size in sizes:
        middle = first + references
        table = np.zeros((4, table_size(order * (starts[middle] - starts[first]))), np.int64)
        slots = _Slots(table[0], table[1], table[2], table[3])
        for sentence in range(first, middle + size):
            words = ids[starts[sentence] : starts[sentence + 1]]
            if sentence < middle:
                _add_reference(words, sentence, slots, order)
            else:
                _match(words, sentence, slots, matches[row])
                row += 1
        first = middle + size


@step
def _add_reference(words: _Int32s, sentence: int, slots: _Slots, order: int) -> None:
    keys, limits, counts, owners = slots
    for start in range(len(words)):
        slot = len(keys)
        for word in words[start : start + order]:
            slot, key = find_slot(keys, slot, wide(word))
            keys[slot] = key
            limits[slot] = max(limits[slot], _tally(slot, sentence, counts, owners))


@step
def _match(words: _Int32s, sentence: int, slots: _Slots, matches: _Int32s) -> None:
    keys, limits, counts, owners = slots
    for start in range(len(words)):
        slot = len(keys)
        for n in range(min(len(matches), len(words) - start)):
            slot, _ = find_slot(keys, slot, wide(words[start + n]))
            if not keys[slot]:
                break
            matches[n] += _tally(slot, sentence, counts, owners) <= limits[slot]


@step
def _tally(slot: int, sentence: int, counts: _Int64s, owners: _Int64s) -> int:
    """Count one more occurrence in this sentence. An earlier sentence's count is void."""
    count: int = counts[slot] + 1 if owners[slot] == sentence else 1
    counts[slot], owners[slot] = count, sentence
    return count
