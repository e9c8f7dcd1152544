"""Whether a translation has lost its source's negation.

The source must have more words that surely negate than the translation has, and the translation
nothing else that can stand for them, such as "without" or "impossible".
"""

import re
from functools import cache

from mtfarm.core.translate.check.fault import Fault, fault_of
from mtfarm.core.translate.check.locales import Language
from mtfarm.core.translate.check.negators import (
    IDIOMS,
    NEGATORS,
    NOT_ONLY,
    ONLY,
    PARTICLES,
    SINGLE_NEGATION,
)

_CLAUSE = re.compile(r"[^.,;:!?。、，！？]+.?")
_LETTER = r"[^\W\d]"


def lost_negation(
    source: str, target: str, words: list[str], own: Language, other: Language
) -> list[Fault]:
    """`words` are the source's."""
    if own.code not in NEGATORS or other.code not in NEGATORS:
        return []
    if (
        own.spaced
        and _sure_words(own).isdisjoint(words)
        and "'" not in source
        and "’" not in source
    ):
        return []
    source, target = IDIOMS.sub(" ", source.lower()), target.lower()
    if not ONLY.search(target):
        source = NOT_ONLY.sub(" ", source)
    source, asked = _divided(source)  # "Isn't it late?" is also "Ist es schon spät?"
    if not (found := _sure(own).findall(source)):
        return []
    wanted = len(found)
    if wanted > 1 and own.code not in SINGLE_NEGATION:
        wanted = sum(bool(_sure(own).search(part)) for part in _CLAUSE.findall(source))
    # A negation that translates one in a question stands for no other.
    echoed = min(_count(asked, own), _count(_divided(target)[1], other))
    if (kept := _count(target, other) - echoed) >= wanted:
        return []
    # The source's own "without" accounts for one in the translation.
    spare = len(_possible(other).findall(target)) - len(_sure(other).findall(target))
    spare -= len(_possible(own).findall(source)) - len(found)
    lost = kept + max(spare, 0) < wanted
    return fault_of("negation", "A negation is missing", found) if lost else []


def _divided(text: str) -> tuple[str, str]:
    """Return the clauses that state something, and those that ask."""
    if "?" not in text and "？" not in text:
        return text, ""
    clauses = _CLAUSE.findall(text)
    stated = " ".join(part for part in clauses if part[-1] not in "?？")
    return stated, " ".join(part for part in clauses if part[-1] in "?？")


def _count(text: str, lang: Language) -> int:
    """Count the sure negations, of which "ne … pas" is one."""
    found, particle = _sure(lang).findall(text), PARTICLES.get(lang.code)
    particles = sum(bool(particle.fullmatch(word)) for word in found) if particle else 0
    return max(particles, len(found) - particles)


@cache
def _sure_words(lang: Language) -> frozenset[str]:
    words = [word.partition("(")[0] for word in NEGATORS[lang.code][0].split()]
    return frozenset(form for word in words for form in (word, word.capitalize(), word.upper()))


@cache
def _sure(lang: Language) -> re.Pattern[str]:
    return _pattern(NEGATORS[lang.code][0], lang, r"(?![\w-])")


@cache
def _possible(lang: Language) -> re.Pattern[str]:
    return _pattern(" ".join(NEGATORS[lang.code]), lang, f"(?!{_LETTER})")


def _pattern(words: str, lang: Language, end: str) -> re.Pattern[str]:
    """Match any of the words, in which `*` stands for more letters."""
    body = "|".join(words.split()).replace("*", f"{_LETTER}{{0,30}}").replace("'", " ?['’] ?")
    if not lang.spaced or lang.script == "Kore":
        return re.compile(body)
    return re.compile(f"(?<!{_LETTER})(?:{body}){end}")
