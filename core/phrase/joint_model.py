"""A joint model as the decoders hold it, with its first layer precomputed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mtfarm.core.jit.kernels import kernel, wide
from mtfarm.core.joint.affiliation import Places, affiliate
from mtfarm.core.joint.model import read_about, read_shortlists
from mtfarm.core.joint.settings import HISTORY, REACH
from mtfarm.core.neural.language.shortlist import END, FIRST_WORD
from mtfarm.core.phrase import joint_scores
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.table import TableArrays, links_of


class JointModel:
    """A "forward" model, for a table that has these `target_words`."""

    def __init__(self, folder: Path, target_words: Sequence[str]) -> None:
        read_about(folder)
        self._source, self._target = read_shortlists(folder)
        weights = load_file(folder / "weights.safetensors")
        self._s, self._bias = weights["s.weight"], weights["a.bias"]
        self._a = np.ascontiguousarray(weights["a.weight"].T)
        # The last unit stands for a word that is not known yet: the mean of all (section 3.1).
        counts = list(self._target.counts.values())[: self._target.size]
        shares = np.array([1] * FIRST_WORD + counts)
        t = np.vstack([weights["t.weight"], shares @ weights["t.weight"] / shares.sum()])
        rows = [t @ b.T for b in np.split(weights["b.weight"], HISTORY, axis=1)]
        self._rows = np.array([*rows, np.pad(weights["o.weight"], [(0, 1), (0, 0)])], np.float32)
        self._units, self._shares = self._target.look_up(target_words)

    def sentence(self, options: Options) -> joint_scores.Sentence:
        source, _ = self._source.look_up(options.source)
        source = np.pad(source, (REACH, REACH + 1), constant_values=END)
        places = np.tile(self._bias, (len(options.source) + 1, 1))
        joint_scores.add_windows(self._s[source], self._a, places)
        units, shares = self._target.look_up(options.given_words)
        words = np.concatenate([self._units[options.table_words], units])
        shares = np.concatenate([self._shares[options.table_words], shares])
        packed = joint_scores.pack(words, _affiliations(options))
        return joint_scores.Sentence(self._rows, places, joint_scores.empty_memos(), packed, shares)


def _affiliations(options: Options) -> Places:
    """For each word of the options, a place in its option's source."""
    sizes = options.ends - options.starts
    # A grammar's rules have no span yet, so without links their two sides go in step.
    sizes = np.where(sizes, sizes, np.diff(options.word_starts)).astype(np.int32)
    return _affiliate_options(options.table.arrays, options.entries, sizes, options.word_starts)


@kernel
def _affiliate_options(
    table: TableArrays, entries: NDArray[np.int64], sizes: Places, starts: NDArray[np.int64]
) -> Places:
    places = np.empty(starts[-1], np.int32)
    for n in range(len(sizes)):
        first, last = links_of(table, entries[n]) if n < len(entries) else (0, 0)
        links = table.links[first:last]
        affiliate(links[:, 0], links[:, 1], wide(sizes[n]), places[starts[n] : starts[n + 1]])
    return places
