"""Finding, reading and writing numerals: digits, with the signs that divide them."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from mtfarm.core.text.masking import MARK, NUMBER, mask
from mtfarm.core.text.number_styles import NumberStyle
from mtfarm.core.text.patterns import find_matches
from mtfarm.core.text.spans import digits_of

#: What `prose` has for each character of code, an address or a placeholder.
HIDDEN = "\ufffc"

_REST = r"(?:(?:[.,٫٬]|(?<=[０-９])[．，])\d+)*"
NUMERAL = re.compile(rf"(?:\d{{1,3}}(?:['’ \xa0\u2009\u202f]\d{{3}}(?!\d))+|\d+){_REST}")

_PLAIN_SIGNS = str.maketrans("\xa0\u2009\u202f’٬", "   ''")
_WIDE_SIGNS = {"．": ".", "，": ","}
_WHOLE = re.compile(r"0|[1-9]\d*|[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")
_MARKUP = re.compile(r"<[^<>]*+>|\[|\]\(.*")
_NOT_DIGIT = re.compile(r"\D")
_SPACES = re.compile(r"\s+")

#: How many characters a figure keeps of the text on each side.
_CONTEXT = 40


class Numeral(NamedTuple):
    """A number's ASCII digits on each side of the decimal sign, and whether it had groups."""

    whole: str
    fraction: str
    grouped: bool

    def written(self, style: NumberStyle) -> str:
        grouped = self.grouped and len(self.whole) >= style.grouped_digits
        return self._joined(style, style.group_sign * grouped)

    def is_written(self, text: str, style: NumberStyle, *, spaces: bool) -> bool:
        """Whether the text is this number in this style, or with no groups, or with `spaces`."""
        groups = "", style.group_sign, " " * spaces
        return plain(text) in [plain(self._joined(style, group)) for group in groups]

    def _joined(self, style: NumberStyle, group: str) -> str:
        cuts = [0, *reversed(range(len(self.whole) - 3, 0, -style.group_size)), len(self.whole)]
        whole = group.join(self.whole[a:b] for a, b in pairwise(cuts))
        return whole + style.decimal_sign + self.fraction if self.fraction else whole


class Figure(NamedTuple):
    """A numeral in a line, and the prose on each side, as far as the nearest digit."""

    start: int
    text: str
    before: str
    after: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def read_numeral(text: str, decimal_sign: str) -> Numeral | None:
    """Read a number that has this decimal sign. `1.2.3` and `007` are none."""
    whole, sign, fraction = plain(text).partition("٫" if "٫" in text else decimal_sign)
    if (sign and not fraction.isdecimal()) or not _WHOLE.fullmatch(whole):
        return None
    return Numeral(_NOT_DIGIT.sub("", whole), fraction, not whole.isdecimal())


def plain(text: str) -> str:
    """Return a numeral with ASCII digits, and with one kind of space and of apostrophe."""
    return text if text.isascii() else latin(text).translate(_PLAIN_SIGNS)


def latin(text: str) -> str:
    """Return a numeral with ASCII digits, and without wide signs."""
    return "".join([digits_of(own) or _WIDE_SIGNS.get(own, own) for own in text])


def has_digits_of(text: str, style: NumberStyle) -> bool:
    """Whether a numeral's digits belong to the style's script, as `٣` does to Arabic."""
    return style.script.replace("CJK", "FULLWIDTH") in unicodedata.name(text[0])


def shape_of(text: str) -> tuple[str, int]:
    """Return what `1,500.50`, `1500,50` and `1.500.50` share: digits, and how many end them."""
    *others, last = _NOT_DIGIT.split(plain(text))
    return "".join(others) + last, len(last) if others or len(last) < 4 else 3


@lru_cache(maxsize=256)
def prose(line: str, patterns: tuple[str, ...]) -> str:
    """Return the line with all that is protected blanked out, but for numbers. Nothing moves."""
    masked = mask(line)
    slots = zip(MARK.findall(masked.text), masked.spans, strict=False)
    text = masked.fill(span if slot == NUMBER else _blank(span) for slot, span in slots)
    if not patterns:
        return text
    characters = list(text)
    for start, end in find_matches(line, patterns):
        characters[start:end] = HIDDEN * (end - start)
    return "".join(characters)


def _blank(span: str) -> str:
    """Markup counts as space, and an entity as its character. What is raised follows a caret."""
    if span.startswith("&") and len(character := html.unescape(span)) == 1:
        return (HIDDEN if character.isdecimal() else character).ljust(len(span), "\n")
    if span.lower() == "<sup>":
        return "^".rjust(len(span), "\n")
    return ("\n" if _MARKUP.fullmatch(span) else HIDDEN) * len(span)


def find_figures(text: str, is_one: Callable[[str], bool]) -> list[Figure]:
    """Return the numerals in `prose`. `is_one` says of `2 500` whether it is one, or two."""
    places: list[tuple[int, int]] = []
    for match in NUMERAL.finditer(text):
        start = match.start()
        for part in match[0].split(" ") if " " in match[0] and not is_one(match[0]) else [match[0]]:
            places.append((start, start + len(part)))
            start += len(part) + 1
    ends = [0, *(end - 1 for _, end in places)]
    starts = [*(start + 1 for start, _ in places), len(text)]
    gaps = [_SPACES.sub(" ", text[a:b]) for a, b in zip(ends, starts, strict=True)]
    return [
        Figure(
            start,
            text[start:end],
            gaps[n][:-1][-_CONTEXT:],
            gaps[n + 1][1:][:_CONTEXT],
        )
        for n, (start, end) in enumerate(places)
    ]
