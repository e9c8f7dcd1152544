import itertools
import random
from collections import Counter
from xml.etree import ElementTree

import pytest

from mtfarm.core.text import segments
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK, mask
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.pipeline import translate_lines

A, B, C, D = MARKS[:4]
RAW = Convention("en", "de")
TOKENIZED = Convention("en", "de", tokenized=True)


class Engine:
    """Answers with `answer(sentence)`, a text or a list of texts, and keeps its calls."""

    def __init__(self, answer=str, limit=1000):
        self.answer, self.limit, self.calls = answer, limit, []

    carries = Carries.EVERYTHING

    def fits(self, sentence):
        return len(sentence) <= self.limit

    def translate(self, sentences, nbest, pairs):
        self.calls.append(list(sentences))
        answers = ([a] if isinstance(a, str) else a for a in map(self.answer, sentences))
        return [
            [Hypothesis(text, -rank * len(s), {"words": 1}) for rank, text in enumerate(a[:nbest])]
            for s, a in zip(sentences, answers, strict=True)
        ]


def translate(line, answer=str, convention=RAW, limit=1000):
    [result] = translate_lines(Engine(answer, limit), [line], convention)
    [hypothesis] = result.hypotheses
    assert result.failure is None
    return hypothesis.text


def seen(line, convention=RAW, limit=1000):
    engine = Engine(limit=limit)
    translate_lines(engine, [line], convention)
    return [sentence for call in engine.calls for sentence in call]


@pytest.mark.parametrize("line", ["", " \t", "1. ", "€18", "***", "https://a.org", "<br/> 😀"])
def test_what_has_no_words_is_copied(line):
    assert (seen(line), translate(line)) == ([], line)


@pytest.mark.parametrize(
    ("line", "sentences"),
    [
        ("  1. One.  Two? Three\t", ["One.", "Two?", "Three"]),
        ("> - [x] Done", ["Done"]),
        ("Dr. J. Smith of the U.S. Army, e.g. Bob.", ["Dr. J. Smith of the U.S. Army, e.g. Bob."]),
        ('"Go." "Why?" he asked.', ['"Go."', '"Why?" he asked.']),
        ("Name\tValue\u2028More\rEnd", ["Name", "Value", "More", "End"]),
        ("Add 1 to %s. It is 2. Stop", [f"Add {A} to {B}.", f"It is {A}.", "Stop"]),
        ("<p><b>One. Two</b></p><p>Three <i>x</i></p>", ["One.", "Two", "Three x"]),
        ("See [the page](a.html).", ["See the page."]),
        ("WARNING: DO NOT OPEN %s", [f"warning: do not open {A}"]),
        ("Ask NASA", ["Ask NASA"]),
        (
            "他在NASA工作。好！「行く。」と言った。",
            ["他在NASA工作。", "好！", "「行く。」と言った。"],
        ),
    ],
)
def test_what_the_engine_sees(line, sentences):
    assert list(dict.fromkeys(seen(line))) == sentences  # A copy may be tried again.
    assert translate(line) == line


def test_german_ordinals_end_no_sentence():
    assert seen("Am 3. Mai. Gut.", Convention("de", "en")) == [f"Am {A}. Mai.", "Gut."]


def test_each_distinct_sentence_is_translated_once():
    engine = Engine()
    results = translate_lines(engine, ["Page 1. End", "", "Page 2."], RAW)
    assert engine.calls == [[f"Page {A}.", "End"]]
    assert [result.hypotheses[0].text for result in results] == ["Page 1. End", "", "Page 2."]


def test_capitals_come_back():
    assert translate("OPEN {name}", lambda _: f"{A} öffnen") == "{name} ÖFFNEN"
    assert translate("PERMIT", lambda _: "izin", Convention("en", "tr")) == "İZİN"
    assert seen("Ask NASA {X}", Convention("en", "de", lowercase=True)) == [f"ask nasa {A}"]


