"""Telling a line's quantities from its versions, section numbers, addresses and other labels.

Most are told by shape: in English `1,500` is a quantity, and `1.2.3` is none. One such as `3.5` is
told by the words round it. A quantity that is left as it was can still be read and a changed
version cannot, so a number in doubt is left.
"""

from collections import deque
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import regex

from mtfarm.core.text import number_words as words
from mtfarm.core.text.languages import base_language
from mtfarm.core.text.number_styles import style_of
from mtfarm.core.text.number_words import Lead
from mtfarm.core.text.numerals import (
    HIDDEN,
    Figure,
    Numeral,
    find_figures,
    plain,
    prose,
    read_numeral,
)

_FILLER = regex.compile(r"(?i) (?:number|numbers|nummer|address|is|was|ist)\b")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?:] )[^\p{L}\d]*\Z")
_STOP = regex.compile(r"[.!?]\s+(?=\p{Lu})")

_AMOUNT_BEFORE = regex.compile(r"(?r)(?:[\p{Sc}±] ?[-−]?|(?<!\d ?)%|(?:^|[ (=:])[-−+])\Z")
_AMOUNT_AFTER = regex.compile(r" ?(?:[\p{Sc}%％٪‰°℃℉±″′]|[.,][-–])|[eE][-+−]?\d|×(?! ?\d)")
_CURRENCY = regex.compile(r"\p{Sc}")
_RANGE = regex.compile(r"(?:[-–—~〜]| (?:to|bis|à|a) | ?[x×] ?)\d")
_LIST = regex.compile(r"(?: ?[-–—/&,;、] ?| |,? (?:and|or|through|und|oder|et|ou|y|o) )\d")

_CODE_BEFORE = regex.compile(
    r"(?r)(?:[@\\^]|\w_|[\p{Lu}\p{Ll}_]\((?:[^()]*, ?-?)?|(?<!\p{Lu})\p{Lu}\.|\d[°′'] ?)\Z"
)
_CODE_AFTER = regex.compile(r"\.(?:[xX*](?!\w)|[a-z])|_\w|['’]s\b|°? ?[NSEW]\b(?<=° ?.)|° ?\d")
_CLOCK_AFTER = regex.compile(r"(?i) ?(?:[ap]\.? ?m\b|uhr\b|o['’]clock|gmt\b|utc\b|[bc]e?[st]t?\b)")
_CLOCK_LEADS = {"at", "until", "till", "um", "ab", "las"}
_SECONDS = regex.compile(r"[0-5]\d[.,](?!000)\d+")
_HEADING = regex.compile(r"[.):]? [\p{Lu}\p{Lo}\ufffc]|[.)] ")
_BETWEEN_COORDINATES = regex.compile(r"(?: ?[NS])?, ?[-−]?\d|(?: ?[NS]) \d")
_COORDINATE = regex.compile(r"\d{1,3}\.\d{4,}")
_PHONE = regex.compile(r"\d{3}\.\d{4}")
_PHONE_BEFORE = regex.compile(r"[\d)][ /-]?\Z")
_PHONE_AFTER = regex.compile(r"[ /-]\d")
_ID_END = regex.compile(r"/\d|-[\dA-Z]\b")
_PART_AFTER = regex.compile(r" ?[章節节条條項项版절장]")

_NAMING = words.IDENTIFIERS | words.LABELS

#: How far on each side of a number its sentence is searched for talk of versions.
_REACH = 100


class Role(Enum):
    QUANTITY = auto()
    LABEL = auto()
    UNSURE = auto()


class Reading(NamedTuple):
    """A figure, what it is, and its value if it has the shape of one number."""

    figure: Figure
    role: Role
    numeral: Numeral | None


@lru_cache(maxsize=256)
def read_line(line: str, lang: str, decimal_sign: str, patterns: tuple[str, ...]) -> list[Reading]:
    """Read every figure of a line in this language, whose decimal sign is given."""
    return _Reader(prose(line, patterns), lang, decimal_sign).readings()


