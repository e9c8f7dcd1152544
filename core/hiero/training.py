"""Training a grammar, in the three steps of a phrase table, and from the same prepared corpus."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.counting import BLANK, count_rules
from mtfarm.core.hiero.grammar import GAPS, X
from mtfarm.core.hiero.settings import MAX_SYMBOLS, MAX_TARGET, GrammarSettings
from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import ranges, save_arrays, save_pieces, starts_of
from mtfarm.core.phrase.building import finish_table
from mtfarm.core.phrase.merge_shards import Shard
from mtfarm.core.phrase.training import open_shard, score_shards
from mtfarm.core.phrase.trie import Phrases, build_trie, sorted_order


def count_shard(prepared: Path, shard: int, folder: Path, host: Host) -> None:
    corpus, words, settings = open_shard(prepared, shard)
    save_arrays(folder, count_rules(corpus, words, GrammarSettings(**settings), host))


def join_shards(
    prepared: Path, folders: Sequence[Path], folder: Path, host: Host
) -> dict[str, Any]:
    """Score the rules of all shards, sort them by their sources, and write the table."""
    shards = [Shard(shard) for shard in folders]
    settings, stats = score_shards(prepared, shards, GrammarSettings, folder, host)
    source_words, target_words = json.loads((prepared / "words.json").read_bytes())

    def joined(name: str) -> NDArray[Any]:
        return np.concatenate([shard[name] for shard in shards])

    entries = np.minimum(joined("translations"), settings.max_translations, dtype=np.int64)
    order = _save_trie(joined("sources"), entries, len(source_words), folder)
    np.save(folder / "scores.npy", np.load(folder / "scores.npy")[order])
    lengths, gaps = joined("target_lengths"), len(target_words) - 1
    entry_arrays: dict[str, NDArray[Any]] = {
        "target_offsets": starts_of(lengths)[order],
        "target_lengths": lengths[order],
        "reordering_rows": np.zeros(len(order), np.int32),
        "reordering": np.zeros((1, 6), np.float32),
    }
    save_arrays(folder, entry_arrays)
    targets = (shard["targets"] for shard in shards)
    save_pieces(folder / "targets.npy", np.int32, (np.where(t < 0, gaps - t, t) for t in targets))
    _save_links(joined("links")[order], folder)
    finish_table(folder, [*source_words, X], [*target_words, *GAPS], 1 + MAX_SYMBOLS)
    return {"entries": len(order)} | stats


def _save_trie(
    sources: NDArray[np.int32], entries: NDArray[np.int64], label: int, folder: Path
) -> NDArray[np.int64]:
    """Write the trie of the rules' source sides, and return the entries' order in it."""
    lengths = 1 + (sources != BLANK).sum(axis=1, dtype=np.uint8)
    ids = np.pad(
        np.where(sources < 0, np.int32(label), sources), [(0, 0), (1, 0)], constant_values=label
    )
    phrases = Phrases(ids.ravel(), np.arange(len(ids)) * ids.shape[1], lengths)
    order = sorted_order(phrases)
    save_arrays(folder, build_trie(phrases.select(order), entries[order])._asdict())
    return ranges(starts_of(entries)[order], entries[order])


def _save_links(links: NDArray[np.uint64], folder: Path) -> None:
    patterns, numbers = np.unique(links, return_inverse=True)
    octets = patterns.astype("<u8").view(np.uint8).reshape(-1, 8)
    rows, bits = np.nonzero(np.unpackbits(octets, axis=1, bitorder="little"))
    arrays: dict[str, NDArray[Any]] = {
        "link_patterns": numbers.astype(np.int32),
        "link_starts": starts_of(np.bincount(rows)),
        "links": np.column_stack(np.divmod(bits, MAX_TARGET)).astype(np.uint8),
    }
    save_arrays(folder, arrays)
