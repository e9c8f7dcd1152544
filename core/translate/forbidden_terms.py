"""The terms that a glossary forbids, and finding them in a translation, in any inflection.

A forbidden term is wrong anywhere, unless the glossary also allows it as some term's translation.
Then it is wrong only for the source terms that forbid it.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from mtfarm.core.text import casing
from mtfarm.core.text.inflection import Inflection
from mtfarm.core.text.spans import find_spans
from mtfarm.core.translate.engine import Term
from mtfarm.core.translate.term_index import TOKEN, Key, TermIndex, key_of, text_key
from mtfarm.core.translate.term_places import Form, places_of


class ForbiddenTerms:
    def __init__(
        self,
        pairs: Sequence[tuple[str, str]],
        allowed: Iterable[str],
        inflections: tuple[Inflection, Inflection],
    ) -> None:
        """`pairs` has each source and forbidden target, and `allowed` all other targets."""
        #: The spelling of each forbidden term, for each source that forbids it.
        self._terms: dict[Key, dict[Key, str]] = {}
        for source, target in pairs:
            if key := text_key(target):
                self._terms.setdefault(key, {})[text_key(source)] = target
        self._allowed = set(map(text_key, allowed if pairs else ()))
        self._sources, self._targets = (TermIndex[Key](own) for own in inflections)
        self._inflection = inflections[1]
        for key in self._terms:
            self._targets.add(key, key)
        both = self._terms.keys() & self._allowed
        for key in {source for target in both for source in self._terms[target]}:
            self._sources.add(key, key)

    def __bool__(self) -> bool:
        return bool(self._terms)

    def found_in(self, source: str, text: str, terms: Callable[[], Sequence[Term]]) -> list[str]:
        """Return those that a translation has, outside protected spans and the source's `terms`."""
        tokens = list(TOKEN.finditer(text))
        if not (matches := list(self._targets.matches(keys := key_of(tokens)))):
            return []
        spared = [(*span.span(), Form.LISTED) for span in find_spans(text)]
        spared += [(own.start, own.end, own.form) for _, own in places_of(text, terms()) if own]
        around = {at: own for own in spared for at in range(own[0], own[1])}
        sources, found = self._sources_in(source), []
        for run, candidates in matches:
            start, end = tokens[run[0]].start(), tokens[run[-1]].end()
            written = keys[run.start : run.stop]
            first, last, right = around.get(start, (0, 0, Form.LISTED))
            for key in candidates:
                form = Form.LISTED if key == written else Form.INFLECTED
                # Words that are both a right term and a forbidden one count as the nearer.
                if end <= last and (right <= form or (start, end) != (first, last)):
                    continue
                term = self._applying(key, written, sources)
                if term and (casing.in_capitals(text[start:end]) or not casing.in_capitals(term)):
                    found.append(term)
        return list(dict.fromkeys(found))

    def words_to_avoid(self, source: str, found: Sequence[str]) -> Callable[[str], bool]:
        """Return a test for the words that a decoder should not write for this source.

        They are the forbidden terms of one word, and the longest word of each that was `found`.
        """
        sources, inflection = self._sources_in(source), self._inflection
        longest = {inflection.key(max(key, key=len)) for key in map(text_key, found) if key[1:]}

        @cache
        def is_avoided(word: str) -> bool:
            if len(written := text_key(word)) != 1:
                return False
            keys = (key for _, keys in self._targets.matches(written) for key in keys)
            terms = filter(None, (self._applying(key, written, sources) for key in keys))
            return not longest.isdisjoint(inflection.keys(written[0])) or any(
                casing.in_capitals(word) or not casing.in_capitals(term) for term in terms
            )

        return is_avoided

    def _sources_in(self, source: str) -> set[Key]:
        return {key for _, keys in self._sources.matches(text_key(source)) for key in keys}

    def _applying(self, key: Key, written: Key, sources: set[Key]) -> str | None:
        """Return a forbidden term's spelling, if it is wrong as `written` for these sources."""
        own = self._terms[key]
        if written != key and written in self._allowed:
            return None
        applying = own.keys() & sources if key in self._allowed else own
        return own[min(applying)] if applying else None
