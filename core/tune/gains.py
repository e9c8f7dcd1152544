"""What one sentence's choice of hypothesis does to the corpus's score.

MIRA and PRO need a score for each hypothesis. A sentence's own BLEU favours short output (Nakov et
al. 2012), so a hypothesis is scored in the corpus, beside the hypotheses that the other sentences
have now (Watanabe et al. 2007). That serves any metric.
"""

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel, step
from mtfarm.core.metrics.metric import Statistics
from mtfarm.core.tune.line_search import Floats
from mtfarm.core.tune.pool import Pool

Rows = NDArray[np.int64]


def list_gains(pool: Pool, line: int, chosen: Rows, sums: Statistics) -> Floats:
    """Return the objective if each of a line's rows in turn replaced its `chosen` row.

    `chosen` has a row for each line, and `sums` adds up their statistics.
    """
    return pool.metric.objective(sums_with_each(pool.statistics, pool.starts, line, chosen, sums))


def all_gains(pool: Pool, chosen: Rows) -> Floats:
    """Return the `list_gains` of every line, as a gain for each row of the pool."""
    sums = pool.sums(chosen)
    return np.concatenate([list_gains(pool, line, chosen, sums) for line in range(len(chosen))])


def oracle(pool: Pool) -> float:
    """Return the objective of the best hypotheses. Each line takes its best, until none gains."""
    chosen, before = pool.starts[:-1].copy(), -np.inf
    while (score := pool.objective(chosen)) > before:
        before, sums = score, pool.sums(chosen)
        for line, start in enumerate(pool.starts[:-1]):
            gains = list_gains(pool, line, chosen, sums)
            if gains.max() > gains[chosen[line] - start]:
                choose_row(pool.statistics, line, start + gains.argmax(), chosen, sums)
    return score


@step
def choose_row(statistics: Statistics, line: int, row: int, chosen: Rows, sums: Statistics) -> None:
    """Make `row` the line's `chosen` row, and update `sums`."""
    for column in range(len(sums)):
        sums[column] += statistics[row, column] - statistics[chosen[line], column]
    chosen[line] = row


@kernel
def sums_with_each(
    statistics: Statistics, starts: Rows, line: int, chosen: Rows, sums: Statistics
) -> Statistics:
    """Return what `sums` would be if each of a line's rows in turn replaced its `chosen` row."""
    rows, old = statistics[starts[line] : starts[line + 1]], statistics[chosen[line]]
    new = np.empty(rows.shape, sums.dtype)
    for row in range(len(rows)):
        for column in range(len(sums)):
            new[row, column] = sums[column] + (rows[row, column] - old[column])
    return new
