"""Converting a large text to word ids, without making a Python object for each token.

A kernel numbers the words of a batch of lines from their UTF-8 bytes. Python then handles only the
distinct words, both to merge groups of batches and to do whatever depends on a word alone.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.jit.instructions import load_eight, store_eight, trailing_zeros
from mtfarm.core.jit.kernels import in_threads, step, wide
from mtfarm.core.text import casing
from mtfarm.core.text.encoded import Encoded

_BATCH_LINES, _GROUP = 20_000, 32
_LINE_FEED = ord("\n")

#: This is appended to a text, so that it can be read eight bytes at a time.
_PADDING = b"\n" * 8

_ONES, _HIGH_BITS, _TABS, _LINE_FEEDS, _SPACES = np.frombuffer(
    b"".join(8 * byte for byte in (b"\x01", b"\x80", b"\t", b"\n", b" ")), np.uint64
)
_ONE, _MIXER = np.uint64(1), np.uint64(0x5851F42D4C957F2D)

#: A hash table entry: a word's first eight bytes, its offset and size, and the next in its chain.
_WORD = np.dtype([("head", np.uint64), ("start", np.int64), ("size", np.int32), ("next", np.int32)])

_Bytes = NDArray[np.uint8]
_Ids = NDArray[np.int32]
_Starts = NDArray[np.int64]


class _Batch(NamedTuple):
    """A batch of lines, as word ids that are local to the batch."""

    ids: _Ids
    lengths: _Starts  # [lines] In words.
    spellings: bytes  # The distinct words, each followed by a line feed.


def intern_lines(lines: Iterable[str]) -> Encoded:
    """Encode each line as a sentence, whose words are separated by spaces, tabs or line feeds."""

    def batches(lines: Iterator[str]) -> Iterator[_Batch]:
        # Line by line, because encoding is only a copy for the many lines that are ASCII.
        while encoded := list(map(str.encode, islice(lines, _BATCH_LINES))):
            ends = np.cumsum(np.fromiter(map(len, encoded), np.int64) + 1) - 1
            yield _batch(b"\n".join([*encoded, _PADDING]), ends)

    return _merged(batches(iter(lines)))


def intern_chunks(chunks: Iterable[bytes], host: Host) -> Encoded:
    """`intern_lines` for pieces of UTF-8, in which each line ends in a line feed."""

    def batch(chunk: bytes) -> _Batch:
        ends = np.flatnonzero(np.frombuffer(chunk, np.uint8) == _LINE_FEED)
        return _batch(chunk + _PADDING, ends)

    return _merged(in_threads(batch, chunks, host))


def rewrite(text: Encoded, tokens: Callable[[str], Sequence[str]]) -> Encoded:
    """Replace each word by its tokens, of which it may have any number."""
    table = Encoded.of(map(tokens, text.words))
    size = int(np.bincount(text.ids, minlength=len(table)) @ np.diff(table.starts))
    ids, starts = np.empty(size, np.int32), np.zeros_like(text.starts)
    _substitute(text.ids, text.starts, table.ids, table.starts, ids, starts)
    return Encoded(table.words, ids, starts)


def lowercased(text: Encoded, lang: str) -> Encoded:
    return rewrite(text, lambda word: [casing.lower(word, lang)])


def _batch(text: bytes, ends: _Starts) -> _Batch:
    letters, most = np.frombuffer(text, np.uint8), len(text) // 2
    chains, words = np.full(len(text) // 32 + 1, -1, np.int32), np.empty(most, _WORD)
    ids, lengths, spellings = np.empty(most, np.int32), np.empty_like(ends), np.empty_like(letters)
    total, size = _intern(letters, ends, chains, words, ids, lengths, spellings)
    return _Batch(ids[:total], lengths, spellings[:size].tobytes())


def _merged(batches: Iterator[_Batch]) -> Encoded:
    """Merge the batches into one text, by interning each group's vocabularies as a text."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    ids, starts = array("i"), array("q", [0])
    while group := list(islice(batches, _GROUP)):
        ends = np.cumsum([len(batch.spellings) + 1 for batch in group]) - 1
        table = _batch(b"\n".join([*(batch.spellings for batch in group), _PADDING]), ends)
        words = table.spellings.decode().split("\n")[:-1]
        merged = np.fromiter(map(numbers.__getitem__, words), np.int32, len(words)).take(table.ids)
        for batch, own in zip(group, np.split(merged, np.cumsum(table.lengths)[:-1]), strict=True):
            starts.frombytes((len(ids) + np.cumsum(batch.lengths)).tobytes())
            ids.frombytes(own.take(batch.ids).tobytes())
    return Encoded(list(numbers), np.frombuffer(ids, np.int32), np.frombuffer(starts, np.int64))


