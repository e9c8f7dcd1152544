"""Scoring beads by their lengths in characters (Gale and Church 1993).

Their model has a variance that grows with the length. Here the square roots of the lengths differ
by a constant spread, which is equivalent and needs no logarithm for each bead. The difference is
Laplace-distributed, since free translations are more common than a normal distribution allows. The
null hypothesis draws each length from the text at large.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel
from mtfarm.core.sentence_align.lattice import LONGEST, MATCHING, SHAPES, Band, Odds

FIRST_SPREAD = 0.55

#: The weight of the priors on ratio and spread, in sentences.
_PRIOR_SENTENCES = 20

_USUAL_DEVIATION = 2.0


class Lengths(NamedTuple):
    """The length model. Item `[side][n, k]` is for the `k + 1` sentences before sentence `n`."""

    roots: tuple[NDArray[np.float32], NDArray[np.float32]]
    surprises: tuple[NDArray[np.float32], NDArray[np.float32]]  # Minus the null log density.
    spread: float

    @classmethod
    def fit(
        cls, source: NDArray[np.int64], target: NDArray[np.int64], pairs: NDArray[np.int64]
    ) -> Self:
        """Fit the model to each sentence's length in characters, and the `pairs` known to match."""
        few = min(len(source), len(target)) < 5  # One split sentence would sway a mean.
        ratio = target.sum() / source.sum() if few else target.mean() / source.mean()
        ours, theirs = source[pairs[:, 0]], target[pairs[:, 1]]
        assumed = _PRIOR_SENTENCES * source.mean()
        ratio = (theirs.sum() + ratio * assumed) / (ours.sum() + assumed)
        roots = _roots(source * max(ratio, 1)), _roots(target * max(1 / ratio, 1))
        gaps = abs(roots[0][pairs[:, 0] + 1, 0] - roots[1][pairs[:, 1] + 1, 0])
        spread = (gaps.sum() + _PRIOR_SENTENCES * FIRST_SPREAD) / (len(gaps) + _PRIOR_SENTENCES)
        return cls(roots, (_null_costs(roots[0]), _null_costs(roots[1])), max(float(spread), 0.2))


@kernel
def length_odds(lengths: Lengths, band: Band) -> Odds:
    odds = np.empty((band.starts[-1], MATCHING), np.float32)
    (source, target), (ours, theirs) = lengths.roots, lengths.surprises
    scale, peak = 1 / lengths.spread, -math.log(2 * lengths.spread)
    for row in range(len(band.lows)):
        i = band.first + row
        for j in range(band.lows[row], band.highs[row]):
            for kind in range(MATCHING):
                a, b = SHAPES[kind, 0] - 1, SHAPES[kind, 1] - 1
                fit = peak - scale * abs(source[i, a] - target[j, b])
                here = band.starts[row] + j - band.lows[row]
                odds[here, kind] = fit + (ours[i, a] + theirs[j, b]) / 2
    return odds


def _roots(lengths: NDArray[np.float64]) -> NDArray[np.float32]:
    padded = np.concatenate([lengths[:1].repeat(LONGEST), lengths])
    sums = sliding_window_view(padded, LONGEST)[:, ::-1].cumsum(axis=1)
    return np.asarray(np.sqrt(sums), np.float32)


def _null_costs(roots: NDArray[np.float32]) -> NDArray[np.float32]:
    distances = abs(roots - np.median(roots, axis=0))
    total = distances.sum(axis=0, dtype=np.float64) + _PRIOR_SENTENCES * _USUAL_DEVIATION
    deviations = total / (len(roots) + _PRIOR_SENTENCES)
    surprises: NDArray[np.float64] = np.log(2 * deviations) + distances / deviations
    return surprises.astype(np.float32)
