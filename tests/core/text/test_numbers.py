import random
from dataclasses import asdict
from decimal import Decimal
from types import SimpleNamespace

import pytest
from babel.numbers import format_decimal, get_group_symbol, parse_decimal

from mtfarm.core.io.host import Host
from mtfarm.core.systems.base import Task, Translated
from mtfarm.core.systems.combination import Combination
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.number_habits import number_habits
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence, segment
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.numbers import is_numeral, localized, with_whole_numbers
from mtfarm.core.translate.pipeline import translate_lines

EN_DE = TextRules("en", "de")


def finished(source, target, rules=EN_DE):
    result = localized(source, target, rules)
    assert localized(source, result, rules) == result
    return result


def cases(text):
    return [line.strip() for line in text.strip().splitlines()]


def sides(case):
    """Return both readings of `Take ‹1,500|1.500› mg`."""
    pieces = [piece.split("|") for piece in case.replace("›", "‹").split("‹")]
    return ["".join(piece[side] for piece in pieces) for side in (0, -1)]


@pytest.mark.parametrize(
    "case",
    cases("""
    Sales rose by ‹3.5|3,5› percent to ‹12,000|12.000› units, or 12000.
    Take ‹1,500|1.500› mg a day.
    ‹1,250.50|1.250,50›
    ‹4.99|4,99›
    It is $‹4.99|4,99›, $‹1.50|1,50›, $‹1,500|1.500›, ‹4.99|4,99›€ or EUR‹3.50|3,50›.
    It is ‹1.5|1,5›x faster with ‹2.5|2,5›GB and a ‹3.5|3,5›-inch disk.
    It rose by ‹3.5|3,5›, from ‹1.2|1,2› to ‹4.7|4,7›.
    Weight ‹1.5|1,5›-‹2.5|2,5› kg at -‹3.5|3,5› °C, ‹1.2|1,2› x ‹2.4|2,4› m
    In Germany ‹1.5|1,5› billion were spent.
    ‹2.5|2,5› Million People Flee
    Release ‹2.5|2,5› ml of it.
    Rated ‹4.5|4,5› stars (p < ‹0.05|0,05›, n=‹1,200|1.200›).
    Rating: ‹4.5|4,5›/5
    A magnitude ‹6.5|6,5› earthquake
    Pi is about ‹3.14159|3,14159› and it has ‹6.02|6,02›e23 atoms.
    I said no. ‹1,500|1.500› came, and it closed at ‹1.08|1,08› after ‹1.30|1,30› hours.
    Pay RM‹1,250|1.250› for a dose(‹1,250|1.250› mg) or _‹2.5|2,5› kg_.
    Density ‹1.250|1,250›
    The scale is 1:‹50,000|50.000›.
    Python 3.12 needs ‹2.5|2,5› GB.
    Python 3.5 is ‹3.5|3,5› times as fast.
    Version 2.5 and ‹1.5|1,5› kg
    Add <b>‹2.5|2,5›</b>&nbsp;kg to `x = 1,500` at https://a.org/1.5/?n=1,500
    Take 2 ‹500.5|500,5› mg tablets.
    It cost ‹12 000.50|12.000,50› euros.
    1. Add ‹1.5|1,5›, ‹2.5|2,5› or ‹3.5|3,5› cups.
    The meeting starts at ‹3:30 p.m|15:30›.
    At ‹3:30 p.m.|15:30› we meet, and at ‹5 pm|17:00› we leave.
    It ends at ‹12 a.m|0:00›. Lunch is at ‹12 p.m.|12:00› Monday.
    Open ‹9 AM|9:00› to ‹10.30pm|22:30›
    Open ‹3:30|15:30›–‹4:30 p.m.|16:30›, ‹11|11:00›-‹1 pm|13:00› and from ‹6|18:00› to ‹8 pm|20:00›
    Shows at ‹1:30|13:30›, ‹3:30|15:30› and ‹5:30 p.m.|17:30› daily
    On May 3 - ‹5 pm|17:00›
    """),
)
def test_a_copy_is_written_as_in_german(case):
    source, expected = sides(case)
    assert finished(source, source) == expected


