"""Terms in their inflected forms, and forbidden terms, in the pipeline and with each engine."""

import math

import pytest

from mtfarm.core.hiero.engine import HieroEngine
from mtfarm.core.hiero.grammar_file import import_grammar
from mtfarm.core.hiero.settings import ChartSettings
from mtfarm.core.io.host import Host
from mtfarm.core.lm.arpa_import import import_arpa
from mtfarm.core.phrase.building import build_table
from mtfarm.core.phrase.engine import PhraseEngine
from mtfarm.core.phrase.settings import SearchSettings
from mtfarm.core.phrase.table import Entry
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.term_status import FORBIDDEN
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.glossary import Glossary, with_terms
from mtfarm.core.translate.line_check import LineCheck
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.term_places import missing

POLISH, GERMAN = TextRules("en", "pl"), TextRules("en", "de")


def glossary_of(terms, rules):
    """`terms` are written as `page=strona, page=!karta`."""
    pairs = (term.replace("!", FORBIDDEN).split("=") for term in terms.split(", "))
    return Glossary(map(tuple, pairs), rules)


def translated(engine, line, terms, rules=POLISH):
    (found,) = translate_lines(engine, [line], rules, 1, glossary_of(terms, rules))
    return found.hypotheses[0].text


class Network:
    """Has the same hypotheses for every source, but for one with a mark."""

    carries = Carries.PLACEHOLDERS

    def __init__(self, *texts, planted="", scores=None):
        self.texts, self.planted, self.scores, self.calls = texts, planted, scores or {}, 0

    def fits(self, sentence):
        return True

    def translate(self, sentences, nbest, pairs):
        self.calls += 1
        lists = ([self.planted] if MARKS[0] in own else self.texts[:nbest] for own in sentences)
        return [[Hypothesis(text, -n, {}) for n, text in enumerate(own)] for own in lists]

    def score(self, sources, targets):
        return [self.scores.get(target, -50.0) for target in targets]


@pytest.mark.parametrize(
    ("rules", "terms", "source", "right"),
    [
        (POLISH, "page=strona", "Delete this page", "Usuń tę stronę"),
        (POLISH, "Page=Strona", "Delete these pages", "Usuń te strony"),
        (POLISH, "home page=strona główna", "On the home page", "Na stronie głównej"),
        (POLISH, "files=pliki", "There are no files", "Nie ma żadnych plików"),
        (POLISH, "delete=usunąć, page=strona", "Delete this page", "Usuń tę stronę"),
        (GERMAN, "file=Datei, name=Name", "The file name is new", "Der Dateiname ist neu"),
        (GERMAN, "file=Datei", "Open the log files", "Öffne die Protokolldateien"),
        (GERMAN, "red card=rote Karte", "With the red cards", "Mit den roten Karten"),
        (GERMAN, "delete=löschen", "Click to delete", "Zum Löschen klicken"),
    ],
)
def test_a_right_form_stays_in_the_pipeline_a_combination_and_the_check(
    rules, terms, source, right
):
    engine, glossary = Network(right), glossary_of(terms, rules)
    assert len(glossary.in_line(source)) == len(terms.split(", "))
    assert (translated(engine, source, terms, rules), engine.calls) == (right, 1)
    assert not LineCheck(rules, glossary).faults(source, right)
    listed = " ".join(term.targets[0] for term in glossary.in_line(source))
    lists = [[Hypothesis(text, 0, {})] for text in (right, listed)]
    assert with_terms(source, lists, glossary) == lists[0]


def test_a_term_keeps_its_capital_where_the_source_starts_with_a_placeholder():
    engine = Network(planted=f"Wartość {MARKS[0]} jest zła")
    assert translated(engine, "%s value is wrong", "value=wartość") == "Wartość %s jest zła"


def test_a_listed_form_wins_and_each_term_counts_once():
    glossary = glossary_of("good=dobro, goods=towary, page=strona, URL=adres, HTTP=http", POLISH)
    found = glossary.in_line("The goods on pages, at URLs with HTTPS")
    assert [term.targets for term in found] == [("towary",), ("strona",), ("adres",)]
    assert glossary.count_in(["a page", "two Pages", "goods"]) == 2


def test_a_part_of_a_compound_serves_one_term():
    terms = glossary_of("file=Datei", GERMAN).in_line("a file name and a file")
    assert len(missing("ein Dateiname", terms)) == 1


def test_tokenized_text_has_only_the_listed_forms():
    rules = TextRules("en", "pl", tokenized=True)
    glossary = glossary_of("page=strona", rules)
    assert not glossary.in_line("the pages")
    assert missing("tę stronę", glossary.in_line("this page"))


def test_a_long_line_and_a_long_word_are_searched_whole():
    terms = glossary_of("file=Datei", GERMAN).in_line("files and more " * 2_000)
    assert len(terms) == 2_000
    assert len(missing("Dateiname Dateien " * 999 + "datei" * 20_000, terms)) == 2


