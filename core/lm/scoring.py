"""Scoring text with an n-gram model."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads, step
from mtfarm.core.lm.partitions import chunks
from mtfarm.core.lm.query import END, LmArrays, NgramModel, follow
from mtfarm.core.text.encoded import Encoded


class NgramScorer:
    """An n-gram model behind the `LanguageModel` interface."""

    pseudo = False

    def __init__(self, model: NgramModel) -> None:
        self.model = model

    @property
    def known(self) -> Collection[str]:
        return self.model.ids

    def frequency(self, word: str) -> float:
        return self.model.frequency(word)

    def token_scores(self, text: Encoded, host: Host) -> NDArray[np.float32]:
        ids = self.model.ids_of(text.words)
        scores = np.empty(len(text.ids) + len(text), np.float32)

        def score(chunk: tuple[int, int]) -> int:
            starts = text.starts[chunk[0] : chunk[1] + 1]
            words = ids[text.ids[starts[0] : starts[-1]]]
            _score(self.model.arrays, words, starts - starts[0], scores[starts[0] + chunk[0] :])
            return chunk[1]

        for done in in_threads(score, chunks(text), host):
            host.progress(done, len(text), "scoring")
        return scores


@step
def _score(
    lm: LmArrays, words: NDArray[np.int32], starts: NDArray[np.int64], scores: NDArray[np.float32]
) -> None:
    for sentence in range(len(starts) - 1):
        state, end = lm.begin, starts[sentence + 1]
        for at in range(starts[sentence], end + 1):
            scores[at + sentence], state = follow(lm.cells, state, words[at] if at < end else END)
