"""Plurals, selects and choices within a line."""

import random
import re
from collections import Counter
from decimal import Decimal

import pytest
from babel import Locale

from mtfarm.core.documents.formats import open_document
from mtfarm.core.messages.expansion import ExpandedLines, expand
from mtfarm.core.messages.samples import Slot, with_samples
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.plural_rules import categories, usual_plural_forms
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.token_ids import encode_pairs
from mtfarm.core.text.training_pairs import training_pairs
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.whole_lines import translate_whole

FILES = "{n, plural, one {# file} other {# files}}"
RUSSIAN = {"one": "файл", "few": "файла", "many": "файлов", "other": "файла"}


def russian(line):
    """Inflects `file` by the numeral before it, as a good model would."""

    def inflected(found):
        return (
            f"{found[1].replace('.', ',')} {RUSSIAN[Locale('ru').plural_form(Decimal(found[1]))]}"
        )

    return re.sub(r"(?<![\d{X])(\d[\d.]*) files?", inflected, line).replace("You have", "У вас")


def translated(line, answer=str.upper, lang="de", source="en"):
    batch = ExpandedLines([line], TextRules(source, lang))
    return batch.assemble(list(map(answer, batch.lines)))[0]


def asked(line, lang="de", **rules):
    return ExpandedLines([line], TextRules("en", lang, **rules)).lines


class Engine:
    carries = Carries.NOTHING

    def __init__(self, answer):
        self.answer = answer

    def fits(self, sentence):
        return True

    def translate(self, sentences, nbest, pairs):
        return [[Hypothesis(self.answer(text), -1.0, {"sentences": 1})] for text in sentences]


def test_each_category_of_the_target_gets_its_form():
    line = "You have {n, plural, =0 {nothing} one {# file} other {# files}}."
    [_, result, _] = translate_lines(Engine(russian), ["a", line, "b"], TextRules("en", "ru"), 3)
    forms = " ".join(f"{name} {{# {word}}}" for name, word in RUSSIAN.items())
    text = f"У вас {{n, plural, =0 {{nothing}} {forms}}}."
    assert result.hypotheses == [Hypothesis(text, -5.0, {"sentences": 5})]


def test_a_branch_is_a_whole_sentence_with_a_sample_that_it_lacks():
    assert asked(f"{{user}} moved {FILES} in 5 s") == [
        *("{0} moved 1 file in 5 s", "{0} moved {1} file in 5 s"),
        *("{0} moved 2 files in 5 s", "{0} moved {1} files in 5 s"),
    ]
    assert "21 files" in asked("{n, plural, one {a file} other {# files}}", "ru")
    assert "1,5 Dateien" in expand("{n, plural, other {# Dateien}}", TextRules("de", "ru")).lines


@pytest.mark.parametrize(
    ("line", "lang", "expected"),
    [
        (f"See {FILES} now.", "ja", "SEE {n, plural, other {# FILES}} NOW."),
        (FILES, "fr", "{n, plural, one {# FILE} many {# FILES} other {# FILES}}"),
        ("{n,plural,=1{a} other{# b}}", "de", "{n,plural,=1{A} other{# B}}"),
        ("{n, plural, other {# b}}", "de", "{n, plural, other {# B}}"),
        ("{n, plural, zero {a} other {b}}", "ja", "{n, plural, zero {A} other {B}}"),
        (
            "{n, plural, one {a file} other {# files}}",
            "ru",
            "{n, plural, one {# FILES} few {# FILES} many {# FILES} other {# FILES}}",
        ),
        (
            "Your {n, selectordinal, one {#st} two {#nd} few {#rd} other {#th}} cat",
            "fr",
            "YOUR {n, selectordinal, one {#ST} other {#TH}} CAT",
        ),
        (
            "There {n, plural, one {is} other {are}} {n, plural, one {# cat} other {# cats}}.",
            "de",
            "THERE {n, plural, one {IS # CAT} other {ARE # CATS}}.",
        ),
        (
            f"{FILES} in {{m, plural, one {{# box}} other {{# boxes}}}} here",
            "de",
            "{n, plural, one {# FILE} other {# FILES}} IN {m, plural, one {# BOX} other {# BOXES}}"
            " HERE",
        ),
        (
            "It''s {n, plural, other {'#'# of '{all}'}}",
            "de",
            "IT''S {n, plural, other {'#'# OF '{all}'}}",
        ),
        (
            "There {0,choice,0#are no files|1#isn''t one|1<aren''''t {0,number,integer}} in {1}.",
            "ru",
            "THERE {0,choice,0#ARE NO FILES|1#ISN''T ONE|1<AREN''''T {0,number,integer}} IN {1}.",
        ),
        ("An apple|:count apples", "pl", "AN APPLE|:count APPLES|:count APPLES"),
        ("An apple|:count apples", "tr", ":count APPLES"),
        ("{0} none|[1,*] :count more", "ru", "{0} NONE|[1,*] :count MORE"),
        (
            "Go { $n -> [0] no [one] a cat *[other] { $n } cats }",
            "cs",
            "GO { $n -> [0] NO [one] A CAT [few] { $n } CATS [many] { $n } CATS"
            " *[other] { $n } CATS }",
        ),
    ],
)
def test_only_the_words_and_the_categories_change(line, lang, expected):
    assert translated(line, lang=lang) == expected


