"""Giving the spans of a masked translation the spaces that they have in its source.

To an engine all spans are alike, so it cannot know that `™` takes no space and that `½` needs one.
A pretrained model is even given spaces that the source lacks, so that it copies a span's name.
"""

import regex

from mtfarm.core.text.languages import base_language, spaces_words
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.tags import pair_tags

#: Languages that write a case ending straight after a name, and so after a placeholder.
_SUFFIXING = {"az", "et", "eu", "fi", "hu", "kk", "ky", "mn", "tr", "uz"}

#: A span that is layout itself, and one that belongs to the word before it.
_LAYOUT = regex.compile(r"\\[nrt]|%n|&(?:nbsp|shy|ensp|emsp|thinsp|#160|#10);|\p{Cc}+")
_TRAILING = regex.compile(r"[®™℠]\ufe0f?|&(?:reg|trade);")

#: Only letters with case count. Korean, Arabic and others join particles to a placeholder.
_LETTERS = r"[\p{Lu}\p{Ll}]"
_FIRST_WORD, _LAST_WORD = regex.compile(rf"{_LETTERS}*"), regex.compile(rf"(?r){_LETTERS}*")
_ENDING = regex.compile(r"['’]\p{L}")
_LOOSE_STOP = regex.compile(r" ([.,?!])(?!\S)")
_STOP = regex.compile(r"(?r)[\p{L} ][.,?!]\Z")

#: Fewer letters than this beside a span may be its unit, as in `%dms`, which can become a word.
_SHORTEST_WORD = 3


def respaced(text: str, source: Sentence, lang: str) -> str:
    """Return a translation that has each of the source's marks once, with their spaces mended."""
    if not source.spans or text == source.text or not spaces_words(lang):
        return text
    if text[-1] in MARKS and text[-2:-1] == source.text[-1] in ".?!":
        text = f"{text[:-2].rstrip(' ')} {text[-1]}{text[-2]}".lstrip(" ")  # A span after the end.
    ours, theirs = MARK.split(source.text), MARK.split(text)
    order = [MARKS.index(mark) for mark in MARK.findall(text)]
    tags, lang = pair_tags(source.spans), base_language(lang)
    for place, number in enumerate(order):
        if number in tags:
            continue
        span, before, after = source.spans[number], ours[number], ours[number + 1]
        if place and not theirs[place].strip(" "):
            theirs[place] = _between(theirs[place], order[place - 1], number, source, ours)
        elif theirs[place]:
            theirs[place] = _before(theirs[place], span, before)
        if theirs[place + 1].strip(" "):
            theirs[place + 1] = _after(theirs[place + 1], span, after, lang)
    marks = [*(MARKS[number] for number in order), ""]
    return "".join(piece + mark for piece, mark in zip(theirs, marks, strict=True))


def _between(gap: str, left: int, right: int, source: Sentence, pieces: list[str]) -> str:
    """Return the gap between two spans that the translation has side by side."""
    spans = source.spans
    if _TRAILING.fullmatch(spans[right]) and not pieces[right].endswith(" "):
        return ""
    if right == left + 1 and not pieces[right]:
        return ""
    if _LAYOUT.fullmatch(spans[left]):
        return gap * pieces[left + 1].startswith(" ")
    if _LAYOUT.fullmatch(spans[right]):
        return gap * pieces[right].endswith(" ")
    is_swap = left == right + 1 and not pieces[left]
    is_word = any(map(str.isalnum, spans[left])) and any(map(str.isalnum, spans[right]))
    return " " if is_word and not is_swap and left not in pair_tags(spans) else gap


def _before(text: str, span: str, original: str) -> str:
    """Mend the end of the text before a span. `original` is what the source has there."""
    word = _word(_LAST_WORD, original)
    if _LAYOUT.fullmatch(span) or _TRAILING.fullmatch(span):
        return text if original.endswith(" ") else text.rstrip(" ")
    if word:
        own = _word(_LAST_WORD, closed := text.rstrip(" "))
        return closed if _are_joined(word, own, span) else text
    apart = not original or original.endswith(" ")
    runs_on = _word(_LAST_WORD, text) and _is_word(span)
    return f"{text} " if runs_on or (apart and _is_word(span) and _STOP.search(text)) else text


def _after(text: str, span: str, original: str, lang: str) -> str:
    """Mend the start of the text after a span. `original` is what the source has there."""
    word = _word(_FIRST_WORD, original)
    if _LAYOUT.fullmatch(span):
        return text if original.startswith(" ") else text.lstrip(" ")
    if word:
        own = _word(_FIRST_WORD, closed := text.lstrip(" "))
        return closed if _are_joined(word, own, span) else text
    if (stop := _LOOSE_STOP.match(text)) and not original.startswith(stop[0]):
        return text if lang == "fr" and stop[1] in "?!" else text[1:]
    own = _word(_FIRST_WORD, text)
    may_inflect = span[-1].isdecimal() or lang in _SUFFIXING or _ENDING.match(original)
    is_ending = own == "s" or (own.islower() and may_inflect)
    return f" {text}" if own and _is_word(span) and not is_ending else text


def _word(pattern: regex.Pattern[str], text: str) -> str:
    return found[0] if (found := pattern.match(text)) else ""


def _is_word(span: str) -> bool:
    """Whether a span is more than punctuation, which an engine may rightly join to a word."""
    return not regex.fullmatch(r"[\p{P}$+]+", span) or span in ("%@", "{}")


def _are_joined(original: str, word: str, span: str) -> bool:
    """Whether a word of the translation touches a span, as the `original` word does."""
    is_long = len(original) >= _SHORTEST_WORD and not span[-1].isdecimal()
    return bool(word) and (word == original or is_long)
