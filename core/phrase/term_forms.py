"""The forms of a glossary's term among which a decoder chooses.

They are the table's own translations of the term's source that are forms of it, with their scores,
and then the other forms whose words the model knows, with lower ones. Those differ only by the
language model.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import islice, product, takewhile

import numpy as np

from mtfarm.core.text import casing
from mtfarm.core.text.inflection import (
    in_case_of,
    inflects_only_for_number,
    strict_inflection,
    wide_inflection,
)
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.core.translate.engine import Term
from mtfarm.core.translate.term_index import text_key

Tokens = tuple[str, ...]
Scores = tuple[float, ...]

#: What each of a form's log scores loses if the table lacks it for this source, and again if it is
#: a base form for an inflected source, or the reverse.
_PENALTY = 1.0
_MOST_FORMS = 200


class TermForms:
    def __init__(self, words: Mapping[str, int], tokenizer: Tokenizer, scores: int) -> None:
        """`words` are the target words of the table, whose entries have so many `scores`."""
        self._words, self._tokenizer, self._scores = words, tokenizer, scores

    def of(
        self, term: Term, entries: Mapping[Tokens, Scores], avoids: Callable[[str], bool] | None
    ) -> dict[Tokens, Scores]:
        """Return each form with its scores, given the table's `entries` for the term's source."""
        listed = tuple(self._tokenizer.tokens(term.targets[0]))
        found = {
            own: scores
            for own, scores in entries.items()
            if len(own) == len(listed) and self._is_form(own, listed, term)
        }
        floor = np.min(list(found.values()), 0) - _PENALTY if found else np.zeros(self._scores)
        choices = [[word, *self._known_forms(word, term)] for word in listed]
        for own in islice(product(*choices), _MOST_FORMS):
            unexpected = (own == listed) == term.inflected
            found.setdefault(own, tuple((floor - _PENALTY * unexpected).tolist()))
        return {
            own: scores
            for own, scores in found.items()
            if not (avoids and any(avoids(word) for word in own if word not in listed))
        }

    def _is_form(self, tokens: Tokens, listed: Tokens, term: Term) -> bool:
        """Whether each token is a form of the listed one. Only words may differ."""
        inflection = wide_inflection(term.lang)
        return all(
            own == word
            or (
                (own + word).isalpha()
                and inflection.key(text_key(word)[0]) in inflection.keys(text_key(own)[0])
            )
            for own, word in zip(tokens, listed, strict=True)
        )

    def _known_forms(self, word: str, term: Term) -> list[str]:
        lang = self._tokenizer.lang
        if not word.isalpha() or word.isupper():
            return []
        if inflects_only_for_number(lang) and not term.inflected:
            return []
        inflection, small = strict_inflection(lang), casing.lower(word, lang)
        if forms := inflection.forms(word):
            return [f for f in forms if f in self._words or casing.lower(f, lang) in self._words]
        # A stemmer makes no forms, but it recognizes them among the words that begin alike.
        key, start = inflection.key(text_key(word)[0]), small[: max(len(small) - 2, 3)]
        places = range(bisect_left(self._sorted, start), len(self._sorted))
        alike = takewhile(lambda own: own.startswith(start), (self._sorted[n] for n in places))
        forms = [own for own in alike if own != small and key in inflection.keys(text_key(own)[0])]
        return [in_case_of(word, form) for form in forms]

    @cached_property
    def _sorted(self) -> Sequence[str]:
        return sorted(filter(str.isalpha, self._words))
