"""The terms that a glossary forbids, and finding them in a translation.

A forbidden term is wrong anywhere, unless the glossary also allows it as some term's translation.
Then it is wrong only for the source terms that forbid it.
"""

from collections.abc import Iterable, Iterator, Sequence

from mtfarm.core.text import casing
from mtfarm.core.text.spans import find_spans
from mtfarm.core.translate.engine import Term
from mtfarm.core.translate.terms import TOKEN, Key, key_of, places_of


class ForbiddenTerms:
    def __init__(self, pairs: Sequence[tuple[str, str]], allowed: Iterable[str]) -> None:
        """`pairs` has each source and forbidden target, and `allowed` all other targets."""
        #: The spelling of each forbidden term, for each source that forbids it.
        self._terms: dict[Key, dict[Key, str]] = {}
        for source, target in pairs:
            if key := _key(target):
                self._terms.setdefault(key, {})[_key(source)] = target
        self._allowed = self._terms.keys() & map(_key, allowed if pairs else ())
        self._lengths = {len(key) for key in self._terms}
        self._source_lengths = {len(key) for own in self._terms.values() for key in own}

    def __bool__(self) -> bool:
        return bool(self._terms)

    def found_in(self, source: str, text: str, terms: Sequence[Term]) -> list[str]:
        """Return those that a translation has, outside protected spans and the source's `terms`."""
        tokens = list(TOKEN.finditer(text))
        places = [own for own in _runs(key_of(tokens), self._lengths) if own[1] in self._terms]
        if not places:
            return []
        spared = [span.span() for span in find_spans(text)]
        spared += [place[:2] for _, place in places_of(text, terms) if place]
        ends = {at: end for start, end in spared for at in range(start, end)}
        sources, found = {key for _, key in _runs(_key(source), self._source_lengths)}, []
        for first, key in sorted(places):
            start, end = tokens[first].start(), tokens[first + len(key) - 1].end()
            own = self._terms[key]
            applying = own.keys() & sources if key in self._allowed else own
            if applying and end > ends.get(start, 0):
                term = own[min(applying)]
                if casing.in_capitals(text[start:end]) or not casing.in_capitals(term):
                    found.append(term)
        return list(dict.fromkeys(found))


def _key(text: str) -> Key:
    return key_of(list(TOKEN.finditer(text)))


def _runs(keys: Key, lengths: set[int]) -> Iterator[tuple[int, Key]]:
    """Yield each run of tokens that has one of these lengths, after the number of its first."""
    for length in lengths - {0}:
        yield from ((n, keys[n : n + length]) for n in range(len(keys) - length + 1))
