"""A word-aligned corpus, laid out so that extraction needs no notion of a sentence.

Each side is one run of tokens, in which a `BOUNDARY` precedes every sentence and is linked to its
counterpart. A position counts from the start of the corpus. Sentence pairs that have no links are
left out, and a few empty ones at the end let any token start a window of `PADDING` tokens.
"""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.links import Links
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import ranges, starts_of
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.text.encoded import Encoded, load_array

BOUNDARY = -1
PADDING = 32

_BLOCK_SENTENCES = 10_000


class Side(NamedTuple):
    """Token `p` is linked to the positions `linked[link_starts[p] : link_starts[p + 1]]`."""

    ids: NDArray[np.int32]  # [tokens]
    link_starts: NDArray[np.int32]  # [tokens + 1]
    linked: NDArray[np.int32]  # [links] Positions on the other side, in order for each token.
    is_mark: NDArray[np.bool_]  # [words]


class _Block(NamedTuple):
    """One side of some sentence pairs. Its positions count from its own start."""

    ids: NDArray[np.int32]
    link_counts: NDArray[np.int32]
    linked: NDArray[np.int32]


def lay_out(
    source: Encoded, target: Encoded, links: Links, marks: Collection[str], host: Host
) -> tuple[Side, Side]:
    firsts = range(0, len(links), _BLOCK_SENTENCES)
    blocks = list(in_threads(partial(_lay_out_block, source, target, links), firsts, host))
    empty = np.arange(PADDING, dtype=np.int32)
    padding = _Block(np.full_like(empty, BOUNDARY), np.ones_like(empty), empty)
    sources, targets = ([*side, padding] for side in zip(*blocks, strict=True))
    return _join(sources, targets, source.words, marks), _join(
        targets, sources, target.words, marks
    )


def load_side(folder: Path, prefix: str) -> Side:
    return Side(*(load_array(folder / f"{prefix}{name}.npy") for name in Side._fields))


def _lay_out_block(
    source: Encoded, target: Encoded, links: Links, first: int
) -> tuple[_Block, _Block]:
    links = links[first : first + _BLOCK_SENTENCES]
    counts = np.diff(links.starts)
    sentences, counts = first + np.flatnonzero(counts), counts[counts > 0]
    source_ids, source_ends = _place(source, sentences, links.source, counts, "source")
    target_ids, target_ends = _place(target, sentences, links.target, counts, "target")
    return _block(source_ids, source_ends, target_ends), _block(
        target_ids, target_ends, source_ends
    )


def _place(
    text: Encoded,
    sentences: NDArray[np.int64],
    ends: NDArray[np.int32],
    link_counts: NDArray[np.int64],
    name: str,
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Return the sentences' tokens with boundaries, and the position of each link on this side."""
    lengths = text.starts[sentences + 1] - text.starts[sentences]
    outside = (ends < 0) | (ends >= np.repeat(lengths, link_counts))
    if outside.any():
        link = outside.argmax()
        pair = np.searchsorted(np.cumsum(link_counts), link, "right")
        raise InputError(
            f"Sentence pair {sentences[pair] + 1:,} has {lengths[pair]:,} {name} tokens, and a "
            f"link to position {ends[link]:,}. Give the alignment of this corpus, counted from 0."
        )
    words = text.ids[ranges(text.starts[sentences], lengths)]
    boundaries = starts_of(lengths + 1)[:-1]
    positions = np.repeat(boundaries + 1, link_counts) + ends
    return (
        np.insert(words, starts_of(lengths)[:-1], BOUNDARY),
        np.insert(positions, starts_of(link_counts)[:-1], boundaries),
    )


def _block(ids: NDArray[np.int32], here: NDArray[np.int64], there: NDArray[np.int64]) -> _Block:
    counts = np.bincount(here, minlength=len(ids))
    return _Block(ids, counts.astype(np.int32), np.sort(here << 32 | there).astype(np.int32))


def _join(
    blocks: list[_Block], others: list[_Block], words: list[str], marks: Collection[str]
) -> Side:
    offsets = starts_of([len(other.ids) for other in others]).tolist()
    counts = np.concatenate([np.zeros(1, np.int32), *(block.link_counts for block in blocks)])
    return Side(
        np.concatenate([block.ids for block in blocks]),
        np.cumsum(counts, out=counts),
        np.concatenate([block.linked + at for block, at in zip(blocks, offsets, strict=False)]),
        np.array([word in marks for word in words], np.bool_),
    )
