"""The phrase-based engine: Moses's outputs, raw text, limits and new features."""

import math
import re
from collections import defaultdict
from functools import partial
from itertools import permutations

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.lm.arpa_import import import_arpa
from mtfarm.core.phrase.building import build_table
from mtfarm.core.phrase.decoder_base import Forced
from mtfarm.core.phrase.engine import PhraseEngine
from mtfarm.core.phrase.features import catalog
from mtfarm.core.phrase.features.base import ContextFeature
from mtfarm.core.phrase.moses_tables import import_tables
from mtfarm.core.phrase.settings import MAX_DISTORTION, MAX_WORDS, SearchSettings, default_weights
from mtfarm.core.phrase.table import Entry
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.tokenizer import MARK, Tokenizer
from mtfarm.core.translate.pipeline import translate_lines

TOKENIZED = Tokenizer("en", tokenized=True)
WEIGHTS = default_weights(scores=1, lms=0, reordering=False)
ONE, TWO = MARKS[:2]


def moses_engine(folder, lm, reordering, factory):
    table, lms = factory.mktemp("table"), [factory.mktemp("lm")]
    import_tables(folder / "phrase-table.gz", reordering and folder / reordering, table)
    import_arpa(folder / lm, lms[0], Host())
    return PhraseEngine(table, lms, TOKENIZED, TOKENIZED)


def expected(folder, key):
    text = (folder / "expected.txt").read_text(encoding="utf-8")
    return re.findall(rf"(?m)^{key} ?= ?(.*?) *$", text)


@pytest.fixture(scope="module")
def french(data, tmp_path_factory):
    folder = data / "moses-model" / "fr-en"
    engine = moses_engine(folder, "lm.arpa.gz", "reordering-table.gz", tmp_path_factory)
    weights = default_weights(scores=5) | {"distortion": 0.5, "phrase_penalty": 0.0}
    sentences = (folder / "input.fr").read_text(encoding="utf-8").splitlines()
    return folder, partial(engine.using, weights, SearchSettings()), sentences


def test_moses_french_model_gives_its_translations_and_scores(french):
    folder, using, sentences = french
    best = [found[0] for found in using(Host()).translate(sentences, 1)]
    assert [hypothesis.text for hypothesis in best] == expected(folder, r"TRANSLATION_\d")
    scores = list(map(float, expected(folder, r"SCORE_\d")))
    assert [hypothesis.score for hypothesis in best] == pytest.approx(scores, abs=2e-3)


def test_moses_german_model_gives_its_list_but_for_the_lm_library(data, tmp_path_factory):
    folder = data / "moses-model" / "de-en"
    engine = moses_engine(folder, "lm.arpa", None, tmp_path_factory)
    weights = default_weights(scores=5, reordering=False) | {"distortion": 0.6, "phrase_penalty": 0}
    sentence = re.sub(r"\|\S+", "", (folder / "input.de").read_text(encoding="utf-8").strip())
    (found,) = engine.using(weights, SearchSettings(), Host()).translate([sentence], 3)
    distinct = {}
    for line in expected(folder, r"TRANSLATION_0_NBEST_\d"):
        text, values, _, _, links = line.split(" ||| ")
        distinct.setdefault(text, ([float(v) for v in values.split() if "=" not in v], links))
    assert [hypothesis.text for hypothesis in found] == list(distinct)
    names = ["distortion", "word_penalty", "tm0", "tm1", "tm2", "tm3", "tm4"]
    for hypothesis, (values, links) in zip(found, distinct.values(), strict=True):
        assert [hypothesis.features[name] for name in names] == pytest.approx(values[1:], abs=1e-4)
        assert {f"{i}-{j}" for i, j in hypothesis.links} == set(links.split())


def test_lists_depend_on_neither_threads_nor_other_sentences(french):
    class OneThread(Host):
        threads = 1

    _, using, sentences = french
    together = using(Host()).translate(sentences[::-1], 100)[::-1]
    assert together == [using(OneThread()).translate([s], 100)[0] for s in sentences]
    assert [len(found) for found in together] == [100] * 5


def test_a_stopping_host_interrupts(french):
    host = Host()
    host.stopping = True
    with pytest.raises(Interrupted):
        french[1](host).translate(["le"], 1)


