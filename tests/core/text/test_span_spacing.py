"""The spaces round spans, and the signs, colours and times that belong with them."""

import random
import re

import pytest

from mtfarm.core.text.capitals import Truecaser
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.check import Check
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.whole_lines import translate_whole


class Engine:
    """Gives `answer(sentence)`, and lacks the characters in `lacking`."""

    def __init__(self, answer, carries, lacking):
        self.answer, self.carries, self.lacking = answer, carries, lacking

    def fits(self, sentence):
        return True

    def lacks(self, character):
        return character in self.lacking

    def with_all_letters(self):
        return self

    def translate(self, sentences, nbest, pairs):
        return [[Hypothesis(self.answer(sentence), 0.0, {})] for sentence in sentences]


def translate(line, answer, carries=Carries.PLACEHOLDERS, lang="de", lacking="½µ™°ŞŁł−±"):
    engine = Engine(answer, carries, lacking)
    return translate_lines(engine, [line], TextRules("en", lang))[0].hypotheses[0].text


@pytest.mark.parametrize(
    ("line", "answer", "lang", "right"),
    [
        ("Add ½ cup.", "Eine ①Tasse.", "de", "Eine ½ Tasse."),
        ("Use 4.7 µF here.", "Nimm ①hier.", "de", "Nimm 4,7 µF hier."),
        ("Look in {folder}.", "Suche in① .", "de", "Suche in {folder}."),
        ("Hello {a} and {b}!", "Hallo ①② !", "de", "Hallo {a} {b}!"),
        ("Is it {a}?", "Est-ce ① ?", "fr", "Est-ce {a} ?"),
        ("She lives in Łomża.", "Sie lebt in.①", "de", "Sie lebt in Łomża."),
        ("Buy Acme™ tools.", "Kaufe Acme ① Geräte.", "de", "Kaufe Acme™ Geräte."),
        ("Size: %dx%d", "Größe: ① x ②", "de", "Größe: %dx%d"),
        ("Wait {n}ms now", "Warte ① Millisekunden", "de", "Warte {n} Millisekunden"),
        ("%d file%s gone", "① Datei ② weg", "de", "%d Datei%s weg"),
        (r"Open it\nand go", "Öffne es ① und geh", "de", r"Öffne es\nund geh"),
        ("Ask Dr&nbsp;Lee", "Frag Doktor ① Lee", "de", "Frag Doktor&nbsp;Lee"),
        ("Open {name}'s page", "Öffne ①s Seite", "de", "Öffne {name}s Seite"),
        ("Go to {city} now", "Mine nüüd ①sse", "et", "Mine nüüd {city}sse"),
        ("Open {name} now", "지금 ①을 여세요", "ko", "지금 {name}을 여세요"),
        ("A {% if x %}big{% endif %} dog", "Ein ② großer ① Hund", "de", None),
    ],
)
def test_a_span_has_the_spaces_of_its_source(line, answer, lang, right):
    marked = answer.translate(dict(zip(map(ord, "①②"), MARKS, strict=False)))
    right = right or "Ein {% if x %}großer{% endif %} Hund"
    assert translate(line, lambda _: marked, lang=lang) == right


def test_a_model_that_reads_names_for_spans_gives_back_their_spaces():
    chance = random.Random(1)
    spans = ["{a}", "{0}", r"\n", "&nbsp;", "{{x}}", "%(n)d", "™"]
    for _ in range(300):
        parts = [chance.choice([chance.choice(spans), "Dog"]) for _ in range(6)]
        line = "The" + "".join(chance.choice(["", " ", ", "]) + part for part in parts) + " runs."
        found = translate(line, lambda text: text.replace("runs", "rennt"), Carries.NOTHING)
        assert found == line.replace("runs", "rennt")


@pytest.mark.parametrize(
    "kept",
    [
        *("-35%", "10–20", "2024-01-15", "+1 (555) 123-4567", "6'2\"", '5"', "37°C", "5–10 µg/kg"),
        *("−40 °F", "±5 µF"),
        *("5 mg/kg", "H2O", "1e-5", "100 EUR", "USD 100"),
    ],
)
def test_a_number_keeps_its_signs_from_a_model_that_copies_only_marks(kept):
    def answer(text):
        return " und ".join(["Es ist", *re.findall(f"[{MARKS}]", text)[::-1]]) + " hier"

    assert kept in translate(f"It is {kept} here", answer)


