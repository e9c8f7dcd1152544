"""Parsing and comparing language codes, and which languages are written without spaces."""

from functools import lru_cache

import langcodes

from mtfarm.core.errors import InputError

_WITHOUT_SENTENCE_SPACES = {"Hans", "Hant", "Hani", "Jpan", "Hira", "Kana", "Yiii"}
_WITHOUT_WORD_SPACES = _WITHOUT_SENTENCE_SPACES | {"Thai", "Laoo", "Khmr", "Mymr", "Tibt"}


def parse_language(code: str) -> str:
    """The normalized BCP 47 tag for a code such as `EN`, `deu`, `en-US` or `pt_BR`."""
    if isinstance(code, str) and code.isascii() and langcodes.tag_is_valid(code.strip()):
        tag = langcodes.standardize_tag(code.strip())
        if (langcodes.Language.get(tag).language or "").isalpha():
            return tag
    raise InputError(f"{code!r} is not a language code. Use one such as 'en', 'de' or 'pt-BR'.")


@lru_cache(maxsize=1024)
def normal_code(code: str) -> str:
    """Normalize a file's language code, such as `sr_RS@latin`. An invalid one is left as it is."""
    locale, _, variant = code.strip().partition("@")
    language, *region = locale.partition(".")[0].replace("_", "-").split("-")
    script = {"latin": ["Latn"], "cyrillic": ["Cyrl"]}.get(variant.lower(), [])
    try:
        return parse_language("-".join([language, *script, *region]))
    except InputError:
        return code


def is_language(code: str, tag: str) -> bool:
    """Whether a code in a file names this language, in this script."""
    found = normal_code(code)
    return found.isascii() and langcodes.tag_is_valid(found) and same_language(found, tag)


def same_language(a: str, b: str) -> bool:
    """Whether two tags name one language in one script, whatever their regions."""
    return base_language(a) == base_language(b) and _script(a) == _script(b)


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


@lru_cache(maxsize=1024)
def _script(tag: str) -> str | None:
    return langcodes.Language.get(tag).prefer_macrolanguage().maximize().script
