"""Which one source word each target word is affiliated with (Devlin et al. 2014, section 2).

A word with one link has that source word, and a word with several has the middle one. A word with
none inherits from the closest word that has a link, and from the right where two are as close. With
no links at all, the words spread evenly over the source.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.links import Links
from mtfarm.core.jit.kernels import kernel, step, wide

Places = NDArray[np.int32]


def in_corpus(links: Links, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> Places:
    """For each target token, a place in its source. The arrays are the sentences' starts."""
    return _in_corpus(links.source, links.target, links.starts, np.diff(sources), targets)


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
        affiliate(source[own], target[own], sizes[n], places[starts[n] : starts[n + 1]])
    return places


@step
def affiliate(
    source: NDArray[np.integer], target: NDArray[np.integer], size: int, places: Places
) -> None:
    """Fill `places` for one pair, which has these links and a source of `size` words."""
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
