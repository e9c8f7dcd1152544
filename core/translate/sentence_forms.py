"""The two forms in which an engine may get a masked sentence.

The natural form leaves it as much to read as it can take. The guarded form, for a second try,
protects every number, sign and unit, which costs fluency but cannot lose them.
"""

from collections.abc import Sequence

import regex

from mtfarm.core.text.inflecting_numbers import counts_in
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence
from mtfarm.core.translate.characters import Alphabet, unreadable, with_their_numbers
from mtfarm.core.translate.engine import Carries
from mtfarm.core.translate.familiar_forms import FamiliarForms
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.numbers import compound_numbers, is_numeral, with_whole_numbers
from mtfarm.core.translate.remasking import Range, filled, protecting, releasing

#: A word with a digit in it, such as `H2O`, `m2` or `1e-5`. Masking leaves those as text.
_WITH_DIGIT = (
    r"(?<![\p{Lu}\p{Ll}\d])(?=[a-zA-Z]*+\d)[a-zA-Z\d]++(?!\p{Ll})"
    rf"(?:(?<=\d[eE])-[{MARKS}])?"
)


class Forms:
    def __init__(
        self,
        rules: TextRules,
        carries: Carries,
        alphabet: Alphabet,
        glossary: Glossary | None,
        familiar: FamiliarForms,
    ) -> None:
        self._rules, self._carries, self._familiar = rules, carries, familiar
        self._alphabet, self._glossary = alphabet, glossary

    def natural(self, sentence: Sentence) -> Sentence:
        """A model that carries no marks reads numbers as text, and so can inflect round them.

        Our own read only a few numbers so, and only for a target with many plural forms.
        """
        if self._rules.verbatim:
            return sentence
        sentence = self._readable(sentence)
        if not sentence.spans:
            return sentence
        if self._carries is not Carries.NOTHING:
            sentence = self._with_compounds(sentence)
        marks = [mark.span() for mark in MARK.finditer(sentence.text)]
        if self._carries is not Carries.NOTHING:
            counts = counts_in(sentence.text, sentence.spans, self._rules.target_lang)
            if not (counts and self._rules.normalizing):
                return sentence
            marks = [own for own, span in zip(marks, sentence.spans, strict=True) if span in counts]
        free = (sentence.text[start] for start, _ in self._outside_terms(sentence, marks))
        return releasing(sentence, [mark for mark in free if self._is_readable(sentence, mark)])

    def guarded(self, sentence: Sentence, signs: Sequence[str]) -> Sentence:
        sentence = self._readable(sentence)
        pattern = regex.compile(
            rf"(?<=[{MARKS}\d]\s?)\L<units>(?:/\L<units>)?(?!\p{{L}})"
            rf"|\b\L<units>(?= ?[{MARKS}])|\L<signs>|{_WITH_DIGIT}",
            units=[sign for sign in signs if sign[0].isalpha()] or ["\0"],
            signs=[sign for sign in signs if not sign[0].isalpha()] or ["\0"],
        )
        found = self._outside_terms(sentence, [s.span() for s in pattern.finditer(sentence.text)])
        return self._with_compounds(protecting(sentence, with_their_numbers(sentence, found)))

    def _with_compounds(self, sentence: Sentence) -> Sentence:
        found = compound_numbers(sentence)
        return protecting(sentence, self._outside_terms(sentence, found)) if found else sentence

    def _readable(self, sentence: Sentence) -> Sentence:
        """Protect whole numbers, and whatever the engine's vocabulary lacks."""
        if self._glossary:
            sentence = self._glossary.names.released(sentence)
        sentence = self._familiar(with_whole_numbers(sentence, self._rules))
        found = unreadable(sentence, self._alphabet)
        return protecting(sentence, self._outside_terms(sentence, found)) if found else sentence

    def _is_readable(self, sentence: Sentence, mark: str) -> bool:
        return is_numeral(span := filled(sentence, mark)) and not self._alphabet.lacking(span)

    def _outside_terms(self, sentence: Sentence, ranges: list[Range]) -> list[Range]:
        """A glossary's terms must stay as they are, so that it finds them."""
        terms = self._glossary.find(sentence) if self._glossary else ()
        return [(a, b) for a, b in ranges if not any(a < t.end and t.start < b for t in terms)]
