"""Parsing and comparing language codes, and which languages are written without spaces."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache

import langcodes

from mtfarm.core.errors import InputError

_WITHOUT_SENTENCE_SPACES = {"Hans", "Hant", "Hani", "Jpan", "Hira", "Kana", "Yiii"}
_WITHOUT_WORD_SPACES = _WITHOUT_SENTENCE_SPACES | {"Thai", "Laoo", "Khmr", "Mymr", "Tibt"}
_RIGHT_TO_LEFT = {"Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}

_MAX_CODE_CHARS = 100
#: A locale as POSIX, Java, WordPress or Android writes it.
_LOCALE = re.compile(
    r"""
    (?: b\+ )? (?P<language> [a-z]{2,3} )
    (?: [-_+] (?P<script> [a-z]{4} ) )?
    (?: [-_+] r? (?P<region> [a-z]{2} | [0-9]{3} ) )?
    (?: [-_+] \#? (?P<variant> [a-z0-9]{4,12} ) )?
    (?: \. (?: utf | iso | euc | gb | big | koi | cp ) [\w-]* )?
    (?: @ (?P<modifier> \w+ ) )?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
#: The scripts that a locale's variant or modifier stands for.
_SCRIPTS = {
    **dict.fromkeys(("latin", "latn", "iqtelif", "ijekavianlatin"), "Latn"),
    **dict.fromkeys(("cyrillic", "cyrl"), "Cyrl"),
    **{"arabic": "Arab", "devanagari": "Deva", "hans": "Hans", "hant": "Hant", "shaw": "Shaw"},
}
_REGISTERS = {"formal", "informal"}
_OLD_CODES = {"no-no-ny": "nn-NO", "zh-chs": "zh-Hans", "zh-cht": "zh-Hant"}


def parse_language(code: str) -> str:
    """The normalized BCP 47 tag for a code such as `EN`, `deu`, `en-US` or `pt_BR`."""
    if isinstance(code, str) and code.isascii() and langcodes.tag_is_valid(code.strip()):
        tag = langcodes.standardize_tag(code.strip())
        if (langcodes.Language.get(tag).language or "").isalpha():
            return tag
    raise InputError(f"{code!r} is not a language code. Use one such as 'en', 'de' or 'pt-BR'.")


@lru_cache(maxsize=1024)
def normal_code(code: str) -> str:
    """Normalize a file's language, such as `sr_RS@latin`, `de_DE_formal`, `pt-rBR` or `German`.

    What names no language is left as it is.
    """
    text = code.strip()[:_MAX_CODE_CHARS]
    for candidate in _candidates(_OLD_CODES.get(text.lower().replace("_", "-"), text)):
        with suppress(InputError):
            return parse_language(candidate)
    return code


def is_language(code: str, tag: str) -> bool:
    """Whether a code or a name in a file names this language, in this script."""
    found = normal_code(code)
    if found.isascii() and len(found) <= _MAX_CODE_CHARS and langcodes.tag_is_valid(found):
        return same_language(found, tag)
    return _plain(code) == _own_name(base_language(tag))


def same_language(a: str, b: str) -> bool:
    """Whether two tags name one language in one script, whatever their regions.

    Norwegian without more is Bokmål.
    """
    bases = {base_language(a), base_language(b)}
    return (len(bases) == 1 or bases == {"no", "nb"}) and _script(a) == _script(b)


@lru_cache(maxsize=1024)
def base_language(tag: str) -> str:
    """The language alone: `pt` for `pt-BR`, and `zh` for Mandarin's own code, `cmn`."""
    return langcodes.Language.get(tag).prefer_macrolanguage().language or "und"


def spaces_words(tag: str) -> bool:
    """Whether the language puts spaces between words. Chinese, Japanese and Thai do not."""
    return _script(tag) not in _WITHOUT_WORD_SPACES


def spaces_sentences(tag: str) -> bool:
    """Whether the language puts spaces between sentences. Thai does; Chinese and Japanese don't."""
    return _script(tag) not in _WITHOUT_SENTENCE_SPACES


def is_right_to_left(tag: str) -> bool:
    return _script(tag) in _RIGHT_TO_LEFT


@lru_cache(maxsize=1024)
def _script(tag: str) -> str | None:
    return langcodes.Language.get(tag).prefer_macrolanguage().maximize().script


def _candidates(code: str) -> Iterator[str]:
    """Yield the tags that a platform's code or a language's name may stand for, the best first."""
    if found := _LOCALE.fullmatch(code):
        modifiers = [(found[name] or "").lower() for name in ("variant", "modifier")]
        script = found["script"] or next(filter(None, map(_SCRIPTS.get, modifiers)), None)
        parts = [own for own in (found["language"], script, found["region"]) if own]
        yield from ("-".join([*parts, own]) for own in modifiers if own and own not in _SCRIPTS)
        # A name such as `my_file` or `no_to_all` is no locale with a variant.
        variant, region = modifiers[0], found["region"] or ""
        if not variant or variant in _SCRIPTS or variant in _REGISTERS or region.isupper():
            yield "-".join(parts)
    yield code
    yield _named(code)


def _named(name: str) -> str:
    """Return the code for an English name, such as `Chinese (Taiwan)`, or else the name."""
    languages, regions, scripts = _english_names()
    language, _, detail = (own.strip() for own in _plain(name).removesuffix(")").partition("("))
    if language not in languages:
        return name
    more = scripts.get(detail) or regions.get(detail)
    return "-".join(filter(None, [languages[language], more]))


@cache
def _english_names() -> list[dict[str, str]]:
    """Return the codes of languages, regions and scripts by their names.

    Languages with codes of three letters are left out, since many have a common word for a name.
    """
    from babel import Locale

    english = Locale("en")
    languages, regions, scripts = (
        {_plain(name): code.replace("_", "-") for code, name in names.items()}
        for names in (english.languages, english.territories, english.scripts)
    )
    major = {name: code for name, code in languages.items() if len(code.partition("-")[0]) == 2}
    return [major | {"bengali": "bn", "farsi": "fa", "filipino": "fil"}, regions, scripts]


@lru_cache(maxsize=256)
def _own_name(lang: str) -> str | None:
    from babel import Locale, localedata

    return _plain(Locale(lang).languages.get(lang, lang)) if localedata.exists(lang) else None


def _plain(name: str) -> str:
    """Return the name in small letters without accents."""
    letters = unicodedata.normalize("NFKD", name.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
