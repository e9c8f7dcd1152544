import random
from xml.etree import ElementTree

import pytest

from mtfarm.core.text.convention import Convention
from mtfarm.core.text.masking import MARK
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.tag_projection import best_span


class Scripted:
    """Gives `answer(sentence)`, a text and its links, and keeps what it was asked."""

    def __init__(self, answer, carries=Carries.NOTHING):
        self.answer, self.carries, self.asked = answer, carries, []

    def fits(self, sentence):
        return True

    def translate(self, sentences, nbest, pairs):
        self.asked += sentences
        return [[Hypothesis(text, 0.0, {}, links)] for text, links in map(self.answer, sentences)]


def backwards(sentence):
    words = sentence.split()
    return " ".join(words[::-1]), [(n, len(words) - 1 - n) for n in range(len(words))]


def translate(engine, line):
    return translate_lines(engine, [line], Convention("en", "es"))[0].hypotheses[0].text


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("I see the <b>red</b> car.", "Veo el coche <b>rojo</b>."),
        ("I see the red <b>car</b>.", "Veo el <b>coche</b> rojo."),
        ("I see <b>the red car.</b>", "Veo <b>el coche rojo.</b>"),
        ("I see the <b><i>red</i> car</b>.", "Veo el <b>coche <i>rojo</i></b>."),
        ("I see the <b>red</b> <i>car</i>.", "Veo el <i>coche</i> <b>rojo</b>."),
        ("I see the [red car](x.html).", "Veo el [coche rojo](x.html)."),
    ],
)
def test_tags_land_round_the_linked_words(line, expected):
    engine = Scripted(lambda _: ("Veo el coche rojo.", [(1, 0), (2, 1), (3, 3), (4, 2)]))
    assert translate(engine, line) == expected
    assert engine.asked == ["I see the red car."]


def test_a_pretrained_model_sees_names_and_numbers_and_no_marks():
    engine = Scripted(backwards)
    line = "copy 2 of 1,500 files to <b>{target}</b> for %(user)s"
    assert translate(engine, line) == "%(user)s for <b>{target}</b> to files 1500 of 2 copy"
    assert engine.asked[0] == "copy 2 of 1,500 files to X1 for X2"


def test_a_name_is_not_one_that_the_text_has_and_may_come_back_respelled():
    engine = Scripted(lambda _: ("y 1 del X1 por 1.500", []))
    assert translate(engine, "the X1 of {name} for 1,500") == "{name} del X1 por 1.500"
    assert engine.asked == ["the X1 of Y1 for 1,500"]


@pytest.mark.parametrize("carries", [Carries.NOTHING, Carries.PLACEHOLDERS])
def test_any_links_give_whole_and_nested_markup(carries):
    chance = random.Random(0)

    def markup(depth):
        choices = ["dog", "cat,", "{a}", "<br/>", "404", "(old)"] + [None] * 2 * (depth < 3)
        parts = chance.choices(choices, k=chance.randint(1, 3))
        return " ".join(part or f"<t{depth}>{markup(depth + 1)}</t{depth}>" for part in parts)

    def careless(sentence):
        words = [*chance.choices(sentence.split(), k=chance.randint(0, 7)), "word"]
        size = len(sentence.split())
        return " ".join(words), [(chance.randrange(size), n) for n in range(len(words))]

    for _ in range(400):
        text = translate(Scripted(careless, carries), line := f"see {markup(0)}")
        ElementTree.fromstring(f"<p>{text}</p>")
        assert not MARK.search(text)
        assert all(text.count(span) == line.count(span) for span in ("{a}", "<br/>", "<t1>"))


def test_the_best_span_is_that_of_brute_force():
    chance = random.Random(1)
    for _ in range(200):
        gains = [chance.uniform(-1, 1) for _ in range(7)]
        best = max(sum(gains[a:b]) for a in range(8) for b in range(a, 8))
        assert sum(gains[n] for n in best_span(enumerate(gains))) == pytest.approx(best)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("take 15 tablets of 1.5 mg", "mg 1,5 of tablets 15 take"),
        ("take 1.5 tablets of 15 mg", "mg 15 of tablets 1,5 take"),
        ("go <a>home</a><b>about</b>", "<b>about</b> <a>home</a> go"),
        ("drink H<sub>2</sub>O", "H<sub>2</sub>O drink"),
    ],
)
def test_like_numbers_and_tags_that_touch_keep_their_places(line, expected):
    assert translate(Scripted(backwards), line) == expected
