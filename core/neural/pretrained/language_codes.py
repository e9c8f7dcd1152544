"""Finding the token by which a multilingual model knows a language.

M2M100 writes German as `__de__`, NLLB as `deu_Latn`, Marian as `>>deu<<` and MADLAD as `<2de>`.
A token matches a tag of the same language and script. A related language never stands in for it.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from langcodes import Language, standardize_tag
from langcodes.data_dicts import LIKELY_SUBTAGS

from mtfarm.core.errors import InputError

_CODE = re.compile(r"(?:__|>>|<2)?([a-z]{2,3}(?:_[A-Z][a-z]{3})?(?:_[A-Za-z]{2})?)(?:__|<<|>)?")

#: Codes that models use in a sense of their own: M2M100's, OPUS's, and a misnamed script of NLLB.
_MEANINGS = {"ns": "nso", "pob": "pt-BR", "sat_Beng": "sat-Olck"}

#: The macrolanguage that each of these is the usual written form of, where CLDR does not say so.
_STANDS_FOR = {"azb": "az", "ckb": "ku", "fuv": "ff", "nb": "no", "pbt": "ps", "quy": "qu"}
_STANDS_FOR |= {"taq": "tmh", "zlm": "ms"}


def find_token(lang: str, tokens: Iterable[str], *, reading: bool = False) -> str | None:
    """The best of the tokens for a BCP 47 tag, if any fits.

    A model that is `reading` a language takes it in any script, unless its token names one.
    """
    wanted, ranked = Language.get(lang), []
    for token in tokens:
        if not (own := _meaning(token)) or _macrolanguage(own) != _macrolanguage(wanted):
            continue
        scripts = {_script(own), _script(wanted)} - {None}
        if len(scripts) > 1 and (own.script or not reading):
            continue
        region = 0 if own.territory == wanted.territory else 2 if own.territory else 1
        unusual = not wanted.script and own.script not in (None, _script(wanted), "Latn")
        rank = len(scripts) > 1, region, unusual, not own.script, own.language != wanted.language
        ranked.append((rank, token))
    return min(ranked)[1] if ranked else None


def require_token(lang: str, tokens: Iterable[str], *, reading: bool = False) -> str:
    """As `find_token`, but a language that the model lacks is refused."""
    if token := find_token(lang, tokens := list(tokens), reading=reading):
        return token
    known = list(filter(None, map(_meaning, tokens)))
    near = [own for own in known if _macrolanguage(own) == _macrolanguage(Language.get(lang))]
    tags = ", ".join(sorted({own.to_tag() for own in near or known}))
    raise InputError(f"The model does not know {lang}. It has {'only ' * bool(near)}{tags}.")


def is_other_language(token: str, lang: str) -> bool:
    """Whether a token names a language or script that is not that of `lang`."""
    return _meaning(token) is not None and not find_token(lang, [token])


@lru_cache(maxsize=1024)
def _meaning(token: str) -> Language | None:
    """The language that a token names. MADLAD also has tokens for scripts, regions and tasks."""
    if not (match := _CODE.fullmatch(token)):
        return None
    code = _MEANINGS.get(match[1], match[1])
    usual = Language.get(standardize_tag(code))
    # Standardizing drops a script that goes without saying, but a token that names it is surer.
    return usual.update_dict({"script": Language.get(code).script})


def _macrolanguage(language: Language) -> str:
    code = language.prefer_macrolanguage().language or "und"
    return _STANDS_FOR.get(code, code)


def _script(language: Language) -> str | None:
    """The script that it names, or else its usual one if that is known."""
    language = language.prefer_macrolanguage()
    if not language.script and language.language in LIKELY_SUBTAGS:
        language = language.maximize()
    return "Kore" if language.script == "Hang" else language.script