def small_decoder(folder, pairs, *, raw=False, weights=WEIGHTS, **settings):
    """`pairs` are a source, a target, a probability and any links."""
    entries = [
        Entry(tuple(source.split()), tuple(target.split()), (math.log(p),), tuple(links), ())
        for source, target, p, *links in pairs
    ]
    build_table(entries, folder)
    sides = (Tokenizer("de"), Tokenizer("en")) if raw else (TOKENIZED, TOKENIZED)
    return PhraseEngine(folder, [], *sides).using(weights, SearchSettings(**settings), Host())


def texts(decoder, sentence, nbest=1):
    return [hypothesis.text for hypothesis in decoder.translate([sentence], nbest)[0]]


def test_raw_text_is_recased_and_linked_by_its_spaced_words(tmp_path):
    pairs = [("ein", "a", 1), ("rotes Haus", "house ￭, red", 1, (0, 2), (1, 0)), ("￭.", "￭!", 1)]
    ((best,),) = small_decoder(tmp_path, pairs, raw=True).translate(["Ein rotes Haus."], 1)
    assert best.text == "A house, red!"
    assert best.links == [(0, 0), (1, 2), (2, 1), (2, 2)]


def test_a_first_word_takes_the_form_with_more_translations(tmp_path):
    pairs = [("Essen", "food", 0.9), ("Essen", "meal", 0.1), ("essen", "eat", 1)]
    assert texts(small_decoder(tmp_path, pairs, raw=True), "Essen") == ["Food"]


def test_a_table_says_how_it_knows_words_and_names(tmp_path):
    pairs = [("Rote Armee", "Red Army", 1), ("rote", "red", 0.9), ("rote", "ruddy", 0.1)]
    known = small_decoder(tmp_path, pairs, raw=True).familiarity
    asked = "rote", "Rote", "Haus", "Rote Armee", "rote Armee", "Rote Haus"
    assert list(map(known, asked)) == [2, 0.5, 0, 1, 0, 0]


def test_a_stored_table_with_only_curly_apostrophes_reads_both_kinds(tmp_path):
    pairs = [("geht ￭’￭ s", "is it going", 1), ("￭’￭", "￭’￭", 1), ("wie", "how", 1)]
    decoder, lines = small_decoder(tmp_path, pairs, raw=True), ["Wie geht’s", "Wie geht's"]
    found = translate_lines(decoder, lines, TextRules("de", "en"))
    assert [line.hypotheses[0].text for line in found] == ["How is it going"] * 2


def test_marks_follow_the_links_of_a_phrase(tmp_path):
    pairs = [(f"{MARK} von {MARK}", f"{MARK} has {MARK}", 1, (0, 2), (1, 1), (2, 0))]
    decoder = small_decoder(tmp_path, pairs, raw=True)
    ((best,),) = decoder.translate([f"{ONE} von {TWO}"], 1)
    assert (best.text, best.features["unknown"]) == (f"{TWO} has {ONE}", 0)
    assert decoder.lattice(f"{ONE} von {TWO}", margin=0).arcs[0].target == [TWO, "has", ONE]


def test_no_entry_makes_or_loses_a_mark(tmp_path):
    pairs = [(MARK, "two", 1), ("und", f"and {MARK}", 1), ("und", "and", 0.1)]
    pairs += [(f"und {MARK}", f"{MARK} {MARK}", 1)]
    decoder = small_decoder(tmp_path, pairs, raw=True, table_limit=1)
    (found,) = decoder.translate([f"{ONE} und {TWO}"], 100)
    assert [sorted(h.text.lower().split()) for h in found] == [["and", ONE, TWO]] * 3
    assert found[0].features["unknown"] == 0
    with pytest.raises(InputError, match="makes or loses a protected span"):
        decoder.translate([f"{ONE} und"], 1, [[Forced(0, 2, "and")]])


def test_marks_are_ordinary_in_tokenized_text(tmp_path):
    assert texts(small_decoder(tmp_path, [(MARK, "two", 1)]), MARK) == ["two"]