def test_a_unit_or_a_key_keeps_its_capital_in_a_title():
    truecaser = Truecaser("en", lambda word: 10 * word.islower(), widely_read=False)
    found, _ = truecaser.lowered(f"Press Ctrl+C At {MARKS[0]}°C Or {MARKS[1]} V Today")
    assert found == f"Press ctrl+C at {MARKS[0]}°C or {MARKS[1]} V today"


def test_a_quoted_number_is_no_measure():
    answer = f"Tippe „{MARKS[0]}“ ein"
    assert translate('Type "5" now', lambda _: answer) == "Tippe „5“ ein"


def test_a_copied_name_gets_back_a_capital_that_the_model_lacks():
    found = translate("I met Şahin.", lambda text: text.replace("I met", "Ich traf"))
    assert found == "Ich traf Şahin."


@pytest.mark.parametrize("escape", ["\x1b", r"\033", r"\e"])
def test_a_terminals_colour_stays_on_its_word(escape):
    answers = {"Paint Anna red now": "Male jetzt Anna rot"}
    line = f"Paint {escape}[1m{escape}[31mAnna{escape}[0m red now"
    right = f"Male jetzt {escape}[1m{escape}[31mAnna{escape}[0m rot"
    assert translate(line, answers.get, Carries.NOTHING) == right


@pytest.mark.parametrize(
    ("lang", "answer", "right"),
    [("de", "Im 1. Stock", "Im 1<sup>.</sup> Stock"), ("fr", "Au 1er", "Au 1<sup>er</sup>")],
)
def test_the_ending_of_an_ordinal_is_raised(lang, answer, right):
    assert translate("On the 1<sup>st</sup> floor", lambda _: answer, lang=lang) == right


@pytest.mark.parametrize(
    ("line", "answer", "lang", "right"),
    [
        ("Take .5 mg, not a .45", "Nimm .5 mg, keine .45", "de", "Nimm 0,5 mg, keine .45"),
        ("At 8 o'clock p.m.", "Um 8 Uhr.", "de", "Um 20 Uhr."),
        ("At 5 p.m. We go.", "UM 5 P.M. WIR GEHEN.", "de", "UM 17:00. WIR GEHEN."),
    ],
)
def test_a_tools_number_keeps_its_value(line, answer, lang, right):
    assert translate_whole(lambda _: [answer], [line], TextRules("en", lang)) == [right]


@pytest.mark.parametrize(
    ("source", "lang", "wrong", "right"),
    [
        ("At 5 p.m.", "de", "Um fünf Uhr.", "Um fünf Uhr nachmittags."),
        ("At 5 p.m.", "de", "Um 17 Uhr morgens.", "Um siebzehn Uhr."),
        ("At 5 p.m. tomorrow", "de", "Um 5 Uhr morgens", "Um 17 Uhr morgen"),
        ("At 9 a.m.", "de", "Um 9 Uhr nachmittags.", "Um 9 Uhr vormittags."),
        ("At 3:30 p.m.", "fr", "À 3h30 du matin.", "À 3h30 de l’après-midi."),
        ("At 3:30 p.m.", "ja", "午前3時30分に。", "午後3時半に。"),
        ("Take 5 mg/kg", "de", "Nimm 5 mg/", "Nimm 5 mg pro Kilogramm"),
        ("Take 5 mg/kg", "de", "5 mg nehmen/kg", "5 mg/kg nehmen"),
        ("Pay 100 EUR", "de", "Zahle 100", "Zahle 100 €"),
        ("Open '%s' now", "de", "Öffne '%s jetzt", "Öffne ‚%s‘ jetzt"),
        ("The 1<sup>st</sup>", "de", "Der 1.<sup></sup>", "Der 1<sup>.</sup>"),
        ("Say Привет", "de", "SAG", "SAG ПРИВЕТ"),
    ],
)
def test_what_cannot_be_mended_is_a_fault(source, lang, wrong, right):
    check = Check(source, TextRules("en", lang))
    assert check.faults(wrong)
    assert not check.faults(right)
