"""The pipeline for a tool, which takes whole lines and has its own ways with text.

A tool first gets each line unmasked. Where its answer has kept all that is protected and passes the
check, it stands. Any other line goes through the usual pipeline, with names for its spans.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mtfarm.core.messages.expansion import ExpandedLines
from mtfarm.core.text.marks import MARKS, Pairs
from mtfarm.core.text.masking import MARK, NUMBER, Masked, mask
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.typography import normalized_source
from mtfarm.core.translate.check import Check
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.numbers import localized
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.tag_repair import is_intact

#: Gives one line for each of some lines, none of which is blank.
LineTool = Callable[[list[str]], list[str]]


_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")


class _ToolFailure(BaseException):
    """Takes a tool's error past the pipeline, which would call the tool again with fewer lines."""


@dataclass(frozen=True)
class _ToolEngine:
    tool: LineTool
    answers: dict[str, str]

    carries = Carries.NOTHING

    def fits(self, sentence: str) -> bool:
        return True

    def translate(
        self, sentences: Sequence[str], nbest: int, *, pairs: Sequence[Pairs] | None = None
    ) -> list[list[Hypothesis]]:
        """A tool has one answer, and may charge for it, so it gets no text twice."""
        if new := [text for text in dict.fromkeys(sentences) if text not in self.answers]:
            try:
                self.answers.update(zip(new, self.tool(new), strict=True))
            except Exception as error:
                raise _ToolFailure from error
        return [[Hypothesis(self.answers[text], 0.0, {})] for text in sentences]


def translate_whole(tool: LineTool, lines: Sequence[str], rules: TextRules) -> list[str]:
    """Return the tool's translation of each line. A blank line stays as it is.

    A message with plurals or selects goes as its sentences, and is copied if one loses its codes.
    """
    expanded = ExpandedLines(lines, rules)
    texts = expanded.assemble(_translate(tool, expanded.lines, rules))
    return [line if text is None else text for line, text in zip(lines, texts, strict=True)]


def _translate(tool: LineTool, lines: Sequence[str], rules: TextRules) -> list[str]:
    numbers = [n for n, line in enumerate(lines) if line.strip()]
    given, texts = [_plain(lines[n], rules) for n in numbers], list(lines)
    answers, doubtful = tool(given) if given else [], list[int]()
    for number, line, answer in zip(numbers, given, answers, strict=True):
        if answer == line:  # A copy keeps its own typography.
            line = answer = lines[number]
        kept = answer if rules.verbatim else _accepted(line, answer, rules)
        texts[number] = answer if kept is None else kept
        doubtful += [number] * (kept is None)
    if doubtful:
        engine = _ToolEngine(tool, dict(zip(given, answers, strict=True)))
        try:
            second = translate_lines(engine, [lines[n] for n in doubtful], rules)
        except _ToolFailure as failure:
            raise failure.__cause__ or failure from None
        for number, found in zip(doubtful, second, strict=True):
            if not found.failure:
                texts[number] = found.hypotheses[0].text
    return texts


def _plain(line: str, rules: TextRules) -> str:
    """Return the line without what is invisible, and with plain spaces and apostrophes."""
    if rules.verbatim or line.isascii():
        return line
    masked = mask(line, rules.patterns)
    text = _APOSTROPHE.sub("'", normalized_source(masked.text, rules.source_lang, version=0))
    return Masked(text, masked.spans).fill(masked.spans) if text.strip() else line


def _accepted(line: str, answer: str, rules: TextRules) -> str | None:
    """Return the answer with its spans as the line spells them, or `None` if it has lost a part."""
    masked = mask(line, rules.patterns)
    slots = MARK.findall(masked.text)
    spans = [span for span, slot in zip(masked.spans, slots, strict=False) if slot != NUMBER]
    if len(spans) > len(MARKS) or MARK.search(line + answer):
        return line if answer == line else None
    marks = iter(MARKS)
    fillers = zip(masked.spans, slots, strict=False)
    source = masked.fill(span if slot == NUMBER else next(marks) for span, slot in fillers)
    marked = _with_marks(answer, spans)
    if not is_intact(marked, Sentence(source, tuple(spans), False)):
        return None
    text = localized(line, marked.translate(dict(zip(map(ord, MARKS), spans, strict=False))), rules)
    check = Check(line, rules)
    faults = check.faults(text)
    lost = faults and (any(fault.kind == "omission" for fault in faults) or check.losses(text))
    return None if lost else text


def _with_marks(answer: str, spans: list[str]) -> str:
    """Give each span's copies its marks in turn. A copy may have other capitals."""
    if not spans:
        return answer
    unused = defaultdict[str, list[str]](list)
    for mark, span in zip(MARKS, spans, strict=False):
        unused[span.upper()].append(mark)

    def marked(copy: re.Match[str]) -> str:
        if not (marks := unused[copy[0].upper()]):
            return copy[0]
        exact = (mark for mark in marks if spans[MARKS.index(mark)] == copy[0])
        marks.remove(mark := next(exact, marks[0]))
        return mark

    forms = {form for span in spans for form in (span, span.upper())}
    pattern = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return re.sub(pattern, marked, answer, flags=re.IGNORECASE)