@pytest.mark.parametrize(
    "line",
    cases("""
    Python 3.12 listens on 10.0.0.1 and 192.168.100.200.
    Python 3.12 drops support for 3.7, 3.8 and 3.9.
    Get version 2.5, v1.2, 1.2.3, 3.12rc1, 2.x or 3.1.x.
    See Section 3.2, Fig. 1.2, Art. 5.1, § 4.2, Sections 3.1–3.4 and Table 2.1.
    It has HTTP/1.1, USB 3.0, GPT-3.5, iOS 17.1, IEEE 802.11g and Acme 2.5.
    It needs OS X 10.5, gcc 4.8 and Linux >= 2.6.
    Upgrade from 2.4 to 2.5 today.
    The version number is 2.5.
    New in 3.8. Prior to 3.5, C++ 14.0 and 2.1's table C.1.2
    Call f('d', 2.4) at 16:49:45,896.
    Version <b>2.5</b> of {app} 1.2
    3.2 Results
    2.1 Days off
    1.2. Open the box
    Call 555.123.4567 on 03/04/2025, 03.04.2025 or 2025-03-04 at 10.30 or 15:30.
    Open from 9.30 to 17.00.
    We are at 48.8584, 2.2945, or 48.858° N, or the point (1.5, 2.5).
    Count 1,2,3 or [100,200] in rgb(255,255,255).
    Patent No. 5,123,456 has doi 10.1000/182.
    See 3.2 and (2.1), or dial 1-800-555.1234.
    His lap took 1:23.45.
    The digit ٣ is three.
    """),
)
def test_labels_are_copied(line):
    assert localized(line, line, EN_DE) == line


@pytest.mark.parametrize(
    ("langs", "case"),
    [
        ("en fr", "‹1,234,567.50|1\u202f234\u202f567,50› kg"),
        ("en de-CH", f"‹1,250.50|1{get_group_symbol('de_CH')}250.50› kg"),
        ("en hi", "‹12,345,678|1,23,45,678› kg"),
        ("en-IN de", "Rs.‹1,23,456.50|123.456,50›"),
        ("en es", "‹1,500|1500› or ‹15,000.5|15.000,5› kg"),
        ("en pl", "‹1,500|1500› or ‹15,000|15\xa0000› kg"),
        ("en es-MX", "1,500.5 kg at 3:30 p.m."),
        ("en pt-BR", "‹1,500.5|1.500,5› kg"),
        ("en fi", "At ‹3:30 pm|15.30›"),
        ("en de-US", "‹1,500|1.500› kg"),
        ("en tlh", "1,500 kg"),
        ("de en", "‹1.500|1,500› Leute, ‹3,5|3.5› Äpfel, ‹1,250|1.250› kg, ‹12 000|12,000› Euro"),
        ("de en", "In der Tabelle ‹1.500|1,500› Zeilen und ‹1.000.000.000|1,000,000,000› Zellen"),
        ("de en", "Am 3.5. um 15.30 Uhr, 5 am Tag, Seiten 1,2 und 192.168.100.200, Version 1.100"),
        ("de en", "Eine Zahlung von $96,000"),
        ("fr de", "‹12 000,5|12.000,5› kg"),
        ("ro en", "Unul din ‹1.234|1,234›"),
        ("de en", "Ruf 0800 100 200 an"),
        ("de fr", "Plus ‹3.5|3,5› Prozent"),
        ("de-CH en", "‹1’250.50|1,250.50› Franken"),
        ("de-CH de", "‹2.5|2,5› Kilometer um 15.30 Uhr"),
        ("fr en", "‹1\u202f500,25|1,500.25› € au +33 612 345 678"),
        ("pt-BR en", "Lei 8.666/93 e 123.456.789-09"),
        ("es en", "12,000 personas y ‹1,125|1.125› kg"),
        ("ar en", "‹١٬٥٠٠٫٥|1,500.5› في ‹٢٠٢٤|2024›"),
        ("ar fa", "٣٫٥"),
        ("hi de", "‹१,५००|1.500› लोग"),
        ("ja de", "バージョン2.5は‹３．５|3,5›倍、第3.2節は‹1,500|1.500›円"),
        ("zh fr", "增长了‹3.5|3,5›，见图1.2"),
    ],
)
def test_other_locales(langs, case):
    source, expected = sides(case)
    assert finished(source, source, TextRules(*langs.split())) == expected


