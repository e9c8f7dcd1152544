import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import (
    is_language,
    normal_code,
    parse_language,
    same_language,
    spaces_sentences,
    spaces_words,
)


def test_codes_are_normalized():
    codes = ["EN", "en-us", "pt_BR", " deu ", "zh-hant", "iw"]
    assert list(map(parse_language, codes)) == ["en", "en-US", "pt-BR", "de", "zh-Hant", "he"]


@pytest.mark.parametrize("code", ["", "german", "xx", "und", "de en", "dé", "x-mine", None, 5])
def test_other_things_are_refused(code):
    with pytest.raises(InputError, match="not a language code"):
        parse_language(code)


def test_regions_match_and_scripts_do_not():
    for a, b in ("en", "en-US"), ("pt-PT", "pt-BR"), ("zh", "zh-Hans"), ("zh-TW", "zh-Hant"):
        assert same_language(a, b)
    for a, b in ("en", "de"), ("zh-Hans", "zh-Hant"), ("zh-CN", "zh-TW"), ("sr", "sr-Latn"):
        assert not same_language(a, b)


def test_scripts_without_spaces():
    langs = ["en", "ko", "th", "ja", "zh-TW", "yue"]
    assert [lang for lang in langs if spaces_words(lang)] == ["en", "ko"]
    assert [lang for lang in langs if spaces_sentences(lang)] == ["en", "ko", "th"]


def test_codes_and_names_as_files_have_them():
    expected = {
        "de-DE": "de_DE_formal de_DE@euro de_DE.UTF-8 de_DE.ISO-8859-15@euro de-rDE de_de",
        "de": "German de_formal DEU",
        "de-CH-1996": "de_CH_1996",
        "pt-PT": "pt_PT_ao90",
        "sr-Latn": "sr@latin sr@Latn b+sr+Latn sr_Latn sr_latin sh sr@ijekavianlatin",
        "sr-Latn-RS": "sr_RS@latin sr_RS_latin sr_RS_#Latn sr-RS-Latn",
        "zh-Hant": "zh_Hant zh-CHT Chinese(Traditional)",
        "ca-valencia": "ca@valencia ca-valencia",
        "es-419": "es_419 b+es+419",
        "nn-NO": "no_NO_NY",
        "he": "iw",
        "fil": "tl Tagalog",
    }
    for tag, codes in expected.items():
        assert {normal_code(code) for code in codes.split()} == {tag}
    names = ["Portuguese (BRAZIL)", "Brazilian Portuguese", "Norwegian Bokmal"]
    assert list(map(normal_code, names)) == ["pt-BR", "pt-BR", "nb"]
    for other in "", "LANGUAGE", "my_file", "no_to_users", "LC_MESSAGES", "de.json", "de-" * 9999:
        assert normal_code(other) == other
        assert not is_language(other, "de")


def test_which_language_a_file_serves():
    for code, tag in ("no", "nb"), ("nb_NO", "no"), ("Deutsch", "de"), ("Francais", "fr-CA"):
        assert is_language(code, tag)
    for code, tag in ("no", "nn"), ("nn", "nb"), ("Deutsch", "nl"), ("en@shaw", "en"):
        assert not is_language(code, tag)