@pytest.mark.parametrize(
    "line",
    [
        *("{n, plural, one {# file}}", "{n, plural, one {a} other {b}", f"{FILES} }}"),
        *("{n, plural, some {a} other {b}}", "{n, plural, other {a} other {b}}", "{n, select, }"),
        *("{0,choice,a|b}", "{0,choice,0#it's|1#b}", f"Write `{FILES}` here", "Home|About"),
        *("{0} files|{1} folders", "a | :count b", "a|b|:count c", "{ $n -> [one] a }"),
        "{a, select, other {" * 7 + "deep" + "}}" * 7,
        " ".join([FILES] * 101),
        "{n, plural, other {" * 6 + "so many" + "}}" * 6,
    ],
)
def test_what_is_malformed_or_unbounded_is_an_ordinary_line(line):
    assert asked(line, "ar") == [line]


def test_the_rules_may_rule_it_out():
    assert asked(FILES, bare=True) == asked(FILES, patterns=(r"\{.*\}",)) == [FILES]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("eine Datei", "# FILE"),
        ("1 von 1 Datei", "# FILE"),
        ("1,5 Dateien", "# FILE"),
        ("Datei: ١.", "Datei: #."),
        ("l'1 {x} #", "l''# '{x}' '#'"),
    ],
)
def test_a_sample_becomes_the_count_again_or_is_not_used(answer, expected):
    found = translated(FILES, lambda line: answer if line == "1 file" else line.upper())
    assert found == f"{{n, plural, one {{{expected}}} other {{# FILES}}}}"


def test_a_lone_branch_keeps_its_sentence():
    found = translated(f"See {FILES} now", lambda _: "今5個を見る", "ja")
    assert found == "{n, plural, other {今#個を見る}}"


def test_a_tool_gets_sentences_too():
    found = translate_whole(
        lambda lines: list(map(russian, lines)), ["", FILES], TextRules("en", "ru")
    )
    forms = " ".join(f"{name} {{# {word}}}" for name, word in RUSSIAN.items())
    assert found == ["", f"{{n, plural, {forms}}}"]


def test_a_lost_placeholder_gives_no_message():
    assert translated(FILES, lambda _: "Dateien") is None


def test_samples_survive_grouping_and_touch_no_other_number():
    sampled = with_samples("%d files", [Slot([(0, 2)], [1_000_000])], "en")
    assert sampled.restore("1\u202f000\u202f000 de fichiers") == "%d de fichiers"
    assert with_samples("%d.7 files", [Slot([(0, 2)], [5])], "en") is None


def test_a_pair_of_tags_is_never_left_half_in_a_branch():
    def answer(line):
        return line.replace("</b> now", " jetzt</b>") if "files" in line else line

    expected = "{n, plural, one {<b># file</b> now} other {<b># files jetzt</b>}}"
    assert translated(f"<b>{FILES}</b> now", answer) == expected


def test_many_selectors_are_translated_apart():
    plurals = [FILES.replace("{n", f"{{n{number}") for number in range(12)]
    for gap in " and ", ". Then ":
        assert len(asked(gap.join(plurals), "ar")) < 40
        expected = gap.upper().join(plurals).replace("file", "FILE").replace("Es", "ES")
        assert translated(gap.join(plurals)) == expected


def formatted(message, values, count=None):
    """Return the text of an ICU message in English, and what follows the brace that closes it."""
    text = ""
    while message and message[0] != "}":
        if found := re.match(r"''|'([{}%s](?:[^']|'')*)'" % ("#" * (count is not None)), message):
            text += (found[1] or "''").replace("''", "'")
        elif found := re.match(r"\{(\w+), (plural|select),(?: offset:(\d))?", message):
            value, branches, message = values[found[1]], {}, message[found.end() :]
            less = value - int(found[3] or 0) if found[2] == "plural" else None
            while key := re.match(r" (\S+) \{", message):
                branches[key[1]], message = formatted(message[key.end() :], values, less)
            keys = [f"={value}", "one" if less == 1 else value, "other"]
            text, message = text + next(branches[k] for k in keys if k in branches), message[1:]
            continue
        elif found := re.match(r"\{(\w+)(?:, number)?\}", message):
            text += str(values[found[1]])
        else:
            found = re.match(".", message)
            text += str(count) if found[0] == "#" and count is not None else found[0]
        message = message[found.end() :]
    return text, message[1:]


