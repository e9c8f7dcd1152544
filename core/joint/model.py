"""A joint model's folder, and the model as a decoder has it, with its first layer precomputed.

joint.json             the `format`, `arch` and `width`
weights.safetensors
source/, target/       each side's shortlist
aligner/               links the pairs that do not come from a decoder
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from mtfarm.core.io.versions import check_architecture, read_versioned
from mtfarm.core.joint.affiliation import in_options
from mtfarm.core.joint.settings import ARCHITECTURES, HISTORY, REACH
from mtfarm.core.neural.language.shortlist import END, FIRST_WORD, Shortlist
from mtfarm.core.phrase import joint_scores
from mtfarm.core.phrase.options import Options

FORMAT = 1
FILE = "joint.json"


def read_about(folder: Path) -> dict[str, Any]:
    about = read_versioned(folder / FILE, FORMAT)
    check_architecture(folder, about["arch"], ARCHITECTURES)
    return about


def read_shortlists(folder: Path) -> tuple[Shortlist, Shortlist]:
    return Shortlist.load(folder / "source"), Shortlist.load(folder / "target")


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
        packed = joint_scores.pack(words, in_options(options))
        return joint_scores.Sentence(self._rows, places, joint_scores.empty_memos(), packed, shares)
