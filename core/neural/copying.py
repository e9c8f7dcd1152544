"""Teaches a model to carry marks through, even when its corpus has no placeholders.

A word that stands once on each side of a pair, such as a name or a number, shows where a
placeholder would go. Replacing it with a mark, or putting marks around it, gives a new pair.
"""

import random
import re
from collections import Counter

from mtfarm.core.text.marks import MARKS

_MARK = re.compile(f"[{MARKS}]")
_WORD = re.compile(r"(?<![\w'’-])(?:\w{4,}|\d+)(?![\w'’-])")


def has_marks(sentence: str) -> bool:
    return _MARK.search(sentence) is not None


def marked_pair(source: str, target: str, chance: random.Random) -> tuple[str, str] | None:
    """A copy of the pair with marks in it, numbered in source order, if its sides share a word."""
    in_target = _single_words(target)
    shared = [word for word in _single_words(source) if word in in_target]
    if not shared:
        return None
    marks = iter(MARKS)
    whole = "{}"
    if enclosed := chance.random() < 0.2:
        whole = next(marks) + whole
    forms = {
        word: next(marks) if chance.random() < 0.6 else f"{next(marks)}{{}}{next(marks)}"
        for word in shared[:6]
    }
    if enclosed:
        whole += next(marks)

    def mark(sentence: str) -> str:
        return whole.format(
            _WORD.sub(lambda m: forms.get(m[0].lower(), "{}").format(m[0]), sentence)
        )

    return mark(source), mark(target)


def _single_words(sentence: str) -> list[str]:
    counts = Counter(word.lower() for word in _WORD.findall(sentence))
    return [word for word, count in counts.items() if count == 1]
