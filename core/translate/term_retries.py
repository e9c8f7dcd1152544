"""Translating again the sentences whose first answer lacks a term, or has a forbidden one.

A decoder is constrained. Any other engine is asked for more hypotheses, and then gets the term in
its source. A term that an answer has, in whatever form, is left to the engine.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, cast

from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence
from mtfarm.core.translate.candidates import Candidates
from mtfarm.core.translate.engine import Carries, Engine, Forcing, Hypothesis, Scoring, Term
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.remasking import filled
from mtfarm.core.translate.searches import Answer, is_device_fault
from mtfarm.core.translate.stand_ins import Reduced
from mtfarm.core.translate.term_injection import Planted
from mtfarm.core.translate.term_places import missing
from mtfarm.core.translate.term_scoring import Draft, inflect
from mtfarm.core.translate.terms import substituted

#: How many hypotheses are searched for one with the right terms.
TERM_NBEST = 8


class Waiting(NamedTuple):
    """A sentence that awaits a second try, with its natural form and the first answer to that."""

    candidates: Candidates
    form: Sentence
    terms: list[Term]
    answer: list[Hypothesis]


def absent(answer: list[Hypothesis], terms: list[Term]) -> list[Term]:
    """The terms that the best hypothesis lacks."""
    return missing(answer[0].text, terms) if terms and answer else []


@dataclass(frozen=True)
class TermRetries:
    engine: Engine
    rules: TextRules
    glossary: Glossary
    #: Gives the engine's n-best lists of a size for some sentences.
    ask: Callable[[Iterable[Sentence], int], dict[Sentence, Answer]]
    reduced: Callable[[Sentence], Reduced]

    def settle(self, waiting: list[Waiting], nbest: int) -> None:
        """Add candidates to those of the sentences whose terms are wrong."""
        wrong = [own for own in waiting if absent(own.answer, own.terms) or self._is_barred(own)]
        if self.engine.carries is Carries.EVERYTHING:
            for own in wrong:
                own.candidates.add(own.form, own.terms, self._constrained(own, nbest) or own.answer)
            return
        if not self.rules.tokenized:
            found = self.ask([own.form for own in wrong], max(nbest, TERM_NBEST))
            for candidates, form, terms, _ in wrong:
                if isinstance(answer := found[form], list):
                    candidates.add(form, terms, answer)
            wrong = [own for own in wrong if not own.candidates.has_terms()]
        self._plant([own for own in wrong if absent(own.answer, own.terms)], nbest)

    def _forbidden(self, own: Waiting) -> list[str]:
        if self.rules.verbatim or not (self.glossary.steers and own.answer):
            return []
        source = own.candidates.source
        return self.glossary.forbidden_in(source, filled(own.form, own.answer[0].text))

    def _is_barred(self, own: Waiting) -> bool:
        return bool(self._forbidden(own)) and not own.candidates.has_terms()

    def _avoids(self, own: Waiting) -> Callable[[str], bool] | None:
        if not self.glossary.steers:
            return None
        return self.glossary.forbidden.words_to_avoid(own.candidates.source, self._forbidden(own))

    def _constrained(self, own: Waiting, nbest: int) -> list[Hypothesis]:
        """Force the missing terms, and then any that the decoder has lost on the way."""
        form, avoids, found = own.form, self._avoids(own), list[Hypothesis]()
        forced = own.terms if self.rules.tokenized else absent(own.answer, own.terms)
        for terms in forced, own.terms:
            found = cast(Forcing, self.engine).constrain(
                form.text, terms, nbest, form.pairs, avoids
            )
            if len(terms) == len(own.terms) or not absent(found, own.terms):
                break
        return found

    def _plant(self, waiting: list[Waiting], nbest: int) -> None:
        marks = self.engine.carries is Carries.PLACEHOLDERS and not self.rules.verbatim
        planted = [Planted(own.form, absent(own.answer, own.terms), marks=marks) for own in waiting]
        found = self.ask([own.sentence for own in planted], nbest)
        answers = [
            list(map(plant.restore, second)) if isinstance(second, list) else own.answer
            for own, plant in zip(waiting, planted, strict=True)
            for second in [found[plant.sentence]]
        ]
        if isinstance(self.engine, Scoring) and not self.rules.tokenized:
            answers = self._inflected(self.engine, waiting, answers)
        for (candidates, form, terms, _), answer in zip(waiting, answers, strict=True):
            candidates.add(form, terms, answer)

    def _inflected(
        self, engine: Scoring, waiting: list[Waiting], answers: list[list[Hypothesis]]
    ) -> list[list[Hypothesis]]:
        """Return the answers, each best hypothesis with all its terms and in their best forms."""
        drafts = {}
        for n, (own, answer) in enumerate(zip(waiting, answers, strict=True)):
            if answer and answer[0].text.strip():
                put = {*absent(own.answer, own.terms), *absent(answer, own.terms)}
                whole = substituted(answer[0], own.form.text, own.terms)
                source, avoids = self.reduced(own.form), self._avoids(own)
                drafts[n] = Draft(source, whole, own.terms, put, avoids)
        try:
            inflect(engine, list(drafts.values()))
        except Exception as error:  # The terms then stay as they are listed.
            if is_device_fault(error):
                raise
        return [
            [drafts[n].hypothesis, *answer[1:]] if n in drafts else answer
            for n, answer in enumerate(answers)
        ]
