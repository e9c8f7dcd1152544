"""The few numbers that a system trained here reads as text, for a target with many plural forms.

Any other number is a mark, the same for all, which cannot show whether `files` is `файла` or
`файлов`. These are the samples that stand for a plural's count. The rule is part of version 1 of
normalizing.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache

import regex

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK, Masked
from mtfarm.core.text.plural_rules import usual_plural_forms

_MARK_AND_WORD = regex.compile(rf"[{MARKS}](\s?\p{{L}})?")


@lru_cache(maxsize=256)
def inflecting_numbers(lang: str) -> tuple[int, ...]:
    """Return 1 and each form's best sample other than 1, or nothing for under three forms."""
    forms = usual_plural_forms(lang).samples
    best = (next((number for number in own if number != 1), 1) for own in forms)
    return tuple(sorted({1, *best})) if len(forms) > 2 else ()


def counts_in(text: str, spans: Sequence[str], lang: str) -> set[str]:
    """Return the spans of a masked text that inflect in this language, and come before a word."""
    if not spans or not (numbers := set(map(str, inflecting_numbers(lang))).intersection(spans)):
        return set()
    marks = zip(spans, _MARK_AND_WORD.finditer(text), strict=False)
    return {span for span, mark in marks if mark[1] and span in numbers}


def with_counts_as_text(masked: Masked, counts: Collection[str]) -> Masked:
    if not counts:
        return masked
    slots = zip(MARK.findall(masked.text), masked.spans, strict=False)
    text = masked.fill(span if span in counts else slot for slot, span in slots)
    return Masked(text, tuple(span for span in masked.spans if span not in counts))
