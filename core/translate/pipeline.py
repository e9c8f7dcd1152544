"""The pipeline that wraps every engine: mask, split, translate, check, join, unmask.

Whatever the engine does, each line gets a translation of one line, with its protected spans and
its glossary terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

from mtfarm.core.text import casing
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.languages import spaces_words
from mtfarm.core.text.marks import MARKS, Pairs
from mtfarm.core.text.masking import MARK, Masked
from mtfarm.core.text.segments import Sentence, segment, single_spaced
from mtfarm.core.text.spans import pair_tags
from mtfarm.core.translate.engine import Attending, Carries, Engine, Forcing, Hypothesis, Term
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.line_links import relink
from mtfarm.core.translate.line_lists import Option, join
from mtfarm.core.translate.tag_projection import Reduced, loosened
from mtfarm.core.translate.tag_repair import is_intact, repair
from mtfarm.core.translate.term_injection import Planted
from mtfarm.core.translate.terms import missing, respelled, substituted

#: How many hypotheses to ask for, in a second call, where the first ones are of no use.
SECOND_NBEST = 4

#: PyTorch and CTranslate2 tell of a full or broken device only in the words of a `RuntimeError`.
_DEVICE_FAULTS = (
    *("out of memory", "outofmemory", "allocate memory", "bad_alloc", "alloc_failed"),
    *("acceleratorerror", "cuda error", "cuda failed", "cublas_status", "cudnn_status"),
)

_Answer = list[Hypothesis] | Exception

#: The engine's answer to each text, with its pairs.
_Answers = dict[tuple[str, Pairs], _Answer]


@dataclass(frozen=True, slots=True)
class TranslatedLine:
    """At least one hypothesis, best first. With a `failure`, the only one is the source.

    Links count the space-separated words of the source line and of the hypothesis. They are
    `None` where the engine gave none, and so for a line that was copied. An `Attending` engine is
    asked for them only in n-best lists, and where they place tags or terms.
    """

    hypotheses: list[Hypothesis]
    failure: str | None = None


@dataclass(frozen=True)
class Block:
    """Lines that go through the stages of a `Pipeline` together."""

    lines: list[str]
    segmented: list[list[Sentence | Masked]]
    terms: dict[Sentence, list[Term]]
    #: The sentences as the engine gets them: those that need no links, and the others.
    plain: list[Reduced]
    linked: list[Reduced]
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
        self._engine, self._convention = engine, convention
        self._nbest, self._glossary = nbest, glossary
        self._carries = _carried(engine, convention)
        self._unlinked = (
            engine.without_links() if nbest == 1 and isinstance(engine, Attending) else None
        )
        self._plain: _Answers = {}
        self._linked: _Answers = {}
        self._terms: dict[Sentence, list[Term]] = {}
        self._answers: dict[Sentence, _Answer] = {}
        #: Each sentence's options, or the reason why it has none. An empty list awaits `retry`.
        self._outcomes: dict[Sentence, list[Option] | str] = {}

    def translate(self, lines: Sequence[str]) -> list[TranslatedLine]:
        """Take the lines through every stage, as one block."""
        self.search(block := self.prepare(lines))
        self.finish(block)
        self.retry()
        return self.results(block)

    def prepare(self, lines: Sequence[str]) -> Block:
        """Mask and divide the lines, and find their terms."""
        lines = [line.replace("\n", " ") for line in lines]
        segmented = [segment(line, self._convention, self._fits) for line in lines]
        for parts in segmented:
            parts[:] = [loosened(p, self._carries) if isinstance(p, Sentence) else p for p in parts]
        sentences = dict.fromkeys(
            p for parts in segmented for p in parts if isinstance(p, Sentence)
        )
        terms = {s: self._glossary.find(s) if self._glossary else [] for s in sentences}
        block = Block(lines, segmented, terms, [], [])
        for sentence, found in terms.items():
            links = not self._unlinked or found or (sentence.spans and pair_tags(sentence.spans))
            (block.linked if links else block.plain).append(Reduced(sentence, self._carries))
        return block

    def search(self, block: Block) -> None:
        """Ask the engine for the sentences that no earlier block has had."""
        if self._unlinked:
            self._plain |= _search(self._unlinked, block.plain, self._nbest, self._plain)
        self._linked |= _search(self._engine, block.linked, self._nbest, self._linked)

    def finish(self, block: Block) -> None:
        """Check the answers, and join the lines whose sentences all have a usable one."""
        answers = _restored(block.plain, self._plain) | _restored(block.linked, self._linked)
        self._answers |= answers
        self._terms |= block.terms
        for sentence, terms in block.terms.items():
            lacking = _absent(answer := answers[sentence], terms)
            self._outcomes[sentence] = [] if lacking else self._outcome(answer, sentence, terms)
        for place, (line, parts) in enumerate(zip(block.lines, block.segmented, strict=True)):
            if result := self._joined(line, parts):
                block.finished[place] = result

    def retry(self) -> None:
        """Settle the sentences without a usable answer, those of all finished blocks at once."""
        engine, convention, answers = self._engine, self._convention, self._answers
        errors = [answer for answer in answers.values() if isinstance(answer, Exception)]
        if errors and len(errors) == len(answers):
            raise errors[0]
        waiting = {s: answers[s] for s, outcome in self._outcomes.items() if not outcome}
        if self._glossary:
            answers |= _constrain(engine, waiting, self._terms, convention, self._nbest)
            self._outcomes |= {s: self._outcome(answers[s], s, self._terms[s]) for s in waiting}
        unusable = [sentence for sentence in waiting if not self._outcomes[sentence]]
        again = unusable if self._nbest < SECOND_NBEST else []
        more = _ask(engine, again, convention, SECOND_NBEST)
        for sentence in unusable:
            first, second = answers[sentence], more.get(sentence, [])
            options = partial(
                _options, sentence=sentence, terms=self._terms[sentence], convention=convention
            )
            self._outcomes[sentence] = (
                options(second, mend=False)
                or options(first, mend=True)
                or options(second, mend=True)
                or "The engine gave an empty translation."
            )

    def results(self, block: Block) -> list[TranslatedLine]:
        """The result of each of the block's lines, which exists once `retry` has run."""
        return [
            block.finished.get(place) or cast(TranslatedLine, self._joined(line, parts))
            for place, (line, parts) in enumerate(zip(block.lines, block.segmented, strict=True))
        ]

    def _fits(self, text: str) -> bool:
        try:
            return self._engine.fits(text)
        except Exception:  # This is left to `search`, where a failure costs only its own line.
            return True

    def _outcome(
        self, answer: _Answer, sentence: Sentence, terms: list[Term]
    ) -> list[Option] | str:
        if isinstance(answer, Exception):
            return f"The engine failed with {type(answer).__name__}: {answer}"
        return _options(answer, sentence, terms, convention=self._convention, mend=False)

    def _joined(self, line: str, parts: list[Sentence | Masked]) -> TranslatedLine | None:
        """The line's result, or `None` while one of its sentences awaits `retry`."""
        lists: list[list[Option]] = []
        for outcome in (self._outcomes[part] for part in parts if isinstance(part, Sentence)):
            if isinstance(outcome, str):
                return TranslatedLine([Hypothesis(line, 0.0, {})], outcome)
            if not outcome:
                return None
            lists.append(outcome)
        if not lists:
            text = "".join(part.text for part in parts) if self._convention.tokenized else line
            return TranslatedLine([Hypothesis(text, 0.0, {})])
        return TranslatedLine(join(line, parts, lists, self._convention, self._nbest))


