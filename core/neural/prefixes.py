"""Scoring many sentences that begin alike, such as those of an n-best list.

The sentences form a tree of their distinct prefixes. A network steps through it one level at a
time, so it reads each prefix once, and no padding at all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from mtfarm.core.neural.sequences import Integers, Sequences


@dataclass(frozen=True)
class Level:
    """The distinct prefixes of one length that some sentence goes on from."""

    #: For each prefix: the one on the level before that it extends, and by which word.
    parents: Tensor
    previous: Tensor
    #: For each edge, a distinct way to go on: the prefix, and the next word.
    nodes: Tensor
    words: Tensor
    #: For each sentence that has a word here: its number, that word's place in `ids`, and its edge.
    rows: Integers
    places: Integers
    edges: Integers


def levels(
    sentences: Sequences, start: int, device: torch.device, roots: Integers | None = None
) -> Iterator[Level]:
    """The first level extends `roots`, which has a number for each sentence, by the id `start`."""
    rows, places = np.arange(len(sentences.lengths)), sentences.starts
    ends, size = places + sentences.lengths, max(int(sentences.ids.max(initial=0)), start) + 1
    keys = (np.zeros_like(rows) if roots is None else roots) * size + start
    while len(rows):
        prefixes, nodes = np.unique(keys, return_inverse=True)
        keys = nodes * size + sentences.ids[places]
        distinct, edges = np.unique(keys, return_inverse=True)
        parts = *np.divmod(prefixes, size), *np.divmod(distinct, size)
        parents, previous, origins, words = (torch.from_numpy(part).to(device) for part in parts)
        yield Level(parents, previous, origins, words, rows, places, edges)
        more = places + 1 < ends[rows]
        rows, places, keys = rows[more], places[more] + 1, keys[more]


def runs(sizes: Integers, budget: int) -> Iterator[slice]:
    """Stretches of neighbours whose sizes add up to about the budget."""
    firsts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // budget, prepend=-1))
    return (slice(start, end) for start, end in pairwise([*firsts.tolist(), len(sizes)]))
