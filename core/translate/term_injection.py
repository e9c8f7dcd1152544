"""Putting terms into the source, for an engine whose search cannot be forced.

Our neural models are trained to place a mark where a word would go, so a term becomes a mark. A
pretrained model gets the term's target among the source's words, and copies it (Song et al. 2019).
"""

from collections.abc import Sequence
from dataclasses import replace

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence
from mtfarm.core.translate.engine import Hypothesis, Term
from mtfarm.core.translate.line_links import relink


class Planted:
    """The `sentence` to translate in place of the original, and the way back."""

    def __init__(self, original: Sentence, terms: Sequence[Term], *, marks: bool) -> None:
        self._original, text = original, original.text
        marks = marks and len(original.spans) + len(terms) <= len(MARKS)
        spare = dict(zip(terms, MARKS[len(original.spans) :], strict=False)) if marks else {}
        for term in sorted(terms, key=lambda term: -term.start):
            text = text[: term.start] + spare.get(term, term.targets[0]) + text[term.end :]
        # Marks count from the first in the sentence.
        order = MARK.findall(text) if original.spans or spare else []
        targets = {mark: term.targets[0] for term, mark in spare.items()}
        self._back = {new: targets.get(old, old) for new, old in zip(MARKS, order, strict=False)}
        spans = ["{term}" if old in targets else original.spans[MARKS.index(old)] for old in order]
        text = text.translate(dict(zip(map(ord, order), MARKS, strict=False)))
        self.sentence = replace(original, text=text, spans=tuple(spans))

    def restore(self, hypothesis: Hypothesis) -> Hypothesis:
        text, links = hypothesis.text, hypothesis.links
        if unused := dict(self._back):
            text = MARK.sub(lambda mark: unused.pop(mark[0], ""), text)
        if links:  # Both sides have been edited, and `relink` moves the second.
            reverse = [(j, i) for i, j in relink(links, hypothesis.text, text)]
            reverse = list(relink(reverse, self.sentence.text, self._original.text))
            links = sorted((i, j) for j, i in reverse)
        return replace(hypothesis, text=text, links=links)