def test_the_pipeline_gets_its_spans_back(tmp_path):
    decoder = small_decoder(tmp_path, [("öffne", "open", 1), ("jetzt", "now", 1)], raw=True)
    (line,) = translate_lines(decoder, ["Öffne <b>%s</b> jetzt."], Convention("de", "en"))
    assert line.hypotheses[0].text == "Open <b>%s</b> now."


def test_a_copy_and_a_translation_with_its_spelling_are_one_text(tmp_path):
    decoder = small_decoder(tmp_path, [("in Bonn", "in Bonn", 1), ("in", "in", 1)])
    assert texts(decoder, "in Bonn", 2) == ["in Bonn", "Bonn in"]


@pytest.mark.parametrize("limit", [0, 6, MAX_DISTORTION])
def test_the_longest_sentence_with_nothing_but_ties(tmp_path, limit):
    weights = dict.fromkeys(WEIGHTS, 0.0)
    pairs = [("0", "0", 1), ("0 1", "0 1", 1)]
    decoder = small_decoder(tmp_path, pairs, weights=weights, beam=50, distortion_limit=limit)
    words = [str(n) for n in range(MAX_WORDS)]
    forced = [Forced(100, 180, " ".join(words[100:180]))]
    assert decoder.fits(" ".join(words))
    (found,) = decoder.translate([" ".join(words)], 20, [forced])
    assert [sorted(h.text.split()) for h in found] == [sorted(words)] * (20 if limit else 1)


@pytest.mark.parametrize("beam", [1, 3, 8, 50])
def test_each_stack_takes_its_best_whatever_the_spread_of_the_one_before(tmp_path, beam):
    spreads = {"a": 0.001, "b": 2, "c": 0.1}
    pairs = [
        (word, f"{word}{n}", math.exp(-n * step))
        for word, step in spreads.items()
        for n in reversed(range(30))
    ]
    decoder = small_decoder(tmp_path, pairs, beam=beam, distortion_limit=0, table_limit=30)
    found = {arc.target[0] for arc in decoder.lattice("a b c").arcs}
    assert found == {f"{word}{n}" for word in spreads for n in range(min(beam, 30))}


@pytest.mark.parametrize(("beam", "kept"), [(4, 4), (12, 6), (32, 8), (80, 20)])
def test_what_the_lm_cannot_make_up_for_has_only_a_quarter_of_the_beam(tmp_path, beam, kept):
    """Each word is 1.4 behind the last, and an LM with a weight of 0.5 makes up for 7.5."""
    build_table([Entry(("a",), (str(n),), (-1.4 * n,), (), ()) for n in range(20)], tmp_path)
    arpa = "\\data\\\nngram 1=3\n\n\\1-grams:\n-1 <unk>\n-99 <s>\n-1 </s>\n\n\\end\\\n"
    (tmp_path / "lm.arpa").write_text(arpa)
    (tmp_path / "lm").mkdir()
    import_arpa(tmp_path / "lm.arpa", tmp_path / "lm", Host())
    engine = PhraseEngine(tmp_path, [tmp_path / "lm"], TOKENIZED, TOKENIZED)
    decoder = engine.using(WEIGHTS | {"tm0": 1, "lm0": 0.5}, SearchSettings(beam=beam), Host())
    assert texts(decoder, "a", 20) == list(map(str, range(kept)))


def test_an_empty_sentence_has_an_empty_translation(tmp_path):
    decoder = small_decoder(tmp_path, [("a", "x", 1)])
    ((empty,),) = decoder.translate([" "], 5)
    assert (empty.text, empty.score, empty.features) == ("", 0, dict.fromkeys(WEIGHTS, 0))
    assert list(decoder.lattice("").openfst()) == ["0"]


def test_a_sentence_that_is_too_long_is_refused(tmp_path):
    decoder, sentence = small_decoder(tmp_path, [("a", "x", 1)]), "a " * (MAX_WORDS + 1)
    assert not decoder.fits(sentence)
    with pytest.raises(InputError, match="has 251 words"):
        decoder.translate([sentence], 1)


