import random
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from mtfarm.core.neural.attention import without_punctuation, word_links
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.masking import MARK
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.tag_placement import best_span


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


def translate(engine, line, langs=("en", "es")):
    return translate_lines(engine, [line], Convention(*langs))[0].hypotheses[0].text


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


GERMAN = {
    "a": "ein", "dog": "Hund", "runs": "läuft", "in": "in", "the": "dem", "park": "Park",
    "two": "zwei", "men": "Männer", "sit": "sitzen", "woman": "Frau", "bike": "Rad", "red": "rot",
    "guitar": "Gitarre", "plays": "spielt", "first": "erste",
}  # fmt: skip


def word_for_word(sentence):
    text = re.sub(r"\w+", lambda word: GERMAN.get(word[0].lower(), word[0]), sentence)
    return text[0].upper() + text[1:], [(n, n) for n in range(len(text.split()))]


@pytest.mark.parametrize("linked", [True, False])
@pytest.mark.parametrize("carries", Carries)
@pytest.mark.parametrize(
    ("line", "sentences", "expected"),
    [
        ("<b><i>A dog</i></b> runs.", ["A dog runs."], "<b><i>Ein Hund</i></b> läuft."),
        (
            "<b><i>A red </i></b><b><i>dog runs.</i></b>",
            ["A red dog runs."],
            "<b><i>Ein rot </i></b><b><i>Hund läuft.</i></b>",
        ),
        ("<b>T</b>wo men sit.", ["Two men sit."], "<b>Z</b>wei Männer sitzen."),
        ("A <b>d</b>og runs.", ["A dog runs."], "Ein <b>H</b>und läuft."),
        ("A <b>d</b><i>og runs</i>.", ["A dog runs."], "Ein <b>H</b><i>und läuft</i>."),
        ("A wo<wbr>man plays.", ["A woman plays."], "Ein Fr<wbr>au spielt."),
        ("A Velona<g1>®</g1> bike.", ["A Velona bike."], "Ein Velona<g1>®</g1> Rad."),
        ("A dog<sup>TM</sup> runs.", ["A dog runs."], "Ein Hund<sup>TM</sup> läuft."),
        ("The CO<sub>2</sub> dog", ["The CO2 dog"], "Dem CO<sub>2</sub> Hund"),
        (
            "A dog runs.<g1>1</g1> Two men sit.<g2><g3>[a]</g3></g2>",
            ["A dog runs.", "Two men sit."],
            "Ein Hund läuft.<g1>1</g1> Zwei Männer sitzen.<g2><g3>[a]</g3></g2>",
        ),
        (
            "A dog runs.<x1/> Two<br/>men sit<a id='n'></a>.",
            ["A dog runs.", "Two men sit."],
            "Ein Hund läuft.<x1/> Zwei<br/>Männer sitzen<a id='n'></a>.",
        ),
        (
            "A <b>dog runs. A bike. Two</b> men sit.",
            ["A dog runs.", "A bike.", "Two men sit."],
            "Ein <b>Hund läuft. Ein Rad. Zwei</b> Männer sitzen.",
        ),
        ("<g1>1.<x2/>A dog</g1>", ["A dog"], "<g1>1.<x2/>Ein Hund</g1>"),
        ('A "<b>dog</b>" <i>"runs"</i>.', ['A "dog" "runs".'], 'Ein "<b>Hund</b>" <i>"läuft"</i>.'),
        ("A ![dog](a.png) runs.", ["A dog runs."], "Ein ![Hund](a.png) läuft."),
    ],
)
def test_tags_leave_the_words_of_the_untagged_text(line, sentences, expected, carries, linked):
    answer = word_for_word if linked else lambda text: (word_for_word(text)[0], None)
    assert translate(engine := Scripted(answer, carries), line) == expected
    assert engine.asked[: len(sentences)] == sentences


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ('<bx id="1"/>', '<ex id="1"/>'),
        ('<bx id="1" rid="7"/>', '<ex id="2" rid="7"/>'),
        ('<sc id="1"/>', '<ec startRef="1"/>'),
        ('<bpt id="1">&lt;b&gt;</bpt>', '<ept id="1">&lt;/b&gt;</ept>'),
        ('<ph id="1">&lt;b&gt;</ph>', '<ph id="2">&lt;/b&gt;</ph>'),
        ('<x id="START_LINK_1"/>', '<x id="CLOSE_LINK"/>'),
    ],
)
def test_separate_start_and_end_codes_enclose_the_same_words(start, end):
    line = f"one {start}two three{end} four five"
    assert translate(Scripted(backwards), line) == f"five four {start}three two{end} one"


def test_a_lone_tag_with_the_place_of_a_word_is_one():
    engine = Scripted(backwards)
    assert translate(engine, "copy <file> to <x1/> now") == "now <x1/> to <file> copy"
    assert engine.asked == ["copy X1 to X2 now"]


