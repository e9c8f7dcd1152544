import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.lm.mixture import Mixture
from mtfarm.core.metrics.bleu import Bleu
from mtfarm.core.rescore.fitting import fit
from mtfarm.core.rescore.reranking import extended, rerank
from mtfarm.core.rescore.scorers import lm_scores, translation_scores
from mtfarm.core.rescore.settings import candidates, replaced_features, scorer_features
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.tune.settings import TuneSettings


class Flat:
    """Gives every token one score, and remembers what it has read."""

    known, pseudo = (), False

    def __init__(self, score):
        self.score, self.read = score, []

    def frequency(self, word):
        return float(word.islower())

    def token_scores(self, text, host):
        self.read += map(" ".join, text)
        return np.full(len(text.ids) + len(text), self.score, np.float32)


def test_a_language_model_reads_raw_hypotheses_as_it_read_its_text_and_each_sentence_once():
    lists = [["A dog. It ran to {place}.", "A cat. It ran to {place}.", "..."], [""]]
    assert lm_scores(lm := Flat(-1), Tokenizer("en"), lists, Host()).tolist() == [[-10]] * 3 + [[0]]
    assert lm.read == ["a dog ￭.", f"it ran to {MARKS[0]} ￭.", "a cat ￭."]
    assert lm_scores(Mixture([lm, lm]), Tokenizer("en"), [[""]], Host(), [[0.5, 0.5]]).tolist() == [
        [0]
    ]


def test_open_weights_give_a_column_for_each_candidate():
    members, words = [Flat(np.log(0.5)), Flat(np.log(0.1))], Tokenizer("en", tokenized=True)
    expected = 3 * np.log([0.5 * n / 10 + 0.1 * (1 - n / 10) for n in range(1, 10)])
    assert lm_scores(Mixture(members), words, [["a b"]], Host(), candidates(2))[0] == pytest.approx(
        expected
    )
    fixed = lm_scores(Mixture(members, [0.3, 0.7]), words, [["a b"]], Host())
    assert fixed[0] == pytest.approx(expected[2:3])


@pytest.mark.parametrize("reverse", [False, True])
def test_a_translation_model_reads_pairs_as_in_training(reverse):
    asked = []

    def score(sources, targets):
        asked.extend(zip(sources, targets, strict=True))
        return [-len(target) for target in targets]

    sources = ["Hallo {name}! Gute Nacht.", "Ja", "Wort " * 500]
    lists = [
        ["Hi {name}! Good night.", "Hi {name}! Sleep well."],
        ["Yes", "", "Aye aye"],
        ["x", "y"],
    ]
    form = Convention("en", "de") if reverse else Convention("de", "en")
    found = translation_scores(score, form, sources, lists, reverse=reverse)[:, 0].tolist()
    first = f"Hallo {MARKS[0]}!", f"Hi {MARKS[0]}!"
    assert (asked[0], len(asked)) == (first[::-1] if reverse else first, 5)
    assert found == ([-19, -19, -2, -2, -2, 0, 0] if reverse else [-16, -16, -3, -7, -7, 0, 0])


def test_reranking_weighs_new_features_and_leaves_a_copied_line():
    lists = [
        [
            Hypothesis(text, 0, {"tm": tm, "lm": 0}, [(0, n)])
            for n, (text, tm) in enumerate([("a", -1), ("b", -2), ("b", -3)])
        ],
        [Hypothesis("***", 0, {})],
    ]
    first, copied = extended(lists, {"new": np.float32([-9, -1, -1, -5])}, own=False)
    assert rerank(first, {"tm": 1, "new": 0.5}, 5) == [
        Hypothesis("b", -2.5, {"tm": -2, "new": -1}, [(0, 1)]),
        Hypothesis("a", -5.5, {"tm": -1, "new": -9}, [(0, 0)]),
    ]
    assert rerank(copied, {"tm": 1, "new": 0.5}, 5) == lists[1]


@pytest.fixture(scope="module")
def task():
    """Lists ranked by two useless features, their references, and each hypothesis's errors."""
    rng = np.random.default_rng(0)
    references = [" ".join(map(str, rng.integers(0, 99, 10))) for _ in range(40)]

    def hypothesis(reference):
        text = " ".join(word if rng.random() < 0.75 else "x" for word in reference.split())
        lm, tm = rng.normal(size=2).tolist()
        return Hypothesis(text, 2 * lm + tm, {"lm": lm, "tm": tm})

    lists = [sorted(map(hypothesis, [r] * 20), key=lambda h: -h.score) for r in references]
    return lists, references, np.float32([[-h.text.count("x")] for found in lists for h in found])


@pytest.mark.parametrize("weights", [{"lm": 2, "tm": 1}, None])
@pytest.mark.parametrize("replaced", [None, "lm"])
def test_fitting_finds_the_useful_column_and_reranking_gives_its_score(task, weights, replaced):
    (lists, references, errors), metric = task, Bleu("en", True, False)
    columns = np.hstack([np.roll(errors, 20), errors, np.roll(errors, 40)])
    found = fit(
        lambda: lists,
        [columns],
        (),
        [references],
        metric,
        weights,
        (),
        replaced,
        TuneSettings(restarts=2),
        Host(),
    )
    assert (found.features, found.choices) == (["scorer0"], [1])
    assert ("lm" in found.weights, "base_score" in found.weights) == (
        not replaced,
        not (weights or replaced),
    )
    better = extended(lists, {"scorer0": errors[:, 0]}, own=not weights)
    texts = [rerank(hypotheses, found.weights, 1)[0].text for hypotheses in better]
    assert found.score == pytest.approx(metric.scorer.corpus_score(texts, [references]).score)
    texts = [hypotheses[0].text for hypotheses in lists]
    assert found.first_score == pytest.approx(metric.scorer.corpus_score(texts, [references]).score)
    assert found.first_score + 30 < found.oracle_score - 5 < found.score <= found.oracle_score


def test_names_of_features():
    assert scorer_features(2, ["lm0", "scorer0"]) == ["scorer1", "scorer2"]
    features = ["lm0", "lm1", "tm_0", "tm_1", "tmx"]
    assert replaced_features("lm1", features) == ["lm1"]
    assert replaced_features("tm", features) == ["tm_0", "tm_1"]
    assert replaced_features("tm1", ["TM1_0", "TM1_1", "TM10_0"]) == ["TM1_0", "TM1_1"]
    with pytest.raises(InputError, match="It has: lm0, lm1"):
        replaced_features("l.", features)
