"""Hypothesis alignment: linking the words of every two translations, much as METEOR does.

Matching words are linked one to one, long runs of them first. A word that occurs once in each
translation may then link from anywhere. Any other links only near where its neighbours do, since a
stray article says nothing about order.

Member `m` has the tokens `starts[m] : starts[m + 1]`, each with its word in `words`. Two words'
`likeness` is 0 for no match, and otherwise higher for a closer kind.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]

LEARNED, SYNONYM, STEM, EXACT = 5, 7, 8, 10

#: How far a lone word may link from the position that its linked neighbours predict.
NEAR = 3

#: What a run loses for lying a whole sentence's length off the diagonal.
_DISTORTION = 10.0


class Tokens(NamedTuple):
    words: Int32s  # [tokens]
    starts: Int64s  # [members + 1]
    likeness: NDArray[np.int8]  # [words, words]


@kernel
def link_members(tokens: Tokens) -> Int32s:
    """Return [tokens, members]: the token of each member that each token links to, or -1."""
    words, starts = tokens.words, tokens.starts
    links = np.full((len(words), len(starts) - 1), -1, np.int32)
    for a in range(len(starts) - 1):
        for b in range(a):
            ours, theirs = words[starts[a] : starts[a + 1]], words[starts[b] : starts[b + 1]]
            for i, j in enumerate(link_pair(ours, theirs, tokens.likeness)):
                if j >= 0:
                    links[starts[a] + i, b], links[starts[b] + j, a] = starts[b] + j, starts[a] + i
    return links


@kernel
def link_pair(ours: Int32s, theirs: Int32s, likeness: NDArray[np.int8]) -> Int64s:
    """Align two translations. Return, for each of `ours`, its position in `theirs`, or -1."""
    links, taken = np.full(len(ours), -1), np.zeros(len(theirs), np.bool_)
    scores, cells = _sure_matches(ours, theirs, likeness)
    for cell in cells[np.argsort(-scores, kind="mergesort")]:
        i, j = divmod(cell, len(theirs))
        if links[i] < 0 and not taken[j]:
            links[i], taken[j] = j, True
    for reach in range(NEAR + 1):
        for i in range(len(ours)):
            if links[i] < 0:
                _link_near(i, reach, likeness[ours[i]], theirs, links, taken)
    return links


@kernel
def _sure_matches(
    ours: Int32s, theirs: Int32s, likeness: NDArray[np.int8]
) -> tuple[NDArray[np.float64], Int64s]:
    """The score and cell of each match that is in a run, or is the only one of both its words."""
    height, width = len(ours), len(theirs)
    alike = np.zeros((height + 2, width + 2), np.int8)  # With a border of zeros.
    in_row, in_column = np.zeros(height, np.int64), np.zeros(width, np.int64)
    for i in range(height):
        for j in range(width):
            alike[i + 1, j + 1] = value = likeness[ours[i], theirs[j]]
            in_row[i] += value > 0
            in_column[j] += value > 0
    scores, cells, count = np.empty(in_row.sum()), np.empty(in_row.sum(), np.int64), 0
    for i in range(height):
        for j in range(width):
            if not alike[i + 1, j + 1] or alike[i, j]:
                continue
            length, total = 0, -_DISTORTION * abs(i / height - j / width)
            while alike[i + length + 1, j + length + 1]:
                total, length = total + alike[i + length + 1, j + length + 1], length + 1
            if length > 1 or (in_row[i] == in_column[j] == 1 and alike[i + 1, j + 1] > LEARNED):
                for n in range(length):
                    scores[count], cells[count], count = total, (i + n) * width + j + n, count + 1
    return scores[:count], cells[:count]


@step
def _link_near(
    i: int,
    reach: int,
    likeness: NDArray[np.int8],
    theirs: Int32s,
    links: Int64s,
    taken: NDArray[np.bool_],
) -> None:
    """Link word `i` to the best free match that is `reach` from where a neighbour predicts."""
    left, right = i - 1, i + 1
    while left >= 0 and links[left] < 0:
        left -= 1
    while right < len(links) and links[right] < 0:
        right += 1
    after = i + (links[left] - left if left >= 0 else 0)
    before = i + (links[right] - right if right < len(links) else len(theirs) - len(links))
    best = 0
    for j in after - reach, before + reach, after + reach, before - reach:
        if 0 <= j < len(theirs) and not taken[j] and likeness[theirs[j]] > best:
            links[i], best = j, likeness[theirs[j]]
    if best:
        taken[links[i]] = True
