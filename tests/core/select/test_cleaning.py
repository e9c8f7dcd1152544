from itertools import islice

import py3langid
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.select.cleaning import KEPT, conclude, judge
from mtfarm.core.select.language_id import likeliest
from mtfarm.core.select.settings import REASONS, CleanSettings
from mtfarm.core.text.line_files import read_lines

GOOD = "The house is small.", "Das Haus ist klein."
ENGLISH = "The committee will publish its report on the new proposals next week."
GERMAN = "Der Ausschuss wird nächste Woche seinen Bericht über die Vorschläge veröffentlichen."
FRENCH = "Le comité publiera son rapport sur les nouvelles propositions la semaine prochaine."

BAD = {
    "empty": ("Something", " \u3000"),
    "duplicate": ("The  house is small. ", GOOD[1]),
    "overlong": ("word " * 201, "Wort " * 190),
    "untranslated": ("Open the file...", "open the file …"),
    "lopsided": (ENGLISH, "Ja."),
    "wrong_language": (ENGLISH, FRENCH),
}


def clean(pairs, langs=("en", "de"), **settings):
    verdicts = judge(pairs, langs, CleanSettings(**settings), Host())
    return verdicts, conclude(verdicts, pairs, langs, CleanSettings(**settings))


def reasons(pairs, langs=("en", "de"), **settings):
    verdicts, _ = clean(pairs, langs, **settings)
    return [None if verdict == KEPT else REASONS[verdict] for verdict in verdicts]


def test_each_reason_is_found_and_counted():
    pairs = [GOOD, *BAD.values(), ("", ""), (GERMAN, ENGLISH)]
    assert reasons(pairs) == [None, *BAD, "empty", "wrong_language"]
    _, stats = clean(pairs)
    assert stats["dropped"] == dict.fromkeys(REASONS, 1) | {"empty": 2, "wrong_language": 2}


@pytest.mark.parametrize(
    ("reason", "setting"),
    [
        ("duplicate", {"drop_duplicates": False}),
        ("overlong", {"max_words": None, "drop_wrong_language": False}),
        ("untranslated", {"drop_untranslated": False}),
        ("lopsided", {"max_ratio": None}),
        ("wrong_language", {"drop_wrong_language": False}),
    ],
)
def test_each_check_can_be_turned_off(reason, setting):
    assert reasons([GOOD, BAD[reason]], **setting) == [None, None]


@pytest.mark.parametrize(
    ("lang", "pair"),
    [
        ("es", ("OK", "De acuerdo")),
        ("de", ("3.14", "3,14")),
        ("de", ("The house is small.", "Das Haus ist winzig.")),
        (
            "de",
            (
                "See https://example.org/the/long/way/home",
                "Siehe https://example.org/the/long/way/home",
            ),
        ),
        ("de", ("a\0b <s> ||| c", "d\0e </s> ||| f")),
        ("zh-Hant", (ENGLISH, "委員會將於下週發表關於新提案的報告。")),
        ("zh", (ENGLISH, "委员会下周将发布新提案报告。")),
        ("ja", (ENGLISH, "委員会は来週、新しい提案に関する報告書を公表する。")),
        ("ko", (ENGLISH, "위원회는 다음 주에 새 제안에 대한 보고서를 발표할 것이다.")),
        ("th", (ENGLISH, "คณะกรรมการจะเผยแพร่รายงานเกี่ยวกับข้อเสนอใหม่ในสัปดาห์หน้า")),
        ("nb", (ENGLISH, "Komiteen vil publisere rapporten sin om de nye forslagene neste uke.")),
        ("sr-Latn", (ENGLISH, "Odbor će sledeće nedelje objaviti izveštaj o novim predlozima.")),
        (
            "hi-Latn",
            (ENGLISH, "Samiti agle hafte naye prastavon par apni report prakashit karegi."),
        ),
        ("en-GB", (ENGLISH, ENGLISH)),
    ],
)
def test_good_pairs_stay(lang, pair):
    assert reasons([("1", "1"), pair], ("en", lang)) == [None, None]


def test_a_paragraph_without_spaces_can_be_overlong():
    assert (
        reasons([("1", "1"), (ENGLISH * 12, "委员会下周将发布新提案报告。" * 40)], ("en", "zh"))[1]
        == "overlong"
    )


def test_real_text_is_kept_and_a_third_language_is_not(data):
    def lines(path):
        return list(islice(read_lines(data / path), 1000))

    english, spanish = lines("python-docs/dev.en"), lines("python-docs/dev.es")
    found = reasons(list(zip(english, spanish, strict=True)), ("en", "es"))
    assert found.count("wrong_language") <= 5
    assert found.count("lopsided") <= 2
    pairs = [GOOD, *zip(lines("multi30k/dev.en"), lines("hansards/text.fr.gz"), strict=True)]
    assert reasons(pairs, max_ratio=None).count("wrong_language") > 900


def test_swapped_sides_and_an_unknown_language_are_pointed_out():
    with pytest.raises(InputError, match=r"1 wrong_language.*swapped"):
        reasons([(GERMAN, ENGLISH)])
    _, stats = clean([(ENGLISH, FRENCH)], ("en", "tlh"))
    assert "does not know tlh" in stats["warnings"][0]


def test_the_compiled_glance_is_py3langids(data):
    files = "multi30k/dev.de", "news-commentary/dev.es.gz", "news-commentary/dev.en.gz"
    texts = [line[:50] for file in files for line in islice(read_lines(data / file), 200)]
    texts = [text for text in texts if len(text) > 20]
    texts += [GERMAN.upper(), "委员会将于下周发表报告。", "Комитет опубликует доклад"]
    assert list(map(likeliest, texts)) == [py3langid.classify(text)[0] for text in texts]