def test_gaps_follow_the_target_language():
    assert translate("One. Two.", lambda _: "好。", Convention("en", "zh")) == "好。好。"
    assert translate("One. Two.", lambda _: "ดี", Convention("en", "th")) == "ดี ดี"
    assert translate("一。二。", lambda _: "Yes.", Convention("zh", "en")) == "Yes. Yes."
    assert translate("一。二。", lambda _: "はい。", Convention("zh", "ja")) == "はい。はい。"


def test_tokenized_text_is_only_cut():
    line = f"1. STOP  %s . Go {B} <b>"
    assert seen(line, TOKENIZED) == [f"1. STOP %s . Go {B} <b>"]
    assert translate(line, lambda s: f" {s}  x\n", TOKENIZED) == f"1. STOP %s . Go {B} <b> x"
    assert seen("a b , c d e f", TOKENIZED, limit=7) == ["a b ,", "c d e f"]


def test_long_sentences_are_cut_at_clauses_then_words_then_characters():
    assert seen("aa bb, cc dd ee ff", limit=12) == ["aa bb,", "cc dd ee ff"]
    assert seen("aa bb cc dd", limit=6) == ["aa bb", "cc dd"]
    assert seen("abcdefgh", limit=4) == ["abcd", "efgh"]
    assert translate("ab c", limit=0) == "ab c"


@pytest.mark.parametrize("line", ["word " * 5000, "x" * 20_000, "好" * 5000, "a {0} " * 100])
def test_nothing_is_lost_from_a_long_line(line):
    assert max(map(len, seen(line))) <= 1000
    assert translate(line) == line


def test_the_best_combinations_agree_with_brute_force():
    sentences = ["Aa.", "Bbbb.", "Cccccccccc."]
    engine = Engine(lambda s: [s, s + "!", s + "!!"])
    lists = engine.translate(sentences, 3, None)
    scores = {
        " ".join(h.text for h in chosen): sum(h.score for h in chosen)
        for chosen in itertools.product(*lists)
    }
    for nbest in 10, 100:
        [result] = translate_lines(engine, [" ".join(sentences)], RAW, nbest)
        assert [h.score for h in result.hypotheses] == sorted(scores.values(), reverse=True)[:nbest]
        assert all(scores.get(h.text) == h.score for h in result.hypotheses)
        assert len({h.text for h in result.hypotheses}) == len(result.hypotheses)
        assert result.hypotheses[-1].features == {"words": 3}


def test_an_intact_hypothesis_beats_a_repair():
    assert translate("Hi {x}", lambda _: ["Hallo", f"{A} {A}", f"{A}, hallo"]) == "{x}, hallo"


@pytest.mark.parametrize(
    ("line", "answer", "expected"),
    [
        ("Hello {name}!", "Hallo!", "Hallo {name}!"),
        ("{n} files left", "Dateien übrig", "{n} Dateien übrig"),
        ("It costs €18 or 5%.", "Es kostet € oder %.", "Es kostet €18 oder 5%."),
        ("Press <b>Save</b> now", "Drücke Speichern jetzt", "Drücke <b>Speichern</b> jetzt"),
        ("Hi {x}.", f"Hallo {A} {A} {D} <unk> {{x}}.", "Hallo {x}."),
        ("%s has %d", f"{B} hat {A}", "%s hat %d"),
        ("%1$s has %2$d", f"{B} hat {A}", "%2$d hat %1$s"),
        ("Hi there", "Hallo\nda", "Hallo da"),
    ],
)
def test_repairs(line, answer, expected):
    assert translate(line, lambda _: answer) == expected


