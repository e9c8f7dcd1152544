"""Counting one shard's phrase pairs: those whose source starts with one of a range of words.

A shard sees every occurrence of its source phrases, so it settles all but the two phrase
probabilities, which also need the counts of target phrases in the other shards.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import ranges, starts_of
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.phrase.bitext import Side
from mtfarm.core.phrase.extraction import Occurrences, Suffixes, extract
from mtfarm.core.phrase.fingerprints import distinct, row_keys
from mtfarm.core.phrase.lexicon import phrase_weights
from mtfarm.core.phrase.table import NEXT, PREVIOUS
from mtfarm.core.phrase.table_settings import TableSettings
from mtfarm.core.phrase.trie import Phrases, build_trie, shared_lengths, sorted_order

#: Target phrases are grouped by the first byte of their fingerprints, and added up group by group.
BUCKETS = 256

_BATCH_POSITIONS = 1 << 14


class Corpus(NamedTuple):
    source: Side
    target: Side
    source_weights: NDArray[np.float32]
    target_weights: NDArray[np.float32]


class _Counted(NamedTuple):
    """Some source phrases, all their pairs, and the entries, which are the pairs that are kept."""

    source_offsets: NDArray[np.int32]  # [phrases]
    source_lengths: NDArray[np.uint8]  # [phrases]
    translations: NDArray[np.int32]  # [phrases] Its number of pairs.
    counts: NDArray[np.int32]  # [pairs]
    target_keys: NDArray[np.uint64]  # [pairs]
    kept: NDArray[np.bool_]  # [pairs]
    lexical: NDArray[np.float32]  # [entries, 2] Of the source and of the target.
    orientations: NDArray[np.int32]  # [entries, 6] Counts.
    link_keys: NDArray[np.uint64]  # [entries]
    spans: NDArray[np.int32]  # [entries, 4] Source offset and length, target offset and length.


def count_pairs(
    corpus: Corpus, words: range, settings: TableSettings, host: Host
) -> dict[str, NDArray[Any]]:
    """Extract and count the pairs whose source starts with one of `words`, as a shard's arrays."""
    suffixes = _sort_suffixes(corpus.source, words, settings.max_phrase_length, host)
    size = len(suffixes.positions)

    def count(first: int) -> _Counted:
        last = min(first + _BATCH_POSITIONS, size)
        return _count(
            extract(corpus.source, corpus.target, suffixes, first, last), corpus, settings
        )

    batches = []
    for batch in in_threads(count, range(0, size, _BATCH_POSITIONS), host):
        batches.append(batch)
        host.progress(len(batches) * _BATCH_POSITIONS, size, "extracting phrases")
    counted = _Counted._make(map(np.concatenate, zip(*batches, strict=True)))
    del batches
    sources = Phrases(corpus.source.ids, counted.source_offsets.astype(int), counted.source_lengths)
    entries = np.minimum(counted.translations, settings.max_translations, dtype=np.int64)
    return {
        **build_trie(sources, entries)._asdict(),
        **pair_arrays(counted.counts, counted.target_keys),
        "translations": counted.translations,
        "kept": counted.kept,
        "longest_source": counted.source_lengths.max(initial=0, keepdims=True),
        **_entry_arrays(counted),
    }


def sorted_positions(source: Side, words: range) -> tuple[NDArray[np.int64], list[int]]:
    """Return these words' positions, sorted by word, and batch bounds that split no word's run."""
    positions = np.flatnonzero((source.ids >= words.start) & (source.ids < words.stop))
    keys = np.sort(source.ids[positions].astype(np.int64) << 32 | positions)
    firsts, positions = keys >> 32, keys & 0xFFFFFFFF
    cuts = np.unique(np.searchsorted(firsts, firsts[::_BATCH_POSITIONS])).tolist()
    return positions, [*cuts, len(positions)]


