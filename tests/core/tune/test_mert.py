from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.tune.methods import optimize
from mtfarm.core.tune.settings import TuneSettings

QUICK = TuneSettings("mert", restarts=2)


def bleu(pool, weights):
    scores = pool.features @ np.array([weights[name] for name in pool.names])
    rows = [start + scores[start:end].argmax() for start, end in pairwise(pool.starts)]
    return pool.objective(rows)


@pytest.fixture(scope="module")
def pool(moses):
    return moses(1)


@pytest.fixture(scope="module")
def start(pool, data):
    return dict(zip(pool.names, np.loadtxt(data / "moses-mert/init.weights")[0], strict=True))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_optimum_is_as_good_as_moses_s(pool, start, seed):
    optimum = optimize(pool, start, (), TuneSettings("mert", seed=seed), Host())
    assert optimum.start_score == pytest.approx(20.3991, abs=1e-4)
    assert bleu(pool, optimum.weights) == optimum.score >= 30.4339


def test_the_seed_decides_the_weights_and_the_threads_do_not(pool, start):
    def weights(threads, seed):
        host = type("Share", (Host,), {"threads": threads})()
        return optimize(pool, start, (), replace(QUICK, seed=seed), host).weights

    assert weights(1, 1) == weights(3, 1) != weights(1, 2)


@pytest.mark.parametrize("free", [["w"], ["w", "lm", "tm_0"]])
def test_fixed_weights_stay_and_still_count(pool, start, free):
    fixed = start.keys() - free
    optimum = optimize(pool, start, fixed, QUICK, Host())
    assert all(optimum.weights[name] == start[name] for name in fixed)
    by_grid = max(bleu(pool, start | {"w": w}) for w in np.linspace(-10, 10, 200))
    assert bleu(pool, optimum.weights) == optimum.score >= by_grid


def test_a_weight_of_which_the_lists_say_nothing_stays(pool, start):
    assert not pool.features[:, pool.names.index("d_0")].any()
    assert optimize(pool, start, (), QUICK, Host()).weights["d_0"] == start["d_0"]
    assert optimize(pool, start, start, QUICK, Host()).weights == start


def test_neither_the_scale_of_features_nor_a_start_at_zero_matters_much(pool, start):
    scaled = replace(pool, features=pool.features * np.logspace(-4, 4, 14, dtype=np.float32))
    optimum = optimize(scaled, dict.fromkeys(start, 0.0), (), QUICK, Host())
    assert bleu(scaled, optimum.weights) == optimum.score > 30


def test_bad_weights_and_a_stopping_host(pool, start):
    with pytest.raises(InputError, match="finite"):
        optimize(pool, start | {"lm": float("nan")}, (), QUICK, Host())
    with pytest.raises(Interrupted):
        optimize(pool, start, (), QUICK, type("Stopping", (Host,), {"stopping": True})())
