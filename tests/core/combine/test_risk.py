from itertools import islice
from statistics import mean

import numpy as np
import pytest
from lexicons import lexicon_of
from sacrebleu import sentence_chrf

from mtfarm.core.align.forced import train_aligner
from mtfarm.core.align.lexicon import FORWARD, REVERSE
from mtfarm.core.align.model import Model
from mtfarm.core.align.settings import AlignSettings
from mtfarm.core.combine.lexical import LexicalScores
from mtfarm.core.combine.mbr import least_risky
from mtfarm.core.combine.settings import risk_weights
from mtfarm.core.io.host import Host
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.core.translate.engine import Hypothesis


def choose(*lists, nbest=1, **weights):
    lists = [[Hypothesis(text, 0.0, {}) for text in found] for found in lists]
    return least_risky(lists, risk_weights(len(lists)) | weights, nbest)


def test_equal_weights_choose_the_highest_mean_chrf_against_the_others(data):
    files = sorted((data / "wmt22-systems/systems").iterdir())[:5]
    for texts in islice(zip(*map(read_lines, files), strict=True), 30):
        means = {a: mean(sentence_chrf(a, [b]).score for b in texts) / 100 for a in texts}
        (found,) = choose(*([text] for text in texts))
        assert means[found.text] == pytest.approx(max(means.values()))
        assert len(means) == 1 or found.score == pytest.approx(means[found.text])


def test_a_lower_hypothesis_wins_if_the_members_agree_on_it_and_weights_can_overrule():
    lists = ["xxxx", "the red dog"], ["yyyy", "the red dog"], ["zzzz", "a red dog"]
    assert choose(*lists)[0].text == "the red dog"
    assert choose(*lists, from2=5.0)[0].text == "zzzz"
    assert len(choose(*lists, nbest=9)) == 5
    assert [choose([""], [text])[0].text for text in ("a", "")] == ["a", ""]


def test_lexical_scores_are_means_of_the_lexicon_s_probabilities(tmp_path):
    pairs = [("das haus", "the house"), ("das buch", "the book"), ("ein buch", "a book")]
    sides = (Encoded.of(map(str.split, side)) for side in zip(*pairs, strict=True))
    train_aligner(*sides, Host(), AlignSettings("ibm1", agreement=False, prefix=0)).save(tmp_path)
    model = Model.load(tmp_path)
    tables = lexicon_of(model, FORWARD), lexicon_of(model, REVERSE)
    scores = np.exp(
        LexicalScores(model, Tokenizer("de", True))("Das buch xy", ["Book", "xy", "new"])
    )
    forward, reverse = (sum(t.get((word, "book"), 0) for word in ("das", "buch")) for t in tables)
    null = model.parameters.lexicon.null_targets[model.target_forms.index("book")]
    assert scores == pytest.approx(
        np.array([[(forward + null) / 4, reverse / 3], [1 / 4, 1 / 3], [1e-5, 1e-5]])
    )
    assert LexicalScores(model, Tokenizer("de"))("", ["a"]).shape == (1, 2)
