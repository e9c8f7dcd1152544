import math
from itertools import product
from types import SimpleNamespace

import jiwer
import pytest
from nltk.translate.meteor_score import meteor_score
from nltk.translate.nist_score import corpus_nist
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from mtfarm.core.metrics import evaluation
from mtfarm.core.metrics.mismatch import mismatches
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.text.line_files import read_lines


def compare(outputs, *more):
    return evaluation.compare([""] * len(outputs[0]), outputs, *more)


@pytest.fixture
def wmt22(data):
    return lambda name: list(read_lines(data / "wmt22-systems" / f"{name}.en"))


def test_published_scores_with_two_references(wmt22):
    references = [wmt22("reference-A"), wmt22("reference-B")]
    settings = ScoreSettings(("bleu",), resamples=40)
    (scores,) = compare([wmt22("systems/LT22")], references, settings, "en", False)
    assert round(scores["bleu"].score, 2) == 40.35
    assert scores["bleu"].signature.startswith("nrefs:2|case:mixed|eff:no|tok:13a|smooth:exp")


def test_the_bootstrap_is_sacrebleus(wmt22):
    outputs = [wmt22(f"systems/{name}")[:60] for name in ("Online-A", "Online-B", "LT22")]
    references = [wmt22("reference-A")[:60]]
    metrics = {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}
    test = PairedTest(list(zip("abc", outputs, strict=True)), metrics, references, "bs", 200)
    _, *theirs = test()[1].values()
    ours = compare(outputs, references, ScoreSettings(resamples=200), "en", False)
    for metric, results in zip(metrics, theirs, strict=True):
        for scores, result in zip(ours, results, strict=True):
            found = scores[metric].score, scores[metric].margin, scores[metric].p_value
            assert found == pytest.approx((result.score, result.ci, result.p_value), abs=1e-3)


def test_identical_outputs_do_not_differ():
    output, reference = ["a b c d", "e f g h i"], ["a b c d", "e f g h j"]
    _, second = compare([output, output], [reference], ScoreSettings(resamples=40), "en", False)
    assert [score.p_value for score in second.values()] == [1, 1, 1]


@pytest.mark.parametrize("lang", ["zh", "ja"])
def test_text_without_spaces_is_scored_by_characters(lang):
    settings = ScoreSettings(resamples=40)
    (scores,) = compare([["今天天气很好啊"]], [["今天天气很好呀"]], settings, lang, False)
    assert scores["bleu"].score == pytest.approx(100 * (6 / 7 * 5 / 6 * 4 / 5 * 3 / 4) ** 0.25)
    assert scores["ter"].score == pytest.approx(100 / 7)


@pytest.mark.parametrize(
    ("output", "lowercase", "signs"),
    [
        ("A dog runs.", False, []),
        ("a dog runs.", False, ["lower case"]),
        ("a dog runs.", True, []),
        ("a dog runs .", False, ["lower case", "tokenized"]),
    ],
)
def test_an_output_in_another_form_than_its_references_is_noticed(output, lowercase, signs):
    warnings = mismatches([output], ["The dog runs."], lowercase)
    assert all(sign in warning for sign, warning in zip(signs, warnings, strict=True))


def score_of(metric, output, *references, lang="en", tokenized=False):
    settings = ScoreSettings((metric,), resamples=40)
    return compare([output], references, settings, lang, tokenized)[0][metric].score


def test_wer_nist_and_meteor_equal_jiwer_s_and_nltk_s_on_real_output(wmt22):
    output, reference, other = (
        wmt22(n)[:400] for n in ("systems/LT22", "reference-A", "reference-B")
    )
    ours, theirs, others = (
        [Tokenizer13a()(line) for line in text] for text in (output, reference, other)
    )
    assert score_of("wer", output, reference) == pytest.approx(100 * jiwer.wer(theirs, ours))
    ours, theirs, others = ([line.split() for line in text] for text in (ours, theirs, others))
    assert score_of("nist", output, reference) == pytest.approx(
        corpus_nist([[r] for r in theirs], ours)
    )
    no_synonyms = SimpleNamespace(synsets=lambda word: [])
    each = [
        meteor_score(r, h, wordnet=no_synonyms) for h, *r in zip(ours, theirs, others, strict=True)
    ]
    assert score_of("meteor", output, reference, other) == pytest.approx(100 * sum(each) / 400)


def test_worked_examples_of_the_word_metrics():
    assert score_of("wer", ["a x c", ""], ["a b c d", "e"], ["a b c", "e f"]) == 100 * 2 / 4
    # "perros" matches by its stem: P = 1, R = 2/3, and one chunk of two words.
    expected = 100 * (2 / 3) / (0.9 + 0.1 * 2 / 3) * (1 - 0.5 * (1 / 2) ** 3)
    assert score_of("meteor", ["Dos perro"], ["dos perros corren"], lang="es") == pytest.approx(
        expected
    )
    # Each word has log2(4) bits, and its bigram none. The length is half the references'.
    brevity = math.exp(math.log(0.5) / math.log(1.5) ** 2 * math.log(0.5) ** 2)
    assert score_of("nist", ["a b"], ["a b c d"]) == pytest.approx(2 * brevity)
    assert [score_of(metric, [""], [""]) for metric in ("wer", "nist", "meteor")] == [0, 0, 0]


def test_randomization_agrees_with_trying_every_swap(wmt22):
    a, b, reference = (wmt22(n)[:8] for n in ("systems/Online-A", "systems/LT22", "reference-A"))

    def difference(swaps):
        sides = zip(
            *((y, x) if swap else (x, y) for x, y, swap in zip(a, b, swaps, strict=True)),
            strict=True,
        )
        first, second = (BLEU().corpus_score(side, [reference]).score for side in sides)
        return abs(first - second)

    differences = list(map(difference, product((False, True), repeat=8)))
    exact = sum(d >= differences[0] - 1e-9 for d in differences) / 256
    settings = ScoreSettings(("bleu",), test="randomization", resamples=4000)
    _, other, same = (row["bleu"] for row in compare([a, b, a], [reference], settings, "en", False))
    assert (other.p_value, same.p_value) == (pytest.approx(exact, abs=0.025), 1)
    assert "|ar:4000|" in other.signature
