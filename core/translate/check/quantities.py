"""Whether a translation's numbers have the values of its source's, for its own reader."""

import re
from collections import defaultdict
from collections.abc import Hashable
from fractions import Fraction
from functools import lru_cache

from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.check.fault import Fault, fault_of
from mtfarm.core.translate.check.half_days import in_other_half, spelled_hours
from mtfarm.core.translate.check.locales import Language, spellings
from mtfarm.core.translate.check.numerals import HAS_NUMERAL, Numeral, read_numerals
from mtfarm.core.translate.check.word_lists import HALVES

_DOTTED = re.compile(r"\d+\.\d+")
_MEASURE = re.compile(r"[\s-]?(?:[%°€$£]|per ?cent|(?:[kmcµ]?[gml]|[kMG][BW]h?|[kMG]?Hz)\b)")
_BESIDE = re.compile(r"\d \||\| \d")
_LAST_WORD = re.compile(r"(?<![^\W\d])([^\W\d]+)[ \xa0]?\Z")
_LABEL = re.compile(r"(?i)v|[vw]ersi[oóe]\w*|versão|wersj\w+|верси\w+|バージョン|版本")
_NUMBERED = re.compile(
    r"(?i)(?:\b(?:n[or]s?\.|n[º°]|(?:fig|art|sec|ref)\.|figure|section|table|patent|id:?)\s?"
    r"|[#§№]\s?|\w\()\Z"
)
_BEARING = re.compile(r"\s?°\s?[NSEWO]\b")
_ROMAN = [
    tens + units
    for tens in ("", "x", "xx", "xxx")
    for units in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
]

#: Up to this, a number may stand for words that no table has, as `24` does for "round the clock".
_SMALL = 31

#: How many numbers without a partner are looked for among the other side's words.
_SOUGHT = 30


class Quantities:
    """The numbers of one source."""

    def __init__(self, source: str, own: Language, other: Language, rules: TextRules) -> None:
        self._source, self._from, self._into, self._rules = source, own, other, rules
        has_any = HAS_NUMERAL.search(source)
        self._numerals = read_numerals(source, own, own.decimal_sign) if has_any else []
        self._written = {numeral.text for numeral in self._numerals}

    def differing(self, target: str) -> list[Fault]:
        if not (self._numerals or HAS_NUMERAL.search(target)):
            return []
        ours, theirs = self._numerals, read_numerals(target, self._into, self._decimal_sign())
        if changed := self._changed_versions(theirs, target):
            return fault_of("number", "A number differs", changed)
        if shifted := in_other_half(ours, self._source, theirs, target, self._from, self._into):
            return fault_of("number", "A time is in the other half of the day", shifted)
        if [n.readings or n.text for n in ours] == [n.readings or n.text for n in theirs]:
            return []
        lost, extra = _unmatched(ours, theirs)
        if lost and extra:
            lost, extra = self._without_copied_names(lost, extra, target)
            lost, extra = self._without_times(lost, extra, target)
        lost, extra = _unmatched(_divided(lost), _divided(extra))
        if len(lost) + len(extra) <= _SOUGHT:
            source, words = self._source.lower(), target.lower()
            extra = [
                n for n in extra if _adjoins(n, words) or not _is_in_words(n, source, self._from)
            ]
            # Where a number has appeared, it is more likely than any word to stand for a lost one.
            lost = [
                n for n in lost if (extra and n.value) or not _is_in_words(n, words, self._into)
            ]
            if not lost:
                extra = [n for n in extra if _adjoins(n, words) or self._is_invented(n, source)]
            elif not (extra or self._into.spells_numbers):
                lost = [n for n in lost if not isinstance(n.value, int) or n.value > 12]
        return fault_of("number", "A number differs", (n.text for n in lost + extra))

    def _decimal_sign(self) -> str:
        """Return the sign that the system's own translators use, or else the locale's."""
        by_group = {",": ".", ".": ","}.get(self._rules.group_sign or "")
        return self._rules.decimal_sign or by_group or self._into.decimal_sign

    def _changed_versions(self, theirs: list[Numeral], target: str) -> list[str]:
        """Find a number that is part of a name and was not copied, as in `Python 3,12`."""
        written = {n.text for n in theirs}
        changed = (n for n in self._numerals if n.text not in written and self._may_be_version(n))
        names = {_name_before(n, self._source): n.text for n in changed}
        if not names.keys() - {""}:
            return []
        pairs = ((names.get(name), n.text) for n in theirs if (name := _name_before(n, target)))
        return [f"{old}, {new}" for old, new in pairs if old and new not in self._written]

    def _may_be_version(self, numeral: Numeral) -> bool:
        """Whether it has the form of `3.12`, and is neither thousands nor a measure."""
        dotted = _DOTTED.fullmatch(numeral.text) and not isinstance(numeral.value, int)
        return bool(dotted) and not _MEASURE.match(self._source, numeral.end)

    def _without_copied_names(
        self, lost: list[Numeral], extra: list[Numeral], target: str
    ) -> tuple[list[Numeral], list[Numeral]]:
        """Drop what is rightly copied though it reads as another value, as in `Python 3.100`."""
        ours = {(n.text, _name_before(n, self._source)) for n in lost if _DOTTED.fullmatch(n.text)}
        copies = ours & {(n.text, _name_before(n, target)) for n in extra}
        named = {text for text, name in copies if name}
        named |= {n.text for n in lost if _is_identifier(n, self._source)} & {n.text for n in extra}
        return [n for n in lost if n.text not in named], [n for n in extra if n.text not in named]

    def _without_times(
        self, lost: list[Numeral], extra: list[Numeral], target: str
    ) -> tuple[list[Numeral], list[Numeral]]:
        """Drop the times that are the same on a clock of 12 hours and one of 24."""
        if not (any(n.time for n in lost) and any(n.time for n in extra)):
            return lost, extra
        source, target = self._source.lower(), target.lower()
        said = any(word in target for word in self._into.late_hours)
        marked = any(n.half for n in extra)
        late = (
            marked or any(n.half for n in lost) or any(w in source for w in self._from.late_hours)
        )
        ours = [_on_the_clock(n, said or late or ":" in n.text, said) for n in lost]
        return _unmatched(
            lost, extra, ours, [_on_the_clock(n, said or marked, True) for n in extra]
        )

    def _is_invented(self, numeral: Numeral, source: str) -> bool:
        """Whether no words of the source can be what this number translates."""
        if numeral.text in self._written:
            return self._into.spaced and numeral.value != 1
        if numeral.is_part:
            return bool(numeral.value)
        if numeral.value is not None and numeral.value <= _SMALL and numeral.scale == 1:
            return False
        large = [name for name in self._from.scales if len(name) > 2 or not name.isascii()]
        large += (word.split()[-1][-6:] for word in spellings(100, self._from))
        return self._from.spells_numbers and not any(name in source for name in large)


