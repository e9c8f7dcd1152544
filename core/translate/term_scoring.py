"""Inflecting the terms that were put into a network's translation, by the network's own scores.

One word at a time takes its best form, with the rest of the sentence as it then is.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from mtfarm.core.text.inflection import inflects_only_for_number, strict_inflection
from mtfarm.core.translate.engine import Hypothesis, Scoring, Term
from mtfarm.core.translate.stand_ins import Reduced
from mtfarm.core.translate.term_index import TOKEN
from mtfarm.core.translate.term_places import Form, places_of

#: The natural log probability by which another form must beat the base form, since rules also give
#: forms that do not exist. It is less where the source is inflected too.
MARGIN, MARGIN_IF_INFLECTED = 2.0, -2.0

#: How many words of one sentence may be inflected.
_MOST_WORDS = 8


@dataclass
class Draft:
    """A translation of `source`, into which some of its `terms` were `put` as they are listed."""

    source: Reduced
    hypothesis: Hypothesis
    terms: Sequence[Term]
    put: Collection[Term]
    #: Whether a word is forbidden.
    avoids: Callable[[str], bool] | None


def inflect(engine: Scoring, drafts: Sequence[Draft]) -> None:
    """Give each draft the hypothesis with the best forms. Its words keep their links."""
    words = [_words(draft) for draft in drafts]
    for turn in range(max(map(len, words), default=0)):
        asked = [
            (draft, own[turn][3], _variants(draft.hypothesis.text, *own[turn][:3]))
            for draft, own in zip(drafts, words, strict=True)
            if turn < len(own)
        ]
        sources = [draft.source.text for draft, _, texts in asked for _ in texts]
        targets = [draft.source.as_written(text) for draft, _, texts in asked for text in texts]
        scores = iter(engine.score(sources, targets))
        for draft, margin, texts in asked:
            own = [next(scores) - margin * bool(n) for n in range(len(texts))]
            draft.hypothesis = replace(draft.hypothesis, text=texts[own.index(max(own))])


def _words(draft: Draft) -> list[tuple[int, int, list[str], float]]:
    """Return each word's start, end, other forms and margin. The last word comes first."""
    found, text = [], draft.hypothesis.text
    for term, place in places_of(text, draft.terms):
        if not (term.lang and term in draft.put and place and place.form is Form.LISTED):
            continue
        if inflects_only_for_number(term.lang) and not term.inflected:
            continue
        margin = MARGIN_IF_INFLECTED if term.inflected else MARGIN
        for word in TOKEN.finditer(text, place.start, place.end):
            forms = strict_inflection(term.lang).forms(word[0])
            if forms := [form for form in forms if not (draft.avoids and draft.avoids(form))]:
                found.append((*word.span(), forms, margin))
    return sorted(found, reverse=True)[:_MOST_WORDS]


def _variants(text: str, start: int, end: int, forms: list[str]) -> list[str]:
    return [text, *(text[:start] + form + text[end:] for form in forms)]
