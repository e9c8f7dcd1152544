import math
from pathlib import Path

import pytest

import mtfarm
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.translate.moses_nbest import read_nbest

LECTURE = Path(__file__).parents[2] / "examples/lecture.grammar"


def test_the_lectures_grammar(warm, write, tmp_path):
    system = warm.import_grammar(LECTURE, langs=("en", "zh"))
    warm.translate(system, ["the strong north wind"], nbest=4).save_nbest(tmp_path / "list")
    (found,) = read_nbest(tmp_path / "list")
    expected = {"呼啸 北 风": 0.016, "北 风 呼啸": 0.008, "呼啸 风 北": 0.008, "风 北 呼啸": 0.004}
    assert {h.text: math.exp(h.score + 50) for h in found} == pytest.approx(expected, rel=1e-4)

    text = warm.add_text(write("zh", "北 风 呼啸\n南 风 呼啸\n" * 2), lang="zh", tokenized=True)
    with pytest.warns(UserWarning, match="discounts"):
        fluent = warm.import_grammar(LECTURE, langs=("en", "zh"), lms=warm.train_lm(text)).wait()
    fluent.save_tree("the strong north wind", tmp_path / "tree")
    assert list(read_lines(tmp_path / "tree")) == [
        "[S] ||| [NP,1] ||| [NP,1]",
        "  [NP] ||| [DT,1] [NPB,2] ||| [DT,1] [NPB,2]",
        "    [DT] ||| the ||| ",
        "    [NPB] ||| [JJ,1] [NPB,2] ||| [NPB,2] [JJ,1]",
        "      [JJ] ||| strong ||| 呼啸",
        "      [NPB] ||| [JJ,1] [NPB,2] ||| [JJ,1] [NPB,2]",
        "        [JJ] ||| north ||| 北",
        "        [NPB] ||| [NN,1] ||| [NN,1]",
        "          [NN] ||| wind ||| 风",
    ]
    fluent.save(tmp_path / "saved")
    again = warm.import_model(tmp_path / "saved", langs=("en", "zh"))
    assert warm.translate(again, ["the strong north wind", "the rain"]).lines() == [
        "北 风 呼啸",
        "rain",
    ]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("NP -> DT NN", "line 1: a rule looks like"),
        ("[A] ||| a [A,1] ||| b", "once in the source and once in the target"),
        ("[A] ||| [A,1] [A,2] [A,3] ||| [1] [2] [3]", "more than two gaps"),
        ("[A] ||| a ||| b ||| -2.5", "'-2.5' is not a probability"),
        ("[A] ||| a ||| b ||| 1\n[A] ||| c ||| d ||| 1 1", "line 2: it needs 1 probabilities"),
        ("[A] ||| a ||| b ||| 1 ||| 0-1", "is not a link"),
        ("[A] ||| [B,1] ||| [1]\n[B] ||| [A,1] ||| x [1]", "in a circle"),
        ("[S] ||| a ||| [NP] b", "needs a number"),
        ("[S] ||| [X, 1] a ||| b", "once in the source and once in the target"),
        ("[S] ||| a ||| b ||| 7.3", "not a probability"),
        ("# nothing", "has no rules"),
    ],
)
def test_a_bad_grammar_is_refused(warm, write, rules, message):
    with pytest.raises(mtfarm.InputError, match=message):
        warm.import_grammar(write("rules", rules), langs=("de", "en"))


def test_a_trained_system_is_tuned_combined_and_exported(warm, captions, tmp_path):
    train, dev = captions(warm, "train", 3000), captions(warm, "dev", 120)
    untuned = warm.train_hiero(train).with_options(beam=30)
    tuned = warm.tune(untuned, dev, iterations=2)
    both = warm.combine([tuned, warm.train_phrase(train)], dev, method="mbr")
    deaf = untuned.with_options(weights={"lm0": 0})
    scores = [row["bleu"] for row in warm.evaluate([deaf, untuned, tuned, both], dev).rows()]
    assert scores[0] < scores[1] < scores[2] and min(scores[2:]) > 28
    with pytest.raises(mtfarm.InputError, match="'distortion' is not a feature"):
        untuned.with_options(weights={"distortion": 1}).wait()
    tuned.save(tmp_path, format="moses")
    rules = [line.split(" ||| ") for line in read_lines(tmp_path / "rule-table.gz")]
    assert ["[X][X] und [X][X] [X]", "[X][X] and [X][X] [X]", "0-0 1-1 2-2"] in (
        [source, target, links] for source, target, _, links in rules
    )
    assert "[search-algorithm]\n3\n" in (tmp_path / "moses.ini").read_text()


def test_placeholders_tags_and_terms_survive(warm, captions, write, tmp_path):
    system = warm.train_hiero(captions(warm, "train", 3000, tokenized=False))
    guided = system.with_options(glossary=write("terms.csv", "de,en\nHund,hound dog\n"))
    lines = ["Ein Hund spielt mit {name} im <b>Wasser</b>.", "Ein Mann. " * 3, "Mann " * 240]
    first, second, long = warm.translate(guided, lines).lines()
    assert all(part in first for part in ("hound dog", "{name}", "water</b>")), first
    assert second.strip() == "A man. A man. A man." and long.count("man") > 200
    system.save_tree('Ein Mann sagt "{name}".', tmp_path / "tree.dot")
    assert "{name}" in (drawn := (tmp_path / "tree.dot").read_text()) and "0 -> 1" in drawn