class _Reader:
    def __init__(self, text: str, lang: str, decimal_sign: str) -> None:
        self._text, self._lang, self._decimal = text, lang, decimal_sign
        self._english = base_language(lang) == "en"
        self._is_habit = (style := style_of(lang)) and style.decimal_sign != decimal_sign

    def readings(self) -> list[Reading]:
        # Where a comma may divide groups, `2 500 mg tablets` are two tablets.
        figures = find_figures(self._text, lambda text: self._decimal == "," or " 0" in text)
        found: list[Reading] = []
        for figure, (unit, shared) in zip(figures, self._units(figures), strict=True):
            numeral, role = self._value(figure, unit), Role.UNSURE
            if found and not unit and _is_pair_of_coordinates(found[-1].figure, figure):
                found[-1], role = found[-1]._replace(role=Role.LABEL), Role.LABEL
            elif numeral:
                role = self._role(figure, numeral, unit, shared, found[-1] if found else None)
            elif figure.text.count(".") > 1:
                role = Role.LABEL
            found.append(Reading(figure, role, numeral))
        return found

    def _value(self, figure: Figure, unit: bool) -> Numeral | None:
        """Read a numeral by the language's signs, or by the others if only they make sense."""
        own = read_numeral(text := figure.text, self._decimal)
        other = read_numeral(text, "," if self._decimal == "." else ".")
        # No price has three decimal zeros, and half of those who write Spanish write `12,000`.
        # Nor does a corpus with the other decimal sign make a decimal of a round number.
        is_price = text.endswith("000") and _CURRENCY.search(figure.before[-2:] + figure.after[:2])
        is_spanish = text.endswith("00") and self._lang == "es"
        is_usual = text.endswith("0") and self._is_habit
        if other and other.grouped and (is_price or is_spanish or is_usual):
            return other
        return own or (other if unit or (other and other.grouped and "," in text) else None)

    def _units(self, figures: list[Figure]) -> Iterable[tuple[bool, bool]]:
        """Return whether each figure or its range has a unit, and whether its list ends in one."""
        found = deque[tuple[bool, bool]]()
        unit = shared = False
        for figure in reversed(figures):
            in_range = _RANGE.fullmatch(figure.after)
            shared = shared and bool(in_range or _LIST.fullmatch(figure.after))
            unit = (unit and bool(in_range)) or self._has_unit(figure)
            found.appendleft((unit, shared := shared or unit))
        return found

    def _has_unit(self, figure: Figure) -> bool:
        before, after = figure.before, figure.after
        if _AMOUNT_AFTER.match(after) or _AMOUNT_BEFORE.search(before):
            return True
        if (lead := Lead.of(before)).is_in(words.CURRENCIES):
            return True
        if not (match := words.NEXT_WORD.match(after)):
            return False
        word, units = match["word"], words.unit_words(self._lang)
        small = word.lower()
        if word in words.SYMBOLS or small in words.CURRENCIES:
            is_part = lead.is_in(_NAMING) or figure.text.startswith("802.")  # As in `802.11g`.
            return not (len(word) == 1 and is_part)
        if not small.islower():
            return any(word[:size] in units for size in range(1, 6))
        if word.istitle() and (lead.is_in(_NAMING) or not (lead.word or lead.earlier)):
            # This may be a heading, such as `2.1 Days off`.
            return small in units and (small.endswith(("ion", "ent")) or not self._english)
        endings = ("", "s", "es") if match["link"] == "-" else ("",)  # As in `a 3.5-inch disk`.
        return any(small + ending in units for ending in endings)

    def _role(
        self, figure: Figure, numeral: Numeral, unit: bool, shared: bool, previous: Reading | None
    ) -> Role:
        lead, text = Lead.of(figure.before), plain(figure.text)
        if text.isdecimal():
            return Role.LABEL if lead.is_in(_NAMING) and not unit else Role.QUANTITY
        is_amount = numeral.grouped and (unit or ("," in text and not lead.link))  # As `RM1,500`.
        if _is_code(figure, lead) and not is_amount:
            return Role.LABEL
        if _is_time(figure, numeral, lead, unit):
            return Role.UNSURE
        if unit and not (" " in text and lead.link.endswith("+")):
            return Role.QUANTITY
        # A round count may follow such a word by chance: `in dieser Version 1.500 Fehler`.
        is_round = numeral.grouped and text.endswith("00")
        is_count = is_round and ("," in text or figure.after[1:2].isupper())
        if Lead.of(_FILLER.sub("", figure.before)).is_in(words.IDENTIFIERS) and not is_count:
            return Role.LABEL
        if numeral.grouped:
            return _role_of_groups(figure, numeral, lead)
        grave = len(numeral.fraction) == 3 and "." not in text
        if (lead.is_in(words.LABELS) and not grave) or _PART_AFTER.match(figure.after):
            return Role.LABEL
        if previous and previous.role is not Role.QUANTITY and not grave:
            gap = previous.figure.after
            alike = "," not in gap or not previous.figure.text.isdecimal()
            if alike and (_RANGE.fullmatch(gap) or _LIST.fullmatch(gap)):
                return previous.role
        if "." not in text:
            return Role.QUANTITY
        return self._role_of_point(figure, numeral, lead, shared)

    def _role_of_point(self, figure: Figure, numeral: Numeral, lead: Lead, shared: bool) -> Role:
        """Judge a number such as `3.5`, which has neither a unit nor a label."""
        word, small, link = lead.word, lead.word.lower(), lead.link
        following = words.NEXT_WORD.match(figure.after)
        counted = shared or bool(following and self._is_counted(following["word"]))
        if figure.after[:1].lower().islower() or _is_month(numeral):
            return Role.UNSURE
        if not (word or lead.earlier) and _HEADING.match(figure.after):
            return Role.UNSURE
        if lead.is_in(words.MEASURES):
            return Role.QUANTITY
        precise = len(numeral.fraction) > 2
        is_reference = word and link.endswith("(") and figure.after.startswith(")") and not precise
        if is_reference or _PHONE.fullmatch(figure.text):
            return Role.UNSURE
        if word and lead.is_linked and not link.startswith("."):
            leads = self._english and (small in words.LEADS or small.endswith(("ed", "ly")))
            is_value = link.strip() in (":", "=") or (len(word) == 1 and link.strip(" -/+"))
            if word[1:] != small[1:] and not leads and not self._text.isupper():
                return Role.LABEL  # A name such as `USB` or `iOS`.
            is_name = word == HIDDEN or word != small or link in ("-", "/")
            if is_name and not (leads or is_value):
                opens = precise and _SENTENCE_START.search(lead.earlier)
                return Role.QUANTITY if opens else Role.UNSURE
            if self._english and not (leads or is_value or counted or precise):
                return Role.UNSURE
        could_be_version = not precise and len(numeral.whole) < 3 and not counted
        doubtful = could_be_version and self._is_about_versions(figure)
        return Role.UNSURE if doubtful else Role.QUANTITY

    def _is_counted(self, word: str) -> bool:
        return word in words.COUNTED or f"{word}s" in words.unit_words(self._lang)

    def _is_about_versions(self, figure: Figure) -> bool:
        before = _STOP.split(self._text[max(0, figure.start - _REACH) : figure.start])[-1]
        after = _STOP.split(self._text[figure.end : figure.end + _REACH])[0]
        return bool(words.ABOUT_VERSIONS.search(f"{before} {after}"))


