"""The first pass of decoding: a CKY+ parse of the source, which needs no scores.

It gives a *forest*. A node is a span with a label. An edge is one source side of the grammar that
covers a node, with a node for each of its gaps: its *tails*. A *dotted* item is the beginning of a
source side, as a node of the table's trie, that matches a span (Chappelier and Rajman 1998).

The glue rule, S → S X, joins any nodes from left to right. Its first S covers no words.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.phrase.table import ROOT, TableArrays, child, entries_of
from mtfarm.core.phrase.zones import Zones

NONE = -1

#: The label of glued nodes.
GLUED = -1

#: An edge's rules are those of a node of the trie, or else `GLUE - 1 - n` is the nth given one.
GLUE = -1

MAX_EDGES = 5_000_000


class Forest(NamedTuple):
    """A node comes after its tails. The first is the empty S, and the last is the goal."""

    nodes: NDArray[np.int64]  # [nodes, 4] Start, end, label, and the end of its edges.
    edges: NDArray[np.int64]  # [edges, 4] Its node, its rules, and two tails or `NONE`.


@kernel
def parse(
    table: TableArrays,
    labels: NDArray[np.int32],
    words: NDArray[np.int32],
    given: NDArray[np.int64],
    zones: Zones,
    max_span: int,
) -> Forest:
    """Parse the source into a forest. `given` has the spans of forced and copy rules.

    A span that is partly in a zone neither has a gap nor fills one.
    """
    size = len(words)
    nodes, edges = [(0, 0, GLUED, 0)], [(0, 0, 0, 0)][:0]
    chart = np.zeros((size + 1, size + 1, 2), np.int64)  # The range of each span's nodes.
    roots = [wide(child(table, wide(ROOT), wide(label))) for label in labels]
    given_at = np.full(size, NONE)
    for n in range(len(given)):
        given_at[given[n, 0]] = n
    for start in range(size - 1, -1, -1):
        dotted = [(label, root, NONE, NONE) for label, root in enumerate(roots) if root >= 0]
        ends = [0, len(dotted)]  # Those that end at `start + n` are `ends[n] : ends[n + 1]`.
        own_end = given[given_at[start], 1] if given_at[start] >= 0 else NONE
        for end in range(start + 1, max(min(start + max_span, size), own_end) + 1):
            whole, short = not _crosses(zones, start, end), end - start <= max_span
            for middle in range(start, end if short else start):
                fillers = chart[middle, end, 1] if not _crosses(zones, middle, end) else 0
                length = middle - start
                for label, place, one, two in dotted[ends[length] : ends[length + 1]]:
                    if middle == end - 1:
                        _advance(table, dotted, label, place, wide(words[middle]), one, two)
                    for node in range(chart[middle, end, 0], fillers if two == NONE else 0):
                        tails = (node, NONE) if one == NONE else (one, node)
                        _advance(table, dotted, label, place, wide(labels[nodes[node][2]]), *tails)
            chart[start, end, 0] = len(nodes)
            for label in range(len(labels)):
                for its_label, place, one, two in dotted[ends[-1] :]:
                    first, last = entries_of(table, place)
                    if its_label == label and first < last and (whole or one == NONE):
                        edges.append((len(nodes), place, one, two))
                if end == own_end:
                    edges.append((len(nodes), GLUE - 1 - given_at[start], NONE, NONE))
                if len(edges) > nodes[-1][3]:
                    nodes.append((start, end, label, len(edges)))
                    symbol, node = wide(labels[label]), len(nodes) - 1
                    for parent, root, _, _ in dotted[: ends[1] if whole and short else 0]:
                        _advance(table, dotted, parent, root, symbol, node, wide(NONE))
            chart[start, end, 1] = len(nodes)
            ends.append(len(dotted))
            if max(len(edges), len(dotted)) > MAX_EDGES:
                raise ValueError("The grammar has too many parses of it. Lower max_span.")
    _glue(chart, nodes, edges)
    return Forest(_as_array(nodes), _as_array(edges))


_Rows = list[tuple[int, int, int, int]]


@kernel
def _advance(
    table: TableArrays, dotted: _Rows, label: int, place: int, symbol: int, one: int, two: int
) -> None:
    reached = wide(child(table, place, symbol))
    if reached >= 0:
        dotted.append((label, reached, one, two))


@kernel
def _glue(chart: NDArray[np.int64], nodes: _Rows, edges: _Rows) -> None:
    glued = np.full(len(chart), NONE)
    glued[0] = 0
    for end in range(1, len(chart)):
        for middle in range(end):
            for node in range(chart[middle, end, 0], chart[middle, end, 1]):
                if glued[middle] != NONE:
                    edges.append((len(nodes), GLUE, glued[middle], node))
        if len(edges) > nodes[-1][3]:
            glued[end] = len(nodes)
            nodes.append((0, end, GLUED, len(edges)))


@step
def _crosses(zones: Zones, start: int, end: int) -> bool:
    for zone in range(len(zones)):
        if (start <= zones[zone, 0] < end) != (start <= zones[zone, 1] < end):
            return True
    return False


@kernel
def _as_array(rows: _Rows) -> NDArray[np.int64]:
    array = np.empty((len(rows), 4), np.int64)
    for n, row in enumerate(rows):
        array[n, 0], array[n, 1], array[n, 2], array[n, 3] = row
    return array
