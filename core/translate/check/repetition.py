"""Whether a translation says something twice running that its source says once."""

import re
from itertools import pairwise
from operator import eq

from mtfarm.core.translate.check.fault import Fault, fault_of
from mtfarm.core.translate.check.locales import Language

#: The most words in a phrase that is looked for.
_LONGEST = 60

#: Words that grammar doubles, and German's, which it doubles after a comma: "Frauen, die die…".
_DOUBLED = {"that", "had", "nous", "vous", "sie", "dat", "het", "je", "det"}
_RELATIVES = {"die", "der", "das", "den", "dem"}
#: It also does after these: "größer als der der USA".
_CONJUNCTIONS = {"und", "oder", "als", "wie"}

#: Languages that double any word, for a plural or for stress.
_REDUPLICATING = {"id", "ms", "tl", "fil", "tr", "hi", "bn", "ur", "vi", "sw"}

_STUTTER = re.compile(r"([^\W\d]{2,10}?)\1{3}")
_UNSPACED_LOOP = re.compile(r"([^\W\d]{2,3}?)\1\1|([^\W\d].{3,60}?)\2")


def repetition(
    ours: list[str], target: str, theirs: list[str], own: Language, other: Language
) -> list[Fault]:
    """`ours` and `theirs` are the words of the source and of the translation."""
    if not other.spaced:
        found = _UNSPACED_LOOP.search(" ".join(theirs).replace(" ", ""))
        repeated = found[0] if found else None
    else:
        repeated = _repeated(theirs, target, other) or _stutter(theirs)
    if not repeated or _repeats(ours, own) or repeated in " ".join(ours):
        return []
    return fault_of("repetition", "It repeats itself", [repeated])


def _repeated(written: list[str], text: str, lang: Language) -> str | None:
    words = " ".join(written).lower().split()
    if len(set(words)) == len(words):
        return None
    if any(map(eq, words, words[1:])) and (doubled := _doubled_word(text.lower().split(), lang)):
        return doubled
    return _repeated_phrase(words)


def _doubled_word(tokens: list[str], lang: Language) -> str | None:
    """Find a word that comes twice with nothing between, unlike "very, very"."""
    for at, (word, after) in enumerate(pairwise(tokens)):
        if word[0].isalpha() and word in (after, after.rstrip(".,;:!?")):
            before = tokens[max(at - 2, 0) : at]
            follows = "," in "".join(before) or not _CONJUNCTIONS.isdisjoint(before)
            relative = word in _RELATIVES and follows
            allowed = relative or word in _DOUBLED or lang.code in _REDUPLICATING
            if not allowed or tokens[at + 2 : at + 3] == [word]:
                return f"{word} {word}"
    return None


def _repeated_phrase(words: list[str]) -> str | None:
    """Find two words or more that come twice running."""
    pairs = list(pairwise(words))
    if len(set(pairs)) == len(pairs):
        return None
    last: dict[tuple[str, str], int] = {}
    for at, pair in enumerate(pairs):
        size = at - last.get(pair, at)
        phrase = words[at - size : at] if 1 < size <= _LONGEST else []
        if phrase == words[at : at + size] and sum(word[0].isalpha() for word in phrase) > 1:
            return " ".join(phrase * 2)
        last[pair] = at
    return None


def _stutter(words: list[str]) -> str | None:
    if max(map(len, words), default=0) < 20:
        return None
    found = _STUTTER.search(" ".join(words))
    return found[0] if found else None


def _repeats(written: list[str], lang: Language) -> bool:
    """Whether the source has anything that a translation could rightly repeat."""
    text = " ".join(written).lower()
    if not lang.spaced:
        return bool(re.search(r"(\w.{0,60}?)\1", text.replace(" ", "")))
    words = text.replace("-", " ").split()
    doubled = any(a == b and a[0].isalpha() and a not in _RELATIVES for a, b in pairwise(words))
    return doubled or bool(_repeated_phrase(words) or _STUTTER.search(text))
