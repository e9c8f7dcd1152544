"""The translations that an engine has given for one sentence, and the choice among them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from mtfarm.core.text.languages import spaces_sentences
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK, Masked, mask
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence, single_spaced
from mtfarm.core.translate.check import Check, Fault
from mtfarm.core.translate.engine import Hypothesis, Term
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.line_check import LineCheck
from mtfarm.core.translate.line_links import relink
from mtfarm.core.translate.line_lists import Option
from mtfarm.core.translate.numbers import localized
from mtfarm.core.translate.remasking import filled
from mtfarm.core.translate.restyle import restyled
from mtfarm.core.translate.span_spacing import respaced
from mtfarm.core.translate.tag_repair import is_intact, repair
from mtfarm.core.translate.term_places import missing
from mtfarm.core.translate.terms import respelled, substituted, with_term_links

#: How many of an answer's hypotheses are checked in full, in search of one without a fault.
_CHECKED = 8


class _Choice(NamedTuple):
    """The least faulty option of an answer, and then those below it that lose nothing."""

    options: list[Option]
    losses: int
    faults: list[Fault]

    @property
    def is_barred(self) -> bool:
        """Whether it has a forbidden term. An option never lacks a term."""
        return any(fault.kind == "term" for fault in self.faults)


class Candidates:
    """The answers for one `sentence`, in whatever forms the engine got it."""

    def __init__(self, sentence: Sentence, rules: TextRules, glossary: Glossary | None) -> None:
        self.sentence, self._rules = sentence, rules
        self._forbidden = LineCheck(rules, glossary).forbidden
        self._steers = bool(glossary and glossary.steers)
        self._answers: list[tuple[Sentence, list[Term], list[Hypothesis]]] = []
        self._choices: list[_Choice] = []
        #: The source and a translation of it that has passed the check, once one has.
        self.passed: tuple[str, str] | None = None

    @cached_property
    def source(self) -> str:
        return filled(self.sentence, self.sentence.text)

    @cached_property
    def check(self) -> Check:
        return Check(self.source, self._rules)

    def add(self, form: Sentence, terms: list[Term], answer: list[Hypothesis]) -> bool:
        """Take an answer to this form of the sentence. Return whether one now passes the check."""
        self._answers.append((form, terms, answer))
        self._choose(_options(answer, form, terms, self._rules, mend=False))
        return self.passes()

    def add_parts(self, parts: Sequence[Hypothesis]) -> None:
        """Take the finished translations of the sentence's parts as one more candidate."""
        gap = " " * spaces_sentences(self._rules.target_lang)
        masked = mask(gap.join(part.text for part in parts))
        text = restyled(masked.text, self.sentence, self._rules)
        features = Counter[str]()
        for part in parts:
            features.update(part.features)
        score, cut = sum(part.score for part in parts), any(part.cut for part in parts)
        whole = Hypothesis(text, score, dict(features), None, cut)
        self._choose([Option(whole, self.sentence, masked.spans)])

    def passes(self, but: Collection[str] = ()) -> bool:
        """Whether any candidate has no fault, other than of these kinds."""
        return any(all(fault.kind in but for fault in own.faults) for own in self._choices)

    def has_terms(self) -> bool:
        """Whether any candidate loses nothing, and has all its terms and no forbidden one."""
        return any(not (own.losses or own.is_barred) for own in self._choices)

    def loses(self) -> bool:
        """Whether every candidate has lost a placeholder, a tag, a number or a sign."""
        return not self._rules.verbatim and all(own.losses for own in self._choices)

    def omits(self) -> bool:
        """Whether every candidate lacks a part of the sentence."""
        kinds = [{fault.kind for fault in own.faults} for own in self._choices]
        return bool(kinds) and all("omission" in own for own in kinds)

    def best(self) -> list[Option]:
        """Return the sentence's n-best list. Hypotheses are repaired only if all lose something."""
        if all(own.losses for own in self._choices):
            for form, terms, answer in self._answers:
                self._choose(_options(answer, form, terms, self._rules, mend=True))
        return min(self._choices, key=_gravity).options if self._choices else []

    def _choose(self, options: list[Option]) -> None:
        if not options:
            return
        if self._rules.verbatim:
            self._choices.append(_Choice(options, 0, []))
            return
        checked = []
        for rank, option in enumerate(options[:_CHECKED]):
            faults = self.check.faults(text := self._finished(option))
            losses = len(self.check.losses(text)) if faults else 0
            faults = faults + self._forbidden(self.source, text)
            checked.append(_Choice(options[rank:], losses, faults))
            if not faults:
                self.passed = self.source, text
                break
        (first, *rest), losses, faults = best = min(checked, key=_gravity)
        rest = [own for own in rest if len(self.check.losses(self._finished(own))) <= losses]
        if self._steers and not best.is_barred:
            rest = [own for own in rest if not self._forbidden(self.source, self._finished(own))]
        self._choices.append(_Choice([first, *rest], losses, faults))

    def _finished(self, option: Option) -> str:
        text = Masked(option.hypothesis.text, option.spans).fill(option.spans)
        return localized(self.source, text, self._rules)


def without_losses(
    source: str, lists: list[list[Hypothesis]], rules: TextRules
) -> list[Hypothesis]:
    """Return the hypotheses that lose nothing, of the first list with any. Or else that list."""
    check = Check(source, rules)
    kept = ([own for own in found if not check.losses(own.text)] for found in lists)
    return next(filter(None, kept), lists[0])


def _gravity(choice: _Choice) -> tuple[int, int, int, bool]:
    """Of translations that all lose something, the one with more spans has lost none of those."""
    guarded = len(choice.options[0].spans) if choice.losses else 0
    return choice.losses, -guarded, len(choice.faults), choice.is_barred


def _options(
    answer: list[Hypothesis], form: Sentence, terms: list[Term], rules: TextRules, *, mend: bool
) -> list[Option]:
    """Those that are intact and have the terms or, with `mend`, all repaired. None is empty."""
    options: dict[str, Option] = {}
    for hypothesis in answer:
        if terms and mend and hypothesis.text.strip():
            hypothesis = substituted(hypothesis, form.text, terms)
        text, links = single_spaced(hypothesis.text, rules.verbatim), hypothesis.links
        if rules.bare and text and hypothesis.text.isprintable():
            text = hypothesis.text  # Its spaces too are the model's own.
        if terms:
            if not mend and missing(text, terms):
                continue
            text = respelled(text, terms, form.text, rules.target_lang)
        if not rules.verbatim:
            if mend:
                text = repair(text, form) if text else text
            if not (mend or is_intact(text, form)) or not _has_text(text, form):
                continue
            text = respaced(text, form, rules.target_lang)
        if links and text != hypothesis.text:
            links = relink(links, hypothesis.text, text)
        if terms and links:
            links = with_term_links(links, form.text, text, terms)
        plain, text = text, restyled(text, form, rules, links or ())
        if links and text.count(" ") != plain.count(" "):
            links = relink(links, plain, text)
        if text != hypothesis.text or links is not hypothesis.links:
            hypothesis = replace(hypothesis, text=text, links=links)
        marks = MARK.findall(text) if form.spans else ()
        spans = tuple([form.spans[MARKS.index(mark)] for mark in marks])
        if text:
            options.setdefault(text, Option(hypothesis, form, spans))
    return list(options.values())


def _has_text(text: str, form: Sentence) -> bool:
    """Whether a translation is more than marks, or its source is not."""
    return bool(MARK.sub("", text).strip()) or not Masked(form.text).has_words
