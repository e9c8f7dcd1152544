"""Whether a translation has a glossary's terms, and putting in those that it lacks.

Texts are compared as keys: their words and signs, without capitals, spaces or typography.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from mtfarm.core.text import casing
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.spans import UNSPACED, UNSPACED_CHARACTER
from mtfarm.core.text.typography import INVISIBLE, typographic_key
from mtfarm.core.text.whitespace import SPACED_WORD
from mtfarm.core.translate.engine import Hypothesis, Term
from mtfarm.core.translate.line_links import Links, relink
from mtfarm.core.translate.tag_placement import best_span

_LETTERS = rf"[\w--[{UNSPACED}]]++"
#: A character of a script without spaces, a word, or a visible sign.
TOKEN = regex.compile(
    rf"(?V1)[{UNSPACED}]\p{{M}}*|{_LETTERS}(?:[{INVISIBLE}]++{_LETTERS})*+|[^\s{INVISIBLE}]"
)

#: A text without the punctuation at its ends.
CORE = regex.compile(r"\w(?:.*\w)?")

Key = tuple[str, ...]


def key_of(tokens: list[regex.Match[str]], spans: Sequence[str] = ()) -> Key:
    """A mark counts as its span."""
    names = dict(zip(MARKS, spans, strict=False))
    return tuple(_token_key(names.get(token[0], token[0])) for token in tokens)


def _token_key(token: str) -> str:
    if token.isascii():
        return token.lower()
    token = '"' if token in ("«", "»") else typographic_key(token)
    return token.replace("İ", "i").replace("ı", "i").casefold()


def capitalized(target: str, lang: str) -> str:
    """Give the target a capital, unless its first word has one elsewhere, as `iPhone` does."""
    return casing.capitalize(target, lang) if target.split()[0].islower() else target


def missing(text: str, terms: Sequence[Term]) -> list[Term]:
    """The terms that the text lacks. A term that comes twice must be there twice."""
    return [term for term, place in places_of(text, terms) if not place]


def respelled(text: str, terms: Sequence[Term], source: str, lang: str) -> str:
    """The text with each term in its target's case, and a capital first if the source has one."""
    places = (place for _, place in places_of(text, terms) if place)
    for start, end, target in sorted(places, reverse=True):
        first = CORE.search(source)
        if not CORE.search(text[:start]) and first and first[0][0].isupper():
            target = capitalized(target, lang)
        text = text[:start] + target + text[end:]
    return text


def substituted(hypothesis: Hypothesis, source: str, terms: Sequence[Term]) -> Hypothesis:
    """The last resort: each missing term in place of the words that are linked to it."""
    for term in missing(hypothesis.text, terms):
        old, links = hypothesis.text, hypothesis.links
        kept = [place[:2] for _, place in places_of(old, terms) if place]
        new = _replaced(hypothesis, source, term, kept) or _inserted(old, source, term, kept)
        hypothesis = replace(hypothesis, text=new, links=links and relink(links, old, new))
    return hypothesis


def with_term_links(links: Links, source: str, text: str, terms: Sequence[Term]) -> Links:
    """Return the links, and new ones from each term's source to its words that have none."""
    found, linked = set(links), {j for _, j in links}
    for term, place in places_of(text, terms):
        ours = _words_at(source, term.start, term.end)
        theirs = _words_at(text, *place[:2]) if place else []
        found.update((i, j) for i in ours for j in theirs if j not in linked)
    return sorted(found)


def _replaced(
    hypothesis: Hypothesis, source: str, term: Term, kept: list[tuple[int, int]]
) -> str | None:
    """With the term for the longest run of words that are linked to it, outside those `kept`."""
    text, target = hypothesis.text, term.targets[0]
    # In a script without spaces, one linked word can be a whole clause.
    if UNSPACED_CHARACTER.search(source + text):
        return None
    own = _words_at(source, term.start, term.end)
    linked = {j for i, j in hypothesis.links or () if i in own}
    words = list(SPACED_WORD.finditer(text))
    span = best_span(
        (j, 1 if j in linked and not _meets(word, kept) else -len(words))
        for j, word in enumerate(words)
    )
    core = CORE.search(text, words[span[0]].start(), words[span[-1]].end()) if span else None
    if not core:
        return None
    marks = "".join(mark for mark in MARK.findall(core[0]) if mark not in target)
    return text[: core.start()] + target + marks + text[core.end() :]


def _inserted(text: str, source: str, term: Term, kept: list[tuple[int, int]]) -> str:
    """With the term about as far along as it is in the source, and not within those `kept`."""
    characters, words = (
        [found.start() for found in pattern.finditer(text) if not _meets(found, kept)]
        for pattern in (UNSPACED_CHARACTER, SPACED_WORD)
    )
    ideal = len(text) * term.start / len(source)
    at = min([0, *characters, *words], key=lambda at: abs(at - ideal))
    space = "" if at in characters else " "
    return text[:at] + term.targets[0] + space + text[at:]


def places_of(
    text: str, terms: Sequence[Term]
) -> Iterator[tuple[Term, tuple[int, int, str] | None]]:
    """Each term, with where the text has it and as which target. Longer targets choose first."""
    tokens = list(TOKEN.finditer(text))
    keys, taken = key_of(tokens), set[int]()

    wanted = {
        target: key_of(list(TOKEN.finditer(target)))
        for target in {target for term in terms for target in term.targets}
    }
    # Where each target starts in the text, the last place first. A place is looked at only once.
    starts: dict[Key, list[int]] = {key: [] for key in wanted.values()}
    for length in {len(key) for key in starts}:
        for first in reversed(range(len(keys) - length + 1)):
            if (found := starts.get(keys[first : first + length])) is not None:
                found.append(first)

    def take(term: Term) -> tuple[int, int, str] | None:
        for target in term.targets:
            free = starts[key := wanted[target]]
            while free:
                place = range(first := free.pop(), first + len(key))
                if taken.isdisjoint(place):
                    taken.update(place)
                    return tokens[first].start(), tokens[place[-1]].end(), target
        return None

    for term in sorted(terms, key=lambda term: -len(term.targets[0])):
        yield term, take(term)


def _words_at(text: str, start: int, end: int) -> list[int]:
    return [n for n, word in enumerate(SPACED_WORD.finditer(text)) if _meets(word, [(start, end)])]


def _meets(found: re.Match[str] | regex.Match[str], ranges: list[tuple[int, int]]) -> bool:
    return any(found.start() < end and start < found.end() for start, end in ranges)
