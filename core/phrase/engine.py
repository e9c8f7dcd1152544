"""A phrase table and language models as a translation engine."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.engine import Carries, Hypothesis, Pairs, Term
from mtfarm.core.errors import InputError
from mtfarm.core.host import Host
from mtfarm.core.kernels import in_threads
from mtfarm.core.lm.query import NgramModel
from mtfarm.core.phrase.features.base import Models
from mtfarm.core.phrase.features.catalog import WeightedFeatures, load_features
from mtfarm.core.phrase.lattice import Lattice
from mtfarm.core.phrase.lookup import Lookup
from mtfarm.core.phrase.nbest import best_derivations
from mtfarm.core.phrase.options import Given, Options
from mtfarm.core.phrase.search import SearchGraph, search
from mtfarm.core.phrase.settings import MAX_WORDS, SearchSettings
from mtfarm.core.phrase.spelling import numbered_target, spell
from mtfarm.core.phrase.table import ROOT, PhraseTable
from mtfarm.core.phrase.zones import NO_ZONES, find_zones
from mtfarm.core.text.words import JOINER, MARK, MARK_TOKENS, SPACE, Split, Words


@dataclass(frozen=True)
class Forced:
    """Tokens `start` to `end` of `PhraseEngine.split(sentence)` must become the text `target`."""

    start: int
    end: int
    target: str


class PhraseEngine:
    """A loaded model, which may serve many jobs. `feature_names` are those that need weights."""

    def __init__(self, table: Path, lms: Sequence[Path], source: Words, target: Words) -> None:
        self.table, self.source, self.target = PhraseTable.load(table), source, target
        self.features = load_features(Models(self.table, [NgramModel.load(lm) for lm in lms]))
        self.feature_names = [name for feature in self.features for name in feature.names]
        self._target_ids = dict(zip(self.table.target_words, count()))
        self._source_ids, self._evidence = self.table.source_ids, _translation_counts(self.table)
        self._last: tuple[object, Lookup] | None = None
        self.is_mark = None
        if not source.tokenized:
            self.is_mark = np.zeros(len(self.table.target_words), np.bool_)
            self.is_mark[[self._target_ids[m] for m in MARK_TOKENS if m in self._target_ids]] = True

    def using(self, weights: Mapping[str, float], search: SearchSettings, host: Host) -> "Decoder":
        """The next decoder with the same weights starts with the phrases that this one ranked."""
        features, key = (
            WeightedFeatures(self.features, weights),
            (dict(weights), search.table_limit),
        )
        if not self._last or self._last[0] != key or self._last[1].is_full:
            self._last = key, Lookup(self.table, features, search.table_limit, self.is_mark)
        return Decoder(self, features, self._last[1], search, host)

    def split(self, sentence: str) -> Split:
        """The tokens that are translated."""
        return self.source.split(sentence, self._count)

    def word_numbers(self, options: Options) -> NDArray[np.int32]:
        """A number for each of the options' words, the same wherever the word is the same."""
        new = dict(zip(options.given_words, count(len(self.table.target_words))))
        given = [self._target_ids.get(word, new[word]) for word in options.given_words]
        return np.concatenate([options.table_words, np.array(given, np.int32)])

    def _count(self, token: str) -> float:
        return self._evidence[self._source_ids[token]] + 1 if token in self._source_ids else 0