@pytest.mark.parametrize("seed", range(4))
def test_spans_survive_a_hostile_engine(seed):
    rng = random.Random(seed)
    atoms = [
        "{0}",
        "%s",
        "%(n)d",
        "${X}",
        "$Y",
        "17",
        "3.5.1",
        "http://a.org/b",
        "|||",
        "``x``",
        "😀",
    ]
    words = ["one", "two,", "STOP", "end. Next", "好。"]

    def content(depth):
        items = rng.choices(atoms + words * 3, k=rng.randint(1, 5))
        for tag in rng.choices("bip", k=rng.randint(0, depth)):
            items.insert(rng.randint(0, len(items)), f"<{tag}>{content(depth - 1)}</{tag}>")
        return " ".join(items)

    def hostile(sentence):
        junk = [*MARKS[:6], "<b>", "</i>", "{0}", "\n", "."]
        tokens = [t for t in MARK.sub(r" \g<0> ", sentence).split() if rng.random() < 0.8]
        tokens += ["wort", *rng.choices(junk, k=rng.randint(0, 3))]
        rng.shuffle(tokens)
        return "".join(token + rng.choice(["", " "]) for token in tokens)

    lines = [content(2) for _ in range(60)]
    engine = Engine(lambda s: [hostile(s) for _ in range(3)], limit=40)
    for line, result in zip(lines, translate_lines(engine, lines, RAW, 2), strict=True):
        for hypothesis in result.hypotheses:
            assert Counter(mask(hypothesis.text).spans) == Counter(mask(line).spans)
            assert "\n" not in hypothesis.text
            ElementTree.fromstring(f"<line>{hypothesis.text}</line>")


def test_an_empty_translation_is_never_let_through():
    assert translate("Hi", lambda _: [" ", "Hallo"]) == "Hallo"
    for answer in "", [], A, "<unk>":
        [result] = translate_lines(Engine(lambda _, a=answer: a), ["Hi {x}"], RAW)
        assert [hypothesis.text for hypothesis in result.hypotheses] == ["Hi {x}"]
        assert "empty" in result.failure


def failing(error):
    def answer(sentence):
        if "bad" in sentence:
            raise error
        return sentence + "!"

    return Engine(answer)


def test_a_failure_costs_only_its_own_line():
    results = translate_lines(failing(KeyError("x")), ["a", "Fine. So bad", "b", "c"], RAW)
    assert [result.hypotheses[0].text for result in results] == ["a!", "Fine. So bad", "b!", "c!"]
    assert [bool(result.failure) for result in results] == [False, True, False, False]
    assert "KeyError: 'x'" in results[1].failure


@pytest.mark.parametrize(
    ("error", "lines"),
    [
        (KeyError(), ["bad", "", "so bad"]),
        (MemoryError(), ["fine", "bad"]),
        (RuntimeError("CUDA out of memory"), ["fine", "bad"]),
    ],
)
def test_failures_of_the_job_are_raised(error, lines):
    with pytest.raises(type(error)):
        translate_lines(failing(error), lines, RAW)


def test_a_copying_engine_gives_a_real_manual_back(data):
    lines = list(read_lines(data / "python-docs/dev.en"))
    results = translate_lines(Engine(), lines, Convention("en", "en"))
    assert [r.hypotheses[0].text.split() for r in results] == [line.split() for line in lines]


def test_a_pair_of_tags_that_lost_its_words_is_put_back_where_it_was():
    assert translate("A <b>man</b> runs.", lambda _: f"Ein Mann läuft {A}{B}.") == (
        "Ein <b>Mann</b> läuft."
    )


def test_the_shortcut_for_plain_lines_changes_nothing(data, monkeypatch):
    lines = ["a) Go", "a. Go", "iv) Go", "Go ", "GO HOME", "Go  on\xa0", "Go\ton", f"Go {A}", "ℹ"]
    lines += [*read_lines(data / "multi30k/dev.en"), *read_lines(data / "python-docs/dev.en")]

    def divided():
        return [segments.segment(line, RAW, lambda text: len(text) < 80) for line in lines]

    quick = divided()
    assert sum(map(segments.is_plain, lines)) > 900
    monkeypatch.setattr(segments, "is_plain", lambda line: False)
    assert quick == divided()


@pytest.mark.parametrize(
    ("line", "marker"),
    [("1. Ein Hund", "1. "), ("2 Hunde", ""), ("- 3.5 kg", "- "), ("1.2. a) ich", "1.2. a) ")],
)
def test_a_marker_takes_nothing_of_the_sentence(line, marker):
    assert segments.mask_line(line)[0] == marker
