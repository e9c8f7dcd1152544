"""Capitals that are only style, which an engine should not take for other words.

A title, a quoted name or a sentence after a colon has capitals that its words lack elsewhere. The
engine's own vocabulary says which words are names: those that it knows better with a capital. The
others reach it in lower case, and `Lowered` then gives the translation the capitals that it needs.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise

import regex

from mtfarm.core.text import casing
from mtfarm.core.text.languages import base_language
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.whitespace import SPACED_WORD

#: Says how well an engine knows a word or two as they are written. From 1 up, it knows them.
Familiarity = Callable[[str], float]

#: A known word is lowered in mid-sentence only if its small form is this much more familiar.
_RARER = 10
#: A word in capitals that is shorter than this is taken for an acronym: `US`, `WHO`.
_SHORTEST_EMPHASIS = 4

_CAPITAL_NOUNS = {"de", "gsw", "lb", "nds"}
#: These languages go on in lower case after a colon, a dash or a bracket.
_SMALL_AFTER_COLON = {"ca", "fr", "it", "ru", "uk", "pl", "cs", "sk"}
_MINOR_WORDS = frozenset(
    "a an the and but or nor as at by for from in into of off on onto out over per than to up via "  # noqa: SIM905
    "vs with".split()
)
_STRESSED = frozenset("ALL AND ANY ARE NEW NO NOT NOW OFF ONE OUT THE YOU".split())  # noqa: SIM905

#: A word that is no part of a file's name, of an identifier or of a word with an apostrophe. Nor
#: is it a unit or a key, whose capital has a meaning: `°C`, `5 V`, `Ctrl+C`.
_WORD = regex.compile(
    rf"(?<![\w\\°]|\w['’.])(?!(?<=[{MARKS}] ?|\w\+)[B-HJ-Z]\b)"
    r"\p{L}[\p{L}\p{M}]*+(?![\w\\]|\.\w)"
)
#: A manual writes the name of a class in italics: `*Process*`.
_ITALIC = regex.compile(r"(?<=(?<!\*)\*)")
_QUOTE = r"""["'“”„‘‚«»「]"""
#: What opens a part of a sentence, up to the place of its first word.
_OPENING = regex.compile(
    rf"(?:(?P<quote>(?<![^\s(\[{MARKS}])(?:«\s|{_QUOTE}(?=\S)))|(?P<colon>:\s)"
    rf"|(?P<dash>\s(?:-{{1,3}}|[–—])\s|—)|(?P<bracket>\())[¿¡{MARKS}]*+"
)
_CLOSING = regex.compile(r"""["“”»)]|['’](?!\w)""")
_SPEECH = regex.compile(r"(?<=[:,] .)")
_INDEFINITE = regex.compile(r"(?<=\b[Aa]n? )")
#: The rest of a name such as `Bank of America`.
_NAME_GOES_ON = regex.compile(r" (?:of|of the|de|del|di|du|&) \p{Lu}")
#: Where nouns have capitals, only an opening or a word in capitals can change anything.
_GERMAN_HINT = re.compile(r"""["'“„‚«»:(–—]| - |[A-Z]{2}""")


@dataclass(frozen=True, slots=True)
class Lowered:
    """What a translation needs to know of the capitals that were taken from its source."""

    #: The words that may yet be names, lowered and as written. A copy gets its capital again.
    names: tuple[tuple[str, str], ...] = ()
    #: The words that were in capitals throughout.
    stressed: tuple[str, ...] = ()
    #: Each opening that had a capital after it, as its kind and its number among those.
    openings: tuple[tuple[str, int], ...] = ()

    def restore(
        self, translation: str, source: str, links: Iterable[tuple[int, int]], lang: str
    ) -> str:
        """Return the translation with those capitals, where its language has them."""
        if self.names:
            names = dict(self.names)
            translation = _WORD.sub(lambda word: names.get(word[0], word[0]), translation)
        if self.stressed:
            translation = self._with_stress(translation, source, links, lang)
        wanted = {
            (kind, number)
            for kind, number in self.openings
            if kind == "quote" or base_language(lang) not in _SMALL_AFTER_COLON
        }
        for place, opening in reversed(_openings(translation).items()):
            if opening in wanted and (word := _WORD.match(translation, place)):
                start = casing.capitalize(word[0], lang) if word[0].islower() else word[0]
                translation = translation[:place] + start + translation[word.end() :]
        return translation

    def _with_stress(
        self, translation: str, source: str, links: Iterable[tuple[int, int]], lang: str
    ) -> str:
        """Write in capitals what is linked to a stressed word, or a label such as `NOTE:`."""
        words = [set(_WORD.findall(word.lower())) for word in SPACED_WORD.findall(source)]
        ours = {place for place, own in enumerate(words) if own.intersection(self.stressed)}
        if len(ours) > len(self.stressed):  # The sentence has the word in lower case as well.
            return translation
        theirs = {j for i, j in links if i in ours}
        if (label := _label_size(source)) and ours >= set(range(label)):
            theirs.update(range(_label_size(translation)))
        places = iter(range(len(translation)))
        return SPACED_WORD.sub(
            lambda word: casing.upper(word[0], lang) if next(places) in theirs else word[0],
            translation,
        )


@dataclass(frozen=True, slots=True)
class _Word:
    """A word with a capital, and how familiar it is as written (`large`) and in lower case."""

    start: int
    text: str
    lowered: str
    large: float
    small: float

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_name(self) -> bool:
        return self.large > self.small and self.large >= 1

    @property
    def is_common(self) -> bool:
        return self.small >= self.large and self.small > 0

    @property
    def is_stressed(self) -> bool:
        return len(self.text) > 1 and self.text.isupper()


class Truecaser:
    """Lowers the capitals that are only style.

    An engine that is `widely_read` copes with most capitals, and needs them to tell names apart.
    """

    def __init__(self, lang: str, familiarity: Familiarity, *, widely_read: bool) -> None:
        self._lang, self._familiarity, self._widely_read = lang, familiarity, widely_read
        self._capital_nouns = base_language(lang) in _CAPITAL_NOUNS
        self._may_change = lru_cache(maxsize=1 << 16)(self._has_common_word)

    def lowered(self, text: str) -> tuple[str, Lowered | None]:
        """Return the sentence in the case that the engine knows. Its first word keeps a capital."""
        if text[1:].islower() or (self._capital_nouns and not _GERMAN_HINT.search(text)):
            return text, None
        start, *others = text.split(" ")
        others += [start] * (not start[1:].islower())
        if not any(self._may_change(word) for word in others if not word.islower()):
            return text, None
        words, openings = list(_WORD.finditer(text)), _openings(text)
        first = words[0].start() if " " not in text[: words[0].start()] else -1
        chosen = [
            word
            for part in _parts(text, words, openings)
            for word in self._chosen(text, part, first, openings.get(part[0].start(), ("",))[0])
            if (word.start != first or word.is_stressed)
            and (word.small >= 1 or not self._widely_read)
        ]
        if not chosen:
            return text, None
        for word in reversed(chosen):
            new = word.lowered
            new = casing.capitalize(new, self._lang) if word.start == first else new
            text = text[: word.start] + new + text[word.end :]
        return text, Lowered(
            tuple((word.lowered, word.text) for word in chosen if word.small < 1),
            tuple(word.lowered for word in chosen if word.is_stressed),
            tuple(openings[word.start] for word in chosen if word.start in openings),
        )

    def respelled(self, text: str) -> str:
        """Give a sentence that was all capitals the names and accents that the engine knows."""

        def best(word: regex.Match[str]) -> str:
            if self._familiarity(word[0]) >= 1:
                return word[0]
            forms = [word[0], *casing.other_spellings(word[0][:40], self._lang)]
            forms += [casing.capitalize(form, self._lang) for form in forms]
            found = max(forms, key=self._familiarity)
            return found if self._familiarity(found) >= 1 else word[0]

        return _WORD.sub(best, text)

    def _chosen(
        self, text: str, part: Sequence[regex.Match[str]], first: int, opening: str
    ) -> Iterator[_Word]:
        """Yield the words to lower in one part of a sentence, after that kind of opening."""
        title = not self._capital_nouns and self._is_title([word[0] for word in part])
        capitals = [self._word(word) for word in part if word[0].istitle() or word[0].isupper()]
        for run in _runs(text, capitals):
            after_title = text.endswith(". ", 0, run[0].start)  # `Mr. Brown`
            if run[0].is_stressed:
                yield from run if self._is_stress(run) else ()
            elif opening == "bracket" and (title or len(part) == 1):
                continue  # It is a name, or what an acronym stands for.
            elif title and self._widely_read and opening == "quote":
                continue  # It may be a product's name, which such an engine knows to copy.
            elif title:
                yield from self._in_title(run[after_title:], part[-1].start())
            elif opening and run[0].start == part[0].start():
                if self._widely_read and (opening != "quote" or _SPEECH.match(text, run[0].start)):
                    continue
                alone = len(run) == 1 or self._capital_nouns
                run = run[:1] if alone else run
                yield from run if all(word.is_common for word in run) else ()
            elif not after_title:
                if run[0].start == first and not (run[0].is_name and len(run[0].text) > 1):
                    run = run[1:]
                yield from run if run and self._is_stray(text, run) else ()

    def _has_common_word(self, text: str) -> bool:
        """Whether it has a capitalized word that is no name. Most sentences have none."""
        words = (self._word(word) for word in _WORD.finditer(text) if word[0][0].isupper())
        return any(word.small and not word.is_name for word in words)

    def _word(self, word: regex.Match[str]) -> _Word:
        small, known = casing.lower(word[0], self._lang), self._familiarity
        return _Word(word.start(), word[0], small, known(word[0]), known(small))

    def _is_title(self, words: list[str]) -> bool:
        small = [word for word in words if word.islower()]
        if base_language(self._lang) == "en":
            minor = _MINOR_WORDS.issuperset(small)
        else:
            minor = all(len(word) <= 3 for word in small) and 2 * len(small) < len(words)
        return minor and len(words) - len(small) > 1

    def _in_title(self, run: list[_Word], last: int) -> Iterator[_Word]:
        """Yield the common words, but not a part of a name, nor the letter of `Plan A`."""
        if len(run) == 2 and run[0].is_name:
            return
        kept = set[_Word]()
        for left, right in pairwise(run):
            if self._is_known_pair(left, right):
                kept |= {left, right}
            elif left.is_name or right.is_name:
                kept |= {word for word in (left, right) if word.large >= 1}
        for word in run:
            common = word.is_common or (word.small and not word.is_name and not self._widely_read)
            if common and word not in kept and (len(word.text) > 1 or word.start != last):
                yield word

    def _is_known_pair(self, left: _Word, right: _Word) -> bool:
        """Whether the two make a name, such as `White House`."""
        written = self._familiarity(f"{left.text} {right.text}")
        return written >= 1 and written >= self._familiarity(f"{left.lowered} {right.lowered}")

    def _is_stray(self, text: str, run: list[_Word]) -> bool:
        """Whether these are common words, which follow `a` or are hardly known with capitals."""
        if self._capital_nouns or _NAME_GOES_ON.match(text, run[-1].end):
            return False
        if _ITALIC.match(text, run[0].start):
            return False
        english = base_language(self._lang) == "en"
        indefinite = english and self._widely_read and _INDEFINITE.match(text, run[0].start)
        return (
            all(word.small >= 1 and word.small > word.large and word.text[1:] for word in run)
            and (bool(indefinite) or self._is_unusual(run))
            and all(self._familiarity(f"{a.text} {b.text}") < 1 for a, b in pairwise(run))
        )

    def _is_stress(self, run: list[_Word]) -> bool:
        """Whether these words in capitals are common ones, and no acronyms."""
        long = sum(len(word.text) for word in run) >= _SHORTEST_EMPHASIS
        return (
            (long or run[0].text in _STRESSED)
            and all(word.small >= 1 and word.is_common for word in run)
            and self._is_unusual(run)
        )

    def _is_unusual(self, run: list[_Word]) -> bool:
        rare = (word.large < 1 or word.small >= _RARER * word.large for word in run)
        return not self._widely_read and any(rare)


def _openings(text: str) -> dict[int, tuple[str, int]]:
    """Map the place after each opening to its kind and its number among those of that kind."""
    found: dict[int, tuple[str, int]] = {}
    counts: dict[str, int] = {}
    for opening in _OPENING.finditer(text):
        kind = opening.lastgroup or ""
        counts[kind] = counts.get(kind, -1) + 1
        found[opening.end()] = kind, counts[kind]
    return found


def _parts(
    text: str, words: list[regex.Match[str]], openings: dict[int, tuple[str, int]]
) -> Iterator[list[regex.Match[str]]]:
    """Divide a sentence's words wherever a quotation, a bracket or a label starts or ends."""
    part = words[:1]
    for left, right in pairwise(words):
        if right.start() in openings or _CLOSING.search(text, left.end(), right.start()):
            yield part
            part = []
        part.append(right)
    yield part


def _runs(text: str, words: list[_Word]) -> Iterator[list[_Word]]:
    """Group the words that follow one another directly, and are stressed alike."""
    for stressed, alike in groupby(words, lambda word: word.is_stressed):
        run: list[_Word] = []
        gaps = (" ", "-", "/", ", ") if stressed else (" ", "-")
        for word in alike:
            if run and text[run[-1].end : word.start] not in gaps:
                yield run
                run = []
            run.append(word)
        yield run


def _label_size(text: str) -> int:
    """Return the number of words before a colon, or 0 without one."""
    label, colon, _ = text.partition(":")
    return len(SPACED_WORD.findall(label)) if colon else 0