@pytest.mark.parametrize(
    ("source", "case"),
    [
        ("It is 1,500.50 euros", "‹1.500.50|1.500,50› Euro"),
        ("It is 1,500.50 euros", "‹1,500,50|1.500,50› Euro"),
        ("It is 1500 euros", "‹1,500|1500› Euro"),
        ("12,000 or 1,500 or 2,500", "12 000 oder 1500 oder 2.500"),
        ("In week 12, 100.5 kg", "In Woche 12 ‹100.5|100,5› kg"),
        ("1,500 mg in 1.500 l", "In ‹1.500|1,500› l sind ‹1,500|1.500› mg"),
        ("Python 3.5 takes 3.5 hours", "‹3.5|3,5› Stunden braucht Python 3.5"),
        ("USB 3.0 at 10.0.0.1", "USB ‹3,0|3.0› bei ‹10,0,0,1|10.0.0.1›"),
        ("It is 3.5 kg", "Es sind 35 oder 4.5 kg"),
        ("At 3:30 p.m.", "Um ‹3:30|15:30› Uhr."),
        ("At 3:30 p.m.", "Um ‹3.30|15.30› Uhr."),
        ("At 3:30 p.m.", "Um 15.30 Uhr."),
        ("At 3:30 p.m.", "Um 3:30 Uhr nachmittags."),
        ("At 3:30 p.m.", "Um ‹3:30 p.m|15:30› geht es los."),
        ("At 3:30 p.m., eat cake", "Um ‹3:30 p.m.|15:30› Kuchen essen"),
        ("At 3:30 p.m., we go.", "Wir gehen um ‹3:30 p.m.|15:30›."),
        ("At 5 p.m.", "Um ‹5 p.m|17:00 ›Kuchen."),
        ("At 5 p.m.", "Um ‹5 p.m.|17› Uhr."),
        ("At 5 pm on Monday", "Um ‹5|17:00› am Montag"),
        ("5 men at 5 p.m.", "5 Männer um 17 Uhr."),
        ("5 men at 5 p.m.", "Um ‹5|17› Uhr 5 Männer."),
        ("From 9 a.m. to 9 p.m.", "Von 9 bis ‹9|21› Uhr."),
        ("From 3 to 5 p.m.", "Von ‹3|15:00› bis ‹5 p.m|17:00›."),
        ("At 12 a.m.", "Um ‹12|0› Uhr."),
        ("At <b>3:30</b>&nbsp;pm", "Um <b>‹3:30|15:30›</b> Uhr"),
        ("At 12 a.m.", "Um 24 Uhr."),
    ],
)
def test_what_a_model_wrote_is_mended_or_left(source, case):
    target, expected = sides(case)
    assert finished(source, target) == expected


def test_a_twelve_hour_target_keeps_the_half_of_the_day():
    rules = TextRules("en", "es-MX")
    assert finished("At 3:30 p.m.", "A las 3:30.", rules) == "A las 3:30 p.m."
    assert finished("At 3:30 p.m.", "A las 3:30 p.m ya.", rules) == "A las 3:30 p.m. ya."
    assert finished("At 3:30 p.m., go.", "Ve a las 3:30 p.m..", rules) == "Ve a las 3:30 p.m."
    assert finished("At 3:30 p.m.", "A las 3:30 de la tarde.", rules) == "A las 3:30 de la tarde."


def test_patterns_and_verbatim_text_are_left():
    line = "Lot 1,500 has 2,500 kg"
    rules = TextRules("en", "de", patterns=(r"(?<=Lot )[\d,]+",))
    assert localized(line, line, rules) == "Lot 1,500 has 2.500 kg"
    assert localized(line, line, TextRules("en", "de", tokenized=True)) == line


def test_a_reader_of_the_target_locale_gets_the_value():
    chance = random.Random(0)
    tags = ["en", "en-IN", "de", "fr", "es-ES", "es-MX", "pt-BR", "pl", "ru", "ja"]
    for _ in range(500):
        langs, places = chance.sample(tags, 2), chance.randrange(5)
        value = Decimal(chance.randrange(10 ** chance.randint(1, 11))).scaleb(-places)
        ours, theirs = (lang.replace("-", "_") for lang in langs)
        line = format_decimal(value, locale=ours, decimal_quantization=False) + " kg"
        written = finished(line, line, TextRules(*langs)).removesuffix(" kg")
        assert parse_decimal(written, theirs) == value, (line, langs)
        assert [*filter(str.isdigit, written)] == [*filter(str.isdigit, line)]


