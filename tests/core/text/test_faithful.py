"""What comes through engines that misbehave, that lack characters, or that are a user's tools."""

import random
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.systems.base import Task, Translated
from mtfarm.core.systems.mbr import MbrSystem
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.patterns import check_patterns
from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.check import Check
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.whole_lines import translate_whole

RULES = TextRules("en", "de")
WORDS = ["the", "dog", "runs", "over", "green", "hills", "quickly", "today"]

#: What a source may hold, and what its German translation must then hold.
CODES = ["%s", "%ls", "%(name)s", "{0}", "{{user}}", "%<name>s", "%L1", "$t(a.b)", "#cats", "@anna"]
CODES += [":cake:", "https://example.org/a?b=1", "`x = 1`", "<br/>", "10.0.0.1", "--dry-run"]
PROTECTED = {code: code for code in CODES} | {
    "1,500 mg": r"(?=.*1\.500)(?=.*mg)",
    "3.5 kg": "(?=.*3,5)(?=.*kg)",
    "50 µg": "(?=.*50)(?=.*µg)",
    "¥800": "(?=.*¥)(?=.*800)",
    "½": "½",
    "3:30 p.m.": "15:30|3:30 p",
    "出口": "出口",
}


class Scripted:
    """Gives `answer(sentence)`, one text or several. It reads only the characters in `alphabet`."""

    def __init__(self, answer, carries=Carries.NOTHING, alphabet=None):
        self.answer, self.carries, self.alphabet, self.asked = answer, carries, alphabet, []

    def fits(self, sentence):
        return True

    def lacks(self, character):
        return bool(self.alphabet) and not re.match(self.alphabet, character)

    def with_all_letters(self):
        return self

    def translate(self, sentences, nbest, pairs):
        self.asked += sentences
        read = ("".join(c for c in s if c in MARKS or not self.lacks(c)) for s in sentences)
        lists = ([a] if isinstance(a, str) else a for a in map(self.answer, read))
        return [[Hypothesis(t, -n, {}) for n, t in enumerate(texts[:nbest])] for texts in lists]


def translate(engine, line, rules=RULES):
    return translate_lines(engine, [line], rules)[0].hypotheses[0].text


