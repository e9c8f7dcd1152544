"""Where a translation has a glossary's terms: as they are listed, inflected, or in a compound."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import regex

from mtfarm.core.text.compounds import CompoundParts, makes_compounds
from mtfarm.core.text.inflection import wide_inflection
from mtfarm.core.translate.engine import Term
from mtfarm.core.translate.term_index import TOKEN, Key, TermIndex, key_of, text_key


class Form(IntEnum):
    LISTED = 0
    INFLECTED = 1
    COMPOUND = 2


class Place(NamedTuple):
    """The characters of the whole words that have this one of a term's targets."""

    start: int
    end: int
    target: str
    form: Form


def missing(text: str, terms: Sequence[Term]) -> list[Term]:
    """The terms that the text lacks. A term that comes twice must be there twice."""
    return [term for term, place in places_of(text, terms) if not place]


def places_of(text: str, terms: Sequence[Term]) -> Iterator[tuple[Term, Place | None]]:
    """Each term, with where the text has it. Longer targets choose first."""
    if not terms:
        return
    tokens, lang = list(TOKEN.finditer(text)), terms[0].lang
    keys, taken = key_of(tokens), set[int]()
    wanted = {target: text_key(target) for target in {t for term in terms for t in term.targets}}
    index = TermIndex[Key](wide_inflection(lang))
    for key in set(wanted.values()):
        index.add(key, key)
    # Where the text has each target, the last place first. A place is looked at only once.
    runs: dict[tuple[Key, Form], list[range]] = {}
    for run, found in reversed(list(index.matches(keys))):
        for key in found:
            form = Form.LISTED if keys[run.start : run.stop] == key else Form.INFLECTED
            runs.setdefault((key, form), []).append(run)

    def take(term: Term) -> Place | None:
        for form in Form.LISTED, Form.INFLECTED:
            for target in term.targets:
                free = runs.get((wanted[target], form))
                while free:
                    if taken.isdisjoint(run := free.pop()):
                        taken.update(run)
                        return Place(tokens[run[0]].start(), tokens[run[-1]].end(), target, form)
        return None

    places = [(term, take(term)) for term in sorted(terms, key=lambda term: -len(term.targets[0]))]
    if makes_compounds(lang) and (lacking := [term for term, place in places if not place]):
        words = {wanted[target] for term in lacking for target in term.targets}
        parts = CompoundParts((key[0] for key in words if len(key) == 1), lang)
        compounds = _Compounds(parts, tokens, keys, taken)
        places = [(term, place or compounds.take(term, wanted)) for term, place in places]
    yield from places


class _Compounds:
    """The parts of a text's words that are not `taken`. Each part serves one term."""

    def __init__(
        self, parts: CompoundParts, tokens: list[regex.Match[str]], keys: Key, taken: set[int]
    ) -> None:
        self._tokens, self._used = tokens, set[tuple[int, int]]()
        self._found: dict[Key, list[tuple[int, range]]] = {}
        for n in (n for n in reversed(range(len(keys))) if n not in taken):
            for base, start, end in reversed(list(parts.within(keys[n]))):
                self._found.setdefault((base,), []).append((n, range(start, end)))

    def take(self, term: Term, keys: dict[str, Key]) -> Place | None:
        for target in term.targets:
            free = self._found.get(keys[target])
            while free:
                n, part = free.pop()
                if self._used.isdisjoint(letters := [(n, at) for at in part]):
                    self._used.update(letters)
                    return Place(*self._tokens[n].span(), target, Form.COMPOUND)
        return None
