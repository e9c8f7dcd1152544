"""The best distinct translations in a chart, found lazily (Huang and Chiang 2005, algorithm 3).

Each hypothesis has a list of its derivations so far, and a heap of candidates for the next. When
one is taken, those that differ from it by the next derivation in one gap become candidates. A
derivation is listed only if its words are new to its hypothesis (Huang, Knight and Joshi 2006), so
the many ways to derive one translation cost little. Words are compared by a 64-bit hash.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.cube import DERIVATION, Derivations
from mtfarm.core.hiero.parsing import NONE
from mtfarm.core.hiero.rules import Rules
from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.phrase.fingerprints import EMPTY, extended
from mtfarm.core.phrase.stacks import MIXER

_UNKNOWN = -2

#: Bookkeeping for each derivation: `owner` is its hypothesis, `next` follows it in that one's list,
#: and `text` is the hash of its words, a polynomial of this `degree`. A hypothesis also has a
#: `heap`, the `last` of its list, and the derivation `taken` last, whose successors are still due.
_RECORD = np.dtype(
    [(name, "i8") for name in ("owner", "next", "text", "degree", "heap", "last", "taken")]
)


@kernel
def best_derivations(
    derivations: Derivations, goal: int, rules: Rules, count: int
) -> tuple[Derivations, NDArray[np.int64]]:
    """Return the derivations with any that were added, and the indices of the `count` best."""
    size, found, wanted = len(derivations), [goal], [goal][:0]
    notes, heaps, seen = np.empty(size, _RECORD), [[(0.0, 0)]][:0], {0}
    for n in range(size if count > 1 else 0):
        _init_record(derivations, notes, rules, n, n)
    while len(found) < count and notes[found[-1]]["next"] != NONE:
        if not wanted:
            wanted.append(goal)
        number = wanted[-1]
        if notes[number]["heap"] == NONE:
            notes[number]["heap"] = len(heaps)
            heaps.append(_rivals(derivations, notes, number))
            seen.add(notes[number]["text"] ^ (number * MIXER))
        taken = notes[number]["taken"]
        one, two = wide(derivations[taken]["one"]), wide(derivations[taken]["two"])
        varies = one != NONE and (two == NONE or notes[two]["owner"] == two)
        if varies and notes[one]["next"] == _UNKNOWN:
            wanted.append(notes[one]["owner"])
            continue
        if two != NONE and notes[two]["next"] == _UNKNOWN:
            wanted.append(notes[two]["owner"])
            continue
        heap = heaps[notes[number]["heap"]]
        for gap, old in enumerate((one if varies else wide(NONE), two)):
            if old != NONE and notes[old]["next"] != NONE:
                if size == len(notes):
                    derivations, notes = _doubled(derivations, notes)
                _vary(derivations, taken, size, gap, old, notes[old]["next"])
                _init_record(derivations, notes, rules, size, number)
                heapq.heappush(heap, (-derivations[size]["score"], size))
                size += 1
        taken = heapq.heappop(heap)[1] if heap else NONE
        notes[number]["taken"], key = taken, notes[taken]["text"] ^ (number * MIXER)
        if taken == NONE or key not in seen:
            notes[notes[number]["last"]]["next"], notes[number]["last"] = taken, taken
            wanted.pop()
            if taken != NONE:
                seen.add(key)
                if number == goal:
                    found.append(taken)
    return derivations, np.array(found)


@step
def _init_record(
    derivations: Derivations, notes: NDArray[np.void], rules: Rules, n: int, owner: int
) -> None:
    note, rule, text, degree = notes[n], derivations[n]["rule"], wide(0), wide(1)
    for place in range(rules.starts[rule], 0 if rule == NONE else rules.starts[rule + 1]):
        symbol = wide(rules.symbols[place])
        if symbol >= 0:
            text, degree = text * MIXER + wide(extended(EMPTY, symbol)), degree * MIXER
        else:
            part = notes[derivations[n]["one"] if symbol == -1 else derivations[n]["two"]]
            text, degree = text * part["degree"] + part["text"], degree * part["degree"]
    note["owner"], note["next"], note["text"], note["degree"] = owner, _UNKNOWN, text, degree
    note["heap"], note["last"], note["taken"] = NONE, n, n


@kernel
def _rivals(
    derivations: Derivations, notes: NDArray[np.void], number: int
) -> list[tuple[float, int]]:
    heap, rival = [(0.0, 0)][:0], derivations[number]["rival"]
    while rival != NONE:
        notes[rival]["owner"] = number
        heapq.heappush(heap, (-derivations[rival]["score"], rival))
        rival = derivations[rival]["rival"]
    return heap


@step
def _vary(derivations: Derivations, model: int, number: int, gap: int, old: int, new: int) -> None:
    derivations[number] = derivations[model]
    derivations[number]["score"] += derivations[new]["score"] - derivations[old]["score"]
    if gap:
        derivations[number]["two"] = new
    else:
        derivations[number]["one"] = new


@kernel
def _doubled(
    derivations: Derivations, notes: NDArray[np.void]
) -> tuple[Derivations, NDArray[np.void]]:
    more, more_notes = np.empty(2 * len(notes), DERIVATION), np.empty(2 * len(notes), _RECORD)
    for n in range(len(notes)):
        more[n], more_notes[n] = derivations[n], notes[n]
    return more, more_notes
