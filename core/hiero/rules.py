"""The rules that a sentence's forest can use, scored, with each source's best first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.lm_context import Models
from mtfarm.core.hiero.parsing import GLUE, Forest
from mtfarm.core.hiero.settings import PENALTIES
from mtfarm.core.jit.arrays import starts_of
from mtfarm.core.jit.kernels import kernel, wide
from mtfarm.core.lm.query import EMPTY, follow
from mtfarm.core.phrase.features.translation import TableScores
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.settings import UNKNOWN_PENALTY


class Rules(NamedTuple):
    """Edge `e` has the rules `ranked[ranges[e, 0] : ranges[e, 1]]`, as numbers of options."""

    ranges: NDArray[np.int64]  # [edges, 2]
    ranked: NDArray[np.int64]
    scores: NDArray[np.float64]  # [rules] Without the language models.
    starts: NDArray[np.int64]  # [rules + 1] Of its target's symbols.
    symbols: NDArray[np.int32]  # A word's number, or -1 and -2 for the first and second gap.
    lm_words: NDArray[np.int32]  # [models, symbols]


def feature_values(options: Options, symbols: NDArray[np.int32]) -> NDArray[np.float32]:
    """The table's scores and the `PENALTIES`, in a column for each rule. Glue is the last."""
    scores = len(options.table.score_names)
    values = np.zeros((scores + len(PENALTIES), len(options)), np.float32)
    TableScores(scores).score(options, values[:scores])
    words, rules, glue, unknown = values[scores:]
    words[:] = -np.diff(starts_of(symbols >= 0)[options.word_starts])
    rules[:-1], glue[-1] = 1, 1
    unknown[len(options.entries) :] = [UNKNOWN_PENALTY * rule.unknown for rule in options.given]
    if options.avoided is not None:
        unknown[: len(options.entries)] = UNKNOWN_PENALTY * options.avoided
    return values


def rank(
    forest: Forest,
    places: NDArray[np.int64],
    sizes: NDArray[np.int64],
    unranked: Rules,
    models: Models,
    limit: int,
) -> Rules:
    """Rank each edge's rules by estimated score, and keep the best `limit`.

    `unranked` has the rules of the trie nodes `places`, and then those of each given span and
    the glue rule. `sizes` has the number of rules in each of these groups.
    """
    given, starts = len(sizes) - len(places), starts_of(sizes)
    estimates = unranked.scores + _lm_estimates(unranked, models)
    ranked = np.lexsort((-estimates, np.repeat(np.arange(len(starts) - 1), np.diff(starts))))
    own = forest.edges[:, 1]
    groups = np.where(own < 0, len(places) + (GLUE - 1 - own) % given, np.searchsorted(places, own))
    ends = np.minimum(starts[groups + 1], starts[groups] + limit)
    return unranked._replace(ranges=np.column_stack([starts[groups], ends]), ranked=ranked)


@kernel
def _lm_estimates(rules: Rules, models: Models) -> NDArray[np.float64]:
    """Estimate each rule's weighted LM score, by scoring each run of its words without context."""
    scores = np.zeros(len(rules.scores))
    for model, weight in enumerate(models.weights):
        cells = models.cells[model]
        for rule in range(len(scores)):
            state = wide(EMPTY)
            for place in range(rules.starts[rule], rules.starts[rule + 1]):
                if rules.symbols[place] < 0:
                    state = EMPTY
                else:
                    score, state = follow(cells, state, wide(rules.lm_words[model, place]))
                    scores[rule] += weight * score
    return scores
