"""Hierarchical systems. A grammar is made in the steps of a phrase table, by jobs of its own."""

from dataclasses import dataclass

from mtfarm.core.hiero.settings import ChartSettings, GrammarSettings, default_weights
from mtfarm.core.systems.hiero import HieroSystem
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.smt.phrase import (
    CountPhrases,
    ImportMoses,
    JoinTable,
    PrepareTable,
    TrainPhrase,
    TrainTable,
    default_parts,
)
from mtfarm.workers.kinds.systems.options import Fingerprint

#: A shard extracts the rules that are anchored at about this many source tokens.
SHARD_TOKENS = 500_000


@dataclass(frozen=True)
class PrepareGrammar(PrepareTable):
    kind = "prepare_grammar"
    shard_tokens = SHARD_TOKENS

    settings: GrammarSettings  # type: ignore[assignment]


@dataclass(frozen=True)
class TrainGrammar(TrainTable):
    kind = "train_grammar"
    title = "extracting rules"
    plans = ("count_rules", "join_grammar")

    def run(self, context: Context) -> Job:
        shards = range(context.inputs[self.prepared]["shards"])
        return JoinGrammar(self.prepared, tuple(CountRules(self.prepared, n) for n in shards))


@dataclass(frozen=True)
class CountRules(CountPhrases):
    kind = "count_rules"
    title = "extracting rules"
    training = "mtfarm.core.hiero.training"


@dataclass(frozen=True)
class JoinGrammar(JoinTable):
    kind = "join_grammar"
    title = "extracting rules"
    training = CountRules.training


@dataclass(frozen=True)
class TrainHiero(TrainPhrase):
    kind = "train_hiero"
    title = "extracting rules"
    makes = HieroSystem

    search: ChartSettings  # type: ignore[assignment]


@dataclass(frozen=True)
class ImportGrammar(ImportMoses):
    kind = "import_grammar"
    makes = HieroSystem

    search: ChartSettings  # type: ignore[assignment]


def hiero_system(
    corpus: Input,
    settings: GrammarSettings = GrammarSettings(),  # noqa: B008
    alignment: Input | None = None,
    lms: tuple[Input, ...] | None = None,
) -> TrainHiero:
    """Return the job that trains Hiero, by default on the phrase-based alignment and LM."""
    alignment, lms = default_parts(corpus, alignment, lms)
    grammar, seen = TrainGrammar(PrepareGrammar(alignment, settings)), Fingerprint(Side(corpus, 0))
    return TrainHiero(corpus, grammar, lms, seen, default_weights(len(lms)), ChartSettings())
