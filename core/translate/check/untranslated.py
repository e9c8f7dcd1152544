"""Whether a translation has kept words of its source's language.

Languages share many words, and translators keep names, titles and jargon. So copied words count
only if they are no names, outside quotes, and either several or plainly foreign.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from mtfarm.core.translate.check.fault import Fault, fault_of
from mtfarm.core.translate.check.locales import Language
from mtfarm.core.translate.check.word_lists import (
    FUNCTION_WORDS,
    GERMAN_NOUN,
    KINDRED,
    SPELLINGS,
    SPELLINGS_TO,
)

_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uac00-\ud7af]+")
_QUOTED = re.compile(r"""["“„«*][^"“”„«»*]{1,80}["”“»*]|(?<!\w)['‘][^'‘’]{1,80}['’](?!\w)""")

#: So many words running are no coincidence, even with no function word among them.
_RUN = 3

_NONE = frozenset[str]()


def left_untranslated(
    source: str,
    target: str,
    ours: list[str],
    theirs: list[str],
    own: Language,
    other: Language,
    caseless: bool,
) -> list[Fault]:
    """`ours` and `theirs` are the words of the source and of the translation."""
    if own.code == other.code:
        return []
    if not own.spaced:
        return _left_in_script(source, target, other)
    if not other.spaced or other.script == "Kore":
        theirs = _UNSPACED.sub(" ", " ".join(theirs)).split() if ours != theirs else theirs
    shared = {word for word in set(ours).intersection(theirs) if _is_common_word(word)}
    telling = FUNCTION_WORDS.get(own.code, _NONE)
    if ours == theirs and (len(shared) > 1 or not telling.isdisjoint(map(str.lower, ours))):
        return [Fault("untranslated", "It is the same as its source")] * (len(ours) > 2)
    foreign = set[str]() if caseless else _plainly_foreign(shared, own, other)
    if own.code == "de" and other.code == "en":
        shared |= (nouns := _german_nouns(ours, theirs))
        foreign |= nouns
    if len(shared) < _RUN and not foreign and telling.isdisjoint(shared):
        return []
    telling = telling - FUNCTION_WORDS.get(other.code, _NONE) | foreign
    for text in source, target:
        if len(quoted := " ".join(_QUOTED.findall(text))) < 0.6 * len(text):
            shared -= set(re.findall(r"\w+", quoted))
    culprits = []
    for run in _copied_runs(theirs, ours):
        common = [word for word in run if word in shared]
        # The small words of a title, as in "Lord of the Rings", stand between capitals.
        titled = len(run) > len(common) and all(len(word) < 5 for word in common)
        if (not titled and not telling.isdisjoint(common)) or (len(common) >= _RUN + 3 * caseless):
            culprits.append(" ".join(run[:8]))
    return fault_of("untranslated", "Words are left untranslated", culprits)


def _plainly_foreign(words: set[str], own: Language, other: Language) -> set[str]:
    """Return the words whose spelling shows that they are not of the translation's language."""
    long = {word for word in words if len(word) > 4}
    if not long or (own.script != other.script and other.script not in ("Jpan", "Kore")):
        return long
    if any({own.code, other.code} <= group for group in KINDRED):
        return set()
    spellings = filter(None, (SPELLINGS.get(own.code), SPELLINGS_TO.get((own.code, other.code))))
    return {word for spelling in spellings for word in long if spelling.search(word)}


def _german_nouns(ours: list[str], theirs: list[str]) -> set[str]:
    """Return the copied common nouns. One that follows a capital is part of a name."""
    copied = set(ours).intersection(word for before, word in pairwise(theirs) if before.islower())
    return {word for word in copied if word.isalpha() and GERMAN_NOUN.search(word)}


def _is_common_word(word: str) -> bool:
    """Whether it is a word and no name. In a script without capitals, any may be."""
    return word.isalpha() and word == word.lower()


def _copied_runs(theirs: list[str], ours: list[str]) -> Iterator[list[str]]:
    """Yield each stretch of the translation whose words follow each other in the source too."""
    words, pairs, run = set(ours), set(pairwise(ours)), list[str]()
    for word in theirs:
        if run and (run[-1], word) not in pairs:
            yield run
            run = []
        if word in words:
            run.append(word)
    yield run


def _left_in_script(source: str, target: str, other: Language) -> list[Fault]:
    """A source without spaces has no words to count, so look for long stretches of its script."""
    least = 12 if not other.spaced else 4
    runs = (run for run in _UNSPACED.findall(target)[:50] if len(run) >= least and run in source)
    return fault_of("untranslated", "Words are left untranslated", runs)