def _is_code(figure: Figure, lead: Lead) -> bool:
    """Whether the figure is part of a name, a call, a list in brackets, a duration or a bearing."""
    before, after = figure.before, figure.after
    if lead.word.lower().islower() and not lead.link:
        return lead.word.lower() not in words.CURRENCIES and lead.word not in ("x", "R")
    seconds = _SECONDS.fullmatch(figure.text)
    if seconds and before.endswith(":") and before[-2:-1].isdecimal():
        return True
    bracketed = before.endswith(("[", "{")) and after.startswith(("]", "}")) and "," in figure.text
    return bool(bracketed or _CODE_BEFORE.search(before) or _CODE_AFTER.match(after))


def _is_time(figure: Figure, numeral: Numeral, lead: Lead, unit: bool) -> bool:
    """Whether a number such as `10.30` may be a time of day."""
    minutes = numeral.fraction
    if len(minutes) != 2 or "." not in figure.text or len(numeral.whole) > 2:
        return False
    if int(numeral.whole) > 24 or int(minutes) > 59:
        return False
    if _CLOCK_AFTER.match(figure.after):
        return True
    if unit:
        in_hours = figure.after.lstrip().startswith(("hour", "hrs", "h "))
        return in_hours and len(numeral.whole) == 2 and minutes in ("00", "30")
    if lead.word.lower() in _CLOCK_LEADS:
        return int(minutes) % 5 == 0
    is_range = lead.word.lower() in ("from", "between") or _RANGE.fullmatch(figure.after)
    return bool(is_range) and int(minutes) % 15 == 0


def _is_month(numeral: Numeral) -> bool:
    """Whether it may be a month with its year, as `2024.05` or `12.2024`."""
    month, year = sorted([numeral.whole, numeral.fraction], key=len)
    return len(year) == 4 and year[:2] in ("19", "20") and len(month) == 2 and 0 < int(month) < 13


def _is_pair_of_coordinates(first: Figure, second: Figure) -> bool:
    """Whether two figures are such as `48.8584, 2.2945`, or the point `(1.5, 2.5)`."""
    if not _BETWEEN_COORDINATES.fullmatch(first.after):
        return False
    if all(_COORDINATE.fullmatch(own.text) for own in (first, second)):
        return True
    opened = first.before.rstrip("-−").endswith(("(", "[")) and "," not in first.text + second.text
    return opened and second.after.startswith((")", "]")) and first.text.count(".") == 1


def _role_of_groups(figure: Figure, numeral: Numeral, lead: Lead) -> Role:
    """Judge a number with groups and no unit. It may be an address, a phone number or a list."""
    if numeral.fraction:
        return Role.QUANTITY
    text, after = plain(figure.text), figure.after
    first, *rest = text.split(sign := text.lstrip("0123456789")[0])
    is_round = text.endswith("00")
    if sign == " ":
        crowded = _PHONE_BEFORE.search(figure.before) or _PHONE_AFTER.match(after)
        is_long = len(rest) > 1 and not text.endswith("000")
        doubtful = bool(crowded) or is_long or lead.link.endswith("+") or lead.is_in(words.LABELS)
    elif sign == ".":
        if len(rest) == 3 and max(map(int, [first, *rest])) < 256 and rest[-1] != "000":
            return Role.LABEL
        # An id may go on, as `8.666/93` and `123.456.789-09` do, but so may a range.
        goes_on = _ID_END.match(after) and (len(rest) > 1 or after[0] == "/")
        doubtful = not is_round and (lead.is_in(words.LABELS) or bool(goes_on))
    else:
        doubtful = len(first) == 3 and not is_round and lead.is_in(words.LABELS)
    return Role.UNSURE if doubtful else Role.QUANTITY