@pytest.mark.parametrize("spans", [[(1, 1)], [(-1, 1)], [(2, 4)], [(0, 2), (1, 3)]])
def test_bad_forced_spans_are_refused(tmp_path, spans):
    decoder = small_decoder(tmp_path, [("a", "x", 1)])
    with pytest.raises(InputError, match="Give separate spans"):
        decoder.translate(["a a a"], 1, [[Forced(*span, "y") for span in spans]])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({**WEIGHTS, "lm0": 1.0}, "'lm0' is not a feature"),
        ({"tm0": 1.0}, "'distortion' has no weight"),
        ({**WEIGHTS, "tm0": math.nan}, "'tm0' must be a number"),
        ({**WEIGHTS, "tm0": "1"}, "'tm0' must be a number"),
    ],
)
def test_bad_weights_are_refused(tmp_path, weights, message):
    with pytest.raises(InputError, match=message):
        small_decoder(tmp_path, [("a", "x", 1)], weights=weights)


def test_lattice_formats_keep_awkward_words(tmp_path):
    pairs = [("a", '<eps> "\\', 1), ("b", "", 1)]
    lattice = small_decoder(tmp_path, pairs, distortion_limit=0).lattice("a b")
    assert list(lattice.symbols()) == ["<eps>'\t0", '"\\\t1', "<eps>\t2"]
    arcs = ["0\t3\t<eps>\t-2.2", '3\t1\t"\\\t0', "1\t2\t<eps>'\t-0.2", "2"]
    assert list(lattice.openfst()) == arcs
    assert r'  0 -> 1 [label="a\n<eps> \"\\\n2.20", style=bold];' in lattice.graphviz()


class Alliteration(ContextFeature):
    """Counts the phrases that begin with the same letter as the one before."""

    names = ("alliteration",)

    def start(self, options, hypotheses, states, values):
        letters = np.array([ord(options.target(n)[0][0]) for n in range(len(options))])
        states[0] = 0

        def score(first, last):
            stack = hypotheses[first:last]
            states[first:last] = letters[stack["option"]]
            values[0, first:last] = states[first:last] == states[stack["previous"]]

        return score


def test_a_new_feature_is_a_class_and_a_line_in_the_table(tmp_path, monkeypatch):
    pairs = [("a", "large", 0.9), ("a", "big", 0.1), ("b", "bear", 1)]
    monkeypatch.setattr(catalog, "FEATURES", [*catalog.FEATURES, Alliteration])
    decoder = small_decoder(tmp_path, pairs, weights={**WEIGHTS, "alliteration": 0.5})
    (found,) = decoder.translate(["a b"], 2)
    counts = [(hypothesis.text, hypothesis.features["alliteration"]) for hypothesis in found]
    assert counts == [("big bear", 1), ("large bear", 0)]


@pytest.mark.parametrize("limit", [0, 2, 3, 5, 9])
@pytest.mark.parametrize(
    ("sentence", "zones"),
    [
        (f"a {ONE}b c{TWO} d", [(1, 4)]),
        ("a (b „c“) d", [(1, 6), (3, 5)]),
        ("(a) [b] c", [(0, 2), (3, 5)]),
        (f"{ONE}a (b{TWO} c)", [(0, 4)]),
    ],
)
def test_zones_allow_just_the_orders_that_keep_them_whole(tmp_path, sentence, zones, limit):
    def allowed(order):
        for n, place in enumerate(order):
            gap, last_end = min(order[n:]), order[n - 1] + 1 if n else 0
            if abs(place - last_end) > limit or (place != gap and place + 1 - gap > limit):
                return False
        inside = (order[order.index(first) : order.index(last) + 1] for first, last in zones)
        return [sorted(part) for part in inside] == [list(range(a, b + 1)) for a, b in zones]

    decoder = small_decoder(
        tmp_path, [("x", "y", 1)], raw=True, beam=10_000, distortion_limit=limit
    )
    lattice = decoder.lattice(sentence, pairs=((ONE, TWO),) * (ONE in sentence))
    tokens, orders = Tokenizer("de").tokens(sentence), defaultdict(set, {0: {()}})
    for arc in lattice.arcs:
        place = tokens.index(arc.source[0].replace(TWO, ONE))
        orders[arc.head] |= {(*order, place) for order in orders[arc.tail]}
    assert orders[lattice.goal] == set(filter(allowed, permutations(range(len(tokens)))))
