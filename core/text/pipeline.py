"""The pipeline that wraps every engine: mask, split, translate, check, join, unmask.

Whatever the engine does, each line gets a translation of one line, with its protected spans.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from mtfarm.core.engine import MARKS, Engine, Hypothesis, Pairs
from mtfarm.core.text import casing
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.joining import Option, join
from mtfarm.core.text.linking import relink
from mtfarm.core.text.masking import MARK, Masked
from mtfarm.core.text.repair import is_intact, repair
from mtfarm.core.text.segments import Sentence, segment, single_spaced

#: How many hypotheses to ask for, in a second call, where the first ones are of no use.
SECOND_NBEST = 4

_Answer = list[Hypothesis] | Exception


@dataclass(frozen=True, slots=True)
class TranslatedLine:
    """At least one hypothesis, best first. With a `failure`, the only one is the source.

    Links count the space-separated words of the source line and of the hypothesis. They are
    `None` where the engine gave none, and so for a line that was copied.
    """

    hypotheses: list[Hypothesis]
    failure: str | None = None


def translate_lines(
    engine: Engine, lines: Sequence[str], convention: Convention, nbest: int = 1
) -> list[TranslatedLine]:
    """Translate each line. Raises only if the engine runs out of memory or fails on everything."""
    lines = [line.replace("\n", " ") for line in lines]
    segmented = [segment(line, convention, partial(_fits, engine)) for line in lines]
    sentences = dict.fromkeys(p for parts in segmented for p in parts if isinstance(p, Sentence))
    outcomes = _translate(engine, list(sentences), convention, nbest)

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


def _fits(engine: Engine, text: str) -> bool:
    try:
        return engine.fits(text)
    except Exception:  # Left to `translate`, where a failure costs only its own line.
        return True


def _translate(
    engine: Engine, sentences: list[Sentence], convention: Convention, nbest: int
) -> dict[Sentence, list[Option] | str]:
    """For each sentence, its options or the reason why it has none."""
    answers = _ask(engine, sentences, nbest)
    errors = [answer for answer in answers.values() if isinstance(answer, Exception)]
    if errors and len(errors) == len(answers):
        raise errors[0]
    outcomes: dict[Sentence, list[Option] | str] = {}
    for sentence in sentences:
        if isinstance(answer := answers[sentence], Exception):
            outcomes[sentence] = f"The engine failed with {type(answer).__name__}: {answer}"
        else:
            outcomes[sentence] = _options(answer, sentence, convention, mend=False)

    unusable = [sentence for sentence in sentences if not outcomes[sentence]]
    more = _ask(engine, unusable, SECOND_NBEST) if nbest < SECOND_NBEST else {}
    for sentence in unusable:
        first, second = answers[sentence], more.get(sentence, [])
        outcomes[sentence] = (
            _options(second, sentence, convention, mend=False)
            or _options(first, sentence, convention, mend=True)
            or _options(second, sentence, convention, mend=True)
            or "The engine gave an empty translation."
        )
    return outcomes


def _ask(engine: Engine, sentences: list[Sentence], nbest: int) -> dict[Sentence, _Answer]:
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

    forms = {sentence: (sentence.text, sentence.pairs) for sentence in sentences}
    answers = bisect(list(dict.fromkeys(forms.values()))) if forms else {}
    return {sentence: answers[form] for sentence, form in forms.items()}


def _out_of_memory(error: Exception) -> bool:
    """PyTorch and CTranslate2 say so only in the words of a `RuntimeError`."""
    signs = "out of memory", "outofmemory", "allocate memory", "bad_alloc", "alloc_failed"
    return isinstance(error, MemoryError) or any(sign in repr(error).lower() for sign in signs)


def _options(
    answer: _Answer, sentence: Sentence, convention: Convention, *, mend: bool
) -> list[Option]:
    """The hypotheses that are intact, or with `mend` all of them repaired, but no empty one."""
    options: dict[str, Option] = {}
    for hypothesis in answer if isinstance(answer, list) else []:
        text, links = single_spaced(hypothesis.text, convention.tokenized), hypothesis.links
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
