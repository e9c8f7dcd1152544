"""What one sentence's choice of hypothesis does to the corpus's score.

MIRA and PRO need a score for each hypothesis. A sentence's own BLEU favours short output (Nakov et
al. 2012), so a hypothesis is scored in the corpus, beside the hypotheses that the other sentences
have now (Watanabe et al. 2007). That serves any metric.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step
from mtfarm.core.metrics.list_layout import corpus_score
from mtfarm.core.tune.line_search import Floats
from mtfarm.core.tune.pool import Pool

Rows = NDArray[np.int64]
Statistics = NDArray[np.int32]


def all_gains(pool: Pool, chosen: Rows) -> Floats:
    """For each row, the score if it alone replaced its line's `chosen` row."""
    return _all_gains(pool.statistics, pool.starts, chosen, pool.sums(chosen))


def oracle(pool: Pool) -> float:
    """The score of the best hypotheses: each line takes its best in turn, until none changes."""
    chosen = pool.starts[:-1].copy()
    _choose_best(pool.statistics, pool.starts, chosen, sums := pool.sums(chosen))
    return corpus_score(sums)


@step
def list_gains(
    statistics: Statistics, start: int, end: int, chosen: int, sums: Rows, gains: Floats
) -> None:
    """Write the gains of one line's rows. `sums` includes its `chosen` row, and ends as it was."""
    last = chosen
    for row in range(start, end):
        exchange(statistics, last, row, sums)
        gains[row], last = corpus_score(sums), row
    exchange(statistics, last, chosen, sums)


@step
def exchange(statistics: Statistics, old: int, new: int, sums: Rows) -> None:
    for column in range(len(sums)):
        sums[column] += statistics[new, column] - statistics[old, column]


@kernel
def _all_gains(statistics: Statistics, starts: Rows, chosen: Rows, sums: Rows) -> Floats:
    gains = np.empty(len(statistics))
    for line in range(len(chosen)):
        list_gains(statistics, starts[line], starts[line + 1], chosen[line], sums, gains)
    return gains


@kernel
def _choose_best(statistics: Statistics, starts: Rows, chosen: Rows, sums: Rows) -> None:
    gains, changed = np.empty(len(statistics)), True
    while changed:
        changed = False
        for line in range(len(chosen)):
            list_gains(statistics, starts[line], starts[line + 1], chosen[line], sums, gains)
            for row in range(starts[line], starts[line + 1]):
                if gains[row] > gains[chosen[line]]:
                    exchange(statistics, chosen[line], row, sums)
                    chosen[line], changed = row, True
