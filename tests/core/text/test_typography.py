import random
import re
from collections import Counter

import pytest

from mtfarm.core.neural.familiarity import familiarity
from mtfarm.core.neural.vocabulary import Vocabulary
from mtfarm.core.text import casing
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.token_ids import encode_pairs, encode_text, readable_side
from mtfarm.core.text.tokenizer import MARK, Tokenizer
from mtfarm.core.text.training_pairs import training_pairs
from mtfarm.core.text.typography import INVISIBLE, normalized_source, normalized_target
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.memory import Memory, merge_memories, write_memory
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.term_places import missing

RAW, STORED = Convention("en", "de"), TextRules("en", "de")


class Engine:
    """Translates word for word by `words`, and remembers what it was given."""

    carries = Carries.EVERYTHING

    def __init__(self, **words):
        self.words, self.seen = words, []

    def fits(self, sentence):
        return True

    def translate(self, sentences, nbest, pairs):
        self.seen += sentences
        return [[self._translation(sentence)] for sentence in sentences]

    def _translation(self, sentence):
        text = "".join(self.words.get(part, part) for part in re.split(r"(\w+)", sentence))
        return Hypothesis(text, 0.0, {}, [(n, n) for n in range(len(sentence.split(" ")))])


class Knowing(Engine):
    def __init__(self, counts, carries=Carries.EVERYTHING, **words):
        super().__init__(**words)
        self.familiarity, self.carries = Counter(counts).__getitem__, carries


def run(engine, line, rules=RAW, glossary=None):
    """Return the sentences that the engine got first, and the line's translation."""
    (result,) = translate_lines(engine, [line], rules, 1, glossary)
    return list(dict.fromkeys(engine.seen)), result.hypotheses[0].text


TYPESET = [
    ("A wo\xadman is play\xading.", "A woman is playing."),
    ("Two\xa0men sit on\u2009a\u202fbench.", "Two men sit on a bench."),
    ("\u200eTwo \u202bmen\u202c sit.\u200f Go\u200b on\u2060ce.", "Two men sit. Go once."),
    ("\u200e<b>Two me\ufeffn</b>", "<b>Two men</b>"),
    ("\u200e1. Two men", "1. Two men"),
    ("A man’s “ﬁne” e\u2011mail, isn´t it?", "A man's \"fine\" e-mail, isn't it?"),
    ("Say «\xa0yes\xa0» or »no«.", 'Say "yes" or "no".'),
    ("«\xa0Go. Now.\xa0»", '"Go. Now."'),
    ("Auf\u200clage of ＡＢc", "Auflage of ABc"),
    ("See https://a.org/\u200bb\xadc now", "See https://a.org/bc now"),
    ("Dr.\xa0Smith\u200e. Then ETC\xadETERA.", "Dr. Smith. Then ETCETERA."),
    ("STOP\xa0NOW", "STOP NOW"),
]


@pytest.mark.parametrize(("typeset", "plain"), TYPESET)
@pytest.mark.parametrize("rules", [RAW, STORED])
def test_typography_changes_no_word_and_a_copy_keeps_it(typeset, plain, rules):
    assert run(Engine(), typeset, rules) == (run(Engine(), plain, rules)[0], typeset)


@pytest.mark.parametrize(("typeset", "plain"), TYPESET)
def test_training_reads_a_source_as_translation_does(typeset, plain):
    pairs = [list(training_pairs([(s, plain)], RAW, Counter())) for s in (typeset, plain)]
    if "https" not in plain:  # The two addresses are different spans.
        assert pairs[0] == pairs[1] != []
    tokens = [list(encode_pairs([s], [plain], RAW)[0]) for s in (typeset, plain)]
    assert tokens[0] == tokens[1]