def _unmatched(
    ours: list[Numeral],
    theirs: list[Numeral],
    our_readings: list[list[Hashable]] | None = None,
    their_readings: list[list[Hashable]] | None = None,
) -> tuple[list[Numeral], list[Numeral]]:
    """Pair numerals that share a reading, the plainest first, and return the rest of each side."""
    places = defaultdict[Hashable, list[int]](list)
    for place, readings in enumerate(their_readings or [n.readings for n in theirs]):
        for reading in readings:
            places[reading].append(place)
    wanted = dict(enumerate(our_readings or [n.readings for n in ours]))
    taken = set[int]()
    for rank in range(max(map(len, wanted.values()), default=0)):
        for number, readings in list(wanted.items()):
            free = places[readings[rank]] if rank < len(readings) else []
            while free and free[-1] in taken:
                free.pop()
            if free:
                taken.add(free.pop())
                del wanted[number]
    return [ours[n] for n in wanted], [own for n, own in enumerate(theirs) if n not in taken]


def _divided(numerals: list[Numeral]) -> list[Numeral]:
    return [part for numeral in numerals for part in numeral.parts or [numeral]]


def _adjoins(numeral: Numeral, text: str) -> bool:
    """Whether only a space divides it from another number, as when an engine stutters."""
    around = text[max(numeral.start - 2, 0) : numeral.start], text[numeral.end : numeral.end + 2]
    return not numeral.is_part and bool(_BESIDE.search("|".join(around)))


def _on_the_clock(numeral: Numeral, may_be_late: bool, may_drop_half: bool) -> list[Hashable]:
    """Return the times of the day that a numeral can mean."""
    if not numeral.time:
        return []
    hour, minute = numeral.time
    if numeral.half:
        hours = [hour % 12 + 12 * (numeral.half == "p"), *[hour] * may_drop_half]
    else:
        hours = [hour % 24, *[hour + 12] * (may_be_late and hour < 12)]
    return [(own, minute) for own in hours]


def _is_identifier(numeral: Numeral, text: str) -> bool:
    """Whether it is no quantity, as in `No. 5,123,456`, `rgb(255,255,255)` and `48.858° N`."""
    before = text[max(numeral.start - 12, 0) : numeral.start]
    return bool(_NUMBERED.search(before) or _BEARING.match(text, numeral.end))


def _name_before(numeral: Numeral, text: str) -> str:
    """Return the capitalized word before a number, unless that is a currency's code."""
    found = _LAST_WORD.search(text[max(numeral.start - 20, 0) : numeral.start])
    word = found[1] if found else ""
    if _LABEL.fullmatch(word):
        return "version"
    return "" if word == word.lower() or (word.isupper() and len(word) <= 3) else word


def _is_in_words(numeral: Numeral, text: str, lang: Language) -> bool:
    """Whether the text, in lower case, spells the number or names it as a month."""
    values = [numeral.value, *numeral.readings]
    if numeral.time and numeral.value is None and not numeral.time[1]:
        values += spelled_hours(numeral.time[0], numeral.half, text, lang)
    for value in dict.fromkeys(values):
        if isinstance(value, Fraction) and value.denominator > 1:
            if value.denominator in (2, 4) and HALVES.search(text):
                return True
        elif isinstance(value, int | Fraction) and _words_for(int(value), lang).search(text):
            return True
    return False


@lru_cache(maxsize=512)
def _words_for(number: int, lang: Language) -> re.Pattern[str]:
    """Match the number's words. A long one may have another ending, or start a compound."""
    words = set(spellings(number, lang)) if number < 10**15 else set()
    for scale in (100, 1000, 10**6, 10**9) if number > 99 else ():
        if number == scale:  # "A hundred", "tausend".
            words |= {word.split()[-1].removeprefix("ein") for word in words}
    words |= lang.months.get(number, set())
    whole = (
        {_ROMAN[number] + end for end in ("", "e", "ème")} if 1 < number < len(_ROMAN) else set()
    )
    if not lang.spaced or lang.script == "Kore":
        names = {word.removeprefix("第") for word in words if not word[0].isdigit()}
        return re.compile("|".join(map(re.escape, names)) or "(?!)")
    whole |= {word for word in words if len(word) < 4}
    stems = (word[:-1] if len(word) > 5 else word for word in words if len(word) >= 4)
    choices = [*map(re.escape, stems), *(rf"{re.escape(word)}\b" for word in whole)]
    body = "|".join(choice.replace(r"\-", "[- ]") for choice in choices) or "(?!)"
    return re.compile(rf"(?<![^\W\d])(?:{body})")
