"""The pipeline that wraps every engine: mask, split, translate, check, join, unmask.

Whatever the engine does, each line gets a translation of one line, with its protected spans and
its glossary terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from mtfarm.core.engine import MARKS, Attending, Carries, Engine, Forcing, Hypothesis, Pairs, Term
from mtfarm.core.text import casing
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.glossary import Glossary
from mtfarm.core.text.joining import Option, join
from mtfarm.core.text.languages import spaces_words
from mtfarm.core.text.linking import relink
from mtfarm.core.text.masking import MARK, Masked
from mtfarm.core.text.planting import Planted
from mtfarm.core.text.projection import Reduced, loosened
from mtfarm.core.text.repair import is_intact, repair
from mtfarm.core.text.segments import Sentence, segment, single_spaced
from mtfarm.core.text.spans import pair_tags
from mtfarm.core.text.terms import missing, respelled, substituted

#: How many hypotheses to ask for, in a second call, where the first ones are of no use.
SECOND_NBEST = 4

_Answer = list[Hypothesis] | Exception


@dataclass(frozen=True, slots=True)
class TranslatedLine:
    """At least one hypothesis, best first. With a `failure`, the only one is the source.

    Links count the space-separated words of the source line and of the hypothesis. They are
    `None` where the engine gave none, and so for a line that was copied. An `Attending` engine is
    asked for them only in n-best lists, and where they place tags or terms.
    """

    hypotheses: list[Hypothesis]
    failure: str | None = None


def translate_lines(
    engine: Engine,
    lines: Sequence[str],
    convention: Convention,
    nbest: int = 1,
    glossary: Glossary | None = None,
) -> list[TranslatedLine]:
    """Translate each line. Raises only if the engine runs out of memory or fails on everything."""
    lines = [line.replace("\n", " ") for line in lines]
    segmented = [segment(line, convention, partial(_fits, engine)) for line in lines]
    carries = _carried(engine, convention)
    for parts in segmented:
        parts[:] = [loosened(p, carries) if isinstance(p, Sentence) else p for p in parts]
    sentences = dict.fromkeys(p for parts in segmented for p in parts if isinstance(p, Sentence))
    outcomes = _translate(engine, list(sentences), convention, nbest, glossary)

    def finish(line: str, parts: list[Sentence | Masked]) -> TranslatedLine:
        lists: list[list[Option]] = []
        for outcome in (outcomes[part] for part in parts if isinstance(part, Sentence)):
            if isinstance(outcome, str):
                return TranslatedLine([Hypothesis(line, 0.0, {})], outcome)
            lists.append(outcome)
        if not lists:
            text = "".join(part.text for part in parts) if convention.tokenized else line
            return TranslatedLine([Hypothesis(text, 0.0, {})])
        return TranslatedLine(join(line, parts, lists, convention, nbest))

    return [finish(line, parts) for line, parts in zip(lines, segmented, strict=True)]


def _carried(engine: Engine, convention: Convention) -> Carries:
    """Links join space-separated words, so without spaces a model's own marks place tags better."""
    spaced = spaces_words(convention.source_lang) and spaces_words(convention.target_lang)
    return (
        Carries.EVERYTHING
        if engine.carries is Carries.PLACEHOLDERS and not spaced
        else engine.carries
    )


def _fits(engine: Engine, text: str) -> bool:
    try:
        return engine.fits(text)
    except Exception:  # Left to `translate`, where a failure costs only its own line.
        return True


def _translate(
    engine: Engine,
    sentences: list[Sentence],
    convention: Convention,
    nbest: int,
    glossary: Glossary | None,
) -> dict[Sentence, list[Option] | str]:
    """For each sentence, its options or the reason why it has none."""
    terms = {sentence: glossary.find(sentence) if glossary else [] for sentence in sentences}
    answers: dict[Sentence, _Answer] = {}
    if nbest == 1 and isinstance(engine, Attending):
        plain = [s for s in sentences if not terms[s] and not (s.spans and pair_tags(s.spans))]
        answers = _ask(engine.without_links(), plain, convention, nbest)
    answers |= _ask(engine, [s for s in sentences if s not in answers], convention, nbest)
    errors = [answer for answer in answers.values() if isinstance(answer, Exception)]
    if errors and len(errors) == len(answers):
        raise errors[0]
    answers |= _constrain(engine, answers, terms, convention, nbest) if glossary else {}
    options = partial(_options, convention=convention)
    outcomes: dict[Sentence, list[Option] | str] = {}
    for sentence in sentences:
        if isinstance(answer := answers[sentence], Exception):
            outcomes[sentence] = f"The engine failed with {type(answer).__name__}: {answer}"
        else:
            outcomes[sentence] = options(answer, sentence, terms[sentence], mend=False)

    unusable = [sentence for sentence in sentences if not outcomes[sentence]]
    more = _ask(engine, unusable, convention, SECOND_NBEST) if nbest < SECOND_NBEST else {}
    for sentence in unusable:
        first, second = answers[sentence], more.get(sentence, [])
        outcomes[sentence] = (
            options(second, sentence, terms[sentence], mend=False)
            or options(first, sentence, terms[sentence], mend=True)
            or options(second, sentence, terms[sentence], mend=True)
            or "The engine gave an empty translation."
        )
    return outcomes


def _ask(
    engine: Engine, sentences: list[Sentence], convention: Convention, nbest: int
) -> dict[Sentence, _Answer]:
    """Call the engine once. If it raises, bisect to find the texts at fault."""

    def bisect(asked: list[tuple[str, Pairs]]) -> dict[tuple[str, Pairs], _Answer]:
        texts, pairs = zip(*asked, strict=True)
        try:
            return dict(zip(asked, engine.translate(texts, nbest, pairs=pairs), strict=True))
        except Exception as error:
            if _out_of_memory(error):
                raise
            if len(asked) == 1:
                return {asked[0]: error}
        middle = len(asked) // 2
        return bisect(asked[:middle]) | bisect(asked[middle:])

    carries = _carried(engine, convention)
    forms = [Reduced(sentence, carries) for sentence in sentences]
    answers = bisect(list(dict.fromkeys((f.text, f.pairs) for f in forms))) if forms else {}
    return {
        form.sentence: list(map(form.restore, answer)) if isinstance(answer, list) else answer
        for form in forms
        for answer in [answers[form.text, form.pairs]]
    }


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
        if terms[sentence] and isinstance(answer, list) and answer
        if (absent := missing(answer[0].text, terms[sentence]))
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


def _out_of_memory(error: Exception) -> bool:
    """PyTorch and CTranslate2 say so only in the words of a `RuntimeError`."""
    signs = "out of memory", "outofmemory", "allocate memory", "bad_alloc", "alloc_failed"
    return isinstance(error, MemoryError) or any(sign in repr(error).lower() for sign in signs)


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