def test_invisible_characters_anywhere_change_no_word():
    rng = random.Random(0)
    words = ["one", "Two.", "e.g.", "{x}", "<b>it</b>", "35", "a@b.org", "Dr.", '"Go."', "No!"]
    for _ in range(120):
        plain = typeset = " ".join(rng.choices(words, k=rng.randint(1, 6)))
        for _ in range(3):
            at = rng.randint(0, len(typeset))
            if typeset.rfind("<", 0, at) <= typeset.rfind(">", 0, at):
                typeset = typeset[:at] + rng.choice(INVISIBLE) + typeset[at:]
        assert run(Engine(), typeset) == (run(Engine(), plain)[0], typeset)


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("fa", "کتاب\u200cها نو هستند."),
        ("hi", "क्\u200dष और क्\u200cष"),
        ("ml", "അവന്\u200d വന്നു"),
        ("mn", "ᠭᠡᠷ\u202fᠦᠨ"),
        ("ar", "عام ١٤٤٥ هـ"),
        ("en", "👩\u200d🔬 has 1\xa0000"),
        ("en", "Home » News » Read more »"),
        ("zh", "他说“好”。"),
    ],
)
def test_what_has_a_meaning_stays(lang, text):
    assert normalized_source(text, lang) == normalized_target(text, lang) == text


def test_stretched_and_shaped_arabic_is_plain():
    assert normalized_source("كتـــاب ﻛﺘﺎﺏ", "ar") == "كتاب كتاب"


def test_a_target_keeps_its_visible_typography():
    target = "Il dit\xa0: «\xa0l’hom\xadme\xa0est là\xa0»"
    kept = "Il dit\xa0: «\xa0l’homme est là\xa0»"
    french = Convention("en", "fr")
    assert list(training_pairs([("He says", target)], french, Counter())) == [("He says", kept)]
    for text in encode_pairs(["x"], [target], french)[1], encode_text([target], Tokenizer("fr")):
        assert list(text) == [Tokenizer("fr").tokens(kept)]


def test_tokenized_and_bare_text_is_not_normalized():
    line = "wo\xadman ’s\xa0“x”"
    for rules in Convention("en", "de", tokenized=True), TextRules("en", "de", bare=True):
        assert run(Engine(), line, rules)[0] == [line]


def test_a_translation_keeps_typeset_names_and_isolates_but_no_direction_mark():
    line = "\u200eO’Brien greets \u2068{name}\u2069 by Wi\u2011Fi\u200e"
    expected = "O’Brien grüßt \u2068{name}\u2069 by Wi\u2011Fi"
    assert run(Engine(greets="grüßt"), line)[1] == expected


def test_quotes_stay_curly_round_a_placeholder_and_where_the_corpus_had_none():
    assert run(Engine(Open="Öffne"), "Open ‘{0}’ now")[1] == "Öffne ‘{0}’ now"
    assert run(Knowing({}, hat="Hut"), "A “hat”")[1] == "A „Hut“"
    assert run(Knowing({'"': 1}, hat="Hut"), "A “hat”")[1] == 'A "Hut"'


@pytest.mark.parametrize("line", ['A man\'s "hat"', "A man’s “hat”"])
@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"’": 9, "'": 1, "“": 5, "”": 5, '"': 2}, "A man’s “hat”"),
        ({"’": 1, "'": 9, '"': 2}, 'A man\'s "hat"'),
        ({}, 'A man\'s "hat"'),
    ],
)
def test_a_stored_table_gets_the_quotes_of_its_corpus(line, counts, expected):
    assert run(Knowing(counts), line, STORED) == ([expected], line)


def test_a_stored_network_gets_quotes_as_written_if_either_side_may_have_had_them():
    counts = {"„": 1, "“": 1, '"': 1}
    for line in "Ein „Hut“", 'Ein "Hut"':
        assert run(Knowing(counts, Carries.PLACEHOLDERS), line, TextRules("de", "en"))[0] == [line]


def test_a_stored_french_system_keeps_its_guillemets_and_their_spaces():
    seen, _ = run(Knowing({}), "Il\xa0dit\xa0: «\xa0oui\xa0»", TextRules("fr", "en"))
    assert seen == ["Il dit\xa0: «\xa0oui\xa0»"]