def misbehaving(chance):
    """Drops, doubles, moves, cuts and recases words, changes digits, and invents markup."""
    faults = [
        lambda word: "",
        lambda word: f"{word} {word}",
        lambda word: word[: len(word) // 2],
        lambda word: " ".join(word),
        lambda word: word.upper(),
        lambda word: re.sub(r"\d", "7", word),
        lambda word: re.sub(r"\W", "", word),
        lambda word: f"{word} {chance.choice(['%d', '</b>', '{1}', MARKS[3], 'X2', '12'])}",
    ]

    def answer(sentence):
        words = [
            chance.choice(faults)(w) if chance.random() < 0.15 else w for w in sentence.split()
        ]
        if chance.random() < 0.3:
            chance.shuffle(words)
        return " ".join(["Wort", *words])

    return answer


def random_line(chance):
    """Returns a line, and the patterns that its translation must have."""
    pieces = chance.sample(sorted(PROTECTED), chance.randint(1, 4))
    words = [*pieces, *chance.choices(WORDS, k=chance.randint(2, 8))]
    chance.shuffle(words)
    wanted = [re.escape(piece) if piece in CODES else PROTECTED[piece] for piece in pieces]
    if chance.random() < 0.4:
        first, last = sorted(chance.choices(range(len(words)), k=2))
        words[first] = f"<b>{words[first]}"
        words[last] += "</b>"
        wanted.append("<b>.+</b>")
    return f"See {' '.join(words)} now.", wanted


@pytest.mark.parametrize("kind", [*Carries, "tool"])
def test_nothing_protected_is_lost_without_a_fault(kind):
    chance = random.Random(str(kind))
    lines, wanted = zip(*(random_line(chance) for _ in range(400)), strict=True)
    answer = misbehaving(chance)
    if kind == "tool":
        texts = translate_whole(lambda given: list(map(answer, given)), lines, RULES)
    else:
        engine = Scripted(answer, kind, None if kind is Carries.EVERYTHING else "[ -z]")
        texts = [found.hypotheses[0].text for found in translate_lines(engine, lines, RULES)]
    faulty = 0
    for line, text, patterns in zip(lines, texts, wanted, strict=True):
        assert set(text).isdisjoint(MARKS)
        if Check(line, RULES).losses(text):
            faulty += 1
        else:
            assert all(re.search(pattern, text, re.I) for pattern in patterns), (line, text)
        assert all(text.count(code) == line.count(code) for code in CODES), (line, text)
        ElementTree.fromstring(f"<p>{' '.join(re.findall('</?b>', text))}</p>")
    assert faulty < len(lines) / 5, "A fault is the last resort."


@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("Take 50 µg a day.", "Take X1 a day."),
        ("The fee is ¥800.", "The fee is X1."),
        ("Mr. Dvořák lives in Łódź.", "Mr. X1 lives in X2."),
        ("The sign said 出口 in large letters.", "The sign said X1 in large letters."),
        ("A naïve man sold 20 m² of it.", "A naive man sold X1 of it."),
        ("Is it {really} so?", "Is it X1 so."),
        ("It (the dog) runs.", "It X1 the dog X2 runs."),
    ],
)
def test_what_a_vocabulary_lacks_is_carried_through(line, read):
    engine = Scripted(str, alphabet="[a-zA-Z0-9 .,]")
    assert translate(engine, line) == line
    assert engine.asked[0] == read


def test_more_lacking_words_than_there_are_marks_all_come_through():
    line = " and ".join(f"Łuk{letter}" for letter in "abcdefghij" * 5)
    assert translate(Scripted(str, alphabet="[ -z]"), line) == line


def test_a_hypothesis_with_a_wrong_number_gives_way_to_the_next():
    engine = Scripted(lambda _: ["Nimm 15 Tabletten.", "Nimm 150 Tabletten."])
    assert translate(engine, "Take 150 tablets.") == "Nimm 150 Tabletten."


def test_a_number_that_every_hypothesis_changes_is_protected_with_its_unit():
    engine = Scripted(lambda text: "Nimm X1 ein." if "X1" in text else "Nimm 1,5 g ein.")
    assert translate(engine, "Take 1,500 mg.") == "Nimm 1.500 mg ein."


@pytest.mark.parametrize("line", ["Get version {0}.5 now.", "Pay %d,000 now.", "Box X1 has {0}."])
def test_a_name_for_a_span_is_told_from_the_text_beside_it(line):
    engine = Scripted(str)
    assert translate(engine, line, TextRules("en", "en-GB")) == line
    assert len(engine.asked) == 1


def test_a_word_that_ends_like_a_name_for_a_span_is_left_alone():
    for answer in "Le prix 1 de X1.", "Le prix 1 de x 1.":
        engine = Scripted(lambda _, answer=answer: answer)
        assert translate(engine, "The price 1 of %s.", TextRules("en", "fr")) == "Le prix 1 de %s."


def test_a_number_that_is_too_long_for_the_engine_stays_protected():
    engine, line = Scripted(str), f"Take {'1' * 500} now."
    engine.fits = lambda sentence: len(sentence) < 100
    assert translate(engine, line) == line
    assert engine.asked[0] == "Take X1 now."


def test_a_dropped_sentence_is_translated_alone():
    german = {
        "We all went to see the old plan B.": "Wir gingen alle, um den alten Plan B zu sehen.",
        "Nobody liked the way that it was drawn.": "Niemand mochte die Art, wie er gezeichnet war.",
    }
    engine = Scripted(lambda text: next(german[key] for key in german if text.startswith(key)))
    assert translate(engine, " ".join(german)) == " ".join(german.values())


