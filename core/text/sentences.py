"""Sentence splitting of a masked line, and choosing where to cut an over-long sentence.

A missed boundary costs little and a false one breaks a sentence, so a doubtful stop is not one.
"""

import re
from collections.abc import Iterator

import regex

from mtfarm.core.text.abbreviations import ends_sentence, is_abbreviation, starts_sentence
from mtfarm.core.text.languages import base_language
from mtfarm.core.text.masking import ATOM, BLOCK, CLOSE, MARK, NUMBER, OPEN, Masked
from mtfarm.core.text.typography import INVISIBLE, INVISIBLES

#: Whitespace that lays a line out. It always ends a sentence, and stays in its place.
BREAKS = "\t\v\f\r\x85\u2028\u2029"

# These languages write ordinals with a full stop: "3." for "3rd".
_ORDINAL_STOP = {"de", "da", "no", "nb", "nn", "fi", "et", "lv", "is", "hu", "tr"}
_ORDINAL_STOP |= {"cs", "sk", "pl", "sl", "hr", "sr", "bs"}

_ORDINAL = re.compile(r"\d{1,3}(?:\.\d{1,2})?")
_ROMAN = re.compile("[IVX]{1,5}")

_STOPS = ".!?…‼⁇⁈⁉؟۔।॥።፧։။។៕᙮᠃꓿꘎᱾"
_WIDE_STOPS = "。！？｡"
#: Greek asks a question with a semicolon.
_GREEK_QUESTION = "(?<=[ά-ώ]);"
_CLOSERS = rf"""\p{{Pe}}\p{{Pf}}\p{{Pi}}"'*_{CLOSE}{INVISIBLE}"""
_OPENERS = rf"""\p{{Ps}}\p{{Pf}}\p{{Pi}}"'*_¿¡{OPEN}{INVISIBLE}"""
_BOUNDARY = regex.compile(
    rf"(?<![{_STOPS}])(?P<stop>[{_STOPS}]++|{_GREEK_QUESTION})"
    rf"(?:[{_CLOSERS}]|\s»(?=\s)|\s?\[{NUMBER}\])*+\s++"
    rf"(?=(?:[«{INVISIBLE}]\s|[{_OPENERS}])*+"
    rf"(?P<next>[\p{{Lu}}\p{{Lt}}\p{{Lo}}\p{{Georgian}}{ATOM}{NUMBER}][\w\xad]{{0,20}}+\.?))"
    rf"|(?<![{_WIDE_STOPS}])(?:[{_WIDE_STOPS}]|(?<=[\p{{Han}}\p{{Hiragana}}])[!?])++"
    rf"(?:[\p{{Pe}}\p{{Pf}}{CLOSE}]++(?![とっ，、])|(?![\p{{Pe}}\p{{Pf}}{CLOSE}]))"
    rf"|(?P<layout>[{BREAKS}{BLOCK}]++)"
)
_HINT = re.compile(f"[{_STOPS}{_WIDE_STOPS};](?:(?<!;)|(?<=[ά-ώ];)).|[{BREAKS}{BLOCK}]")
#: The word before a stop, with the other letters of an abbreviation such as `z. B.`.
_LAST_WORD = regex.compile(rf"(?r)(?:\b\p{{L}}\.\s(?=\p{{L}}\Z))?[\w.{NUMBER}]*+\Z")

_CLAUSE = regex.compile(rf"[,;:{_STOPS}،؛–—]\s++|[，、；：{_WIDE_STOPS}]")
_SPACE = regex.compile(r"\s++")
_CHARACTER = regex.compile(r"(?s).(?![\p{M}\u200d])")


def sentence_boundaries(masked: Masked, lang: str) -> Iterator[int]:
    """The offsets at which to cut a masked line, so that no piece has two sentences."""
    if not may_divide(text := masked.text):
        return
    lang = base_language(lang)
    ordinals = _ordinal_stops(masked) if lang in _ORDINAL_STOP else set()
    for match in _BOUNDARY.finditer(text):
        if match["layout"]:
            yield from match.span()
        elif not match["stop"] or _ends(text, match, lang, match.start() in ordinals):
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


def _ordinal_stops(masked: Masked) -> set[int]:
    """Return the offset after each number that could be an ordinal, which a year is not."""
    slots = MARK.finditer(masked.text) if masked.spans else ()
    pairs = zip(slots, masked.spans, strict=True)
    return {slot.end() for slot, span in pairs if _ORDINAL.fullmatch(span)}


def _ends(text: str, boundary: regex.Match[str], lang: str, ordinal: bool) -> bool:
    stop, start = boundary["stop"], boundary.start()
    last = _LAST_WORD.search(INVISIBLES.sub("", text[max(0, start - 30) : start]))
    word = "".join(last[0].split()) if last else ""
    following = INVISIBLES.sub("", boundary["next"])
    if following[0] == NUMBER:  # An abbreviation that no list has is likelier here: `Abschn. 4`.
        whole = lang == "en" or word.endswith(("en", *"aeiou"))
        common = whole and len(word) > 4 and word.isalpha() and word.islower()
        return stop in ("!", "?") or (stop == "." and common and not is_abbreviation(word, lang))
    if stop not in (".", "!"):
        return True
    if stop == "." and (ordinal or (lang in _ORDINAL_STOP and _ROMAN.fullmatch(word))):
        return starts_sentence(following, lang)
    return word[-1:] in NUMBER or ends_sentence(word, stop, following, lang)
