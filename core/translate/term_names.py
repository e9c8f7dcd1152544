"""The domains, file names and hashtags that a glossary translates, and that are thus not copied."""

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import Masked, mask
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.spans import find_spans
from mtfarm.core.translate.remasking import releasing


class TranslatedNames:
    def __init__(self) -> None:
        self._names = set[str]()

    def add(self, source: str, target: str) -> Masked | None:
        """Note a term. If its source has names, return it masked but for those."""
        names = {span[0] for span in find_spans(source) if span.lastgroup == "name"}
        if not names:
            return None
        if any(name.casefold() not in target.casefold() for name in names):
            self._names.update(map(str.casefold, names))
        masked = mask(source)
        text = masked.fill(span if span in names else MARKS[0] for span in masked.spans)
        return Masked(text, tuple(span for span in masked.spans if span not in names))

    def released(self, sentence: Sentence) -> Sentence:
        """Return the sentence with these names as text."""
        if not self._names:
            return sentence
        spans = zip(MARKS, sentence.spans, strict=False)
        return releasing(sentence, [mark for mark, span in spans if span.casefold() in self._names])
