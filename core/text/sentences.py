"""Sentence splitting of a masked line, and choosing where to cut an over-long sentence.

A missed boundary costs little and a false one breaks a sentence, so a doubtful stop is not one.
"""

import re
from collections.abc import Iterator

import regex

from mtfarm.core.text.languages import base_language
from mtfarm.core.text.masking import ATOM, BLOCK, CLOSE, NUMBER, OPEN

#: Whitespace that lays a line out. It always ends a sentence, and stays in its place.
BREAKS = "\t\v\f\r\x85\u2028\u2029"

_SHARED = "dr prof st mr mrs ms jr sr vs etc ca cf fig vol nr inc ltd co corp al pp tel"
_ABBREVIATIONS = {
    lang: frozenset(f"{_SHARED} {words}".split())
    for lang, words in {
        "": "",
        "en": "mt ft gen gov sen rep rev hon lt col sgt capt dept approx ave messrs est eg ie",
        "de": "bzw usw vgl ggf evtl inkl exkl zzgl bspw sog str hr fr abs abb mio mrd dipl ing "
        "med geb gem bzgl hl max min tsd kap",
        "es": "sra srta sres dra ud uds lic ing av avda pág núm ej ee uu dña sta art aprox",
        "fr": "mm mme mlle mgr ste av bd env ex chap art",
        "it": "sig dott ing avv ecc pag art es",
        "nl": "dhr mevr mw ir drs ing bijv blz enz",
        "pt": "sra dra eng av pág ex exmo exma art",
        "pl": "np tzw ul im inż mgr tj św godz",
        "cs": "např tzv tj ing mgr sv ul",
        "ru": "ул им гг см стр рис тыс млн млрд руб проф др тов",
    }.items()
}
# These languages write ordinals with a full stop: "3." for "3rd".
_ORDINAL_STOP = {"de", "da", "no", "nb", "nn", "fi", "et", "lv", "is", "hu", "tr"}
_ORDINAL_STOP |= {"cs", "sk", "pl", "sl", "hr", "sr", "bs"}

_STOPS = ".!?…؟۔।॥።։။។"
_WIDE_STOPS = "。！？｡"
_CLOSERS = rf"""\p{{Pe}}\p{{Pf}}\p{{Pi}}"'*_{CLOSE}"""
_OPENERS = rf"""\p{{Ps}}\p{{Pf}}\p{{Pi}}"'*_¿¡{OPEN}"""
_BOUNDARY = regex.compile(
    rf"(?<![{_STOPS}])(?P<stop>[{_STOPS}]++)(?:[{_CLOSERS}]|\s»(?=\s))*+\s++"
    rf"(?=(?:«\s|[{_OPENERS}])*+[\p{{Lu}}\p{{Lo}}{ATOM}])"
    rf"|(?<![{_WIDE_STOPS}])(?:[{_WIDE_STOPS}]|(?<=[\p{{Han}}\p{{Hiragana}}])[!?])++"
    rf"(?:[\p{{Pe}}\p{{Pf}}{CLOSE}]++(?![とっ，、])|(?![\p{{Pe}}\p{{Pf}}{CLOSE}]))"
    rf"|(?P<layout>[{BREAKS}{BLOCK}]++)"
)
_HINT = re.compile(f"[{_STOPS}{_WIDE_STOPS}].|[{BREAKS}{BLOCK}]")
_LAST_WORD = regex.compile(rf"(?r)[\w.{NUMBER}]*+\Z")
_INITIALS = regex.compile(r"(?:\p{L}{1,2}\.)*[\p{Lu}\p{Ll}]|(?:\p{L}{1,2}\.)+\p{L}{1,2}")

_CLAUSE = regex.compile(rf"[,;:{_STOPS}،؛–—]\s++|[，、；：{_WIDE_STOPS}]")
_SPACE = regex.compile(r"\s++")
_CHARACTER = regex.compile(r"(?s).(?![\p{M}\u200d])")


def sentence_boundaries(text: str, lang: str) -> Iterator[int]:
    """The offsets at which to cut a masked line, so that no piece has two sentences."""
    if not may_divide(text):
        return
    for match in _BOUNDARY.finditer(text):
        if match["layout"]:
            yield from match.span()
        elif match["stop"] != "." or not _abbreviated(text, match.start(), base_language(lang)):
            yield match.end()


def may_divide(text: str) -> bool:
    return _HINT.search(text) is not None


def best_cut(text: str, tokenized: bool) -> int:
    """Return the offset nearest the middle that ends a clause, or else a word or a character."""
    size = len(text)
    for pattern, margin in (_CLAUSE, size // 6), (_SPACE, 0), (_CHARACTER, 0):
        ends = [match.end() for match in pattern.finditer(text)]
        if tokenized and pattern is not _CHARACTER:
            ends = [end for end in ends if text[end - 1] == " "]
        if ends := [end for end in ends if margin < end < size - margin]:
            return min(ends, key=lambda end: abs(2 * end - size))
    return size // 2


def _abbreviated(text: str, stop: int, lang: str) -> bool:
    match = _LAST_WORD.search(text[max(0, stop - 20) : stop])
    word = match[0] if match else ""
    if word.endswith(NUMBER):
        return lang in _ORDINAL_STOP
    known = _ABBREVIATIONS.get(lang, _ABBREVIATIONS[""])
    return word.lower() in known or bool(_INITIALS.fullmatch(word))
