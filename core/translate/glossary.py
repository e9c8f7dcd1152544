"""A glossary, and finding its terms in a source.

Terms match whole words, in any case and inflection, the longest first. An acronym matches only in
capitals. A pair whose target starts with `FORBIDDEN` names a term to avoid, and its source may be
empty. In tokenized text, terms have only the forms that are listed.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from mtfarm.core.text import casing
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.inflection import (
    inflects_only_for_number,
    regular_plural,
    strict_inflection,
    wide_inflection,
)
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK, Masked, mask
from mtfarm.core.text.segments import Sentence, mask_line, segment
from mtfarm.core.text.term_status import FORBIDDEN
from mtfarm.core.text.typography import normalized_source, typographic_key
from mtfarm.core.translate.engine import Hypothesis, Term
from mtfarm.core.translate.forbidden_terms import ForbiddenTerms
from mtfarm.core.translate.term_index import TOKEN, Key, TermIndex, key_of
from mtfarm.core.translate.term_names import TranslatedNames
from mtfarm.core.translate.term_places import missing
from mtfarm.core.translate.terms import CORE, capitalized

#: File names, paths and contractions, of which a part is no term.
_NAME = re.compile(
    r"(?<![\w./\\~-])(?:[\w-]++(?:\.[a-z]\w*+)+|[\w.~-]*+(?:[/\\][\w.-]++){2,}"
    r"|[.~]*+[/\\][\w.-]++|\w++['’]t\b)"
)


@dataclass(frozen=True, slots=True)
class _Entry:
    source: str
    target: str
    key: Key


class Glossary:
    """Several targets for one source are all right, and the first is the one that is forced."""

    def __init__(self, pairs: Iterable[tuple[str, str]], convention: Convention) -> None:
        self._convention, self.names = convention, TranslatedNames()
        self._lang = None if convention.tokenized else convention.target_lang
        sources = strict_inflection(self._lang and convention.source_lang)
        self._entries = TermIndex[_Entry](sources)
        self._words = set[str]()
        barred, allowed = list[tuple[str, str]](), list[str]()
        for pair in pairs:
            source, target = (" ".join(side.split()) for side in pair)
            if not convention.tokenized:
                source = _normalized(source, convention.source_lang)
            if target.startswith(FORBIDDEN):
                barred.append((source, target.removeprefix(FORBIDDEN)))
            elif source and target:
                allowed.append(target)
                self._words.update(TOKEN.findall(source))
                key = _source_key(Masked(source) if convention.tokenized else mask(source))
                self._entries.add(key, _Entry(source, target, key))
                if not convention.tokenized and (named := self.names.add(source, target)):
                    self._entries.add(key := _source_key(named), _Entry(source, target, key))
        self.forbidden = ForbiddenTerms(barred, allowed, (sources, wide_inflection(self._lang)))

    @property
    def steers(self) -> bool:
        """Whether there are terms for translations to avoid. In tokenized text none does."""
        return bool(self.forbidden and self._lang)

    def find(self, sentence: Sentence) -> list[Term]:
        """The terms, in order. A target has marks for the spans that it shares with its source."""
        return sorted((term for term, _ in self._found(sentence)), key=lambda term: term.start)

    def _found(self, sentence: Sentence) -> Iterator[tuple[Term, Key]]:
        """Yield each term, the longest first, with the key of its entry."""
        tokens = list(TOKEN.finditer(sentence.text))
        keys, taken = key_of(tokens, sentence.spans), set[int]()
        places = dict(self._entries.matches(keys))
        names = [name.span() for name in _NAME.finditer(sentence.text)] if places else []
        first_word = (core.start() if (core := CORE.search(sentence.text)) else 0) if places else 0
        for place in sorted(places, key=lambda p: tokens[p[0]].start() - tokens[p[-1]].end()):
            start, end = tokens[place[0]].start(), tokens[place[-1]].end()
            nearest = bisect_right(names, start, key=lambda name: name[0])
            if nearest and end <= (name := names[nearest - 1])[1] and name != (start, end):
                continue
            if not taken.isdisjoint(place):
                continue
            text, leads = sentence.text[start:end], start <= first_word
            written = keys[place.start : place.stop]
            for inflected in False, True:  # A form that is listed wins.
                entries = [own for own in places[place] if (own.key != written) == inflected]
                if targets := self._targets(entries, sentence, text, leads, inflected):
                    taken.update(place)
                    yield Term(start, end, targets, self._lang, inflected), entries[0].key
                    break

    def spells(self, word: str) -> bool:
        """Whether a term has this word, in this case."""
        return word in self._words

    def in_line(self, line: str) -> list[Term]:
        """The terms of a whole line, with their spans in their targets."""
        terms = []
        for part in segment(line, self._convention, lambda _: True):
            if isinstance(part, Sentence):
                part = self.names.released(part)
                spans = dict(zip(map(ord, MARKS), part.spans, strict=False))
                for term in self.find(part):
                    targets = tuple(target.translate(spans) for target in term.targets)
                    terms.append(replace(term, targets=targets))
        return terms

    def forbidden_in(self, source: str, target: str) -> list[str]:
        """The forbidden terms that this translation of a line has."""
        if not self.forbidden:
            return []
        return self.forbidden.found_in(source, target, lambda: self.in_line(source))

    def count_in(self, lines: Iterable[str]) -> int:
        """How many different terms these lines have."""
        parts = (part for line in lines for part in segment(line, self._convention, lambda _: True))
        sentences = (self.names.released(part) for part in parts if isinstance(part, Sentence))
        return len({key for sentence in sentences for _, key in self._found(sentence)})

    def _targets(
        self, entries: list[_Entry], sentence: Sentence, text: str, leads: bool, inflected: bool
    ) -> tuple[str, ...]:
        """Return the targets for this `text`, which `leads` if no word comes before it."""
        form = self._convention
        lang, caseless = form.target_lang, sentence.capitals or form.lowercase
        marks = {m: sentence.spans[MARKS.index(m)] for m in MARK.findall(text) if sentence.spans}
        targets = []
        plural = inflected and inflects_only_for_number(form.source_lang)
        pairs = [
            (own, target)
            for own in [own for own in entries if own.source == text] or entries
            for target in ([regular_plural(own.target, lang)] if plural else []) + [own.target]
        ]
        for entry, target in pairs:
            if casing.in_capitals(entry.source) and not _is_acronym(text, caseless, inflected):
                continue
            if form.lowercase:
                target = casing.lower(target, lang)
            elif casing.in_capitals(text) and not casing.in_capitals(entry.source):
                target = casing.upper(target, lang)
            elif text[0].isupper() and entry.source[0].islower() and not leads:
                target = capitalized(target, lang)
            for mark, span in marks.items():
                target = re.sub(f"(?i)(?<!\\w){re.escape(span)}(?!\\w)", mark, target, count=1)
            if all(mark in target for mark in marks):
                targets.append(target)
        return tuple(dict.fromkeys(targets))


def merge_terms(glossaries: Iterable[Iterable[tuple[str, str]]]) -> Iterator[tuple[str, str]]:
    """Yield each glossary's pairs, except for the terms that an earlier glossary translates.

    The first glossary that allows or forbids a pair decides, and one that does both forbids it.
    """
    taken, allowed, barred = set[str](), set[tuple[str, str]](), set[tuple[str, str]]()
    for pairs in map(list, glossaries):
        own = set[tuple[str, str]]()
        barred |= {_pair_key(*pair) for pair in pairs if pair[1].startswith(FORBIDDEN)} - allowed
        for source, target in pairs:
            key = _pair_key(source, target)
            if target.startswith(FORBIDDEN):
                yield from [(source, target)] * (key in barred)
            elif key[1] and key[0] not in taken and barred.isdisjoint([key, ("", key[1])]):
                own.add(key)
                yield source, target
        allowed |= own
        taken.update(term for term, _ in own)


def with_terms(line: str, lists: list[list[Hypothesis]], glossary: Glossary) -> list[Hypothesis]:
    """The hypotheses that have the line's terms, of the first list with any. Or else the first.

    In raw text, those without a forbidden term come before all others.
    """
    terms = glossary.in_line(line)
    kept = [[h for h in found if not missing(h.text, terms)] for found in lists]
    kept = list(filter(None, kept)) or lists
    if not glossary.steers:
        return kept[0]
    clean = ([h for h in found if not glossary.forbidden_in(line, h.text)] for found in kept)
    return next(filter(None, clean), kept[0])


def _is_acronym(text: str, caseless: bool, inflected: bool) -> bool:
    """An acronym's ending is in small letters, so that `URLs` is a plural and `HTTPS` is none."""
    if not inflected:
        return caseless or casing.in_capitals(text)
    return not text.isupper() and casing.in_capitals(text[:2])


def _pair_key(source: str, target: str) -> tuple[str, str]:
    """The target keeps its case, since `Email` may be forbidden in favour of `email`."""
    term = typographic_key(source if casing.in_capitals(source) else source.casefold())
    return term, " ".join(target.removeprefix(FORBIDDEN).split())


def _normalized(source: str, lang: str) -> str:
    if source.isascii():
        return source
    marker, masked = mask_line(source)
    text = Masked(normalized_source(masked.text, lang), masked.spans).fill(masked.spans)
    return " ".join((marker + text).split())


def _source_key(source: Masked) -> Key:
    if len(source.spans) > len(MARKS):  # No sentence has so many, so this matches none.
        return ("",)
    return key_of(list(TOKEN.finditer(source.fill(MARKS))), source.spans)
