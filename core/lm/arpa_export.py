"""Writing a model as an ARPA file.

Each order is a walk from the empty context, a batch of n-grams at a time, so n-grams come sorted as
the unigrams are, which IRSTLM and Sphinx need. Batches are formatted and compressed on threads:
every compressed format here allows streams to be joined.
"""

import gzip
import io
import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.host import Host
from mtfarm.core.kernels import in_threads, step, wide
from mtfarm.core.lm.blocks import block_end
from mtfarm.core.lm.query import EMPTY, GAP, SPECIALS, NgramModel, context_length
from mtfarm.core.lm.spelling import Spellings, spell
from mtfarm.core.text import compression
from mtfarm.core.text.reading import writing

#: About how many n-grams a thread takes at a time.
BATCH = 1 << 15

_PLACES = 7
_UNITS_A_NAT = 10**_PLACES / math.log(10)
_NUMBER_BYTES = 24
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


class _Ngrams(NamedTuple):
    words: NDArray[np.int32]  # [n-grams, n]
    entries: NDArray[np.int32]  # [n-grams] Their cells.


def export_arpa(
    model: NgramModel, path: Path, host: Host, respell: Callable[[str], str] = str
) -> None:
    """Write the file, compressed if its suffix says so. Each word goes through `respell`."""
    cells, words = model.arrays.cells, map(respell, model.words[len(SPECIALS) :])
    spellings = Spellings.of([*SPECIALS, *map(spell, words)])
    sizes = np.diff(spellings.starts) + 1

    def lines(ngrams: _Ngrams) -> tuple[bytes, int]:
        count, order = ngrams.words.shape
        text = np.empty(sizes[ngrams.words].sum() + 2 * _NUMBER_BYTES * count, np.uint8)
        backoffs = np.zeros(count if order < model.order else 0, np.float32)
        _find_backoffs(cells, ngrams, backoffs)
        end = _format(ngrams.words, cells["weight"][ngrams.entries], backoffs, spellings, text)
        return _compress(text[:end].tobytes(), path.suffix), count

    header = "".join(f"ngram {n}={count}\n" for n, count in enumerate(model.counts, 1))
    done = 0
    with writing(path) as file:
        file.write(_compress(f"\\data\\\n{header}".encode(), path.suffix))
        for order in range(1, model.order + 1):
            file.write(_compress(f"\n\\{order}-grams:\n".encode(), path.suffix))
            for data, count in in_threads(lines, _walk(cells, order), host):
                file.write(data)
                host.progress(done := done + count, sum(model.counts), f"writing {order}-grams")
        file.write(_compress(b"\n\\end\\\n", path.suffix))


def _compress(data: bytes, suffix: str) -> bytes:
    if suffix.lower() == ".gz":  # The usual level takes several times as long as all the rest.
        return gzip.compress(data, 1, mtime=0)
    with compression.compressing(buffer := io.BytesIO(), suffix) as stream:
        stream.write(data)
    return buffer.getvalue()


def _walk(cells: NDArray[np.void], order: int) -> Iterator[_Ngrams]:
    """All n-grams of one order."""
    if order == 1:
        words = np.arange(block_end(cells, EMPTY) - 1, dtype=np.int32)
        for start in range(0, len(words), BATCH):
            yield _Ngrams(words[start : start + BATCH, None], words[start : start + BATCH] + 1)
        return
    for contexts in _walk(cells, order - 1):
        states = cells["state"][contexts.entries]
        starts = np.zeros(len(states) + 1, np.int64)
        _count_entries(cells, states, order - 1, starts)
        cuts = np.searchsorted(starts, np.arange(BATCH, starts[-1], BATCH))
        for first, last in pairwise(sorted({0, *cuts.tolist(), len(states)})):
            count = starts[last] - starts[first]
            ngrams = _Ngrams(np.empty((count, order), np.int32), np.empty(count, np.int32))
            _extend(cells, states[first:last], contexts.words[first:last], ngrams)
            yield ngrams


@step
def _count_entries(
    cells: NDArray[np.void], states: NDArray[np.int32], length: int, starts: NDArray[np.int64]
) -> None:
    """Sum up how many words follow each n-gram. One that leads to a shorter state has none."""
    for index in range(len(states)):  # A loop without branches waits for many blocks at once.
        starts[index + 1] = context_length(cells, wide(states[index])) == length
    for index in range(len(states)):
        at, count = states[index] + 1, 0
        while starts[index + 1] and cells[at]["key"] >= 0:
            count += cells[at]["key"] != GAP
            at += 1
        starts[index + 1] = starts[index] + count


@step
def _extend(
    cells: NDArray[np.void], states: NDArray[np.int32], contexts: NDArray[np.int32], ngrams: _Ngrams
) -> None:
    row, length = 0, contexts.shape[1]
    for index in range(len(states)):
        block = wide(states[index])
        if context_length(cells, block) < length:
            continue
        for at in range(block + 1, block_end(cells, block)):
            if cells[at]["key"] != GAP:
                for column in range(length):
                    ngrams.words[row, column] = contexts[index, column]
                ngrams.words[row, length], ngrams.entries[row] = cells[at]["key"], at
                row += 1


@step
def _find_backoffs(cells: NDArray[np.void], ngrams: _Ngrams, backoffs: NDArray[np.float32]) -> None:
    for row in range(len(backoffs)):
        state = wide(cells[ngrams.entries[row]]["state"])
        own = context_length(cells, state) == ngrams.words.shape[1]
        backoffs[row] = cells[state]["weight"] * own


@step
def _format(
    words: NDArray[np.int32],
    weights: NDArray[np.float32],
    backoffs: NDArray[np.float32],
    spellings: Spellings,
    text: NDArray[np.uint8],
) -> int:
    """Write a line for each n-gram. The highest order has no `backoffs`. Gives the text's end."""
    at = 0
    for row in range(len(words)):
        at = _format_weight(weights[row], text, at)
        for column in range(words.shape[1]):
            text[at] = _SPACE if column else _TAB
            at += 1
            word = words[row, column]
            for letter in range(spellings.starts[word], spellings.starts[word + 1]):
                text[np.uint64(at)] = spellings.letters[np.uint64(letter)]
                at += 1
        if len(backoffs):
            text[at] = _TAB
            at = _format_weight(backoffs[row], text, at + 1)
        text[at] = _NEWLINE
        at += 1
    return at


@step
def _format_weight(weight: float, text: NDArray[np.uint8], at: int) -> int:
    """Write a natural logarithm in base 10, with no needless zeros. Gives its end."""
    units = np.uint64(abs(weight) * _UNITS_A_NAT + 0.5)
    text[at] = _MINUS
    at += bool(weight < 0 and units > 0)
    point, ten = at + 1, np.uint64(10)
    whole = units // np.uint64(10**_PLACES)
    while whole >= ten:
        point, whole = point + 1, whole // ten
    end = point + 1 + _PLACES
    text[point] = _POINT
    for place in range(end - 1, at - 1, -1):
        if place != point:
            text[np.uint64(place)] = np.uint64(_ZERO) + units % ten
            units //= ten
    while text[end - 1] == _ZERO:
        end -= 1
    return point if end == point + 1 else end