def _carried(engine: Engine, convention: Convention) -> Carries:
    """Links join space-separated words, so without spaces a model's own marks place tags better."""
    spaced = spaces_words(convention.source_lang) and spaces_words(convention.target_lang)
    return (
        Carries.EVERYTHING
        if engine.carries is Carries.PLACEHOLDERS and not spaced
        else engine.carries
    )


def _ask(
    engine: Engine, sentences: list[Sentence], convention: Convention, nbest: int
) -> dict[Sentence, _Answer]:
    carries = _carried(engine, convention)
    forms = [Reduced(sentence, carries) for sentence in sentences]
    return _restored(forms, _search(engine, forms, nbest, {}))


def _search(engine: Engine, forms: list[Reduced], nbest: int, known: _Answers) -> _Answers:
    """Call the engine once, for what is not `known`. If it raises, bisect to find the cause."""

    def bisect(asked: list[tuple[str, Pairs]]) -> _Answers:
        texts, pairs = zip(*asked, strict=True)
        try:
            return dict(zip(asked, engine.translate(texts, nbest, pairs=pairs), strict=True))
        except Exception as error:
            if _is_device_fault(error):
                raise
            if len(asked) == 1:
                return {asked[0]: error}
        middle = len(asked) // 2
        return bisect(asked[:middle]) | bisect(asked[middle:])

    asked = [key for key in dict.fromkeys((f.text, f.pairs) for f in forms) if key not in known]
    return bisect(asked) if asked else {}


