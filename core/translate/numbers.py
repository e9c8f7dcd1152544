"""Numbers on their way to an engine, and as the target's locale writes them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

import regex

from mtfarm.core.text.clock_times import HALF_DAY, find_times, retimed
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.number_copies import copies
from mtfarm.core.text.number_styles import NumberStyle, styles_of
from mtfarm.core.text.number_words import SYMBOLS, unit_words
from mtfarm.core.text.numerals import NUMERAL, has_digits_of, latin, prose, read_numeral
from mtfarm.core.text.quantities import Reading, Role, read_line
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence
from mtfarm.core.translate.remasking import Range, filled, protecting

DIGIT = re.compile(r"\d")

_DIGITS = r"\d[\d.,:/'’٫٬．， \xa0\u2009\u202f]*+"
_NUMERAL = re.compile(
    rf"{_DIGITS}(?:(?:[-–—]{_DIGITS})?(?:o'clock )?[aApP]\.?\s?[mM]\.?)?"
    r"|\d+(?:[.,]\d+)+[^\W\d_]{1,4}"
)
#: Letters that touch a number, as in `2.5GB`.
_SUFFIX = re.compile(r"[a-zA-Zµ]{1,4}(?!\w)")
#: A numeral that `mask` divides, or does not find.
_DIVIDED = re.compile(r"\d(?:['’ \u2009٫٬．，]\d|[.,]\d++[a-zA-Zµ])")
#: Two digits with a sign between them, or a digit of another script.
_HINT = re.compile(r"\d(?:(?<![0-9])|[.,'’ \xa0\u2009\u202f٫٬]\d)")

#: Numbers with signs that are part of their meaning. NUL stands for a number's span.
_COMPOUND = regex.compile(
    r"(?:\+\0(?: \0| \(\0\))++|\(\0\) \0(?=-\0)"  # The start of a phone number.
    r"|(?<![^\s(\[=:~])[-+−]?\.?\0|\0)(?:(?:[-–_/]|' ?(?=\0\"))\0)*+"
    r"(?P<mark>[\"'](?!\w))?"
)
_OPENING_QUOTE = re.compile(r"""(?<![^\s(\[])["']""")
#: A fraction without its zero, as in `.5 mg`, with what may show that it is no calibre or suffix.
_BARE_FRACTION = regex.compile(
    r"(?<=(?P<sign>[\p{Sc}=<>≤≥±] ?)|^|[\s(])[-−]?\K\.\d++(?![.,]?\d)"
    r"(?= ?(?P<unit>[%°]|\p{L}*+))"
)


def is_numeral(span: str) -> bool:
    """Whether this span is a number that a pretrained model should read, and may rewrite."""
    return bool(_NUMERAL.fullmatch(span))


def with_whole_numbers(sentence: Sentence, rules: TextRules) -> Sentence:
    """Return the sentence with all that makes up a number's value in that number's span.

    That is a time with its `p.m.`, all the groups of `12 000` or `1'500`, and `2.5GB`.
    """
    line = filled(sentence, sentence.text) if sentence.spans else sentence.text
    if not (DIGIT.search(line) and (_DIVIDED.search(line) or HALF_DAY.search(line))):
        return sentence
    spans = dict(zip(MARKS, sentence.spans, strict=False))
    ends = accumulate((len(spans.get(c, c)) for c in sentence.text), initial=0)
    places = {offset: place for place, offset in enumerate(ends)}
    whole = (
        (places[start], places[end])
        for start, end in sorted(_wholes(line, rules), key=lambda own: (own[0], -own[1]))
        if start in places and end in places
    )
    return protecting(sentence, [(start, end) for start, end in whole if end - start > 1])


def compound_numbers(sentence: Sentence) -> list[Range]:
    """Return the ranges of such as `-3.5`, `10–20`, `2024-01-15`, `+1 555 0100` and `6'2"`.

    An engine that sees only marks would take their signs for punctuation, and drop or move them.
    """
    spans = zip(MARKS, sentence.spans, strict=False)
    if not (numbers := {ord(mark): "\0" for mark, span in spans if DIGIT.match(span)}):
        return []
    text = sentence.text.translate(numbers)
    quotes = _OPENING_QUOTE.findall(text)
    found = ((m.start(), m.end() - (m["mark"] in quotes)) for m in _COMPOUND.finditer(text))
    return [(start, end) for start, end in found if end - start > 1]


def _wholes(line: str, rules: TextRules) -> Iterator[Range]:
    """Yield the range of each time and numeral. A stop that ends the sentence is left out."""
    text, styles = prose(line, rules.patterns), styles_of(rules)
    if HALF_DAY.search(text):
        for time in find_times(text, rules.source_lang):
            if time.marked and "\n" not in text[time.start : time.end]:
                yield time.start, time.end - time.final
    spaced = styles and styles[0].decimal_sign == ","
    for match in NUMERAL.finditer(text):
        start, end = match.span()
        if match[0].isdecimal() or text[start - 1 : start].lower().islower():
            continue
        if " " not in match[0]:
            yield start, suffix.end() if (suffix := _SUFFIX.match(text, end)) else end
        elif (spaced or " 0" in match[0]) and any(read_numeral(match[0], sign) for sign in ".,"):
            yield start, end


def localized(source: str, target: str, rules: TextRules) -> str:
    """Return the translation, with each number that it copied written as its own locale does.

    A quantity keeps its digits, and a time its value. A version that has gained a comma loses it.
    """
    return _localized(source, target, rules) if DIGIT.search(target) else target


@lru_cache(maxsize=512)  # A line of one sentence comes twice: to be checked, and to be joined.
def _localized(source: str, target: str, rules: TextRules) -> str:
    has_signs, has_times = _HINT.search(target), HALF_DAY.search(source)
    has_points = _BARE_FRACTION.search(source)
    if (
        not (has_signs or has_times or has_points)
        or rules.verbatim
        or not (styles := styles_of(rules))
    ):
        return target
    text, edits = prose(target, rules.patterns), list[tuple[int, int, str]]()
    if has_times:
        langs = rules.source_lang, rules.target_lang
        edits += retimed(prose(source, rules.patterns), text, langs, styles[1])
    if has_points and styles[0].decimal_sign == "." != styles[1].decimal_sign:
        edits += _with_zeros(prose(source, rules.patterns), text, rules.source_lang, styles[1])
    if has_signs:
        readings = read_line(source, rules.source_lang, styles[0].decimal_sign, rules.patterns)
        for reading, figure in copies(readings, text):
            if (written := _rewritten(figure.text, reading, *styles)) != figure.text:
                edits.append((figure.start, figure.end, written))
    parts, done = [], 0
    for start, end, written in sorted(edits):
        if start >= done:
            parts += [target[done:start], written]
            done = end
    return "".join(parts) + target[done:]


def _with_zeros(
    source: str, target: str, lang: str, style: NumberStyle
) -> Iterator[tuple[int, int, str]]:
    """Yield the edits that make `0,5 mg` of a copied `.5 mg`. Both texts are `prose`."""
    measures = {
        found[0]
        for found in _BARE_FRACTION.finditer(source)
        if found["sign"]
        or (unit := found["unit"]) in {"%", "°", *SYMBOLS}
        or unit in unit_words(lang)
    }
    for found in _BARE_FRACTION.finditer(target):
        if found[0] in measures:
            yield found.start(), found.start() + 1, f"0{style.decimal_sign}"


def _rewritten(text: str, reading: Reading, source: NumberStyle, target: NumberStyle) -> str:
    """Return how to write a numeral of the target, which has the digits of this reading."""
    original, role, numeral = reading
    if not text[0].isascii():
        is_source = has_digits_of(text, source) or "０" <= text[0] <= "９"
        if has_digits_of(text, target) or not is_source:
            return text
        text = latin(text)
    if text.isdecimal():
        return text
    if role is Role.QUANTITY and numeral:
        # Spaces are a choice of style, unless they are only the source locale's own sign.
        is_copy = source.group_sign.isspace() and text == original.text
        spaces = target.group_sign != "," and not is_copy
        is_right = numeral.is_written(text, target, spaces=spaces) and "٬" not in text
        return text if is_right else numeral.written(target)
    is_label = role is Role.LABEL and not (numeral and numeral.grouped and text.count(",") < 3)
    return original.text if is_label and text.replace(",", ".") == original.text else text