@pytest.mark.parametrize("counts", [{'"': 1}, {'"': 1, "“": 1, "”": 1}])
def test_a_pretrained_model_writes_the_kind_of_quotes_that_the_source_has(counts):
    straight, curly = (
        run(Knowing(counts, Carries.NOTHING, hat="Hut"), line, STORED)
        for line in ('A "hat"', "A “hat”")
    )
    assert (straight[0], straight[1]) == (curly[0], 'A "Hut"')
    assert curly[1] == ("A “Hut”" if "“" in counts else "A „Hut“")


def test_a_glossary_finds_a_term_however_either_is_typeset():
    terms = [("user’s gui\xadde", "Hand\xadbuch"), ("e-mail", "Post")]
    glossary = Glossary(terms, RAW)
    for line in "The user's guide by e\u2011mail", "The us\xader’s\xa0guide by e-mail":
        found = glossary.in_line(line)
        assert [term.targets for term in found] == [("Hand\xadbuch",), ("Post",)]
        assert not missing("Das Handbuch per Po\u200bst", found)


def test_a_memory_ignores_typography_but_prefers_the_exact_source(tmp_path):
    pairs = [("Don’t g\xado", "1"), ("It's", "2"), ("It’s", "3"), ("“", "4"), ("Plain text", "5")]
    for name in "own", "merged":
        (tmp_path / name).mkdir()
    assert write_memory(pairs, tmp_path / "own")[0] == 5
    assert merge_memories([tmp_path / "own"], tmp_path / "merged") == 5
    lines = ["Don't go", "It's", "It’s", "”", "\u200ePlain\xa0te\xadxt", "Don’t go"]
    assert Memory(tmp_path / "merged").recall(lines) == {0: "1", 1: "2", 2: "3", 4: "5", 5: "1"}


def test_an_alignment_shows_the_tokens_that_it_was_made_from():
    stored = ["the", "wo", "￭\xad", "man", "has", MARK, "of", MARK]
    (shown,) = readable_side(["The wo\xadman has {n} of it"], ["{n}"], RAW, 0, [stored])
    assert shown.split(" ") == ["The", "wo", "￭\xad", "man", "has", "{n}", "of", "…"]


COUNTS = dict.fromkeys(["delete", "this", "page", "not", "warning", "brown", "a", "is"], 20)
COUNTS |= {"us": 9, "house": 9, "white": 9, "White House": 2, "John": 3, "cook": 4, "bank": 5}
COUNTS |= {"Bill": 3, "bill": 6, "I": 9, "i": 1, "plan": 3, "weg": 3, "löschen": 3}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Delete This Page", "Delete this page"),
        ("Delete A Page of John", "Delete a page of John"),
        ('Click "Delete page" now', 'Click "delete page" now'),
        ("Click “Delete This Page” now", 'Click "delete this page" now'),
        ("Warning: Delete this page", "Warning: delete this page"),
        ("Careful – Delete it (This is it)", "Careful – delete it (this is it)"),
        ("Now Delete the Page, I said", "Now delete the page, I said"),
        ("WARNING: do NOT go", "Warning: do not go"),
        ("Visit the White House", None),
        ("Ask Mr. Brown or John Brown or Zoe Brown about Bill", None),
        ("John Cook", None),
        ("Send DP (Delete Page), XYZ/PAGE or one *Page*", None),
        ("Plan A", None),
        ("The US has a Bank of America", None),
        ("Open my_Page or iPage", None),
    ],
)
def test_capitals_that_are_only_style_are_lowered(line, expected):
    assert run(Knowing(COUNTS), line) == ([expected or line], line)


def test_german_nouns_keep_their_capitals():
    german = Convention("de", "en")
    assert run(Knowing(COUNTS), 'Der Weg zu "Löschen"', german)[0] == ['Der Weg zu "löschen"']


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Delete This Page", "Delete this page"),
        ('Click "Delete page" now', 'Click "delete page" now'),
        ("It is a Page", "It is a page"),
        ('We sell "Brown Page" to Brown, NOT you', None),
    ],
)
def test_a_pretrained_model_keeps_the_capitals_of_what_may_be_a_name(line, expected):
    assert run(Knowing(COUNTS, Carries.NOTHING), line, STORED)[0] == [expected or line]


