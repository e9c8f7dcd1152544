import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import parse_language, same_language, spaces_sentences, spaces_words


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
