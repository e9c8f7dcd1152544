"""An inverted index of word bigrams, which finds the sources of a memory that are like a text.

An *entry* is a source, or one sentence of a source that has several. Entries are numbered from the
shortest, so those of a fitting length are one range of each bigram's postings.

    sources.bin   the sources, in UTF-8
    entries.npy   where each entry starts and ends in that file, and then where its source does
    lengths.npy   each entry's number of words
    postings.npy  sorted numbers, each with a bigram's hash above the 32 bits of an entry

An edit spoils at most two bigrams, so with the two ends counted as words, texts of similarity 0.5
or more share one. A search reads the postings of the text's rarest bigrams, and measures the edit
distance of the entries that occur most in those. It is approximate in both limits.
"""

import math
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from mtfarm.core.io.integrity import check_array, check_range, require
from mtfarm.core.text.encoded import load_array
from mtfarm.core.text.hashes import line_hashes
from mtfarm.core.text.masking import mask
from mtfarm.core.text.segments import split
from mtfarm.core.text.sentences import may_divide
from mtfarm.core.text.similarity import compared_words

#: A text with more words is neither indexed nor looked up whole, though its sentences are.
MAX_WORDS = 500

#: How many postings a search reads, and how many entries it then measures.
_POSTINGS, _MEASURED = 4000, 24

_ENTRY = (1 << 32) - 1
_Int64s = NDArray[np.int64]


class Candidate(NamedTuple):
    similarity: float
    text: str
    #: The source that it is, or is a sentence of, and the place of that, which grows with time.
    source: str
    place: int


def sentences_of(text: str, lang: str) -> list[str]:
    """Return the sentences of a line, each as it stands there."""
    if not may_divide(text):
        return [text.strip()]
    return [own.fill(own.spans).strip() for own in split(mask(text), lang) if own.has_words]


def write_index(sources: Iterable[str], lang: str, folder: Path) -> None:
    """Of equal entries, a whole source is kept, and else the last."""
    # A 0 stands before and after the hashes of each entry's words.
    words, lengths, places = array("I", [0]), array("q"), array("q")

    def entries() -> Iterator[str]:
        with (folder / "sources.bin").open("wb") as file:
            for source in (" ".join(source.split()) for source in sources):
                first, content, at = file.tell(), source.encode(), 0
                last, sentences = first + file.write(content), sentences_of(source, lang)
                for text in [source, *sentences] if len(sentences) > 1 else [source]:
                    at = content.index(part := text.encode(), at)
                    if 0 < len(own := compared_words(text)) <= MAX_WORDS:
                        words.extend([*_hashes(own), 0])
                        lengths.append(len(own))
                        places.extend((first + at, first + at + len(part), first, last))
                        yield text

    hashes = line_hashes(entries())
    spans, sizes = np.array(places).reshape(-1, 4), np.array(lengths)
    preferred = np.argsort((spans[:, :2] == spans[:, 2:]).all(1), kind="stable")[::-1]
    kept = preferred[np.unique(hashes[preferred], return_index=True)[1]]
    kept = kept[np.argsort(sizes[kept], kind="stable")]
    numbers = np.full(len(sizes), -1)
    numbers[kept] = np.arange(len(kept))
    postings = _bigrams(words)
    postings |= np.repeat(numbers, sizes + 1)  # Those of an entry that is not kept become -1.
    postings.sort()
    np.save(folder / "postings.npy", postings[np.diff(postings, prepend=-1) > 0])
    np.save(folder / "entries.npy", spans[kept])
    np.save(folder / "lengths.npy", sizes[kept])


class MatchIndex:
    """An index's files, mapped. It goes on answering if they are removed."""

    def __init__(self, folder: Path) -> None:
        self._entries, self._lengths, self._postings = _arrays(folder)
        # An empty file cannot be mapped.
        self._text = np.memmap(folder / "sources.bin", mode="r").data if len(self._entries) else b""

    def sources(self) -> Iterator[str]:
        """Yield the sources that have an entry, in the order in which they were given."""
        return (self._read(*span) for span in np.unique(self._entries[:, 2:], axis=0).tolist())

    def search(self, words: list[str], least: float) -> list[Candidate]:
        """Return entries whose similarity to these `compared_words` is `least` or more."""
        if not 0 < len(words) <= MAX_WORDS:
            return []
        found = []
        for start, end, first, last in self._entries[self._likeliest(words, least)].tolist():
            text = self._read(start, end)
            score = round(Levenshtein.normalized_similarity(words, compared_words(text)), 4)
            if score >= least:
                found.append(Candidate(score, text, self._read(first, last), first))
        return found

    def _likeliest(self, words: list[str], least: float) -> _Int64s:
        """Return the entries of a fitting length that have the most of the rarest bigrams."""
        fitting = np.array([math.floor(len(words) * least), math.ceil(len(words) / least) + 1])
        bigrams = np.unique(_bigrams(array("I", [0, *_hashes(words), 0])))
        ranges = self._postings.searchsorted(bigrams[:, None] + self._lengths.searchsorted(fitting))
        postings, room = [], _POSTINGS
        for start, end in sorted(ranges.tolist(), key=lambda own: own[1] - own[0]):
            postings.append(self._postings[start : min(end, start + room)])
            if not (room := room - len(postings[-1])):
                break
        entries, hits = np.unique(np.concatenate(postings) & _ENTRY, return_counts=True)
        shares = hits / np.maximum(self._lengths[entries], len(words))
        best: _Int64s = entries[np.argsort(-shares, kind="stable")[:_MEASURED]]
        return best

    def _read(self, start: int, end: int) -> str:
        return str(self._text[start:end], "utf-8")


def check_index(folder: Path) -> None:
    """Refuse an index in which a search could fail or give a broken text."""
    entries, lengths, postings = _arrays(folder)
    check_array("entries.npy", entries, np.int64, None, 4)
    check_array("lengths.npy", lengths, np.int64, len(entries))
    check_array("postings.npy", postings, np.int64, None)
    check_range("lengths.npy", lengths, 1, MAX_WORDS)
    require(lengths[:-1] <= lengths[1:], "lengths.npy is not sorted")
    require(postings[:-1] < postings[1:], "postings.npy is not sorted")
    check_range("postings.npy", postings & _ENTRY, 0, len(entries) - 1)
    text = (folder / "sources.bin").read_bytes()
    require(" ".join(f".{text.decode()}.".split()).encode()[1:-1] == text, "sources.bin has breaks")
    check_range("entries.npy", entries, 0, len(text))
    # In UTF-8, each byte of a character but its first starts with the bits 10.
    whole = np.frombuffer(text + b" ", np.uint8)[entries] >> 6 != 0b10
    require(whole.all() and (entries[:, ::2] < entries[:, 1::2]).all(), "entries.npy cuts a text")


def _arrays(folder: Path) -> Iterator[_Int64s]:
    return (load_array(folder / f"{name}.npy") for name in ("entries", "lengths", "postings"))


def _hashes(words: list[str]) -> Iterator[int]:
    return map(crc32, map(str.encode, words))


def _bigrams(hashes: "array[int]") -> _Int64s:
    """Return a positive hash of each two neighbours, with its low 32 bits free for an entry."""
    words = np.frombuffer(hashes, np.uint32)
    mixed = words[:-1] * np.uint32(0x9E3779B1) + words[1:]
    return (mixed >> 1).astype(np.int64) << 32
