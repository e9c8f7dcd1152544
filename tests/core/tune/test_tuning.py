import json
from dataclasses import asdict

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.tune.pool import Pool
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.core.tune.tuning import Iteration, advance, best_iteration, reason_to_stop

START = {"errors": 0.1, "noise": 1.0, "words": 0.0, "unknown": 1.0}


class Engine:
    """Ranks damaged copies of each reference. The feature "errors" knows the damage, roughly."""

    def __init__(self, lines=30, size=60):
        rng = np.random.default_rng(0)
        self.references = [" ".join(map(str, rng.integers(0, 99, 12))) for _ in range(lines)]
        self.candidates = [[self.damage(r, rng) for _ in range(size)] for r in self.references]

    @staticmethod
    def damage(reference, rng):
        words = [word if rng.random() < 0.7 else "x" for word in reference.split()]
        words = words[: rng.integers(8, 13)]
        errors = -words.count("x") + rng.normal(0, 0.2)
        values = errors, rng.normal(0, 5), len(words), -100.0 * (rng.random() < 0.1)
        return " ".join(words), dict(zip(START, values, strict=True))

    def translate(self, weights, nbest):
        def ranked(candidates):
            scored = [Hypothesis(t, sum(weights[n] * f[n] for n in f), f) for t, f in candidates]
            return sorted(scored, key=lambda hypothesis: -hypothesis.score)[:nbest]

        return [*map(ranked, self.candidates), [Hypothesis("* * *", 0.0, {})]]


def tune(translate, references, metric, folder, settings):
    """As a chain of jobs does it, keeping only JSON and a folder between two steps."""
    weights, pool, history = START, None, []
    while True:
        lists = translate(weights, settings.nbest)
        progress = advance(
            lists, (), [references], metric, weights, {"unknown"}, settings, Host(), pool, history
        )
        if progress.stopped:
            return progress
        (saved := folder / str(len(history))).mkdir()
        progress.pool.save(saved)
        records = json.loads(json.dumps(list(map(asdict, progress.history))))
        weights, pool, history = (
            progress.weights,
            Pool.load(saved, metric),
            [Iteration(**r) for r in records],
        )


@pytest.mark.parametrize("nbest", [5, 100])
def test_a_chain_finds_the_features_that_matter(metric, tmp_path, nbest):
    engine = Engine()
    references = [*engine.references, "* * *"]

    def real_bleu(weights):
        outputs = [found[0].text for found in engine.translate(weights, 1)]
        return metric.scorer.corpus_score(outputs, [references]).score

    settings = TuneSettings("mert", nbest=nbest, restarts=3)
    result = tune(engine.translate, references, metric, tmp_path, settings)
    bleus = [iteration.score for iteration in result.history]
    assert bleus == pytest.approx([real_bleu(iteration.weights) for iteration in result.history])
    assert real_bleu(result.weights) == pytest.approx(max(bleus))
    assert max(bleus) >= real_bleu({"errors": 1, "noise": 0, "words": 0.5, "unknown": 1})
    assert (result.weights["unknown"], result.warning) == (1, None)
    if nbest == 100:  # The lists are whole, as in rescoring.
        assert (len(bleus), "no new translations" in result.stopped) == (2, True)


@pytest.mark.parametrize(
    ("texts", "why"), [(["a x x x .", "a b c x ."], "4 words in a row"), (["a b c d"], "only one")]
)
def test_a_useless_dev_set_leaves_the_weights_and_says_why(metric, tmp_path, texts, why):
    lists = [[Hypothesis(text, -n, {"noise": -n}) for n, text in enumerate(texts)]]
    result = tune(lambda *_: lists, ["a b c d ."], metric, tmp_path, TuneSettings())
    assert (result.weights, len(result.history)) == (START, 1)
    assert why in result.warning


def history(bleus, sizes=None):
    sizes = sizes or range(len(bleus))
    return [Iteration({"f": n}, *row) for n, row in enumerate(zip(bleus, sizes, strict=True))]


@pytest.mark.parametrize(
    ("bleus", "sizes", "reason"),
    [
        ([30], None, None),
        ([30, 31], [5, 5], "no new"),
        ([30, 5, 20, 28, 29], None, None),
        ([30, 31, 30.5, 31.02], None, None),
        ([30, 31, 30.5, 31.02, 30.9], None, "not improved"),
        ([30, 31, 30.5, 31.02, 31.2], None, None),
        ([30, 31, 32, 33, 34, 35], None, "iterations=6"),
    ],
)
def test_when_to_stop(bleus, sizes, reason):
    found = reason_to_stop(history(bleus, sizes), TuneSettings(iterations=6))
    assert reason in found if reason else found is None


def test_the_result_is_the_first_of_the_best_iterations():
    assert best_iteration(history([30, 32, 31, 32])).weights == {"f": 1}


@pytest.mark.parametrize(
    "setting",
    [
        {"method": "sgd"},
        {"metric": "wer"},
        {"nbest": 1},
        {"iterations": 1},
        {"restarts": -1},
        {"seed": 0.5},
    ],
)
def test_bad_settings(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        TuneSettings(**setting)
