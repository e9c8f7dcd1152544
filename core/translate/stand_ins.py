"""A sentence for an engine that does not carry every mark, and the way back.

Tags are taken out, and `tag_projection.py` puts them back. Where an engine carries no marks at all,
a span goes in as a name such as `X1`, which pretrained models copy.
"""

import re
from dataclasses import replace
from itertools import count

import regex

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.spans import UNSPACED
from mtfarm.core.text.tags import pair_tags
from mtfarm.core.text.whitespace import space_separated
from mtfarm.core.translate.characters import Alphabet, Folded
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.line_links import relink
from mtfarm.core.translate.tag_projection import project_tags

_LETTER = regex.compile(rf"(?![{UNSPACED}])[\w{MARKS}]")
_OPENS, _CLOSES = regex.compile(r"[\p{Ps}¿¡]+"), regex.compile(r"[\p{Pe},.;:!?…]+")


class Reduced:
    """A sentence as an engine gets it, in `text` and `pairs`."""

    def __init__(self, sentence: Sentence, carries: Carries, alphabet: Alphabet) -> None:
        self.sentence, self.pairs, text = sentence, sentence.pairs, sentence.text
        self._stand_ins: dict[str, str] = {}
        if sentence.spans and carries is not Carries.EVERYTHING:
            self._stand_ins = _stand_ins(sentence, carries)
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
        if tags := "".join(mark for mark, stand_in in self._stand_ins.items() if not stand_in):
            text = project_tags(self.sentence, tags, text, links)
        return replace(hypothesis, text=text, links=links)

    def _reduce(self, text: str) -> str:
        def stand_in(mark: re.Match[str]) -> str:
            found = self._stand_ins.get(mark[0], mark[0])
            if not found or found in MARKS:
                return found
            before, after = text[: mark.start()][-1:], text[mark.end() :][:1]
            return " " * bool(_LETTER.match(before)) + found + " " * bool(_LETTER.match(after))

        text = MARK.sub(lambda mark: "" if self._stand_ins.get(mark[0]) == "" else mark[0], text)
        return MARK.sub(stand_in, text)

    def _with_marks(self, text: str) -> str:
        carried = {ord(new): old for old, new in self._stand_ins.items() if MARK.fullmatch(new)}
        if carried:
            return text.translate(carried)
        for mark, name in self._stand_ins.items():
            if name:
                text = re.sub(rf"(?i){name[0]} ?{name[1:]}(?![.,]?\d)", mark, text)
        return text

    def _closed_up(self, text: str) -> str:
        """Remove the spaces that an engine put round marks which are really punctuation."""
        source = self.sentence.text
        for mark, span in zip(MARKS, self.sentence.spans, strict=False):
            if _OPENS.fullmatch(span) and f"{mark} " not in source:
                text = text.replace(f"{mark} ", mark)
            elif _CLOSES.fullmatch(span) and f" {mark}" not in source:
                text = text.replace(f" {mark}", mark)
        return text


def _stand_ins(sentence: Sentence, carries: Carries) -> dict[str, str]:
    """Return what the engine gets for each mark, which for a tag is nothing."""
    tags = pair_tags(sentence.spans)
    letter = next((c for c in "XYZ" if not re.search(rf"(?i){c} ?\d", sentence.text)), "Q")
    # Our own networks have learned marks that count from the first.
    names = iter(MARKS) if carries is Carries.PLACEHOLDERS else (f"{letter}{n}" for n in count(1))
    marks = enumerate(MARKS[: len(sentence.spans)])
    return {mark: "" if index in tags else next(names) for index, mark in marks}
