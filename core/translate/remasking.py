"""Other forms of a masked sentence, in which more of it is protected, or less."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence

#: A start and an end in a sentence's text.
Range = tuple[int, int]


def protecting(sentence: Sentence, ranges: Iterable[Range]) -> Sentence:
    """Return the sentence with a mark for each of these ranges, which come in order.

    A range may hold marks, whose spans become part of its own, but no tag. Ranges for which no mark
    is left stay as they are.
    """
    pieces: list[tuple[str, bool]] = []
    room, done = len(MARKS) - len(sentence.spans), 0
    for start, end in ranges:
        cost = 1 - len(MARK.findall(sentence.text, start, end))
        if start >= done and cost <= room:
            pieces += _pieces(sentence, done, start)
            pieces.append((filled(sentence, sentence.text[start:end]), True))
            room, done = room - cost, end
    if not pieces:
        return sentence
    return _of_pieces(sentence, [*pieces, *_pieces(sentence, done, len(sentence.text))])


def releasing(sentence: Sentence, marks: Collection[str]) -> Sentence:
    """Return the sentence with the spans of these marks as ordinary text."""
    if not marks:
        return sentence
    kept = (mark not in marks for mark in MARK.findall(sentence.text))
    pieces = _pieces(sentence, 0, len(sentence.text))
    return _of_pieces(sentence, [(text, is_span and next(kept)) for text, is_span in pieces])


def filled(sentence: Sentence, text: str) -> str:
    """Return a text that has this sentence's marks, with their spans in their places."""
    return text.translate(dict(zip(map(ord, MARKS), sentence.spans, strict=False)))


def _pieces(sentence: Sentence, start: int, end: int) -> Iterator[tuple[str, bool]]:
    """Yield the texts and spans in that part of the sentence, each with whether it is a span."""
    for mark in MARK.finditer(sentence.text, start, end):
        yield sentence.text[start : mark.start()], False
        yield sentence.spans[MARKS.index(mark[0])], True
        start = mark.end()
    yield sentence.text[start:end], False


def _of_pieces(sentence: Sentence, pieces: list[tuple[str, bool]]) -> Sentence:
    marks = iter(MARKS)
    text = "".join(next(marks) if is_span else piece for piece, is_span in pieces)
    return replace(sentence, text=text, spans=tuple(piece for piece, is_span in pieces if is_span))