@step
def _intern(
    text: _Bytes,
    ends: _Starts,
    chains: _Ids,
    words: NDArray[np.void],
    ids: _Ids,
    lengths: _Starts,
    spellings: _Bytes,
) -> tuple[int, int]:
    """Fill a batch's arrays, and return the number of ids and the size of `spellings` in bytes.

    `chains` are the buckets of a hash table. Each holds the index of its first word, or -1.
    """
    start = total = distinct = spelled = wide(0)
    for line in range(len(ends)):
        before = total
        while start <= ends[line]:
            size, head, code = _scan(text, start)
            if size:
                chain = np.uint64(code * len(chains) >> 32)
                word = chains[chain]
                while word >= 0 and not _equals(words[np.uint32(word)], head, text, start, size):
                    word = words[np.uint32(word)]["next"]
                if word < 0:
                    word, new, distinct = distinct, words[distinct], distinct + 1
                    new["head"], new["start"], new["size"] = head, start, size
                    new["next"], chains[chain] = chains[chain], word
                    spelled = _copy_word(text, start, size, spellings, spelled)
                ids[np.uint64(total)] = word
                total += 1
            start += size + 1
        lengths[line] = total - before
    return total, spelled


@step
def _scan(text: _Bytes, start: int) -> tuple[int, np.uint64, int]:
    """The size of the word that starts here, its first eight bytes, and a hash in 32 bits."""
    size, head, code = 0, _ONE, _ONE
    while True:
        eight = load_eight(text, start + size)
        ends = _zero(eight ^ _SPACES) | _zero(eight ^ _LINE_FEEDS) | _zero(eight ^ _TABS)
        eight &= ((ends & -ends) >> 7) - _ONE
        head, code = head if size else eight, (code >> 29 ^ code ^ eight) * _MIXER
        if ends:
            return size + wide(trailing_zeros(ends) >> 3), head, wide(code >> 32)
        size += 8


@step
def _zero(eight: np.uint64) -> np.uint64:
    """Return a mask whose lowest set bit is the top bit of the first zero byte, or 0 if none is."""
    return np.uint64((eight - _ONES) & ~eight & _HIGH_BITS)


@step
def _equals(word: np.void, head: np.uint64, text: _Bytes, start: int, size: int) -> bool:
    """Whether the entry `word` equals the `size` bytes at `start`, which begin with `head`."""
    same = word["head"] == head and word["size"] == size
    while same and size > 8:
        size -= 8
        same = load_eight(text, word["start"] + size) == load_eight(text, start + size)
    return bool(same)


@step
def _copy_word(text: _Bytes, start: int, size: int, spellings: _Bytes, at: int) -> int:
    """Copy a new word into `spellings` at `at`, and return the offset for the next word."""
    for done in range(0, size, 8):
        store_eight(spellings, at + done, load_eight(text, start + done))
    spellings[at + size] = _LINE_FEED
    return at + size + 1


@step
def _substitute(
    words: _Ids, word_starts: _Starts, table: _Ids, rows: _Starts, ids: _Ids, starts: _Starts
) -> None:
    size = 0
    for sentence in range(1, len(starts)):
        for at in range(word_starts[sentence - 1], word_starts[sentence]):
            for place in range(rows[words[at]], rows[words[at] + 1]):
                ids[size] = table[place]
                size += 1
        starts[sentence] = size
