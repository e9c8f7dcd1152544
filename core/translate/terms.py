"""Editing a translation for a glossary: its terms' capitals, and putting in those it lacks."""

import re
from collections.abc import Sequence
from dataclasses import replace

import regex

from mtfarm.core.text import casing
from mtfarm.core.text.inflection import in_case_of
from mtfarm.core.text.languages import base_language
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.spans import UNSPACED_CHARACTER
from mtfarm.core.text.whitespace import SPACED_WORD
from mtfarm.core.translate.engine import Hypothesis, Term
from mtfarm.core.translate.line_links import Links, relink
from mtfarm.core.translate.tag_placement import best_span
from mtfarm.core.translate.term_places import Form, missing, places_of

_INNER_CAPITAL = regex.compile(r"\p{L}*\p{Ll}\p{Lu}")

#: A text without the punctuation at its ends.
CORE = regex.compile(r"\w(?:.*\w)?")


def capitalized(target: str, lang: str) -> str:
    """Give the target a capital, unless its first word has one elsewhere, as `iPhone` does."""
    return casing.capitalize(target, lang) if target.split()[0].islower() else target


def respelled(text: str, terms: Sequence[Term], source: str, lang: str) -> str:
    """The text with each term in its target's case, and a capital first if the source has one.

    An inflected term keeps its letters, and takes only such capitals as that of `iPhone`.
    """
    opening, first = CORE.search(text), CORE.search(source)
    parts, done = list[str](), 0
    for start, end, target, form in sorted(place for _, place in places_of(text, terms) if place):
        written = text[start:end]
        if form is not Form.LISTED:
            if form is Form.COMPOUND or not _INNER_CAPITAL.match(target):
                continue
            target = in_case_of(target, written)
        elif base_language(lang) == "de" and terms[0].lang and written == capitalized(target, lang):
            continue  # A verb or an adjective has a capital where it serves as a noun.
        if first and not (opening and opening.start() < start):
            # A source that starts with a placeholder does not show whether a capital is due.
            model = written if MARK.search(source, 0, first.start()) else ""
            if first[0][0].isupper() or model[:1].isupper():
                target = capitalized(target, lang)
        parts += text[done:start], target
        done = end
    return "".join(parts) + text[done:]


def substituted(hypothesis: Hypothesis, source: str, terms: Sequence[Term]) -> Hypothesis:
    """The last resort: each missing term in place of the words that are linked to it."""
    for term in missing(hypothesis.text, terms):
        old, links = hypothesis.text, hypothesis.links
        kept = [(place.start, place.end) for _, place in places_of(old, terms) if place]
        new = _replaced(hypothesis, source, term, kept) or _inserted(old, source, term, kept)
        hypothesis = replace(hypothesis, text=new, links=links and relink(links, old, new))
    return hypothesis


def with_term_links(links: Links, source: str, text: str, terms: Sequence[Term]) -> Links:
    """Return the links, and new ones from each term's source to its words that have none."""
    found, linked = set(links), {j for _, j in links}
    for term, place in places_of(text, terms):
        ours = _words_at(source, term.start, term.end)
        theirs = _words_at(text, place.start, place.end) if place else []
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


def _words_at(text: str, start: int, end: int) -> list[int]:
    return [n for n, word in enumerate(SPACED_WORD.finditer(text)) if _meets(word, [(start, end)])]


def _meets(found: re.Match[str] | regex.Match[str], ranges: list[tuple[int, int]]) -> bool:
    return any(found.start() < end and start < found.end() for start, end in ranges)
