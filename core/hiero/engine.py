"""A synchronous grammar and language models as a translation engine."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.cube import search
from mtfarm.core.hiero.derivation import Chart
from mtfarm.core.hiero.grammar import GAPS, Rule, labels_of
from mtfarm.core.hiero.joint import Joints
from mtfarm.core.hiero.kbest import best_derivations
from mtfarm.core.hiero.lm_context import Models
from mtfarm.core.hiero.parsing import parse
from mtfarm.core.hiero.rules import Rules, feature_values, rank
from mtfarm.core.hiero.settings import PENALTIES, ChartSettings
from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import ranges
from mtfarm.core.lm.query import CELL, NgramModel
from mtfarm.core.phrase.decoder_base import Avoids, Forced, TableDecoder, TableModel
from mtfarm.core.phrase.detokenize import spell
from mtfarm.core.phrase.features.catalog import check_weights
from mtfarm.core.phrase.joint_model import JointModel
from mtfarm.core.phrase.options import Given, Matches, Options
from mtfarm.core.phrase.settings import lm_features
from mtfarm.core.phrase.table import ROOT
from mtfarm.core.text.marks import Pairs
from mtfarm.core.text.tokenizer import MARK_TOKENS, Split, Tokenizer
from mtfarm.core.translate.engine import Hypothesis

#: Of the same type as a model's, so that the kernels compiled for one model also serve for none.
_NO_CELLS = np.zeros(1, CELL)


class HieroEngine(TableModel):
    """A loaded model, which may serve many jobs."""

    def __init__(
        self, table: Path, lms: Sequence[Path], source: Tokenizer, target: Tokenizer
    ) -> None:
        super().__init__(table, lms, source, target)
        self.labels = labels_of(self.table)
        named = dict(zip(lm_features(len(lms)), self.lms, strict=True))
        self.ngrams = {name: lm for name, lm in named.items() if isinstance(lm, NgramModel)}
        self.joints = {name: lm for name, lm in named.items() if isinstance(lm, JointModel)}
        self.feature_names = [*self.table.score_names, *PENALTIES, *self.ngrams, *self.joints]
        self.lm_ids = [lm.ids_of(self.table.target_words) for lm in self.ngrams.values()]
        arrays = self.table.arrays
        self._count_translations(arrays.edge_nodes[slice(*arrays.edge_starts[ROOT : ROOT + 2])])

    def using(
        self, weights: Mapping[str, float], search: ChartSettings, host: Host
    ) -> "ChartDecoder":
        check_weights(weights, self.feature_names)
        return ChartDecoder(self, [weights[name] for name in self.feature_names], search, host)

    def with_copies(
        self, tokens: Sequence[str], forced: list[Given]
    ) -> tuple[NDArray[np.int32], list[Given]]:
        """Return the word ids to parse, and the forced rules plus copies of unknown words."""
        ids = np.array([self._source_ids.get(token, -1) for token in tokens], np.int32)
        known = (ids >= 0) & (self._evidence[ids] > 0)
        for rule in forced:
            ids[rule.start : rule.end], known[rule.start : rule.end] = -1, True
        protected = () if self.source.tokenized else MARK_TOKENS
        places = np.flatnonzero(~known).tolist()
        copies = [Given(n, n + 1, [tokens[n]], tokens[n] not in protected) for n in places]
        return ids, forced + copies


class ChartDecoder(TableDecoder):
    """An `Engine`: a model with its weights and search settings."""

    model: HieroEngine

    def __init__(
        self, model: HieroEngine, weights: list[float], search: ChartSettings, host: Host
    ) -> None:
        super().__init__(model, host)
        self.search, lms = search, model.ngrams.values()
        bounds = len(weights) - len(model.lms), len(weights) - len(model.joints)
        self._weights, lm_weights, self._joint_weights = np.split(np.array(weights, float), bounds)
        self._models = Models(
            tuple(lm.arrays.cells for lm in lms) or (_NO_CELLS,),
            lm_weights,
            np.array([lm.arrays.begin for lm in lms], np.int64),
            np.array([lm.order for lm in lms], np.int64),
        )

    def tree(
        self, sentence: str, pairs: Pairs = (), spans: Sequence[str] = ()
    ) -> list[tuple[int, Rule]]:
        """The rules of the best derivation, as `Chart.tree` gives them. `spans` fill the marks."""
        labels = [self.model.table.source_words[label] for label in self.model.labels]
        return list(self._search(self.model.split(sentence), (), pairs, 1).tree(labels, spans))

    def _translate(
        self,
        sentence: str,
        forced: Sequence[Forced],
        pairs: Pairs,
        nbest: int,
        avoids: Avoids = None,
    ) -> list[Hypothesis]:
        model, split = self.model, self.model.split(sentence)
        chart = self._search(split, forced, pairs, nbest, avoids)
        sides = model.source, model.target
        return spell(chart.readings(), chart.piece, split, sides, model.feature_names)

    def _search(
        self,
        split: Split,
        forced: Sequence[Forced],
        pairs: Pairs,
        nbest: int,
        avoids: Avoids = None,
    ) -> Chart:
        model, table, settings = self.model, self.model.table, self.search
        given, zones = self._constraints(split, forced, pairs)
        words, given = model.with_copies(split.tokens, given)
        choices = Counter(rule[:2] for rule in given)
        spans = np.array(list(choices), np.int64).reshape(-1, 2)
        forest = parse(table.arrays, model.labels, words, spans, zones, settings.max_span)

        places = np.unique(forest.edges[forest.edges[:, 1] >= 0, 1])
        firsts, ends = table.arrays.entry_starts[places], table.arrays.entry_starts[places + 1]
        matches = Matches(0, 0, ranges(firsts, ends - firsts))
        options = Options.of(table, split.tokens, matches, [*given, Given(0, 0, GAPS)])
        rules, values = self._rules(options.avoiding(avoids))
        models, sentences = self._models, tuple(j.sentence(options) for j in model.joints.values())
        joints = Joints(sentences, self._joint_weights) if sentences else None
        sizes = np.append(ends - firsts, [*choices.values(), 1])
        rules = rank(forest, places, sizes, rules, models, settings.table_limit)
        derivations, goal = search(forest, rules, models, joints, settings.beam)
        found = best_derivations(derivations, goal, rules, nbest)
        return Chart(forest, options, rules, values, models, sentences, split.marks, *found)

    def _rules(self, options: Options) -> tuple[Rules, NDArray[np.float32]]:
        symbols = self.model.word_numbers(options)
        for gap, number in enumerate(symbols[-2:].tolist()):  # The glue rule's.
            symbols[symbols == number] = -1 - gap
        lms = self.model.ngrams.values()
        lm_words = np.empty((len(lms), len(symbols)), np.int32)
        for row, lm, ids in zip(lm_words, lms, self.model.lm_ids, strict=True):
            row[:] = np.concatenate([ids[options.table_words], lm.ids_of(options.given_words)])
        values, unranked = feature_values(options, symbols), np.empty((0, 2), np.int64)
        scores = (self._weights[:, None] * values).sum(axis=0)
        rules = Rules(unranked, unranked.ravel(), scores, options.word_starts, symbols, lm_words)
        return rules, values