def _restored(forms: list[Reduced], answers: _Answers) -> dict[Sentence, _Answer]:
    return {
        form.sentence: list(map(form.restore, answer)) if isinstance(answer, list) else answer
        for form in forms
        for answer in [answers[form.text, form.pairs]]
    }


def _absent(answer: _Answer, terms: list[Term]) -> list[Term]:
    """The terms that the best hypothesis lacks."""
    return missing(answer[0].text, terms) if terms and isinstance(answer, list) and answer else []


def _constrain(
    engine: Engine,
    answers: dict[Sentence, _Answer],
    terms: dict[Sentence, list[Term]],
    convention: Convention,
    nbest: int,
) -> dict[Sentence, _Answer]:
    """New answers for the sentences whose best translation lacks a term."""
    lacking = {
        sentence: absent
        for sentence, answer in answers.items()
        if (absent := _absent(answer, terms[sentence]))
    }
    if engine.carries is Carries.EVERYTHING:
        forcing = cast(Forcing, engine)
        return {
            s: forcing.constrain(s.text, terms[s], nbest, s.pairs) or answers[s] for s in lacking
        }
    marks = engine.carries is Carries.PLACEHOLDERS and not convention.tokenized
    forms = {sentence: Planted(sentence, lacking[sentence], marks=marks) for sentence in lacking}
    found = _ask(engine, [form.sentence for form in forms.values()], convention, nbest)
    return {
        sentence: list(map(form.restore, answer))
        for sentence, form in forms.items()
        if isinstance(answer := found[form.sentence], list)
    }


def _is_device_fault(error: Exception) -> bool:
    """Whether memory or the GPU has failed, which is no fault of any line."""
    words = repr(error).lower()
    return isinstance(error, MemoryError) or any(sign in words for sign in _DEVICE_FAULTS)


def _options(
    answer: _Answer, sentence: Sentence, terms: list[Term], *, convention: Convention, mend: bool
) -> list[Option]:
    """Those that are intact and have the terms or, with `mend`, all repaired. None is empty."""
    options: dict[str, Option] = {}
    for hypothesis in answer if isinstance(answer, list) else []:
        if terms and mend and hypothesis.text.strip():
            hypothesis = substituted(hypothesis, sentence.text, terms)
        text, links = single_spaced(hypothesis.text, convention.tokenized), hypothesis.links
        if terms:
            if not mend and missing(text, terms):
                continue
            text = respelled(text, terms, sentence.text, convention.target_lang)
        if not convention.tokenized:
            if mend:
                text = repair(text, sentence)
            if not (mend or is_intact(text, sentence)) or not MARK.sub("", text).strip():
                continue
        if links and text != hypothesis.text:
            links = relink(links, hypothesis.text, text)
        if sentence.capitals:
            text = casing.upper(text, convention.target_lang)
        if text != hypothesis.text:
            hypothesis = replace(hypothesis, text=text, links=links)
        marks = MARK.findall(text) if sentence.spans else ()
        spans = tuple([sentence.spans[MARKS.index(mark)] for mark in marks])
        if text:
            options.setdefault(text, Option(hypothesis, spans))
    return list(options.values())
