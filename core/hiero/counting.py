"""Counting one shard's rules: those whose anchor is one of a range of words.

A rule with a gap that occurs under `min_count` times is dropped as if it had never been seen.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.extraction import FIRST, Occurrences, extract, find_spans, spell
from mtfarm.core.hiero.settings import MAX_SYMBOLS, MAX_TARGET, GrammarSettings
from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads, kernel, wide
from mtfarm.core.phrase.bitext import Side
from mtfarm.core.phrase.counting import Corpus, most_frequent, pair_arrays, sorted_positions, usual
from mtfarm.core.phrase.fingerprints import distinct, row_keys
from mtfarm.core.phrase.table import LOWEST_SCORE

#: The padding in a row of symbols.
BLANK = -3


class _Counted(NamedTuple):
    """Some source sides, all their rules, and the entries, which are the rules that are kept."""

    sources: NDArray[np.int32]  # [sources, MAX_SYMBOLS]
    translations: NDArray[np.int32]  # [sources] Its number of rules.
    counts: NDArray[np.int32]  # [rules]
    target_keys: NDArray[np.uint64]  # [rules]
    kept: NDArray[np.bool_]  # [rules]
    lexical: NDArray[np.float32]  # [entries, 2]
    links: NDArray[np.uint64]  # [entries]
    target_lengths: NDArray[np.uint8]  # [entries]
    targets: NDArray[np.int32]  # Those of each entry in turn.


def count_rules(
    corpus: Corpus, words: range, settings: GrammarSettings, host: Host
) -> dict[str, NDArray[Any]]:
    spans = find_spans(corpus.source, corpus.target, settings.max_phrase_length)
    anchors, cuts = sorted_positions(corpus.source, words)

    def count(run: tuple[int, int]) -> _Counted:
        found = extract(corpus.source, corpus.target, spans, anchors[slice(*run)])
        return _count(found, corpus, settings)

    batches = []
    for batch in in_threads(count, pairwise(cuts), host):
        batches.append(batch)
        host.progress(cuts[len(batches)], len(anchors), "extracting rules")
    counted = _Counted._make(map(np.concatenate, zip(*batches, strict=True)))
    return counted._asdict() | pair_arrays(counted.counts, counted.target_keys)


def _count(found: Occurrences, corpus: Corpus, settings: GrammarSettings) -> _Counted:
    numbers, firsts = distinct(found.rule_keys)
    counts, gaps = np.bincount(numbers), found.cuts[firsts, 0, 0] < found.cuts[firsts, 0, 1]
    rules = np.flatnonzero((counts >= settings.min_count) | ~gaps)
    sources, _ = distinct(found.source_keys[firsts[rules]])
    rules, translations = rules[np.argsort(sources, kind="stable")], np.bincount(sources)
    examples = usual(numbers, found.rule_keys + found.links * np.uint64(3), len(firsts))[rules]
    (source, source_weights), (target, target_weights) = (
        _spell_all(side, weights, found.starts[examples, n], found.cuts[examples, n])
        for n, (side, weights) in enumerate(zip(corpus[:2], corpus[2:], strict=True))
    )
    lexical = np.column_stack([source_weights, target_weights])
    kept = most_frequent(translations, counts[rules], lexical, settings.max_translations)
    words = target[kept]
    return _Counted(
        source[np.cumsum(translations) - 1, :MAX_SYMBOLS],
        translations.astype(np.int32),
        counts[rules].astype(np.int32),
        row_keys(target),
        kept,
        lexical[kept],
        found.links[examples[kept]],
        (words != BLANK).sum(axis=1, dtype=np.uint8),
        words[words != BLANK],
    )


@kernel
def _spell_all(
    side: Side, weights: NDArray[np.float32], starts: NDArray[np.int32], cuts: NDArray[np.uint8]
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Return the symbols and the log lexical weight of one side of each occurrence."""
    symbols = np.full((len(starts), MAX_TARGET), BLANK, np.int32)
    sums, places = np.empty(len(starts), np.float32), np.empty(MAX_TARGET, np.int32)
    for n in range(len(starts)):
        start, at, total = wide(starts[n]), cuts[n], 0.0
        cut = start, start + at[0], start + at[1], start + at[2], start + at[3], start + at[4]
        spell(side, cut, symbols[n], places)
        for token in range(at[4]):
            total += weights[start + token] if symbols[n, places[token]] > FIRST else 0
        sums[n] = max(total, LOWEST_SCORE)
    return symbols, sums