@pytest.mark.parametrize("unit", ["1.5 kg, ", "3-5 pm ", "1,", "1 000 ", "9" * 8, "1 \t      "])
def test_a_long_line_is_no_harder(unit):
    line = f"1,500 kg at 5 pm: {unit * 2000}"
    assert localized(line, line, EN_DE).startswith("1.500 kg at 17:00: ")


@pytest.mark.parametrize(
    ("lang", "line", "text", "spans"),
    [
        ("en", "Come at 3:30 p.m.", "Come at _.", ["3:30 p.m"]),
        ("en", "At 5 p.m. on 3 May, or 9am", "At _ on _ May, or _", ["5 p.m.", "3", "9am"]),
        ("en", "It has 2.5GB for 2 500 men", "It has _ for _ _ men", ["2.5GB", "2", "500"]),
        ("fr", "Voici 12 000,5 kg", "Voici _ kg", ["12 000,5"]),
        ("de-CH", "Um 5 am Tag 1'500 kg", "Um _ am Tag _ kg", ["5", "1'500"]),
    ],
)
def test_all_of_a_value_is_one_span(lang, line, text, spans):
    rules = TextRules(lang, "it")
    (sentence,) = [part for part in segment(line, rules, bool) if isinstance(part, Sentence)]
    whole = with_whole_numbers(sentence, rules)
    assert (whole.text.translate(dict.fromkeys(map(ord, MARKS), "_")), [*whole.spans]) == (
        text,
        spans,
    )
    assert all(map(is_numeral, spans)) and not is_numeral("12345AB")


@pytest.mark.parametrize("carries", Carries)
def test_every_kind_of_engine_gets_its_numbers_localized(carries):
    engine = SimpleNamespace(
        carries=carries,
        fits=bool,
        translate=lambda texts, nbest, **_: [[Hypothesis(text, 0.0, {})] for text in texts],
    )
    lines = ["Eat at 5pm", "Get 2.5GB", "Take 1,500 mg at 3:30 p.m.", "1,250.50"]
    found = [line.hypotheses[0].text for line in translate_lines(engine, lines, EN_DE)]
    assert found == ["Eat at 17:00", "Get 2,5GB", "Take 1.500 mg at 15:30.", "1.250,50"]


def test_a_vote_cannot_undo_it():
    class Splicing(Combination):
        def voting(self, nbest, runtime):
            return lambda source, votes: [Hypothesis("Um 3:30 Uhr: 1,500 mg", 0.0, {})]

    system = Splicing({"convention": asdict(Convention("en", "de"))})
    member = Translated([[Hypothesis("Gegen 3:30 Uhr nachmittags: 1.500 mg", 0.0, {})]])
    found = system.step(Task(["At 3:30 p.m.: 1,500 mg"]), [member], SimpleNamespace(host=Host()))
    assert found.lists[0][0].text == "Um 15:30 Uhr: 1.500 mg"


def habits(source, target, count=10, langs=("en", "es")):
    return number_habits([(source.format(n), target.format(n)) for n in range(1, count)], langs)


def test_a_corpus_shows_its_habits():
    found = habits("{0}.5 kg, 1{0},000 m, {0},500 m, {0} pm", "{0}.5 kg, 1{0} 000, {0} 500, {0} pm")
    assert found == {
        "source_decimal_sign": ".",
        "decimal_sign": ".",
        "group_sign": "\xa0",
        "grouped_digits": 4,
        "clock": 12,
    }
    line = "1,500.5 kg at 5 pm"
    assert finished(line, line, TextRules("en", "es", **found)) == "1\xa0500.5 kg at 5 pm"
    assert habits("At 0{}:30", "") == habits("Python 3.{}", "Python 3.{}") == {}
    assert habits("{}.5 kg", "{}.5 kg", count=5) == habits("2.5 kg", "2.5 kg") == {}


def test_a_corpus_shows_how_to_read_its_source():
    rules = TextRules("en", "ja", **habits("{},5 kg", "{}.5 kg", langs=("en", "ja")))
    assert finished(line := "1,125 kg, 1,500 kg", line, rules) == "1.125 kg, 1,500 kg"


def test_no_habit_makes_one_sign_both_decimal_and_group():
    assert habits("1{},000 kg", "1{},000 kg", langs=("en", "de")) == {}
    line = "15,000 kg"
    assert finished(line, line, TextRules("en", "de", group_sign=",")) == "15.000 kg"
    assert finished(line, line, TextRules("en", "de", decimal_sign=".")) == "15\xa0000 kg"