def test_a_network_gives_another_hypothesis_then_its_best_form_then_the_base_form():
    line, planted = "Delete this page", f"Usuń tę {MARKS[0]}"
    texts = "Usuń tę kartę", "Usuń tę witrynę", "Skasuj tę stronę"
    assert translated(Network(*texts, planted=planted), line, "page=strona") == texts[2]
    for score, expected in (-5.0, "Usuń tę stronę"), (-49.9, "Usuń tę strona"):
        engine = Network(*texts[:2], planted=planted, scores={"Usuń tę stronę": score})
        assert translated(engine, line, "page=strona") == expected


def test_a_network_inflects_each_word_of_a_term():
    scores = {"Na strona głównej": -30.0, "Na stronie głównej": -5.0}
    engine = Network("Na początku", planted=f"Na {MARKS[0]}", scores=scores)
    assert translated(engine, "On the home page", "home page=strona główna") == "Na stronie głównej"


def test_a_forbidden_term_is_a_fault_only_if_no_hypothesis_avoids_it():
    line, texts = "Delete this page", ("Usuń tę kartę", "Usuń te karty", "Usuń tę stronę")
    assert translated(Network(*texts), line, "=!karta") == texts[2]
    assert translated(Network(*texts[:2]), line, "=!karta") == texts[0]
    glossary = glossary_of("=!karta", POLISH)
    (fault,) = LineCheck(POLISH, glossary).faults(line, texts[0])
    assert fault.reason == "A term is forbidden: karta"
    lists = [[Hypothesis(text, 0, {})] for text in texts]
    assert with_terms(line, lists, glossary) == lists[2]


def test_a_forbidden_term_is_not_taken_for_a_form_of_the_right_one():
    glossary = glossary_of("file=Datei, file=!Logdatei", GERMAN)
    assert glossary.forbidden_in("the files", "die Logdateien") == ["Logdatei"]
    glossary = glossary_of("port=puerto, port=!puerta", TextRules("en", "es"))
    assert glossary.forbidden_in("the port", "la puerta") == ["puerta"]
    assert not glossary.forbidden_in("the ports", "los puertos")


PAIRS = [
    *(("delete", "usuń", 1), ("this", "tę", 1), ("on", "na", 1)),
    *(("page", "kartę", 0.9), ("page", "witrynę", 0.1), ("site", "stronę", 0.5)),
    *(("site", "stronie", 0.3), ("site", "strona", 0.2), ("pages", "karty", 0.9)),
    *(("pages", "strony", 0.001), ("tab", "kartę", 1)),
]
BIGRAMS = "tę stronę", "na stronie"


@pytest.fixture(scope="module", params=["phrase", "hiero"])
def decoder(request, tmp_path_factory):
    folder, lm = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("lm")
    words = sorted({target for _, target, _ in PAIRS} | {"<unk>", "<s>", "</s>"})
    rows = ["\\data\\", f"ngram 1={len(words)}", f"ngram 2={len(BIGRAMS)}", "", "\\1-grams:"]
    rows += [*(f"-2\t{word}\t0" for word in words), "", "\\2-grams:"]
    rows += [*(f"-0.1\t{own}" for own in BIGRAMS), "", "\\end\\", ""]
    (folder / "arpa").write_text("\n".join(rows))
    import_arpa(folder / "arpa", lm, Host())
    sides, table = (Tokenizer("en"), Tokenizer("pl")), folder / "table"
    if request.param == "phrase":
        table.mkdir()
        build_table([Entry((s,), (t,), (math.log(p),), (), ()) for s, t, p in PAIRS], table)
        model, search = PhraseEngine(table, [lm], *sides), SearchSettings(distortion_limit=0)
    else:
        (folder / "rules").write_text(
            "".join("[X] ||| {} ||| {} ||| {}\n".format(*p) for p in PAIRS)
        )
        import_grammar(folder / "rules", table, None)
        model, search = HieroEngine(table, [lm], *sides), ChartSettings()
    weights = dict.fromkeys(model.feature_names, 1.0)
    return model.using(weights, search, Host())


@pytest.mark.parametrize(
    ("line", "terms", "expected"),
    [
        ("Delete this page", "page=strona", "Usuń tę stronę"),
        ("On page", "page=strona", "Na stronie"),
        ("Delete pages", "page=strona", "Usuń strony"),
        ("Delete this page on page", "page=strona", "Usuń tę stronę na stronie"),
        ("Delete page", "page=arkusz", "Usuń arkusz"),
        ("Delete this page", "=!karta", "Usuń tę witrynę"),
        ("Delete this page", "=!tę kartę", "Usuń tę witrynę"),
        ("Delete this tab", "=!karta", "Usuń tę kartę"),
    ],
)
def test_a_decoder_chooses_a_known_form_and_avoids_forbidden_ones(decoder, line, terms, expected):
    assert translated(decoder, line, terms) == expected
