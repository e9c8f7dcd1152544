"""An aligned corpus as what a joint model predicts, each with its history and source window.

    forward    each target word and the end, after the words before it
    backward   the same from the right, where the "end" comes before the first word
    lexical    for each source word, all the target words that it is linked to, with no history

Sentences lie in two flat arrays with `END` between them, so a context is a slice of each.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.links import Links
from mtfarm.core.jit.arrays import save_arrays
from mtfarm.core.joint.affiliation import in_corpus
from mtfarm.core.joint.settings import HISTORY, REACH
from mtfarm.core.neural.language.shortlist import END, Shortlist
from mtfarm.core.neural.sequences import Integers, Sequences
from mtfarm.core.text.encoded import Encoded, load_array


class Examples(NamedTuple):
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    centres: Integers  # [examples] The middle of the window, in `source`.
    words: Integers  # [examples] What is predicted, in `target`.
    sizes: Integers  # [pairs] How many examples each has.

    @classmethod
    def of(
        cls,
        arch: str,
        source: Encoded,
        target: Encoded,
        links: Links,
        shortlists: tuple[Shortlist, Shortlist],
    ) -> Self:
        """`target` is what `predicted` gives."""
        given, words = shortlists[0].encode(source), shortlists[1].encode(target)
        source_ids, source_places = _apart(given, REACH + 1)
        if arch == "lexical":
            target_ids, places = _apart(words, HISTORY)
            real = words.ids != END
            return cls(source_ids, target_ids, source_places[real], places[real], words.lengths - 1)
        affiliated = in_corpus(links, source.starts, target.starts)
        if arch == "backward":
            mirror = Sequences(target.ids, np.diff(target.starts)).mirror()
            words.ids[words.ids != END] = words.ids[words.ids != END][mirror]
            affiliated = np.insert(affiliated[mirror], target.starts[1:], -1)
        else:
            affiliated = np.insert(affiliated, target.starts[1:], np.diff(source.starts))
        target_ids, places = _apart(words, HISTORY)
        centres = source_places[given.starts].repeat(words.lengths) + affiliated
        return cls(source_ids, target_ids, centres, places, words.lengths)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(load_array(folder / f"{name}.npy") for name in cls._fields))

    def save(self, folder: Path) -> None:
        save_arrays(folder, self._asdict())

    def rows(self, numbers: Integers) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The windows [N, WINDOW], and the histories with their words [N, HISTORY + 1]."""
        return (
            self.source[self.centres[numbers, None] + np.arange(-REACH, REACH + 1)],
            self.target[self.words[numbers, None] + np.arange(-HISTORY, 1)],
        )


def predicted(arch: str, source: Encoded, target: Encoded, links: Links) -> Encoded:
    """The target or, for "lexical", a token for each source word that joins its translations."""

    def translations() -> Iterator[list[str]]:
        for size, words, own in zip(np.diff(source.starts), target, links, strict=True):
            linked: list[list[str]] = [[] for _ in range(size)]
            for i, j in own:
                linked[i].append(words[j])
            yield list(map(" ".join, linked))

    return Encoded.of(translations()) if arch == "lexical" else target


def _apart(sentences: Sequences, gap: int) -> tuple[NDArray[np.int32], Integers]:
    """The ids with a gap of `END` around each sentence, and where each of them has gone."""
    gaps = np.append(sentences.starts, len(sentences.ids)).repeat(gap)
    shifts = gap * np.arange(1, len(sentences.lengths) + 1).repeat(sentences.lengths)
    return np.insert(sentences.ids, gaps, END).astype(np.int32), np.arange(len(shifts)) + shifts
