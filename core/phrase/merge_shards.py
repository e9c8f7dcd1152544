"""Joining the shards of `counting.py` into one table, with one shard in memory at a time."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import ranges, save_arrays, save_pieces, starts_of
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.phrase.bitext import Side
from mtfarm.core.phrase.counting import BUCKETS
from mtfarm.core.phrase.fingerprints import distinct
from mtfarm.core.phrase.probabilities import marginals, phrase_scores, reordering_scores
from mtfarm.core.text.encoded import load_array

_BATCH_PHRASES = 1 << 15


@dataclass(frozen=True)
class Shard:
    """A shard's folder. Arrays are mapped anew at each access, so dropping one frees its pages."""

    folder: Path

    def __getitem__(self, name: str) -> NDArray[Any]:
        return load_array(self.folder / f"{name}.npy")


def join_tries(shards: Sequence[Shard], folder: Path) -> None:
    """Join the shards' tries: the merged root's edges first, then each shard's nodes in turn."""
    roots = [int(shard["edge_starts"][1]) for shard in shards]
    edges = np.array([len(shard["edge_words"]) for shard in shards])
    entries = [len(shard["lexical"]) for shard in shards]

    def edge_column(name: str, shifts: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
        for shard, root, shift in zip(shards, roots, shifts.tolist(), strict=False):
            yield shard[name][:root] + shift
        for shard, root, shift in zip(shards, roots, shifts.tolist(), strict=False):
            yield shard[name][root:] + shift

    def start_column(name: str, root: int, shifts: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
        yield np.array([0, root])
        for shard, shift in zip(shards, shifts, strict=False):
            yield shard[name][2:] + shift

    edge_shifts = sum(roots) + starts_of(edges - roots)[:-1] - roots
    for name, dtype, pieces in [
        ("edge_words", np.int32, edge_column("edge_words", np.zeros_like(edges))),
        ("edge_nodes", np.int32, edge_column("edge_nodes", starts_of(edges))),
        ("edge_starts", np.int64, start_column("edge_starts", sum(roots), edge_shifts)),
        ("entry_starts", np.int64, start_column("entry_starts", 0, starts_of(entries))),
    ]:
        save_pieces(folder / f"{name}.npy", dtype, pieces)


def join_targets(shards: Sequence[Shard], target: Side, folder: Path) -> None:
    """Store the target corpus for entries to point into, which is smaller than a phrase list."""
    save_arrays(folder, {"targets": np.maximum(target.ids, 0)})
    for name, dtype in [("target_offsets", np.int64), ("target_lengths", np.uint8)]:
        save_pieces(folder / f"{name}.npy", dtype, (shard[name] for shard in shards))


def join_links(shards: Sequence[Shard], source: Side, folder: Path) -> None:
    """Write each distinct phrase-internal alignment, as read from an occurrence in the corpus."""
    offsets, lengths, target_offsets, _ = _merge(shards, "pattern", folder / "link_patterns.npy").T
    firsts = source.link_starts[offsets]
    sizes = source.link_starts[offsets + lengths] - firsts
    links = ranges(firsts, sizes).astype(np.int32)
    sources = np.searchsorted(source.link_starts, links, "right") - 1 - np.repeat(offsets, sizes)
    targets = source.linked[links] - np.repeat(target_offsets, sizes)
    positions = np.column_stack([sources, targets]).astype(np.uint8)
    save_arrays(folder, {"link_starts": starts_of(sizes), "links": positions})


def join_reordering(shards: Sequence[Shard], wanted: bool, folder: Path) -> None:
    scores = reordering_scores(_merge(shards, "orientation", folder / "reordering_rows.npy"))
    save_arrays(folder, {"reordering": scores if wanted else np.zeros_like(scores)})


def join_scores(
    shards: Sequence[Shard], discounts: tuple[float, ...], folder: Path, host: Host
) -> None:
    """Write Moses's four columns: p(f | e), lex(f | e), p(e | f) and lex(e | f)."""
    firsts = starts_of([len(shard["counts"]) for shard in shards]).tolist()
    with tempfile.TemporaryFile(dir=folder) as file:
        everything = np.asarray(np.memmap(file, np.float32, "w+", shape=(firsts[-1], 3)))
        targets = np.split(everything, firsts[1:-1])
        _add_up_targets(shards, discounts, targets, host)
        pieces = (
            _score(shard, of_targets, discounts, firsts[-1], host)
            for shard, of_targets in zip(shards, targets, strict=True)
        )
        save_pieces(folder / "scores.npy", np.float32, chain.from_iterable(pieces))


def _merge(shards: Sequence[Shard], name: str, numbers_file: Path) -> NDArray[np.int32]:
    """Return the distinct values of the shards' `name` lists, and save each entry's new index."""
    keys = [np.array(shard[f"{name}_keys"]) for shard in shards]
    numbers, firsts = distinct(np.concatenate(keys))
    renumbered = np.split(numbers, np.cumsum([len(part) for part in keys[:-1]], dtype=np.int64))
    pieces = (new[shard[f"{name}_numbers"]] for new, shard in zip(renumbered, shards, strict=True))
    save_pieces(numbers_file, np.int32, pieces)
    values: NDArray[np.int32] = np.concatenate([shard[f"{name}_values"] for shard in shards])
    return values[firsts]


def _add_up_targets(
    shards: Sequence[Shard],
    discounts: tuple[float, ...],
    out: list[NDArray[np.float32]],
    host: Host,
) -> None:
    """Write to `out` the marginal counts of each pair's target phrase, summed over all shards."""
    starts = np.array([shard["bucket_starts"] for shard in shards])
    keys, counts = ([shard[name] for shard in shards] for name in ("target_keys", "counts"))

    def add_up(bucket: int) -> None:
        parts = list(map(slice, starts[:, bucket], starts[:, bucket + 1]))
        bucket_keys, bucket_counts = (
            np.concatenate([column[part] for column, part in zip(columns, parts, strict=True)])
            for columns in (keys, counts)
        )
        phrases, _ = distinct(bucket_keys)
        rows = marginals(phrases, bucket_counts, discounts).take(phrases, axis=0)
        for column, part in zip(out, parts, strict=True):
            column[part], rows = np.split(rows, [part.stop - part.start])

    for done, _ in enumerate(in_threads(add_up, range(BUCKETS), host)):
        host.progress(done, BUCKETS, "counting target phrases")


def _score(
    shard: Shard, of_targets: NDArray[np.float32], discounts: tuple[float, ...], n: int, host: Host
) -> Iterator[NDArray[np.float32]]:
    translations, places, kept = shard["translations"], shard["places"], shard["kept"]
    bucketed_counts, lexical = shard["counts"], shard["lexical"]
    pair_starts, dropped = starts_of(translations), np.flatnonzero(~kept)

    def score(first: int) -> NDArray[np.float32]:
        sizes = translations[first : first + _BATCH_PHRASES]
        start, end = pair_starts[first], pair_starts[first + len(sizes)]
        entries = np.flatnonzero(kept[start:end])
        phrases = np.repeat(np.arange(len(sizes)), sizes)
        counts = bucketed_counts.take(places[start:end])
        source = marginals(phrases, counts, discounts).take(phrases[entries], axis=0)
        target = of_targets.take(places[start:end][entries], axis=0)
        scores = np.empty((len(entries), 4), np.float32)
        scores[:, 0] = phrase_scores(counts[entries], target, source, discounts, n)
        scores[:, 2] = phrase_scores(counts[entries], source, target, discounts, n)
        scores[:, 1::2] = lexical[start - np.searchsorted(dropped, start) :][: len(entries)]
        return scores

    return in_threads(score, range(0, len(translations), _BATCH_PHRASES), host)
