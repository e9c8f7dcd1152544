"""What holds for every tuner, on Moses's lists and on lists whose best weights are known."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.metrics.registry import load_metric
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.tune.gains import all_gains, oracle
from mtfarm.core.tune.methods import optimize
from mtfarm.core.tune.pool import Pool
from mtfarm.core.tune.settings import METHODS, TuneSettings

METRICS = "bleu", "chrf", "ter"
START = {"errors": 0.0, "length": 0.0, "noise": 1.0, "unknown": 1.0}
GOOD = {"errors": 1.0, "length": 0.5, "noise": 0.0, "unknown": 1.0}


def damaged(seed, lines=80, size=30):
    """References, and lists of damaged copies. The feature "errors" knows the damage, roughly."""
    rng = np.random.default_rng(seed)

    def hypothesis(reference):
        words = [w if rng.random() < 0.7 else "x" for w in reference.split()][: rng.integers(8, 13)]
        values = -words.count("x") + rng.normal(0, 0.3), len(words), rng.normal(0, 50), 0.0
        return Hypothesis(" ".join(words), 0.0, dict(zip(START, values, strict=True)))

    references = [" ".join(map(str, rng.integers(10, 99, 12))) for _ in range(lines)]
    return [[hypothesis(reference) for _ in range(size)] for reference in references], references


def real_score(lists, references, metric, weights):
    def total(hypothesis):
        return sum(weights[name] * value for name, value in hypothesis.features.items())

    outputs = [max(found, key=total).text for found in lists]
    return metric.scorer.corpus_score(outputs, [references]).score


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("method", METHODS)
def test_tuned_weights_score_what_they_claim_and_carry_over_to_new_lists(method, name):
    (lists, references), metric = damaged(0), load_metric(name, "en", True, False)
    pool, sign = Pool.of(lists, (), [references], metric, list(START)), -1 if name == "ter" else 1
    found = optimize(pool, START, {"unknown"}, TuneSettings(method, name, restarts=3), Host())
    assert sign * found.score == pytest.approx(real_score(lists, references, metric, found.weights))
    ours, good, start = (
        sign * real_score(*damaged(1), metric, w) for w in (found.weights, GOOD, START)
    )
    assert ours > good - 0.1 * (good - start)
    assert found.weights["unknown"] == 1


@pytest.mark.parametrize("method", METHODS)
def test_on_real_lists_the_seed_decides_the_weights_and_the_threads_do_not(moses, method):
    pool = moses(1).merged(moses(2))
    start = dict.fromkeys(pool.names, 0.1)

    def tuned(threads, seed):
        host = type("Share", (Host,), {"threads": threads})()
        return optimize(pool, start, ["w"], TuneSettings(method, restarts=2, seed=seed), host)

    assert (first := tuned(1, 1)) == tuned(3, 1) != tuned(1, 2)
    assert first.score > first.start_score
    assert first.weights["w"] == 0.1
    with pytest.raises(Interrupted):
        optimize(pool, start, (), TuneSettings(method), type("Ends", (Host,), {"stopping": True})())


@pytest.mark.parametrize("method", METHODS)
def test_lists_in_which_every_choice_scores_alike_leave_the_weights(moses, method):
    pool = moses(1)
    pool = replace(pool, statistics=np.repeat(pool.statistics[:1], len(pool), 0))
    start = dict.fromkeys(pool.names, 0.1)
    found = optimize(pool, start, (), TuneSettings(method, restarts=2), Host())
    assert found.weights == pytest.approx(start)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("seed", range(3))
def test_gains_and_the_oracle_against_brute_force(name, seed):
    (lists, references), metric = damaged(seed, 4, 3), load_metric(name, "en", True, False)
    pool, sign = Pool.of(lists, (), [references], metric, list(START)), -1 if name == "ter" else 1

    def score(choices):
        texts = [found[choice].text for found, choice in zip(lists, choices, strict=True)]
        return sign * metric.scorer.corpus_score(texts, [references]).score

    assert oracle(pool) == pytest.approx(max(map(score, product(range(3), repeat=4))))
    gains = all_gains(pool, pool.starts[:-1] + 1)
    for line, (start, end) in enumerate(pairwise(pool.starts)):
        swaps = ([choice if n == line else 1 for n in range(4)] for choice in range(3))
        assert gains[start:end] == pytest.approx(list(map(score, swaps)))