@pytest.mark.parametrize(
    ("line", "lang", "expected"),
    [
        ("Delete This Page", "es", "Delete esta página"),
        ('Click "This page" or "this page"', "es", 'Click "Esta página" or "esta página"'),
        ("Note: This page", "es", "Note: Esta página"),
        ("{name} --- This page", "es", "{name} --- Esta página"),
        ("Note: This page", "fr", "Note: esta página"),
        ("This is NOT a page", "es", "This is NO a página"),
    ],
)
def test_the_target_gets_the_capitals_of_its_own_custom(line, lang, expected):
    engine = Knowing(COUNTS, this="esta", page="página", **{"not": "no"})
    assert run(engine, line, Convention("en", lang))[1] == expected


def test_a_glossary_s_own_capitals_stay():
    glossary = Glossary([("Page", "Page"), ("page", "Seite")], RAW)
    assert run(Knowing(COUNTS), "Ask This Page", RAW, glossary)[0] == ["Ask this Page"]


def test_a_sentence_in_capitals_gets_its_accents_and_names_back():
    greek = Knowing({"έξοδος": 1, "κινδύνου": 1})
    assert run(greek, "ΕΞΟΔΟΣ ΚΙΝΔΥΝΟΥ", Convention("el", "en"))[0] == ["έξοδος κινδύνου"]
    assert run(Knowing({"Straße": 1}), "DIE STRASSE", Convention("de", "en"))[0] == ["die Straße"]


@pytest.mark.parametrize(
    ("lang", "text", "upper", "capitalized"),
    [
        ("el", "έξοδος κινδύνου", "ΕΞΟΔΟΣ ΚΙΝΔΥΝΟΥ", "Έξοδος κινδύνου"),
        ("el", "τσάι ή άυλος μαΐου", "ΤΣΑΪ Ή ΑΫΛΟΣ ΜΑΪΟΥ", "Τσάι ή άυλος μαΐου"),
        ("el", "ήταν είναι café", "ΗΤΑΝ ΕΙΝΑΙ CAFÉ", "Ήταν είναι café"),
        ("nl-BE", "ijs", "IJS", "IJs"),
        ("en", "ijs", "IJS", "Ijs"),
        ("tr", "iyi ılık", "İYİ ILIK", "İyi ılık"),
        ("az", "ı", "I", "I"),
        ("lt", "i\u0307\u0300s", "ÌS", "I\u0300s"),
        ("ga", "mbád an t-uisce na hÉireann", "mBÁD AN tUISCE NA hÉIREANN", None),
        ("ga", "n-athair", "nATHAIR", "nAthair"),
        ("ka", "ენა", "ᲔᲜᲐ", "ენა"),
        ("hy", "և", "ԵՎ", "Եվ"),
        ("hr", "ǆep", "ǄEP", "ǅep"),
        ("de", "große 5 µg", "GROSSE 5 µG", "Große 5 µg"),
    ],
)
def test_capitals_follow_the_language(lang, text, upper, capitalized):
    assert casing.upper(text, lang) == upper
    assert capitalized in (None, casing.capitalize(text, lang))


def test_a_network_knows_the_words_that_are_whole_pieces():
    vocabulary = Vocabulary.learn({"page": 90, "Paris": 50, "it's": 9}, 400, marks=True)
    page, capital, paris, small, sign = (
        familiarity(vocabulary, text) for text in ("page", "Page", "Paris", "paris", "'")
    )
    assert page > paris >= 1 > max(capital, small)
    assert sign >= 1


def test_first_words_and_final_sigmas():
    assert Tokenizer("nl").join(["'￭", "s", "avonds"], capital=True) == "'s Avonds"
    assert Tokenizer("nl").join(["ijs", "is", "koud"], capital=True) == "IJs is koud"
    assert casing.lower("ΟΔΟΣ ΣΟΦΟΣ.", "el") == "οδος σοφος."
