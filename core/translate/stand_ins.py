"""A sentence for an engine that carries no marks, and the way back.

A span goes in as a name such as `X1`, which pretrained models copy.
"""

import re
from dataclasses import replace

import regex

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.spans import UNSPACED
from mtfarm.core.text.whitespace import space_separated
from mtfarm.core.translate.characters import Alphabet, Folded
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.line_links import relink

_LETTER = regex.compile(rf"(?![{UNSPACED}])[\w{MARKS}]")
#: What would become part of a name that it follows, as the `.5` of `{0}.5` would.
_GOES_ON = regex.compile(rf"{_LETTER.pattern}|[.,]\d")
_OPENS, _CLOSES = regex.compile(r"[\p{Ps}¿¡]+"), regex.compile(r"[\p{Pe},.;:!?…]+")


class Reduced:
    """A sentence as an engine gets it, in `text` and `pairs`."""

    def __init__(self, sentence: Sentence, carries: Carries, alphabet: Alphabet) -> None:
        self.sentence, self.pairs, text = sentence, sentence.pairs, sentence.text
        self._stand_ins: dict[str, str] = {}
        if sentence.spans and carries is Carries.NOTHING:
            self._stand_ins = _stand_ins(sentence)
            words = [
                self._reduce(word).split(" ") if MARK.search(word) else [word]
                for word in space_separated(text)
            ]
            #: The number of the sentence's word from which each of the engine's words comes.
            self._origins = [n for n, parts in enumerate(words) for part in parts if part]
            text, self.pairs = " ".join(part for parts in words for part in parts if part), ()
        self._folded = Folded(text, alphabet) if alphabet.lacking(text) else None
        self.text = self._folded.text if self._folded else text

    def restore(self, hypothesis: Hypothesis) -> Hypothesis:
        """Return it with the marks that have a place. Any others are left to `repair`."""
        if self._folded:
            hypothesis = replace(hypothesis, text=self._folded.restore(hypothesis.text))
        if not self._stand_ins:
            return hypothesis
        text, links = self._closed_up(self._with_marks(hypothesis.text)), hypothesis.links
        if links is None:
            return replace(hypothesis, text=text)
        if len(space_separated(text)) != len(space_separated(hypothesis.text)):
            links = relink(links, hypothesis.text, text)
        links = sorted({(self._origins[source], target) for source, target in links})
        return replace(hypothesis, text=text, links=links)

    def as_written(self, translation: str) -> str:
        """Return a translation with marks as the engine would have written it."""
        if not self._stand_ins:
            return translation
        return MARK.sub(lambda mark: self._stand_ins.get(mark[0], ""), translation)

    def _reduce(self, text: str) -> str:
        def stand_in(mark: re.Match[str]) -> str:
            found = self._stand_ins[mark[0]]
            before = mark.start() and _LETTER.match(text, mark.start() - 1)
            return " " * bool(before) + found + " " * bool(_GOES_ON.match(text, mark.end()))

        return MARK.sub(stand_in, text)

    def _with_marks(self, text: str) -> str:
        for mark, name in self._stand_ins.items():
            # An engine may respell a name as `x 1`, but the end of `prix 1` is none.
            exact, loose = name, rf"(?i)(?<![a-zà-ÿ]){name[0]} ?{name[1:]}"
            for pattern in exact, loose:
                text, count = re.subn(rf"{pattern}(?![.,]?\d)", mark, text)
                if count:
                    break
        return text

    def _closed_up(self, text: str) -> str:
        """Remove the spaces that an engine put round marks which are really punctuation.

        Also remove the one that `_reduce` put before the rest of a number.
        """
        source = self.sentence.text
        for mark, span in zip(MARKS, self.sentence.spans, strict=False):
            if digits := re.search(rf"{mark}([.,]\d)", source):
                text = text.replace(f"{mark} {digits[1]}", digits[0])
            if _OPENS.fullmatch(span) and f"{mark} " not in source:
                text = text.replace(f"{mark} ", mark)
            elif _CLOSES.fullmatch(span) and f" {mark}" not in source:
                text = text.replace(f" {mark}", mark)
        return text


def _stand_ins(sentence: Sentence) -> dict[str, str]:
    """Return the name that the engine gets for each mark."""
    letter = next((c for c in "XYZQ" if not re.search(rf"(?i){c} ?\d", sentence.text)), "J")
    return {mark: f"{letter}{n}" for n, mark in enumerate(MARKS[: len(sentence.spans)], 1)}