def test_an_element_keeps_the_space_that_is_all_it_holds():
    assert "<u> </u>" in translate(Scripted(backwards), "one two<u> </u>three")


def test_a_number_is_one_token_however_its_digits_are_grouped():
    engine = Scripted(lambda _: ("hay 2 700 perros", [(1, 1), (2, 2), (2, 3)]))
    text = translate(engine, "about <b>2\xa0700</b> dogs")
    assert re.sub(r"[\s.]", "", text) == "hay<b>2700</b>perros"


def test_elements_share_a_compound():
    engine = Scripted(lambda _: ("Der Küchentisch", [(0, 0), (1, 1), (2, 1)]))
    assert translate(engine, "The <b>kitchen</b> <i>table</i>") == "Der <b>Küchen</b><i>tisch</i>"


def test_without_links_tags_follow_copies_and_cognates():
    engine = Scripted(lambda _: ("Gestern hat in Berlin die Kommission 12 Tage getagt", None))
    line = "The <b>Commission</b> met for <u>12</u> days in <i>Berlin</i> yesterday"
    expected = "Gestern hat in <i>Berlin</i> die <b>Kommission</b> <u>12</u> Tage getagt"
    assert translate(engine, line) == expected


def test_arguments_inside_tags_keep_their_order():
    text = translate(Scripted(backwards), 'one <a href="%s">two</a> three %d four')
    assert text.index("%s") < text.index("%d")


def test_without_spaces_an_engine_that_carries_tags_places_them():
    engine = Scripted(lambda _: ("\ufdd0犬\ufdd1が走る。", [(0, 0)]), Carries.PLACEHOLDERS)
    assert translate(engine, "A <b>dog</b> runs.<g1>1</g1>", ("en", "ja")) == (
        "<b>犬</b>が走る。<g1>1</g1>"
    )


def test_a_sentence_may_have_more_tags_than_there_are_marks():
    line = " ".join(f"<g{n}>w{n}w</g{n}>" for n in range(60))
    assert translate(Scripted(backwards), line).split() == line.split()[::-1]


def random_markup(chance):
    """Return a text, and the same with elements that start and end at any of its characters."""
    words = ["alpha", "beta,", "gamma", "{a}", "(delta)", "omega. Then", "kappa", "sigma"]
    text = " ".join(["Start", *chance.choices(words, k=chance.randint(1, 9)), "end."])
    places = [n for n in range(len(text) + 1) if not re.match("a?}", text[n:])]
    tagged, opened, done = "", [], 0
    for number, place in enumerate(sorted(chance.choices(places, k=chance.randint(1, 8)))):
        tagged, done = tagged + text[done:place], place
        if opened and chance.random() < 0.5:
            tagged += f"</g{opened.pop()}>"
        else:
            tagged += f"<g{number}>"
            opened.append(number)
    return text, tagged + text[done:] + "".join(f"</g{number}>" for number in reversed(opened))


def test_random_markup_is_copied_with_its_text_and_never_changes_or_loses_words():
    chance = random.Random(2)

    def shuffled(sentence):
        own = random.Random(sentence)
        words = [word if "X" in word else f"{word}{'x' * 9}" for word in sentence.split()]
        own.shuffle(words)
        links = [(own.randrange(len(words)), n) for n in range(len(words))]
        return " ".join(words), own.choice([links, links[::2], None])

    for _ in range(150):
        text, line = random_markup(chance)
        assert translate(Scripted(lambda sentence: (sentence, None)), line) == line
        tree = ElementTree.fromstring(f"<p>{translate(Scripted(shuffled), line)}</p>")
        assert "".join(tree.itertext()) == translate(Scripted(shuffled), text)
        for element in ElementTree.fromstring(f"<p>{line}</p>").iterfind(".//*"):
            ours, theirs = (
                "".join(own.itertext()).strip() for own in (element, tree.find(f".//{element.tag}"))
            )
            assert bool(ours) == bool(theirs), line


def test_a_full_stop_does_not_link_the_last_words():
    """`You can change it now.` is `Sie können es jetzt ändern.`, whose stop attends most."""
    source = ["You", "▁can", "▁change", "▁it", "▁now", ".", ""]
    target = ["Sie", "▁können", "▁es", "▁jetzt", "▁ändern", ".", ""]
    weights = np.eye(7, dtype=np.float32)[[6, 0, 1, 3, 4, 2, 5]]
    weights[5] /= 2
    sides = (without_punctuation([0, 1, 2, 3, 4, 4, -1], pieces) for pieces in (source, target))
    assert word_links(weights, *sides, deep=True) == [(0, 0), (1, 1), (2, 4), (3, 2), (4, 3)]
