"""Training a phrase table from a word-aligned corpus, in three steps.

    shards = prepare(source, target, links, prepared)
    count_shard(prepared, n, folders[n])    for each n in range(shards), in any order or at once
    join_shards(prepared, folders, table)

Each step reads only what it is given, and writes only its last folder. Shards depend on the corpus
alone, and the table's bytes depend neither on them nor on the number of threads.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.links import Links
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import save_arrays
from mtfarm.core.phrase import merge_shards
from mtfarm.core.phrase.bitext import BOUNDARY, PADDING, lay_out, load_side
from mtfarm.core.phrase.building import finish_table
from mtfarm.core.phrase.counting import Corpus, count_pairs
from mtfarm.core.phrase.lexicon import token_weights
from mtfarm.core.phrase.probabilities import FALLBACK_DISCOUNTS, estimate_discounts
from mtfarm.core.phrase.table_settings import SHARD_TOKENS, PairSettings, TableSettings
from mtfarm.core.text.encoded import Encoded, load_array

_MAX_POSITION = 2**31 - 1

_Settings = TypeVar("_Settings", bound=PairSettings)


def prepare(
    source: Encoded,
    target: Encoded,
    links: Links,
    folder: Path,
    settings: PairSettings | None = None,
    *,
    marks: Collection[str] = (),
    host: Host | None = None,
    shard_tokens: int = SHARD_TOKENS,
) -> int:
    """Lay out the corpus and estimate the lexicon. Gives the number of shards.

    Both sides of every phrase pair will have equally many of the tokens in `marks`.
    """
    settings, host = settings or TableSettings(), host or Host()
    _check_corpus(source, target, links, settings)
    host.progress(0, 1, "estimating the lexicon")
    sides = lay_out(source, target, links, marks, host)
    for prefix, (side, given) in {"source.": sides, "target.": sides[::-1]}.items():
        save_arrays(folder, side._asdict() | {"weights": token_weights(side, given, host)}, prefix)
    cuts = _cut_words(sides[0].ids, shard_tokens)
    plan = {"settings": asdict(settings), "cuts": cuts}
    unlinked = int(np.count_nonzero(np.diff(links.starts) == 0))
    for name, content in [
        ("plan", plan | {"unlinked_sentences": unlinked}),
        ("words", [source.words, target.words]),
    ]:
        (folder / f"{name}.json").write_bytes(json.dumps(content, ensure_ascii=False).encode())
    return len(cuts) - 1


def open_shard(prepared: Path, shard: int) -> tuple[Corpus, range, dict[str, Any]]:
    """The corpus, the words that a shard's phrases start with, and the settings."""
    plan = json.loads((prepared / "plan.json").read_bytes())
    corpus = Corpus(
        load_side(prepared, "source."),
        load_side(prepared, "target."),
        load_array(prepared / "source.weights.npy"),
        load_array(prepared / "target.weights.npy"),
    )
    return corpus, range(plan["cuts"][shard], plan["cuts"][shard + 1]), plan["settings"]


def count_shard(prepared: Path, shard: int, folder: Path, host: Host | None = None) -> None:
    """Extract and count the pairs of one shard."""
    corpus, words, settings = open_shard(prepared, shard)
    save_arrays(folder, count_pairs(corpus, words, TableSettings(**settings), host or Host()))


def join_shards(
    prepared: Path, folders: Sequence[Path], folder: Path, host: Host | None = None
) -> dict[str, Any]:
    """Score the pairs of all shards, given in order, and write the table. Gives statistics."""
    shards = [merge_shards.Shard(shard) for shard in folders]
    settings, stats = score_shards(prepared, shards, TableSettings, folder, host or Host())
    merge_shards.join_tries(shards, folder)
    merge_shards.join_targets(shards, load_side(prepared, "target."), folder)
    merge_shards.join_links(shards, load_side(prepared, "source."), folder)
    merge_shards.join_reordering(shards, settings.reordering, folder)
    source_words, target_words = json.loads((prepared / "words.json").read_bytes())
    longest_source = max(shard["longest_source"].item() for shard in shards)
    return {
        "entries": len(finish_table(folder, source_words, target_words, longest_source))
    } | stats


def score_shards(
    prepared: Path,
    shards: Sequence[merge_shards.Shard],
    kind: type[_Settings],
    folder: Path,
    host: Host,
) -> tuple[_Settings, dict[str, Any]]:
    """Write the entries' scores, in the shards' order. Gives the settings, and statistics."""
    plan = json.loads((prepared / "plan.json").read_bytes())
    if len(shards) != len(plan["cuts"]) - 1:
        raise ValueError(f"Got {len(shards)} shards of {len(plan['cuts']) - 1}.")
    settings = kind(**plan["settings"])
    counts_of_counts = np.sum([shard["counts_of_counts"] for shard in shards], axis=0)
    if not counts_of_counts.any():
        raise InputError(
            f"No phrase pair of up to {settings.max_phrase_length} words is consistent with the "
            "links. Give more text, another alignment or a larger max_phrase_length."
        )
    discounts, warnings = _discounts(counts_of_counts, settings)
    folder.mkdir(parents=True, exist_ok=True)
    merge_shards.join_scores(shards, discounts, folder, host)
    return settings, {
        "phrase_pairs": int(counts_of_counts.sum()),
        "source_phrases": sum(len(shard["translations"]) for shard in shards),
        "unlinked_sentences": plan["unlinked_sentences"],
        "discounts": list(discounts),
        "warnings": warnings,
    }


def _check_corpus(source: Encoded, target: Encoded, links: Links, settings: PairSettings) -> None:
    if not len(source) == len(target) == len(links):
        raise InputError(
            f"There are {len(source):,} source sentences, {len(target):,} target sentences and "
            f"links for {len(links):,} pairs. Give the alignment of this corpus."
        )
    if not len(links.source):
        raise InputError(
            "No sentence pair has a word link, so there are no phrases to extract. "
            "Give a corpus whose pairs have words on both sides, and its alignment."
        )
    limit = _MAX_POSITION // settings.max_phrase_length
    size = max(len(source.ids), len(target.ids), len(links.source)) + len(links) + PADDING
    if size > limit:
        raise InputError(
            f"The corpus has {size:,} tokens on a side or links, and the limit with phrases of "
            f"{settings.max_phrase_length} words is {limit:,}. Select a part of it."
        )


def _cut_words(ids: NDArray[np.int32], shard_tokens: int) -> list[int]:
    """Return the word ids that bound shards of about equal token counts, none of them empty."""
    counts = np.zeros(ids.max() + 2, np.int64)
    np.add.at(counts, ids, 1)
    ends = np.cumsum(counts[:BOUNDARY])
    shards = -(-int(ends[-1]) // shard_tokens)
    firsts = np.searchsorted(ends, np.arange(shards) * ends[-1] // shards, "right")
    return [*np.unique(firsts).tolist(), len(ends)]


def _discounts(
    counts_of_counts: NDArray[np.int64], settings: PairSettings
) -> tuple[tuple[float, ...], list[str]]:
    if settings.smoothing == "none":
        return (0.0, 0.0, 0.0), []
    if discounts := estimate_discounts(counts_of_counts):
        return discounts, []
    return FALLBACK_DISCOUNTS, [
        "The corpus is too small or too repetitive to estimate the phrase table's discounts, "
        f"so they are {', '.join(map(str, FALLBACK_DISCOUNTS))}."
    ]