class Decoder:
    """An `Engine`: a model with its weights and search settings."""

    carries = Carries.EVERYTHING

    def __init__(
        self,
        model: PhraseEngine,
        features: WeightedFeatures,
        lookup: Lookup,
        search: SearchSettings,
        host: Host,
    ) -> None:
        self.model, self.features, self.search, self.host = model, features, search, host
        self._lookup = lookup

    def fits(self, sentence: str) -> bool:
        return len(self.model.source.tokens(sentence)) <= MAX_WORDS

    def translate(
        self,
        sentences: Sequence[str],
        nbest: int,
        forced: Sequence[Sequence[Forced]] | None = None,
        *,
        pairs: Sequence[Pairs] | None = None,
    ) -> list[list[Hypothesis]]:
        """`forced` has the forced translations of each sentence."""
        nothing = [()] * len(sentences)
        tasks = zip(sentences, forced or nothing, pairs or nothing, strict=True)
        results = []
        for hypotheses in in_threads(lambda task: self._translate(*task, nbest), tasks, self.host):
            results.append(hypotheses)
            self.host.progress(len(results), len(sentences))
        return results

    def constrain(
        self, sentence: str, terms: Sequence[Term], nbest: int, pairs: Pairs
    ) -> list[Hypothesis]:
        """A term that is only a part of a token is not forced."""
        # Places are counted in characters that are not spaces.
        tokens = self.model.source.tokens(sentence)
        if not self.model.source.tokenized:
            tokens = [token.strip(JOINER + SPACE) for token in tokens]
        bounds = list(accumulate((len("".join(token.split())) for token in tokens), initial=0))
        forced = []
        for term in terms:
            start, end = (len("".join(sentence[:at].split())) for at in (term.start, term.end))
            if start in bounds and end in bounds:
                forced.append(
                    Forced(bisect_right(bounds, start) - 1, bounds.index(end), term.targets[0])
                )
        return self._translate(sentence, forced, pairs, nbest)

    def lattice(
        self,
        sentence: str,
        forced: Sequence[Forced] = (),
        margin: float = math.inf,
        pairs: Pairs = (),
    ) -> Lattice:
        """What the search found, or the part of it on paths within `margin` of the best score."""
        if not margin >= 0:
            raise InputError(f"margin must be 0 or more, not {margin!r}.")
        split = self.model.split(sentence)
        graph = self._search(split, forced, pairs)
        source = [t.replace(MARK, split.marks.get(i, MARK)) for i, t in enumerate(split.tokens)]
        target = partial(numbered_target, graph.options, split.marks)
        return Lattice.of(graph, source, target, margin)

    def _translate(
        self, sentence: str, forced: Sequence[Forced], pairs: Pairs, nbest: int
    ) -> list[Hypothesis]:
        model, split = self.model, self.model.split(sentence)
        graph = self._search(split, forced, pairs)
        derivations = best_derivations(graph, model.word_numbers(graph.options), nbest)
        sides = model.source, model.target
        return spell(derivations, graph.options, split, sides, self.features.names)

    def _search(self, split: Split, forced: Sequence[Forced], pairs: Pairs) -> SearchGraph:
        if len(split.tokens) > MAX_WORDS:
            raise InputError(
                f"A sentence has {len(split.tokens):,} words, and the phrase-based search takes "
                f"up to {MAX_WORDS}. Split it."
            )
        options = self._lookup.options(split.tokens, _given(forced, split, self.model.target))
        taken = {place for span in forced for place in range(span.start, span.end)}
        zones = NO_ZONES if self.model.source.tokenized else find_zones(split, pairs, taken)
        return search(options, zones, self.features, self.search)


def _given(forced: Sequence[Forced], split: Split, words: Words) -> list[Given]:
    given, free = [], 0
    for span in sorted(forced, key=lambda span: span.start):
        if not free <= span.start < span.end <= len(split.tokens):
            raise InputError(
                f"{span} is empty, overlaps another, or is outside the sentence's "
                f"{len(split.tokens)} tokens. Give separate spans of at least one token."
            )
        target = words.tokens(span.target)
        marks = sum(span.start <= place < span.end for place in split.marks)
        if not words.tokenized and marks != sum(token in MARK_TOKENS for token in target):
            raise InputError(
                f"{span} makes or loses a protected span. Give it the source's {marks}."
            )
        given.append(Given(span.start, span.end, target))
        free = span.end
    return given


def _translation_counts(table: PhraseTable) -> NDArray[np.int64]:
    """How many translations each source word has, which stands in for how frequent it was."""
    arrays, counts = table.arrays, np.zeros(len(table.source_words), np.int64)
    edges = slice(*arrays.edge_starts[ROOT : ROOT + 2])
    nodes = arrays.edge_nodes[edges]
    counts[arrays.edge_words[edges]] = arrays.entry_starts[nodes + 1] - arrays.entry_starts[nodes]
    return counts
