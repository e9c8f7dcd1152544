"""A glossary: finding its terms in a source, and checking a translation for them.

Terms match whole words, in any case, the longest first. An acronym matches only in capitals.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from mtfarm.core.engine import MARKS, Hypothesis, Term
from mtfarm.core.text import casing
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.linking import relink
from mtfarm.core.text.masking import MARK, mask
from mtfarm.core.text.projection import best_span
from mtfarm.core.text.segments import Sentence, segment
from mtfarm.core.text.spans import UNSPACED

_TOKEN = regex.compile(rf"(?V1)[{UNSPACED}]\p{{M}}*|[\w--[{UNSPACED}]]+|\S")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
#: File names, paths and contractions, of which a part is no term.
_NAME = re.compile(
    r"(?<![\w./\\~-])(?:[\w-]++(?:\.[a-z]\w*+)++|[\w.~-]*+(?:[/\\][\w.-]++){2,}+|[.~]*+[/\\][\w.-]++|\w++['’]t\b)"
)
_WORD = re.compile("[^ \t\n]+")
_CORE = regex.compile(r"\w(?:.*\w)?")

_Key = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Entry:
    source: str
    target: str


class Glossary:
    """Several targets for one source are all right, and the first is the one that is forced."""

    def __init__(self, pairs: Iterable[tuple[str, str]], convention: Convention) -> None:
        self._convention, self._entries = convention, dict[_Key, list[_Entry]]()
        #: The lengths of the terms that start with each token.
        self._lengths: dict[str, set[int]] = {}
        for pair in pairs:
            source, target = (" ".join(side.split()) for side in pair)
            if source and target:
                masked = mask(source) if not convention.tokenized else None
                text, spans = (masked.fill(MARKS), masked.spans) if masked else (source, ())
                key = (
                    _key(list(_TOKEN.finditer(text)), spans) if len(spans) <= len(MARKS) else ("",)
                )
                self._entries.setdefault(key, []).append(_Entry(source, target))
                self._lengths.setdefault(key[0], set()).add(len(key))

    def find(self, sentence: Sentence) -> list[Term]:
        """The terms, in order. A target has marks for the spans that it shares with its source."""
        tokens = list(_TOKEN.finditer(sentence.text))
        keys, terms, taken = _key(tokens, sentence.spans), [], set[int]()
        places = [
            range(first, first + length)
            for first, key in enumerate(keys)
            for length in self._lengths.get(key, ())
            if first + length <= len(keys) and keys[first : first + length] in self._entries
        ]
        names = [name.span() for name in _NAME.finditer(sentence.text)] if places else []
        for place in sorted(places, key=lambda p: tokens[p[0]].start() - tokens[p[-1]].end()):
            start, end = tokens[place[0]].start(), tokens[place[-1]].end()
            if any(a <= start and end <= b and end - start < b - a for a, b in names):
                continue
            entries = self._entries[keys[place.start : place.stop]]
            if taken.isdisjoint(place) and (
                targets := self._targets(entries, sentence, start, end)
            ):
                taken.update(place)
                terms.append(Term(start, end, targets))
        return sorted(terms, key=lambda term: term.start)

    def in_line(self, line: str) -> list[Term]:
        """The terms of a whole line, with their spans in their targets."""
        terms = []
        for part in segment(line, self._convention, lambda _: True):
            if isinstance(part, Sentence):
                spans = dict(zip(map(ord, MARKS), part.spans, strict=False))
                for term in self.find(part):
                    terms.append(
                        replace(term, targets=tuple(t.translate(spans) for t in term.targets))
                    )
        return terms

    def _targets(self, entries: list[_Entry], sentence: Sentence, start: int, end: int) -> _Key:
        form, text = self._convention, sentence.text[start:end]
        lang, caseless = form.target_lang, sentence.capitals or form.lowercase
        marks = {m: sentence.spans[MARKS.index(m)] for m in MARK.findall(text) if sentence.spans}
        leads = not _CORE.search(sentence.text[:start])
        targets = []
        for entry in [entry for entry in entries if entry.source == text] or entries:
            target = entry.target
            if casing.in_capitals(entry.source) and not (caseless or casing.in_capitals(text)):
                continue
            if form.lowercase:
                target = casing.lower(target, lang)
            elif casing.in_capitals(text) and not casing.in_capitals(entry.source):
                target = casing.upper(target, lang)
            elif text[0].isupper() and entry.source[0].islower() and not leads:
                target = _capitalized(target, lang)
            for mark, span in marks.items():
                target = re.sub(f"(?i)(?<!\\w){re.escape(span)}(?!\\w)", mark, target, count=1)
            if all(mark in target for mark in marks):
                targets.append(target)
        return tuple(dict.fromkeys(targets))


def missing(text: str, terms: Sequence[Term]) -> list[Term]:
    """The terms that the text lacks. A term that comes twice must be there twice."""
    return [term for term, place in _places(text, terms) if not place]


def with_terms(line: str, lists: list[list[Hypothesis]], glossary: Glossary) -> list[Hypothesis]:
    """The hypotheses that have the line's terms, of the first list with any. Or else the first."""
    terms = glossary.in_line(line)
    kept = ([h for h in found if not missing(h.text, terms)] for found in lists)
    return next(filter(None, kept), lists[0])


