"""The models' posteriors against sums over every alignment, and EM against a worked example."""

import math
from itertools import product

import numpy as np
import pytest
from lexicons import lexicon_of

from mtfarm.core.align import hmm, ibm, training
from mtfarm.core.align.lanes import LANES
from mtfarm.core.align.lexicon import ONE
from mtfarm.core.align.posteriors import HMM, IBM1, IBM2, _infer
from mtfarm.core.align.settings import AlignSettings
from mtfarm.core.io.host import Host
from mtfarm.core.text.encoded import Encoded

TENSION = 3.0


def prior(model, alignment, given, weights):
    """The probability of positions, from 1 and with 0 for NULL, by the textbook's formulas."""
    total, last, places = 1.0, 0, range(1, given + 1)
    for j, i in enumerate(alignment):
        if model == IBM1:
            total /= given + 1
            continue
        if model == IBM2:
            null, middle = ibm.NULL_PROBABILITY, (j + 0.5) / len(alignment)
            shares = [math.exp(-TENSION * abs((k - 0.5) / given - middle)) for k in places]
        else:
            null = hmm.NULL_PROBABILITY
            shares = [weights[hmm.REACH + np.clip(k - last, -hmm.REACH, hmm.REACH)] for k in places]
        total *= (1 - null) * shares[i - 1] / sum(shares) if i else null
        last = i or last
    return total


@pytest.mark.parametrize("model", [IBM1, IBM2, HMM])
def test_posteriors_and_likelihoods_are_those_of_brute_force(model):
    random = np.random.default_rng(model)
    given, lengths = random.integers(1, 13, LANES), random.integers(1, 4, LANES)
    given[0], lengths[0] = 12, 3
    weights = random.uniform(0.05, 1, hmm.JUMPS).astype(np.float32)
    grid = np.zeros((3, 13, LANES), np.float32)
    grid[:, 0] = 1
    for lane in range(LANES):
        shape = lengths[lane], given[lane] + 1
        grid[: shape[0], : shape[1], lane] = random.uniform(0.001, 1, shape)
    found = _infer(grid.copy(), given, lengths, model, TENSION, weights)
    for lane, (sources, words) in enumerate(zip(given, lengths, strict=True)):
        expected, positions = np.zeros((words, sources + 1)), np.arange(words)
        for alignment in product(range(sources + 1), repeat=words):
            emitted = grid[positions, alignment, lane].prod()
            expected[positions, alignment] += prior(model, alignment, sources, weights) * emitted
        likelihood = expected[0].sum()
        assert found.likelihoods[:words, lane].prod() == pytest.approx(likelihood, rel=1e-4)
        posteriors = found.grid[:words, : sources + 1, lane]
        assert posteriors == pytest.approx(expected / likelihood, abs=1e-5)


def test_the_first_iteration_is_that_of_the_lectures_example():
    """From uniform probabilities, and with pairs of one length, NULL changes no ratio."""
    source = Encoded.of([["green", "house"], ["the", "house"]])
    target = Encoded.of([["casa", "verde"], ["la", "casa"]])
    _, model = training.begin(source, target, AlignSettings("ibm1", prefix=0), Host())
    assert lexicon_of(model) == {
        ("green", "casa"): 1 / 2,
        ("green", "verde"): 1 / 2,
        ("house", "casa"): 1 / 2,
        ("house", "verde"): 1 / 4,
        ("house", "la"): 1 / 4,
        ("the", "la"): 1 / 2,
        ("the", "casa"): 1 / 2,
    }


def test_an_iteration_of_model_1_is_the_textbooks():
    random = np.random.default_rng(0)
    sources, targets = (
        [[f"{side}{w}" for w in random.integers(0, 6, random.integers(1, 7))] for _ in range(40)]
        for side in "st"
    )
    settings = AlignSettings("ibm1", agreement=False)
    text, model = training.begin(Encoded.of(sources), Encoded.of(targets), settings, Host())
    lexicon = model.parameters.lexicon
    table = lexicon_of(model)
    nulls = dict(zip(model.target_forms, lexicon.null_targets, strict=True))
    expected = dict.fromkeys(table, 0.0)
    for source, target in zip(sources, targets, strict=True):
        for word in target:
            total = nulls[word] + sum(table[given, word] for given in source)
            for given in source:
                expected[given, word] += table[given, word] / total
    counts = training.expect(text, model, settings, Host())
    assert dict(zip(table, counts.entries[:-1, 0] / ONE, strict=True)) == pytest.approx(
        expected, rel=1e-4
    )
