"""A phrase table and language models as a translation engine."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.phrase.decoder_base import Avoids, Forced, TableDecoder, TableModel
from mtfarm.core.phrase.detokenize import numbered_target, option_piece, spell
from mtfarm.core.phrase.features.base import Models
from mtfarm.core.phrase.features.catalog import WeightedFeatures, load_features
from mtfarm.core.phrase.lattice import Lattice
from mtfarm.core.phrase.lookup import Lookup
from mtfarm.core.phrase.nbest import best_derivations
from mtfarm.core.phrase.search import SearchGraph, search
from mtfarm.core.phrase.settings import SearchSettings
from mtfarm.core.phrase.table import ROOT
from mtfarm.core.text.marks import Pairs
from mtfarm.core.text.tokenizer import MARK, MARK_TOKENS, Split, Tokenizer
from mtfarm.core.translate.engine import Hypothesis


class PhraseEngine(TableModel):
    """A loaded model, which may serve many jobs. `feature_names` are those that need weights."""

    def __init__(
        self, table: Path, lms: Sequence[Path], source: Tokenizer, target: Tokenizer
    ) -> None:
        super().__init__(table, lms, source, target)
        self._count_translations([ROOT])
        self.features = load_features(Models(self.table, self.lms))
        self.feature_names = [name for feature in self.features for name in feature.names]
        self._last: tuple[object, Lookup] | None = None
        self.is_mark = None
        if not source.tokenized:
            self.is_mark = np.zeros(len(self.table.target_words), np.bool_)
            self.is_mark[[self._target_ids[m] for m in MARK_TOKENS if m in self._target_ids]] = True

    def using(self, weights: Mapping[str, float], search: SearchSettings, host: Host) -> "Decoder":
        """Return a decoder, which reuses the last one's ranked phrases if its weights match."""
        features, key = (
            WeightedFeatures(self.features, weights),
            (dict(weights), search.table_limit),
        )
        if not self._last or self._last[0] != key or self._last[1].is_full:
            self._last = key, Lookup(self.table, features, search.table_limit, self.is_mark)
        return Decoder(self, features, self._last[1], search, host)


class Decoder(TableDecoder):
    """An `Engine`: a model with its weights and search settings."""

    model: PhraseEngine

    def __init__(
        self,
        model: PhraseEngine,
        features: WeightedFeatures,
        lookup: Lookup,
        search: SearchSettings,
        host: Host,
    ) -> None:
        super().__init__(model, host)
        self.features, self.search, self._lookup = features, search, lookup

    def lattice(
        self,
        sentence: str,
        forced: Sequence[Forced] = (),
        margin: float = math.inf,
        pairs: Pairs = (),
    ) -> Lattice:
        """Return the search lattice, pruned to the paths within `margin` of the best score."""
        if not margin >= 0:
            raise InputError(f"margin must be 0 or more, not {margin!r}.")
        split = self.model.split(sentence)
        graph = self._search(split, forced, pairs)
        source = [t.replace(MARK, split.marks.get(i, MARK)) for i, t in enumerate(split.tokens)]
        target = partial(numbered_target, graph.options, split.marks)
        return Lattice.of(graph, source, target, margin)

    def _foresee(self, sentences: Sequence[str]) -> None:
        self._lookup.foresee(self.model.split(sentence).tokens for sentence in sentences)

    def _translate(
        self,
        sentence: str,
        forced: Sequence[Forced],
        pairs: Pairs,
        nbest: int,
        avoids: Avoids = None,
    ) -> list[Hypothesis]:
        model, split = self.model, self.model.split(sentence)
        graph = self._search(split, forced, pairs, avoids)
        derivations = best_derivations(graph, model.word_numbers(graph.options), nbest)
        piece = partial(option_piece, graph.options, split.marks)
        return spell(derivations, piece, split, (model.source, model.target), self.features.names)

    def _search(
        self, split: Split, forced: Sequence[Forced], pairs: Pairs, avoids: Avoids = None
    ) -> SearchGraph:
        given, zones = self._constraints(split, forced, pairs)
        options = self._lookup.options(split.tokens, given).avoiding(avoids)
        return search(options, zones, self.features, self.search)
