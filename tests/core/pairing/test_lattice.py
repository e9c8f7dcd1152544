"""The lattice of beads against a list of all its paths."""

import math
from functools import cache

import numpy as np
import pytest

from mtfarm.core.sentence_align import lattice
from mtfarm.core.sentence_align.lattice import LOG_PRIORS, MATCHING, OPENING, SHAPES, Band, cell
from mtfarm.core.sentence_align.search import diagonal


def all_paths(band, odds, skipping, *corner):
    @cache
    def to(i, j, skips):
        """Each way to a node, with its score. With `skips`, the bead after it extends a skip."""
        found = [([(0, 0)], 0.0)] * ((i, j) == (0, 0) and not skips)
        for kind, (a, b) in enumerate(SHAPES.tolist()):
            if cell(band, i - a, j - b) < 0:
                continue
            own = LOG_PRIORS[kind] + (odds[cell(band, i, j), kind] if kind < MATCHING else 0)
            ways = [(False, float(own))] * (not skips)
            ways += [(False, OPENING + skipping), (True, skipping)] * (kind >= MATCHING)
            for goes_on, score in ways:
                found += [([*p, (i, j)], s + score) for p, s in to(i - a, j - b, goes_on)]
        return found

    return to(*corner, False)


@pytest.mark.parametrize("seed", range(12))
def test_the_best_path_and_its_posteriors_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    corner = rng.integers(1, 5, 2)
    band = Band.around(diagonal(np.zeros(2, np.int64), corner), 1 + seed % 3)
    odds = rng.normal(-4 * (seed % 2), 6, (band.starts[-1], MATCHING)).astype(np.float32)
    path, _ = lattice.best_path(band, odds)
    nodes = list(map(tuple, path.tolist()))
    scored = all_paths(band, odds, lattice.SKIPPING, *corner.tolist())
    assert max(s for p, s in scored if p == nodes) == pytest.approx(max(s for _, s in scored))
    summed = all_paths(band, odds, lattice.SUMMED_SKIPPING, *corner.tolist())
    total = sum(math.exp(score) for _, score in summed)
    for start, end, found in zip(
        nodes, nodes[1:], lattice.posteriors(band, odds, path), strict=False
    ):
        own = (math.exp(s) for p, s in summed if start in p[:-1] and p[p.index(start) + 1] == end)
        both = start[0] < end[0] and start[1] < end[1]
        assert found == pytest.approx(both * sum(own) / total, abs=1e-5)
