from itertools import combinations, pairwise

import numpy as np
import pytest

from mtfarm.core.tune.line_search import Surface


def brute_bleu(surface, weights, metric):
    scores = weights @ surface.columns
    rows = [start + scores[start:end].argmax() for start, end in pairwise(surface.starts)]
    return metric.score(surface.statistics[rows].sum(0).tolist())


def every_crossing(surface, weights, direction):
    heights, slopes = weights @ surface.columns, direction @ surface.columns
    pairs = (p for span in pairwise(surface.starts) for p in combinations(range(*span), 2))
    xs = [
        (heights[i] - heights[j]) / (slopes[j] - slopes[i])
        for i, j in pairs
        if slopes[i] != slopes[j]
    ]
    return np.unique(np.round(xs, 12))


@pytest.mark.parametrize("seed", range(30))
def test_bleu_between_every_two_crossings_agrees_with_brute_force(seed, metric):
    """With odd seeds all is small integers, so many lines are equal, parallel or concurrent."""
    rng = np.random.default_rng(seed)

    def draw(*shape):
        return rng.integers(-2, 3, shape).astype(float) if seed % 2 else rng.normal(size=shape)

    starts = np.cumsum([0, *rng.integers(1, 16, 6)])
    totals = rng.integers(4, 12, (starts[-1], 1)) - np.arange(4)
    lengths = np.hstack([totals[:, :1], rng.integers(4, 12, (starts[-1], 1))])
    statistics = np.hstack([lengths, rng.integers(1, totals + 1), totals]).astype(np.int32)
    surface = Surface(draw(3, starts[-1]).astype(np.float32), statistics, starts, metric)
    weights, direction = draw(3), draw(3)

    corners, bleus = surface.along(surface.totals(weights), direction)
    crossings = every_crossing(surface, weights, direction)
    assert all(np.isclose(corner, crossings).any() for corner in corners)
    assert (np.diff(corners) > 0).all()
    edges = [crossings.min(initial=0) - 1, *crossings, crossings.max(initial=0) + 1]
    for x in np.round(np.add(edges[:-1], edges[1:]) * 2**29) / 2**30:  # Exact in binary.
        expected = pytest.approx(brute_bleu(surface, weights + x * direction, metric))
        assert bleus[np.searchsorted(corners, x)] == expected
        assert surface.score(weights + x * direction) == expected


def test_an_envelope_may_hold_every_line(metric):
    slopes = np.random.default_rng(0).permutation(500)
    columns = np.array([-(slopes**2), 2 * slopes], np.float32)  # The tangents of a parabola.
    surface = Surface(columns, np.ones((500, 10), np.int32), np.array([0, 500]), metric)
    corners, _ = surface.along(surface.totals(np.array([1.0, 0])), np.array([0, 1.0]))
    assert corners.tolist() == (np.arange(499) + 0.5).tolist()


def test_real_lists_agree_with_brute_force(moses, metric):
    pool, rng = moses(1).merged(moses(2)).merged(moses(3)), np.random.default_rng(0)
    surface = Surface(pool.features.T.copy(), pool.statistics, pool.starts, metric)
    weights = rng.normal(size=14)
    for direction in [*np.eye(14), *rng.normal(size=(5, 14))]:
        corners, bleus = surface.along(surface.totals(weights), direction)
        for x in [*(corners[1:] + corners[:-1]) / 2, *rng.standard_cauchy(20)]:
            expected = brute_bleu(surface, weights + x * direction, metric)
            assert bleus[np.searchsorted(corners, x)] == pytest.approx(expected)
