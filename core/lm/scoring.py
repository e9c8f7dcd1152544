"""Scoring text with an n-gram model. A sentence's end is a token, as in KenLM and SRILM."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.host import Host
from mtfarm.core.kernels import in_threads, step
from mtfarm.core.lm.partitions import chunks
from mtfarm.core.lm.query import END, UNKNOWN, LmArrays, NgramModel, advance
from mtfarm.core.text.encoded import Encoded


def token_scores(model: NgramModel, text: Encoded, host: Host) -> NDArray[np.float32]:
    """The natural log probability of each word, and after each sentence's words, of its end."""
    ids = model.ids_of(text.words)
    scores = np.empty(len(text.ids) + len(text), np.float32)

    def score(chunk: tuple[int, int]) -> int:
        starts = text.starts[chunk[0] : chunk[1] + 1]
        words = ids[text.ids[starts[0] : starts[-1]]]
        _score(model.arrays, words, starts - starts[0], scores[starts[0] + chunk[0] :])
        return chunk[1]

    for done in in_threads(score, chunks(text), host):
        host.progress(done, len(text), "scoring")
    return scores


def sentence_scores(model: NgramModel, text: Encoded, host: Host) -> NDArray[np.float64]:
    """The natural log probability of each sentence, even a blank one."""
    firsts = text.starts[:-1] + np.arange(len(text))
    return np.add.reduceat(token_scores(model, text, host), firsts, dtype=np.float64)


def perplexity(model: NgramModel, text: Encoded, host: Host) -> dict[str, Any]:
    """Stats for a text. "known_perplexity" leaves out the scores of unknown words."""
    if not len(text.ids):
        raise InputError("The text has no words, so it has no perplexity. Give it some text.")
    scores = token_scores(model, text, host)
    is_unknown = (model.ids_of(text.words) == UNKNOWN)[text.ids]
    known = np.insert(~is_unknown, text.starts[1:], True)
    unknown = int(np.count_nonzero(is_unknown))
    total = float(scores.sum(dtype=np.float64))
    return {
        "perplexity": _perplexity(total, len(scores)),
        "known_perplexity": _perplexity(
            float(scores.sum(dtype=np.float64, where=known)), len(scores) - unknown
        ),
        "log_probability": total,
        "sentences": len(text),
        "words": len(text.ids),
        "unknown": unknown,
        "unknown_share": unknown / len(text.ids),
    }


def _perplexity(log_probability: float, tokens: int) -> float:
    """It stays finite, which JSON needs, whatever an imported model gives."""
    return math.exp(min(-log_probability / tokens, 700.0))


@step
def _score(
    lm: LmArrays, words: NDArray[np.int32], starts: NDArray[np.int64], scores: NDArray[np.float32]
) -> None:
    for sentence in range(len(starts) - 1):
        state, end = lm.begin, starts[sentence + 1]
        for at in range(starts[sentence], end + 1):
            scores[at + sentence], state = advance(lm, state, words[at] if at < end else END)
