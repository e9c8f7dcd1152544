"""Which one source word each target word is affiliated with (Devlin et al. 2014, section 2).

A word with one link has that source word, and a word with several has the middle one. A word with
none inherits from the closest word that has a link, and from the right where two are as close. With
no links at all, the words spread evenly over the source.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.links import Links
from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.table import TableArrays, links_of

Places = NDArray[np.int32]


def in_corpus(links: Links, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> Places:
    """For each target token, a place in its source. The arrays are the sentences' starts."""
    return _in_corpus(links.source, links.target, links.starts, np.diff(sources), targets)


def in_options(options: Options) -> Places:
    """For each word of the options, a place in its option's source."""
    sizes = options.ends - options.starts
    # A grammar's rules have no span yet, so without links their two sides go in step.
    sizes = np.where(sizes, sizes, np.diff(options.word_starts)).astype(np.int32)
    return _in_options(options.table.arrays, options.entries, sizes, options.word_starts)


@kernel
def _in_corpus(
    source: Places,
    target: Places,
    link_starts: NDArray[np.int64],
    sizes: NDArray[np.int64],
    starts: NDArray[np.int64],
) -> Places:
    places = np.empty(starts[-1], np.int32)
    for n in range(len(sizes)):
        own = slice(link_starts[n], link_starts[n + 1])
        _affiliate(source[own], target[own], sizes[n], places[starts[n] : starts[n + 1]])
    return places


@kernel
def _in_options(
    table: TableArrays, entries: NDArray[np.int64], sizes: Places, starts: NDArray[np.int64]
) -> Places:
    places = np.empty(starts[-1], np.int32)
    for n in range(len(sizes)):
        first, last = links_of(table, entries[n]) if n < len(entries) else (0, 0)
        links = table.links[first:last]
        _affiliate(links[:, 0], links[:, 1], wide(sizes[n]), places[starts[n] : starts[n + 1]])
    return places


@step
def _affiliate(
    source: NDArray[np.integer], target: NDArray[np.integer], size: int, places: Places
) -> None:
    """`size` is the source's length."""
    for word in range(len(places)):
        closest, distance = -1, 2 * len(places)
        for link in range(len(target)):
            other = wide(target[link])
            if 2 * abs(other - word) + (other < word) < distance:
                closest, distance = other, 2 * abs(other - word) + (other < word)
        places[word] = word * size // len(places)
        for link in range(len(target)):
            if target[link] == closest:
                balance = 0  # The word's links to the right of this one, less those to the left.
                for rival in range(len(target)):
                    if target[rival] == closest:
                        balance += np.sign(wide(source[rival]) - wide(source[link]))
                if 0 <= balance <= 1:
                    places[word] = source[link]
