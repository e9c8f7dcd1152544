"""Normalizing: removing from a masked text what is invisible, and folding what is only typography.

Both sides lose what nobody sees. A source also gets plain spaces and quotes, while a target keeps
those that its translators wrote. Characters that spell something stay: the joiners of Persian and
the Indic scripts, and a no-break space between digits. Protected spans are never touched.
"""

import re
import unicodedata

import regex

from mtfarm.core.text.convention import NORMALIZING
from mtfarm.core.text.languages import base_language, spaces_sentences, spaces_words

#: Soft hyphens, zero-width spaces, word joiners, and the marks that set a direction.
INVISIBLE = (
    "\xad\u200b\u2060\u2061\u2062\u2063\u2064\ufeff"
    "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
)
INVISIBLES = re.compile(f"[{INVISIBLE}]+")

_SPACE = "[\xa0\u1680\u2000-\u200a\u202f\u205f]"
_LIGATURE = "[\u0132\u0133\ufb00-\ufb06\ufb13-\ufb17]"
#: Positional forms of Arabic letters, full-width Latin letters and half-width katakana.
_SHAPED = "[\ufb50-\ufbb1\ufbd3-\ufbff\ufe80-\ufefc\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f]"
_DOUBLE, _SINGLE = "“”„‟", "‘’‚‛"

#: Most text has none of the characters that any rule changes.
_HINT = re.compile(
    f"[{INVISIBLE}\u034f\u0640\u200c\u200d\u2010\u2011´ʼʻ«»{_DOUBLE}{_SINGLE}"
    f"{_SPACE[1:-1]}{_LIGATURE[1:-1]}{_SHAPED[1:-1]}]"
)
_ALPHABETIC = r"[\p{Latin}\p{Greek}\p{Cyrillic}\s\p{P}]"
#: A joiner in a script that has no use for it, and a tatweel that only stretches a word.
_IDLE = regex.compile(
    rf"[\u034f\u200c\u200d](?<=(?:^|{_ALPHABETIC}).)[\u034f\u200c\u200d]*+(?={_ALPHABETIC}|$)"
    r"|\u0640(?<=[^\P{L}\u0640]\p{M}{0,3}.)\u0640*+(?=\p{M}*+\p{L})"
)
_HYPHEN = re.compile("[\u2010\u2011]")
_LIGATURES, _SHAPES = re.compile(_LIGATURE), re.compile(f"{_SHAPED}+")
#: Mongolian joins a suffix to its word with a narrow space.
_NOT_SPELLING = r"(?!(?<=\d.)\d|(?<=\u202f)\p{Mongolian})"
_ANY_SPACE = regex.compile(_SPACE + _NOT_SPELLING)
_SPACE_BETWEEN_WORDS = regex.compile(rf"{_SPACE}(?<=\p{{L}}.)(?=\p{{L}}){_NOT_SPELLING}")
_SPACE_BUT_FRENCH = regex.compile(rf"{_SPACE}(?<!«.)(?![»:;!?]){_NOT_SPELLING}")
_ACCENT_AS_APOSTROPHE = regex.compile(r"´(?<=\p{L}.)(?=\p{L})")
_LETTER_AS_APOSTROPHE = regex.compile(r"[ʼʻ](?<=\p{L}.)")
_GUILLEMETS = re.compile(r"«([^«»]*+)»|»(?=\S)([^«»]*+)«")
#: The ends of a quotation of several sentences. Any other is an arrow, as in `Read more »`.
_LONE_GUILLEMET = re.compile(r"(?:^|(?<=: ))[«»] ?|(?<=[.!?…]) ?[«»]$| ?[«»](?=\.$)")
_FINAL_STOP = re.compile(r"[.!?…] ?[«»]?$")
_SINGLES, _DOUBLES = re.compile(f"[{_SINGLE}]"), re.compile(f"[{_DOUBLE}]")
_OPENING = r"(?<![^\s(\[{\"'—–/:])"
_OPENING_QUOTE = re.compile(rf'{_OPENING}"(?=[^\s,;:)])')
_OPENING_APOSTROPHE = re.compile(rf"{_OPENING}'(?=\w)")

#: The quotes of each language that does not write “ and ”, opening and then closing.
_QUOTES = {
    lang: tuple(pair.split("|"))
    for pair, langs in {
        "„|“": "bg cs de et is ka lb lt mk sk sl sr",
        "„|”": "bs hr hu pl ro",
        "«|»": "az be ca el es eu fa gl hy it kk ky nb nn no ru sq uk",
        "«\xa0|\xa0»": "fr",
        "”|”": "fi sv",
        "「|」": "ja",
        '"|"': "ar he",
    }.items()
    for lang in langs.split()
}


def normalized_source(text: str, lang: str, version: int = NORMALIZING) -> str:
    """Return a source as a system of this version reads it.

    Version 0 keeps what its corpus may have had throughout: quotes, the spaces of French, the
    widths of letters, and the zero-width spaces between the words of Khmer.
    """
    if text.isascii() or not _HINT.search(text):
        return text
    text = _ACCENT_AS_APOSTROPHE.sub("'", _visible(text, bool(version) or spaces_words(lang)))
    if not version:
        return (_SPACE_BUT_FRENCH if base_language(lang) == "fr" else _ANY_SPACE).sub(" ", text)
    text = _SHAPES.sub(_compatible, _ANY_SPACE.sub(" ", text))
    if not spaces_sentences(lang):  # The quotes of Chinese and Japanese have no plain form.
        return text
    text = _without_guillemets(_LETTER_AS_APOSTROPHE.sub("'", text))
    return straight_apostrophes(straight_quotes(text))


def normalized_target(text: str, lang: str) -> str:
    """Return a target without what is invisible, and with plain spaces between its words."""
    if text.isascii() or not _HINT.search(text):
        return text
    return _SPACE_BETWEEN_WORDS.sub(" ", _visible(text, spaces_words(lang)))


def typographic_key(text: str) -> str:
    """Return what all the ways of typesetting a text have in common, in any language."""
    return " ".join(normalized_source(text, "en").split())


def straight_quotes(text: str) -> str:
    return _DOUBLES.sub('"', text)


def straight_apostrophes(text: str) -> str:
    return _SINGLES.sub("'", text)


def quotes_of(lang: str) -> tuple[str, ...]:
    """Return the opening and the closing quote of a language, with any space inside them."""
    return _QUOTES.get(base_language(lang), ("“", "”"))


def curly_quotes(text: str, quotes: tuple[str, ...]) -> str:
    """Replace each straight double quote by the opening or the closing one of `quotes`."""
    return _OPENING_QUOTE.sub(quotes[0], text).replace('"', quotes[1])


def curly_apostrophes(text: str) -> str:
    return _OPENING_APOSTROPHE.sub("‘", text).replace("'", "’")


def _visible(text: str, drop_word_gaps: bool) -> str:
    """Remove what is invisible, and spell out ligatures and special hyphens."""
    parts = [text] if drop_word_gaps else text.split("\u200b")
    text = "\u200b".join([INVISIBLES.sub("", part) for part in parts])
    return _LIGATURES.sub(_compatible, _HYPHEN.sub("-", _IDLE.sub("", text)))


def _compatible(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def _without_guillemets(text: str) -> str:
    if "«" not in text and "»" not in text:
        return text
    text = _GUILLEMETS.sub(lambda pair: f'"{(pair[1] or pair[2] or "").strip()}"', text)
    return _LONE_GUILLEMET.sub('"', text) if _FINAL_STOP.search(text) else text
