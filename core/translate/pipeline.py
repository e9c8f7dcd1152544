"""The pipeline that wraps every engine: normalize, protect, split, translate, restore, check, join.

Whatever the engine does, each line gets a translation of one line, with its protected spans and
its glossary terms. A sentence whose best translation fails the check is tried again: for its terms,
from more hypotheses, in a guarded form, and in parts. If all fail, the least faulty wins.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import regex

from mtfarm.core.messages.expansion import LOST_PLACEHOLDER, ExpandedLines, Expansion
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.languages import spaces_words
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import Masked
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence, segment
from mtfarm.core.translate.candidates import Candidates
from mtfarm.core.translate.characters import Alphabet, unreadable
from mtfarm.core.translate.engine import (
    Attending,
    Carries,
    Engine,
    Hypothesis,
    Spelling,
    Term,
)
from mtfarm.core.translate.familiar_forms import FamiliarForms
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.line_lists import Option, join
from mtfarm.core.translate.searches import Answer, Searches, is_device_fault
from mtfarm.core.translate.sentence_forms import Forms
from mtfarm.core.translate.stand_ins import Reduced
from mtfarm.core.translate.tag_removal import TaggedLine, remove_tags
from mtfarm.core.translate.term_retries import TermRetries, Waiting, absent

#: How many hypotheses to ask for, in a second call, where the first ones are of no use.
SECOND_NBEST = 4

#: Where one sentence may really be two, as after an abbreviation.
_STOP = regex.compile(r"(?<=[.!?;][\"”’)]?)\s+(?=[\"“‘(]?[\p{Lu}\p{Lo}\d])")


@dataclass(frozen=True, slots=True)
class TranslatedLine:
    """At least one hypothesis, best first. With a `failure`, the only one is the source.

    Links count the space-separated words of the source line and of the hypothesis. They are
    `None` where the engine gave none, and so for a line that was copied. An `Attending` engine is
    asked for them only in n-best lists, and where they place tags or terms.
    """

    hypotheses: list[Hypothesis]
    failure: str | None = None
    #: Whether the whole line has passed the check, as its only sentence.
    passed: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Block:
    """Lines that go through the stages of a `Pipeline` together."""

    #: The lines as they were given, and with each plural or select as its sentences.
    expanded: ExpandedLines
    lines: list[str]
    segmented: list[list[Sentence | Masked]]
    #: The lines that were segmented without their tags.
    tagged: dict[str, TaggedLine]
    #: Each sentence's natural form, and the terms in that.
    forms: dict[Sentence, tuple[Sentence, list[Term]]] = field(default_factory=dict)
    #: Those forms as the engine gets them: the ones that need no links, and the others.
    plain: list[Reduced] = field(default_factory=list)
    linked: list[Reduced] = field(default_factory=list)
    #: The result of each line that has needed no second try, by its place.
    finished: dict[int, TranslatedLine] = field(default_factory=dict)


def translate_lines(
    engine: Engine,
    lines: Sequence[str],
    convention: Convention,
    nbest: int = 1,
    glossary: Glossary | None = None,
) -> list[TranslatedLine]:
    """Translate each line. Raises only if the device fails, or the engine fails on everything."""
    return Pipeline(engine, convention, nbest, glossary).translate(lines)


class Pipeline:
    """The stages of translating one text. Only `search` and `retry` have the engine translate."""

    def __init__(
        self, engine: Engine, convention: Convention, nbest: int, glossary: Glossary | None
    ) -> None:
        self._rules = rules = TextRules.of(convention)
        self._alphabet = Alphabet()
        if isinstance(engine, Spelling) and not rules.verbatim:
            self._alphabet, engine = Alphabet(engine.lacks), engine.with_all_letters()
        self._engine, self._nbest, self._glossary = engine, nbest, glossary
        self._carries, self._keeps_pairs = engine.carries, _places_pairs(engine, rules)
        familiar = FamiliarForms(engine, rules, self._alphabet, glossary)
        self._forms = Forms(rules, self._carries, self._alphabet, glossary, familiar)
        self._unlinked = nbest == 1 and isinstance(engine, Attending)
        self._linked = self._plain = Searches(engine, nbest)
        if self._unlinked:
            self._plain = Searches(cast(Attending, engine).without_links(), nbest)
        #: Each sentence's options, or the reason why it has none.
        self._outcomes: dict[Sentence, list[Option] | str] = {}
        self._waiting: dict[Sentence, Waiting] = {}
        #: The source and the translation of each sentence that passed the check at once.
        self._passed = set[tuple[str, str] | None]()
        self._errors: dict[Sentence, Exception] = {}
        #: The sentences whose links place tags, in any block so far.
        self._among_tags: set[Sentence | Masked] = set()

    def translate(self, lines: Sequence[str]) -> list[TranslatedLine]:
        """Take the lines through every stage, as one block."""
        self.search(block := self.prepare(lines))
        self.finish(block)
        self.retry()
        return self.results(block)

    def prepare(self, lines: Sequence[str]) -> Block:
        """Mask and divide the lines, and find their terms."""
        expanded = ExpandedLines([line.replace("\n", " ") for line in lines], self._rules)
        tagged = {} if self._rules.verbatim else self._tagged(expanded.lines)
        texts = (tagged[line].text if line in tagged else line for line in expanded.lines)
        segmented = [segment(text, self._rules, self._fits) for text in texts]
        block = Block(expanded, expanded.lines, segmented, tagged)
        for line, own in zip(block.lines, segmented, strict=True) if tagged else ():
            self._among_tags.update(own if line in tagged and tagged[line].needs_links else ())
        parts = (part for parts in block.segmented for part in parts)
        for sentence in dict.fromkeys(part for part in parts if isinstance(part, Sentence)):
            form = self._forms.natural(sentence)
            if len(form.text) > len(sentence.text) and not self._fits(form.text):
                form = self._forms.guarded(sentence, ())  # Its numbers are too long to be read.
            block.forms[sentence] = form, (terms := self._terms(form))
            links = self._needs_links(sentence, terms)
            (block.linked if links else block.plain).append(self._reduced(form))
        return block

    def search(self, block: Block) -> None:
        """Ask the engine for the sentences that no earlier block has had."""
        self._plain.search(block.plain)
        self._linked.search(block.linked)

    def finish(self, block: Block) -> None:
        """Check the answers, and join the lines whose sentences all have one that passes."""
        answers = self._plain.answers(block.plain) | self._linked.answers(block.linked)
        for sentence, (form, terms) in block.forms.items():
            if isinstance(answer := answers[form], Exception):
                self._errors[sentence] = answer
                self._outcomes[sentence] = (
                    f"The engine failed with {type(answer).__name__}: {answer}"
                )
                continue
            candidates = Candidates(sentence, self._rules, self._glossary)
            if not absent(answer, terms) and candidates.add(form, terms, answer):
                self._outcomes[sentence] = candidates.best()
                self._passed.add(candidates.passed)
            else:
                self._waiting[sentence] = Waiting(candidates, form, terms, answer)
        for place, (line, parts) in enumerate(zip(block.lines, block.segmented, strict=True)):
            if result := self._joined(block, line, parts):
                block.finished[place] = result

    def retry(self) -> None:
        """Settle the sentences whose first answer failed, those of all finished blocks at once."""
        if self._errors and len(self._errors) == len(self._outcomes) and not self._waiting:
            raise next(iter(self._errors.values()))
        waiting = list(self._waiting.values())
        if self._glossary:
            retries = TermRetries(
                self._engine, self._rules, self._glossary, self._ask, self._reduced
            )
            retries.settle(waiting, self._nbest)
        if self._nbest < SECOND_NBEST:
            self._try([(own, form) for own, form, *_ in waiting if self._may_gain(own)])
        guarded = (
            (own, self._forms.guarded(own.sentence, own.check.signs), form)
            for own, form, *_ in waiting
            if own.loses()
        )
        self._try([(own, form) for own, form, natural in guarded if form != natural])
        self._try_in_parts([own for own, *_ in waiting if own.omits()])
        for own, *_ in waiting:
            self._outcomes[own.sentence] = own.best() or "The engine gave an empty translation."

    def results(self, block: Block) -> list[TranslatedLine]:
        """The result of each of the block's lines, which exists once `retry` has run."""
        found = [
            block.finished.get(place) or cast(TranslatedLine, self._joined(block, line, parts))
            for place, (line, parts) in enumerate(zip(block.lines, block.segmented, strict=True))
        ]
        return [
            _assembled(source, expansion, found[own]) if expansion else found[own.start]
            for source, expansion, own in block.expanded
        ]

    def _tagged(self, lines: list[str]) -> dict[str, TaggedLine]:
        found = (remove_tags(line, self._rules.patterns, self._keeps_pairs) for line in lines)
        return {own.line: own for own in found if own}

    def _fits(self, text: str) -> bool:
        try:
            if self._alphabet.lacking(text) and _marks_needed(text, self._alphabet) > len(MARKS):
                return False
            return self._engine.fits(text)
        except Exception:  # This is left to `search`, where a failure costs only its own line.
            return True

    def _terms(self, form: Sentence) -> list[Term]:
        return self._glossary.find(form) if self._glossary else []

    def _reduced(self, form: Sentence) -> Reduced:
        return Reduced(form, self._carries, self._alphabet)

    def _ask(
        self, forms: Iterable[Sentence], nbest: int, *, links: bool = True
    ) -> dict[Sentence, Answer]:
        engine = self._engine if links else cast(Attending, self._engine).without_links()
        reduced, searches = list(map(self._reduced, forms)), Searches(engine, nbest)
        searches.search(reduced)
        return searches.answers(reduced)

    def _needs_links(self, sentence: Sentence, terms: list[Term]) -> bool:
        among_tags = self._among_tags and sentence in self._among_tags
        return bool(not self._unlinked or terms or among_tags)

    def _may_gain(self, candidates: Candidates) -> bool:
        """A word that a table lacks is copied in every hypothesis, so more of them cannot help."""
        futile = {"untranslated"} if self._engine.carries is Carries.EVERYTHING else set()
        return not candidates.passes(but=futile)

    def _try(self, wanted: list[tuple[Candidates, Sentence]]) -> None:
        """Add several hypotheses for each of these forms to its candidates."""
        asked = [(own, form, self._terms(form)) for own, form in wanted]
        for links in False, True:
            group = [row for row in asked if self._needs_links(row[0].sentence, row[2]) == links]
            forms, nbest = [form for _, form, _ in group], max(self._nbest, SECOND_NBEST)
            answers = self._ask(forms, nbest, links=links) if forms else {}
            for candidates, form, terms in group:
                if isinstance(answer := answers[form], list):
                    candidates.add(form, terms, answer)

    def _try_in_parts(self, wanted: list[Candidates]) -> None:
        """Translate alone each part of a sentence that may be two, and of which one was dropped."""
        parts = {own: found for own in wanted if len(found := _STOP.split(own.source)) > 1}
        if not parts:
            return
        lines = [part for found in parts.values() for part in found]
        try:
            answers = iter(translate_lines(self._engine, lines, self._rules, 1, self._glossary))
        except Exception as error:
            if is_device_fault(error):
                raise
            return
        for candidates, found in parts.items():
            own = [next(answers) for _ in found]
            if not any(line.failure for line in own):
                candidates.add_parts([line.hypotheses[0] for line in own])

    def _joined(
        self, block: Block, line: str, parts: list[Sentence | Masked]
    ) -> TranslatedLine | None:
        """The line's result, or `None` while one of its sentences awaits `retry`."""
        lists: list[list[Option]] = []
        for outcome in (self._outcomes.get(part) for part in parts if isinstance(part, Sentence)):
            if isinstance(outcome, str):
                return TranslatedLine([Hypothesis(line, 0.0, {})], outcome)
            if not outcome:
                return None
            lists.append(outcome)
        found = join(line, parts, lists, self._rules, self._nbest, block.tagged.get(line))
        if self._among_tags and self._unlinked and line not in block.tagged:
            # Whether a line has links must not depend on the tags of another with its sentence.
            shared = [own for own in parts if isinstance(own, Sentence) and own in self._among_tags]
            if not all(block.forms[own][1] for own in shared):
                found = [replace(hypothesis, links=None) for hypothesis in found]
        return TranslatedLine(found, None, (line, found[0].text) in self._passed)


def _assembled(source: str, expansion: Expansion, found: list[TranslatedLine]) -> TranslatedLine:
    """A message has one hypothesis, with the scores and features of the sentences in it summed."""
    failure = next((line.failure for line in found if line.failure), None)
    if failure or not (message := expansion.assemble([own.hypotheses[0].text for own in found])):
        return TranslatedLine([Hypothesis(source, 0.0, {})], failure or LOST_PLACEHOLDER)
    used, features = [found[number].hypotheses[0] for number in message.used], Counter[str]()
    for hypothesis in used:
        features.update(hypothesis.features)
    score, cut = sum((own.score for own in used), 0.0), any(own.cut for own in used)
    return TranslatedLine([Hypothesis(message.text, score, dict(features), None, cut)])


def _places_pairs(engine: Engine, convention: Convention) -> bool:
    """Links join space-separated words, so without spaces a model's own marks place tags better."""
    spaced = spaces_words(convention.source_lang) and spaces_words(convention.target_lang)
    return not spaced and engine.carries is not Carries.NOTHING


def _marks_needed(text: str, alphabet: Alphabet) -> int:
    return sum(map(text.count, MARKS)) + len(unreadable(Sentence(text, (), False), alphabet))