def test_a_combination_that_loses_a_number_takes_a_members_text_but_not_its_features():
    class Careless(MbrSystem):
        def voting(self, nbest, runtime):
            return lambda source, votes: [Hypothesis("Nimm 15 mit.", 0.0, {"words": 3.0})]

    system = Careless({"convention": {"source_lang": "en", "target_lang": "de"}})
    member = Translated([[Hypothesis("Nimm 150 mit.", -1.0, {"words": 3.0, "nmt": -9.0})]])
    ((best,),) = system.step(
        Task(["Take 150 along."]), [member], SimpleNamespace(host=Host())
    ).lists
    assert (best.text, best.features) == ("Nimm 150 mit.", {})


def test_a_users_patterns_are_protected_too():
    patterns = check_patterns(
        [r"ACME-\d+", re.compile(r"\[\[.*?\]\]"), re.compile("wagtail", re.I)]
    )
    rules = TextRules("en", "de", patterns=patterns)
    engine = Scripted(str.upper)
    found = translate(engine, "Ask Wagtail about ACME-12 and [[this. Or that]] now.", rules)
    assert found == "ASK Wagtail ABOUT ACME-12 AND [[this. Or that]] NOW."


@pytest.mark.parametrize("patterns", [["("], [7], [f"a{n}" for n in range(101)]])
def test_a_bad_pattern_is_refused(patterns):
    with pytest.raises(InputError, match=r"regular expression|at most 100"):
        check_patterns(patterns)


def test_the_bare_model_gets_each_line_as_it_is_and_its_answer_stands():
    engine, line = (
        Scripted(lambda _: "Nimm  7 %l s. ", alphabet="[ -z]"),
        "1. TAKE 50 µg %ls. Go <b>on</b>",
    )
    assert translate(engine, line, TextRules("en", "de", bare=True)) == "Nimm  7 %l s. "
    assert engine.asked == [line]


def through_tool(function, line, rules=RULES):
    calls = []

    def tool(lines):
        calls.append(lines)
        return list(map(function, lines))

    return translate_whole(tool, ["", line], rules)[1], calls


def test_a_tool_gets_whole_lines_once_if_it_keeps_what_is_protected():
    line = "1. Open <b>%(name)s</b> at https://a.org/x. Take 1,500 mg."
    expected = "1. OPEN <b>%(name)s</b> AT https://a.org/x. TAKE 1.500 MG."
    assert through_tool(lambda text: text.upper().replace("MG", "mg"), line) == (
        expected.replace("MG", "mg"),
        [[line]],
    )


def test_a_line_that_a_tool_damages_is_given_again_with_names_for_its_spans():
    def damaging(text):
        return text.replace("%ls", "%l s").replace("has", "hat")

    assert through_tool(damaging, "%ls has one.") == (
        "%ls hat one.",
        [["%ls has one."], ["X1 has one."]],
    )
    assert (
        through_tool(damaging, "%ls has one.", TextRules("en", "de", bare=True))[0]
        == "%l s hat one."
    )


def test_a_tool_gets_the_same_words_whatever_the_typography():
    line = "A wo\xadman’s\xa0hat"
    assert through_tool(str.upper, line) == ("A WOMAN'S HAT", [["A woman's hat"]])
    assert through_tool(str, line)[0] == line


def test_a_tool_gets_the_sentences_of_a_plural():
    text, _ = through_tool(str.upper, "{n, plural, one {# page} other {# pages}} gone")
    assert text == "{n, plural, one {# PAGE} other {# PAGES}} GONE"


def test_a_tools_error_on_the_second_try_is_its_own():
    def failing(text):
        if "X1" in text:
            raise OSError("The service is down.")
        return "nichts"

    with pytest.raises(OSError, match="service is down"):
        through_tool(failing, "Open %s now.")