def respelled(text: str, terms: Sequence[Term], source: str, lang: str) -> str:
    """The text with each term in its target's case, and a capital first if the source has one."""
    places = (place for _, place in _places(text, terms) if place)
    for start, end, target in sorted(places, reverse=True):
        first = _CORE.search(source)
        if not _CORE.search(text[:start]) and first and first[0][0].isupper():
            target = _capitalized(target, lang)
        text = text[:start] + target + text[end:]
    return text


def substituted(hypothesis: Hypothesis, source: str, terms: Sequence[Term]) -> Hypothesis:
    """The last resort: each missing term in place of the words that are linked to it."""
    for term in missing(hypothesis.text, terms):
        text, links, target = hypothesis.text, hypothesis.links or (), term.targets[0]
        own = {
            n for n, word in enumerate(_WORD.finditer(source)) if _meets(word, term.start, term.end)
        }
        linked, words = {j for i, j in links if i in own}, list(_WORD.finditer(text))
        kept = [place[:2] for _, place in _places(text, terms) if place]
        free = [n for n, word in enumerate(words) if not any(_meets(word, *k) for k in kept)]
        span = best_span(
            (n, 1 if n in linked and n in free else -len(words)) for n in range(len(words))
        )
        core = _CORE.search(text, words[span[0]].start(), words[span[-1]].end()) if span else None
        # In a script without spaces, one linked word can be a whole clause.
        whole = any(_UNSPACED.search(piece) for piece in (source, text))
        if core and not whole:
            marks = "".join(mark for mark in MARK.findall(core[0]) if mark not in target)
            text = text[: core.start()] + target + marks + text[core.end() :]
        else:
            ideal = len(text) * term.start / len(source)
            starts = [
                found.start()
                for found in _UNSPACED.finditer(text)
                if not any(_meets(found, *k) for k in kept)
            ]
            at = min(
                [0, *starts, *(words[n].start() for n in free)], key=lambda at: abs(at - ideal)
            )
            text = text[:at] + target + " " * (at not in starts) + text[at:]
        moved = hypothesis.links and relink(links, hypothesis.text, text)
        hypothesis = replace(hypothesis, text=text, links=moved)
    return hypothesis


def _places(text: str, terms: Sequence[Term]) -> Iterator[tuple[Term, tuple[int, int, str] | None]]:
    """Each term, with where the text has it and as which target. Longer targets choose first."""
    tokens = list(_TOKEN.finditer(text))
    keys, taken = _key(tokens, ()), set[int]()
    for term in sorted(terms, key=lambda term: -len(term.targets[0])):
        found = None
        for target in term.targets:
            wanted = _key(list(_TOKEN.finditer(target)), ())
            for first in range(len(keys) - len(wanted) + 1):
                place = range(first, first + len(wanted))
                if not found and keys[first : place.stop] == wanted and taken.isdisjoint(place):
                    found = tokens[first].start(), tokens[place[-1]].end(), target
                    taken.update(place)
        yield term, found


def _meets(word: re.Match[str] | regex.Match[str], start: int, end: int) -> bool:
    return word.start() < end and start < word.end()


def _key(tokens: list[regex.Match[str]], spans: Sequence[str]) -> _Key:
    names = dict(zip(MARKS, spans, strict=False))
    return tuple(
        names.get(t[0], t[0]).replace("’", "'").replace("İ", "i").replace("ı", "i").casefold()
        for t in tokens
    )


def _capitalized(target: str, lang: str) -> str:
    """But not `iPhone`."""
    return casing.capitalize(target, lang) if target.split()[0].islower() else target
