import math

import numpy as np
import pytest

from mtfarm.core.io.host import Host
from mtfarm.core.lm.interface import perplexity
from mtfarm.core.lm.mixture import Mixture, likeliest_weights
from mtfarm.core.lm.scoring import NgramScorer
from mtfarm.core.rescore.settings import candidates
from mtfarm.core.text.encoded import Encoded


class Unigrams:
    def __init__(self, end, unknown, pseudo=False, **known):
        self.end, self.unknown, self.pseudo, self.known = end, unknown, pseudo, known

    def token_scores(self, text, host):
        rows = [
            [*(self.known.get(word, self.unknown) for word in words), self.end] for words in text
        ]
        return np.log(np.concatenate(rows), dtype=np.float32)


def probabilities(model, *sentences):
    return np.exp(model.token_scores(Encoded.of(s.split() for s in sentences), Host()))


def test_ordinary_models_mix_word_by_word_over_all_their_words():
    members = Unigrams(0.2, 0.2, a=0.6), Unigrams(0.5, 0.1, a=0.1, b=0.3)
    # The first model has no "b", which gets half of its unknown word's probability.
    expected = [0.25 * x + 0.75 * y for x, y in [(0.6, 0.1), (0.1, 0.3), (0.1, 0.1), (0.2, 0.5)]]
    assert probabilities(Mixture(members, [0.25, 0.75]), "a b new") == pytest.approx(expected)
    assert sum(expected) == pytest.approx(1)
    assert probabilities(Mixture(members, [0, 1]), "b") == pytest.approx([0.3, 0.5])
    assert probabilities(Mixture(members), "a") == pytest.approx([0.35, 0.35])


def test_with_a_bidirectional_model_sentences_mix_normalized_by_length():
    mixture = Mixture([Unigrams(0.1, 0.1, True, a=0.8), Unigrams(0.4, 0.1, a=0.05)], [0.3, 0.7])
    expected = 0.3 * (0.8 * 0.8 * 0.1) ** (1 / 3) + 0.7 * (0.05 * 0.05 * 0.4) ** (1 / 3)
    assert probabilities(mixture, "a a", "") == pytest.approx([expected] * 3 + [0.31])
    assert perplexity(mixture, Encoded.of([["a", "a"]]), Host())["pseudo"]


def test_ngram_models_of_different_words_mix_into_a_distribution(models, zipf):
    members = [NgramScorer(models.train(zipf(200, 30 * n, n), order=n + 1)) for n in (1, 2)]
    mixture = Mixture(members, [0.4, 0.6])
    assert len(mixture.known) > len(members[0].known)
    after = [probabilities(mixture, f"w0 w1 {word}")[2] for word in [*mixture.known, "new", ""]]
    assert sum(after) == pytest.approx(1, abs=1e-5)


def test_em_finds_the_weights_that_a_grid_does(models, zipf):
    members = [NgramScorer(models.train(zipf(300, seed=seed), order=3)) for seed in (1, 2)]
    dev = Encoded.of(zipf(300, seed=1)[:20] + zipf(300, seed=2)[:60])
    weights = likeliest_weights(Mixture(members).member_scores(dev, Host()))
    grid = {
        share: perplexity(Mixture(members, [share, 1 - share]), dev, Host())["perplexity"]
        for share in np.linspace(0, 1, 101).tolist()
    }
    assert weights[0] == pytest.approx(min(grid, key=grid.get), abs=0.01)
    assert weights[0] < 0.4


def test_the_weights_that_rescoring_tries():
    assert candidates(2) == [[tenths / 10, (10 - tenths) / 10] for tenths in range(1, 10)]
    assert all(math.isclose(sum(weights), 1, abs_tol=1e-6) for weights in candidates(4))
