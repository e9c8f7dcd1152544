"""The joint model inside a decoder (Devlin et al. 2014, sections 2.3 and 2.4).

With the first layer precomputed and no normalizer, a word's score takes four rows to add, a tanh
and one dot product. A *history* is three units in one integer, the oldest in the highest bits. A
*word* is a unit and the place of its affiliated source word.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, vector_step
from mtfarm.core.joint.settings import HISTORY, WINDOW
from mtfarm.core.neural.language.shortlist import END, MAX_WORDS
from mtfarm.core.phrase import settings
from mtfarm.core.phrase.stacks import MIXER

UNIT_BITS, PLACE_BITS = MAX_WORDS.bit_length(), settings.MAX_WORDS.bit_length()
UNIT, PLACE = (1 << UNIT_BITS) - 1, (1 << PLACE_BITS) - 1

#: The history at a sentence's start.
BEGINNING = END << 2 * UNIT_BITS | END << UNIT_BITS | END

#: A slot remembers the last history and word to land in it, by a 64-bit hash.
MEMO = np.dtype([("key", np.int64), ("score", np.float64)])
_MEMO_BITS = 14

_Floats = NDArray[np.float32]


class Sentence(NamedTuple):
    rows: _Floats  # [4, units + 1, hidden] What a unit adds from each slot of a history, then O.
    places: _Floats  # [source words + 1, hidden] What each window adds, with the bias.
    memos: NDArray[np.void]
    words: NDArray[np.int32]  # Those of the options, with places that count from an option's start.
    shares: _Floats  # For each of them, the log of its share of its unit.


def pack(units: NDArray[np.integer], places: NDArray[np.int32]) -> NDArray[np.int32]:
    return (units << PLACE_BITS | places).astype(np.int32)


def empty_memos() -> NDArray[np.void]:
    memos = np.empty(1 << _MEMO_BITS, MEMO)
    memos["key"] = -1
    return memos


@step
def unknown_history(sentence: Sentence) -> int:
    null = sentence.rows.shape[1] - 1
    return int(null << 2 * UNIT_BITS | null << UNIT_BITS | null)


@step
def is_whole(sentence: Sentence, history: int) -> bool:
    return bool(history >> 2 * UNIT_BITS != sentence.rows.shape[1] - 1)


@step
def end_of(sentence: Sentence) -> int:
    """The word that ends the translation."""
    return END << PLACE_BITS | len(sentence.places) - 1


@step
def follow(sentence: Sentence, history: int, word: int) -> tuple[float, int]:
    """The word's score, without its share, and the history after it."""
    unit = word >> PLACE_BITS
    key = ((history << UNIT_BITS | unit) * MIXER + (word & PLACE) + 1) * MIXER
    memo = sentence.memos[np.uint64(key) >> np.uint64(64 - _MEMO_BITS)]
    if memo["key"] != key:
        score = _score(sentence.rows, sentence.places, history, unit, word & PLACE)
        memo["key"], memo["score"] = key, score
    return memo["score"], (history << UNIT_BITS | unit) & (1 << HISTORY * UNIT_BITS) - 1


@vector_step
def add_windows(embeddings: _Floats, a: _Floats, places: _Floats) -> None:
    """Add each window's product with `a` [WINDOW · width, hidden]."""
    width = embeddings.shape[1]
    for slot in range(WINDOW):
        for place in range(len(places)):
            x, total = embeddings[place + slot], places[place]
            for n in range(0, width, 4):
                row, x0, x1, x2, x3 = slot * width + n, x[n], x[n + 1], x[n + 2], x[n + 3]
                a0, a1, a2, a3 = a[row], a[row + 1], a[row + 2], a[row + 3]
                for k in range(len(total)):
                    total[k] += x0 * a0[k] + x1 * a1[k] + x2 * a2[k] + x3 * a3[k]


@vector_step
def _score(rows: _Floats, places: _Floats, history: int, unit: int, place: int) -> float:
    first, second = rows[0, history >> 2 * UNIT_BITS], rows[1, history >> UNIT_BITS & UNIT]
    third, output, window = rows[2, history & UNIT], rows[3, unit], places[place]
    total, f = np.float32(0), np.float32
    for k in range(len(output)):
        # Lambert's continued fraction for tanh, which is within 1e-5 of it.
        x = min(max(first[k] + second[k] + third[k] + window[k], f(-6.2)), f(6.2))
        y = x * x
        above = (((y + f(990)) * y + f(135135)) * y + f(4729725)) * y + f(34459425)
        below = (((f(45) * y + f(13860)) * y + f(945945)) * y + f(16216200)) * y + f(34459425)
        total += output[k] * x * above / below
    return float(total)
