"""Finding a word within a compound, as `Datei` in `Dateiname` and `Protokolldateien`.

There is no dictionary, so the other parts only have to be long enough, and not be affixes.
"""

import re
from collections.abc import Iterable, Iterator

from mtfarm.core.text.inflection import LONGEST_WORD, strict_inflection
from mtfarm.core.text.languages import base_language

_COMPOUNDING = {"af", "da", "de", "et", "fi", "hu", "is", "lb", "nb", "nl", "nn", "no", "sv"}

_SHORTEST_PART = 3
#: A shorter word is too often in the middle of another by chance.
_SHORTEST_WITHIN = 5

_PREFIX = re.compile("ver|ent|zer|miss|ont|sch")
#: What derives a word or inflects it, and so is no second part.
_SUFFIX = re.compile(
    "(?:e?[ns]|er)?(?:ung|ing|lich|lijk|l?ig|isch|schaft|schap|heit|heid|keit|chen|lein|bar|los"
    "|haft|sam|tum|ier(?:t|ung)?|ert|[ln]?er|in|inn|end|ist|ett|on)?(?:e[mnrs]?|[ns])?"
)


def makes_compounds(lang: str | None) -> bool:
    return bool(lang) and base_language(lang or "") in _COMPOUNDING


class CompoundParts:
    """The lower-case base forms that are sought."""

    def __init__(self, bases: Iterable[str], lang: str | None) -> None:
        #: The base forms of each spelling, and whether that spelling can end a compound.
        self._parts: dict[str, list[tuple[str, bool]]] = {}
        for base in (base for base in bases if len(base) >= _SHORTEST_PART):
            for form in base, *strict_inflection(lang).forms(base):
                self._parts.setdefault(form, []).append((base, True))
            if base.endswith("e") and len(base) > _SHORTEST_WITHIN:  # As in `Schulbus`.
                self._parts.setdefault(base[:-1], []).append((base, False))
        self._lengths = sorted({len(part) for part in self._parts if len(part) < LONGEST_WORD})

    def within(self, word: str) -> Iterator[tuple[str, int, int]]:
        """Yield each base form that is a part of the word, with the part's start and end."""
        for start in range(len(word) if len(word) <= LONGEST_WORD else 0):
            if start and (start < _SHORTEST_PART or _PREFIX.fullmatch(word, 0, start)):
                continue
            for end in (start + n for n in self._lengths if start + n <= len(word)):
                for base, can_end in self._parts.get(word[start:end], ()):
                    if _is_part(word, start, end, base) and (can_end or end < len(word)):
                        yield base, start, end


def _is_part(word: str, start: int, end: int, base: str) -> bool:
    if end == len(word):
        return start > 0
    if start and len(base) < _SHORTEST_WITHIN:
        return False
    derived = any(_SUFFIX.fullmatch(word, at) for at in (end, start + len(base)))
    return len(word) - end >= _SHORTEST_PART and not derived
