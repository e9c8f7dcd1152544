import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from mtfarm.core.metrics.mismatch import mismatches
from mtfarm.core.metrics.scoring import compare
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.text.reading import read_lines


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
    outputs = [wmt22(f"systems/{name}")[:150] for name in ("Online-A", "Online-B", "LT22")]
    references = [wmt22("reference-A")[:150]]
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
