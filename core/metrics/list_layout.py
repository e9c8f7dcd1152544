"""The order in which the counting kernels read n-best lists and their references.

The sentences are each line's references and then its hypotheses, as one array of ids. Sentence `n`
is `ids[starts[n] : starts[n + 1]]`, and `sizes[line]` is the number of that line's hypotheses.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.metrics.metric import Texts

Int64s = NDArray[np.int64]


def interleaved(lists: Texts, references: Texts) -> Iterator[str]:
    lines = zip(*references, lists, strict=True)
    return chain.from_iterable([*line[:-1], *line[-1]] for line in lines)


def list_sizes(lists: Texts) -> Int64s:
    return np.array([len(hypotheses) for hypotheses in lists], np.int64)


def sentence_lengths(starts: Int64s, references: int, sizes: Int64s) -> tuple[Int64s, Int64s]:
    """Return each hypothesis's length, as [hypothesis, 1], and its references' lengths."""
    lengths, firsts = np.diff(starts), np.cumsum(sizes + references) - sizes - references
    places = firsts[:, None] + np.arange(references)
    return np.delete(lengths, places.ravel())[:, None], np.repeat(lengths[places], sizes, 0)