def _sort_suffixes(source: Side, words: range, max_length: int, host: Host) -> Suffixes:
    """Build these words' suffix array: sort by first word, and then each batch in a thread."""
    positions, cuts = sorted_positions(source, words)

    def sort(run: tuple[int, int]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        starts = positions[slice(*run)]
        windows = np.lib.stride_tricks.sliding_window_view(source.ids, max_length)[starts]
        lengths = np.full(len(starts), max_length, np.uint8)
        phrases = Phrases(windows.ravel(), np.arange(len(starts)) * max_length, lengths)
        order = sorted_order(phrases)
        return starts[order], shared_lengths(phrases.select(order))

    ordered, shared = zip(*in_threads(sort, pairwise(cuts), host), strict=True)
    return Suffixes(np.concatenate(ordered), np.concatenate(shared), max_length)


def _count(found: Occurrences, corpus: Corpus, settings: TableSettings) -> _Counted:
    openers = np.flatnonzero(found.opens_source)
    starts = np.append(openers, len(found.opens_source))
    pairs, firsts = distinct(found.target_keys, starts)
    counts = np.bincount(pairs)
    translations = np.diff(pairs[openers], append=len(firsts))

    examples = usual(pairs, found.target_keys + found.link_keys * np.uint64(3), len(firsts), starts)
    source = found.source_offsets[examples], found.source_lengths[examples]
    target = found.target_offsets[examples], found.target_lengths[examples]
    lexical = np.column_stack(
        [
            phrase_weights(corpus.source_weights, *source),
            phrase_weights(corpus.target_weights, *target),
        ]
    )
    orientations = np.zeros((len(firsts), 6), np.int32)
    if settings.reordering:
        for columns in (PREVIOUS + found.previous, NEXT + found.following):
            np.add.at(orientations.ravel(), 6 * pairs + columns, np.int32(1))
    kept = most_frequent(translations, counts, lexical, settings.max_translations)
    return _Counted(
        found.source_offsets[openers],
        found.source_lengths[openers],
        translations.astype(np.int32),
        counts.astype(np.int32),
        found.target_keys[firsts],
        kept,
        lexical.compress(kept, axis=0),
        orientations.compress(kept, axis=0),
        found.link_keys[examples[kept]],
        np.column_stack([*source, *target]).compress(kept, axis=0),
    )


def usual(
    pairs: NDArray[np.int64],
    keys: NDArray[np.uint64],
    size: int,
    starts: NDArray[np.int64] | None = None,
) -> NDArray[np.int64]:
    """Return, for each pair, its first occurrence that has its most frequent word alignment.

    `keys` fingerprint each occurrence's pair and links. `starts` is as for `distinct`.
    """
    variants, firsts = distinct(keys, starts)
    best = np.zeros(size, np.int64)
    np.maximum.at(best, pairs[firsts], np.bincount(variants) << 32 | (0xFFFFFFFF - firsts))
    return 0xFFFFFFFF - (best & 0xFFFFFFFF)


def most_frequent(
    translations: NDArray[np.int64],
    counts: NDArray[np.int64],
    lexical: NDArray[np.float32],
    most: int,
) -> NDArray[np.bool_]:
    """Mark each source phrase's `most` most frequent pairs. Lexical weights break ties."""
    crowded = np.flatnonzero(translations > most)
    sizes = translations[crowded]
    rivals = ranges(starts_of(translations)[crowded], sizes)
    order = np.lexsort([-lexical[rivals].sum(axis=1), -counts[rivals], np.repeat(crowded, sizes)])
    kept = np.ones(len(counts), np.bool_)
    kept[rivals[order]] = ranges(np.zeros_like(sizes), sizes) < most
    return kept


def pair_arrays(
    counts: NDArray[np.int32], target_keys: NDArray[np.uint64]
) -> dict[str, NDArray[Any]]:
    """Sort the counts and target fingerprints by bucket. `places` gives each pair's new index."""
    buckets = (target_keys >> np.uint64(56)).astype(np.uint8)
    order = np.argsort(buckets, kind="stable")
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return {
        "places": places,
        "bucket_starts": starts_of(np.bincount(buckets, minlength=BUCKETS)),
        "target_keys": target_keys[order],
        "counts": counts[order],
        "counts_of_counts": np.bincount(np.minimum(counts, 5), minlength=6),
    }


def _entry_arrays(counted: _Counted) -> dict[str, NDArray[Any]]:
    """Return the entries' arrays, storing each distinct alignment and orientation row once."""
    patterns, examples = distinct(counted.link_keys)
    keys = row_keys(counted.orientations)
    rows, firsts = distinct(keys)
    return {
        "lexical": counted.lexical,
        "target_offsets": counted.spans[:, 2],
        "target_lengths": counted.spans[:, 3].astype(np.uint8),
        "pattern_numbers": patterns.astype(np.int32),
        "pattern_keys": counted.link_keys[examples],
        "pattern_values": counted.spans[examples],
        "orientation_numbers": rows.astype(np.int32),
        "orientation_keys": keys[firsts],
        "orientation_values": counted.orientations[firsts],
    }