def random_message(rng, depth=0, plural=False):
    def branches(keys, plural):
        return "".join(f" {key} {{{random_message(rng, depth + 1, plural)}}}" for key in keys)

    pieces = []
    for _ in range(rng.randint(1, 3)):
        if depth < 2 and rng.random() < 0.5 / (depth + 1):
            keys = [*rng.sample(["=0", "=1", "one"], rng.randint(0, 2)), "other"]
            head = f"{rng.choice('nm')}, plural,{rng.choice(['', ' offset:1'])}"
            select = f"{{g, select,{branches(['he', 'other'], False)}}}"
            pieces.append(rng.choice([f"{{{head}{branches(keys, True)}}}", select]))
        else:
            pieces.append(rng.choice(["cat", "it''s", "'{x}'", "{n}", "dog", *"##"[: 2 * plural]]))
    return " ".join(pieces)


@pytest.mark.parametrize("seed", range(4))
def test_a_message_formats_as_the_translation_of_what_it_formatted(seed):
    def backwards(text):
        return " ".join(text.split()[::-1]).replace("cat", "l'chat")

    rng = random.Random(seed)
    for _ in range(25):
        message = f"go {random_message(rng)} {FILES}"
        assert translated(message, str) == message
        result = translated(message, backwards)
        for n, m, g in (0, 1, "he"), (1, 2, "she"), (2, 0, "he"), (7, 7, "she"), (1, 1, "he"):
            values = {"n": n, "m": m, "g": g}
            assert formatted(result, values)[0] == backwards(formatted(message, values)[0])


def test_a_message_in_a_document_keeps_its_rows_and_repeats_its_codes():
    def rendered(content, format):
        document = open_document("a", content.encode(), format, ("en", "ru"), None)
        found = translate_lines(Engine(russian), document.lines, TextRules("en", "ru"))
        return document.render([line.hypotheses[0].text for line in found]).decode()

    rows = "".join(f'"  {name} {{# {word}}}\\n"\n' for name, word in RUSSIAN.items())
    source = r"{n, plural,\n  one {# file}\n  other {# files}\n}"
    output = rendered(f'#, icu-format\nmsgid "{source}"\nmsgstr ""\n', "po")
    assert output.endswith(f'msgstr ""\n"{{n, plural,\\n"\n{rows}"}}"\n')
    code = '<x id="INTERPOLATION"/>'
    unit = f"<source>{{VAR_PLURAL, plural, =0 {{none}} other {{{code} files}}}}</source>"
    unit = f'<xliff version="1.2"><file><body><trans-unit id="1">{unit}</trans-unit></body></file>'
    forms = " ".join(f"{name} {{{code} {word}}}" for name, word in RUSSIAN.items())
    assert f"=0 {{none}} {forms}}}</target>" in rendered(unit + "</xliff>", "xliff")


def test_the_rules_of_languages():
    assert [numbers[0] for numbers in categories("ru").values()] == [1, 2, 5, Decimal("1.5")]
    assert [numbers[0] for numbers in categories("ar").values()] == [0, 1, 2, 5, 11, 100]
    assert usual_plural_forms("pt-PT").text == "nplurals=2; plural=(n != 1);"
    assert usual_plural_forms("pt-BR").text == "nplurals=2; plural=(n > 1);"
    assert [len(usual_plural_forms(lang)) for lang in ("zh-Hant", "es", "pl", "tlh")] == [
        1,
        2,
        3,
        2,
    ]


@pytest.mark.parametrize(("lang", "count"), [("ru", "2"), ("de", MARKS[0])])
def test_our_own_engines_read_the_samples_of_many_forms_as_they_were_trained_to(lang, count):
    def seen(rules):
        engine = Engine(lambda text: found.append(text) or text)
        engine.carries, found = Carries.EVERYTHING, []
        translate_lines(engine, [source], rules)
        return found[0]

    def alike(text):
        return re.sub(f"[{MARKS}]", MARKS[0], text)

    source, target, form = "see 2 files of 37 on 5", "aa 2 bb 37 cc 5 dd", Convention("en", lang)
    expected = f"see {count} files of {MARKS[0]} on {MARKS[0]}"
    [(trained, reference)] = training_pairs([(source, target)], form, Counter())
    [tokens], [target_tokens] = encode_pairs([source], [target], form)
    assert seen(form) == trained
    assert alike(trained) == " ".join(tokens) == expected
    assert (
        alike(reference) == " ".join(target_tokens) == f"aa {count} bb {MARKS[0]} cc {MARKS[0]} dd"
    )
    assert "2" not in seen(TextRules("en", lang))  # A system of 0.1.0 has only marks.
