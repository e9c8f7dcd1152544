"""Numbering the words of much text, with no Python object for each occurrence.

A kernel numbers the words of a batch of lines from their UTF-8 bytes. Python then handles only the
distinct words, both to merge the batches and to do whatever depends on a word alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.kernels import kernel, step
from mtfarm.core.text.encoded import Encoded

_BATCH_LINES = 20_000
_TAB, _LINE_FEED, _SPACE = b"\t\n "

_Bytes = NDArray[np.uint8]
_Ids = NDArray[np.int32]
_Starts = NDArray[np.int64]


def intern_lines(lines: Iterable[str]) -> Encoded:
    """A sentence for each line, of the words that spaces, tabs and line feeds separate."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    ids, lengths = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    lines = iter(lines)
    while batch := list(islice(lines, _BATCH_LINES)):
        # Line by line, because encoding is only a copy for the many lines that are ASCII.
        encoded = list(map(str.encode, batch))
        sizes = np.fromiter(map(len, encoded), np.int64)
        text = np.frombuffer(b"\n".join([*encoded, b""]), np.uint8)
        local, counts, spellings = _intern(text, sizes)
        words = spellings.tobytes().decode().split("\n")[:-1]
        ids.append(np.fromiter(map(numbers.__getitem__, words), np.int32).take(local))
        lengths.append(counts)
    return Encoded(list(numbers), np.concatenate(ids), np.cumsum(np.concatenate(lengths)))


def rewrite(text: Encoded, tokens: Callable[[str], Sequence[str]]) -> Encoded:
    """Replace each word by its tokens, of which it may have any number."""
    table = Encoded.of(map(tokens, text.words))
    size = int(np.bincount(text.ids, minlength=len(table)) @ np.diff(table.starts))
    ids, starts = np.empty(size, np.int32), np.zeros_like(text.starts)
    _substitute(text.ids, text.starts, table.ids, table.starts, ids, starts)
    return Encoded(table.words, ids, starts)


@kernel
def _intern(text: _Bytes, sizes: _Starts) -> tuple[_Ids, _Starts, _Bytes]:
    """The ids, the words in each line, and the distinct words, each followed by a line feed.

    Word `w` is spelled from `offsets[w]`. Its hash picks a chain: `heads` has each chain's
    first word and `chained` each word's next, or -1.
    """
    most = len(text) // 2 + 1
    ids, chained = np.empty(most, np.int32), np.empty(most, np.int32)
    offsets, counts = np.empty(most + 1, np.int64), np.empty(len(sizes), np.int64)
    spellings, heads = np.empty(len(text), np.uint8), np.empty(len(text) // 32 + 1, np.int32)
    heads[:] = -1
    place = total = distinct = offsets[0] = 0
    for line in range(len(sizes)):
        line_end, before = place + sizes[line], total
        while place <= line_end:
            end, code = _scan(text, place)
            if end > place:
                chain = (code * len(heads)) >> 32
                word = heads[chain]
                while word >= 0 and not _spells(spellings, offsets[word], text, place, end):
                    word = chained[word]
                if word < 0:
                    word, distinct = distinct, distinct + 1
                    chained[word], heads[chain] = heads[chain], word
                    offsets[distinct] = _spell(spellings, offsets[word], text, place, end)
                ids[total] = word
                total += 1
            place = end + 1
        counts[line] = total - before
    return ids[:total], counts, spellings[: offsets[distinct]]


@step
def _scan(text: _Bytes, place: int) -> tuple[int, int]:
    """Where the word that starts here ends, and a hash of it in 32 bits."""
    code = 0
    while True:
        byte = text[place]
        if byte <= _SPACE and (byte == _SPACE or _TAB <= byte <= _LINE_FEED):
            return place, (code * 0x5851F42D4C957F2D >> 32) & 0xFFFFFFFF
        code = code * 131 + byte
        place += 1


@step
def _spells(spellings: _Bytes, offset: int, text: _Bytes, start: int, end: int) -> bool:
    while start < end and spellings[offset] == text[start]:
        offset, start = offset + 1, start + 1
    return start == end and spellings[offset] == _LINE_FEED


@step
def _spell(spellings: _Bytes, offset: int, text: _Bytes, start: int, end: int) -> int:
    """Write a new word, and give the offset of the next."""
    for place in range(start, end):
        spellings[offset] = text[place]
        offset += 1
    spellings[offset] = _LINE_FEED
    return offset + 1


@step
def _substitute(
    words: _Ids, word_starts: _Starts, table: _Ids, rows: _Starts, ids: _Ids, starts: _Starts
) -> None:
    size = 0
    for sentence in range(1, len(starts)):
        for word in words[word_starts[sentence - 1] : word_starts[sentence]]:
            for place in range(rows[word], rows[word + 1]):
                ids[size] = table[place]
                size += 1
        starts[sentence] = size
