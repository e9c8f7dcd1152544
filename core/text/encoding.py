"""Corpora and texts as the tokens that the statistical models train on.

Raw text is masked, divided, trimmed and recased as for translation, and then truecased by its own
counts. Nothing is left out for its length: a model that has a limit applies and counts it.

In a pair, a number that the other side lacks stays as text, so that `2` aligns with `zwei`, and
`May` can become `5 月`. Numbers with the same digits, such as `3.14` and `3,14`, are marks, and so
is every other span. That, and a target in capitals whose source is not, are the only ways in which
a corpus's target tokens differ from those of the same lines as a text.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.text import casing, masking
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.masking import NUMBER, Masked
from mtfarm.core.text.segments import mask_line, peel, single_spaced, split
from mtfarm.core.text.words import (
    JOINER,
    MARK,
    Count,
    Words,
    precedes_first_word,
    space_separated,
)

_STOPS = frozenset(".!?…")
_NOT_DIGIT = re.compile(r"\D")
_WHITESPACE = re.compile(r"\s")


def encode_pairs(
    sources: Iterable[str], targets: Iterable[str], convention: Convention
) -> tuple[Encoded, Encoded]:
    """A corpus's two sides, each with exactly one sentence, perhaps empty, for each line."""
    source, target = Words.source(convention), Words.target(convention)
    if convention.tokenized:
        return encode_text(sources, source), encode_text(targets, target)
    both = Encoded.of(chain.from_iterable(token_pairs(sources, targets, convention)))
    return _truecase(_every_other(both, 0), source), _truecase(_every_other(both, 1), target)


def encode_text(lines: Iterable[str], words: Words, count: Count | None = None) -> Encoded:
    """A text's sentences. Tokenized text has one for each line, even a blank one.

    For text that a model is to score, `count` is that model's evidence for capitals.
    """
    if words.tokenized:
        if words.lowercase:
            lines = (casing.lower(line, words.lang) for line in lines)
        return Encoded.of(map(space_separated, lines))
    sentences = (sentence for line in lines for sentence in _sentences(line, words))
    return _truecase(Encoded.of(_tokens([s], words, True) for s in sentences), words, count)


def token_pairs(
    sources: Iterable[str], targets: Iterable[str], convention: Convention
) -> Iterator[tuple[list[str], list[str]]]:
    """The tokens of `encode_pairs`, before truecasing."""
    for (source, _), (target, _) in _pairs(sources, targets, convention):
        yield source, target


def readable_pairs(
    sources: Iterable[str], targets: Iterable[str], convention: Convention
) -> Iterator[tuple[str, str]]:
    """Lines whose space-separated words are the tokens that links count, with spans for marks."""
    for source, target in _pairs(sources, targets, convention):
        yield _readable(*source), _readable(*target)


_Side = tuple[list[str], list[Masked]]  # A line's tokens, and the sentences that they came from.


def _pairs(
    sources: Iterable[str], targets: Iterable[str], convention: Convention
) -> Iterator[tuple[_Side, _Side]]:
    source_words, target_words = Words.source(convention), Words.target(convention)
    for source_line, target_line in zip(sources, targets, strict=True):
        source, target = (
            _sentences(source_line, source_words),
            _sentences(target_line, target_words),
        )
        if (ours := _numbers(source)) != (theirs := _numbers(target)):
            shared = Counter(ours) & Counter(theirs)
            source, target = _keep_numbers(source, shared), _keep_numbers(target, shared)
        capitals = any(casing.in_capitals(sentence.text) for sentence in source)
        yield (
            (_tokens(source, source_words, capitals), source),
            (_tokens(target, target_words, capitals), target),
        )


def _sentences(line: str, words: Words) -> list[Masked]:
    if words.tokenized:
        return [Masked(line)]
    return [peel(piece)[1] for piece in split(mask_line(line)[1], words.lang) if piece.has_words]


def _tokens(sentences: list[Masked], words: Words, lower_capitals: bool) -> list[str]:
    tokens = []
    for sentence in sentences:
        text = sentence.text if words.tokenized else single_spaced(sentence.text, False)
        if words.lowercase or (lower_capitals and words.truecased and casing.in_capitals(text)):
            text = casing.lower(text, words.lang)
        tokens += words.tokens(text)
    return tokens


def _slots(sentence: Masked) -> Iterable[tuple[str, str]]:
    slots = masking.MARK.findall(sentence.text) if sentence.spans else []
    return zip(slots, sentence.spans, strict=True)


def _digits(number: str) -> str:
    return "".join(str(int(digit)) for digit in _NOT_DIGIT.sub("", number))


def _numbers(sentences: list[Masked]) -> list[str]:
    return [_digits(span) for s in sentences for slot, span in _slots(s) if slot == NUMBER]


def _keep_numbers(sentences: list[Masked], kept: Counter[str]) -> list[Masked]:
    """Put back as text all numbers but those with these digits, this many times."""
    kept, result = kept.copy(), []
    for sentence in sentences:
        fillers, spans = [], []
        for slot, span in _slots(sentence):
            if slot == NUMBER:
                kept[_digits(span)] -= 1
            if slot == NUMBER and kept[_digits(span)] < 0:
                fillers.append(span)
            else:
                fillers.append(slot)
                spans.append(span)
        result.append(Masked(sentence.fill(fillers), tuple(spans)))
    return result


def _readable(tokens: list[str], sentences: list[Masked]) -> str:
    if spans := [span for sentence in sentences for span in sentence.spans]:
        unused = iter(spans)
        tokens = [token.replace(MARK, next(unused)) if MARK in token else token for token in tokens]
    return " ".join(_WHITESPACE.sub("␣", token) for token in tokens)


def _every_other(text: Encoded, first: int) -> Encoded:
    lengths = np.diff(text.starts)
    ids = text.ids[np.repeat(np.arange(len(text)) % 2 == first, lengths)]
    return _renumbered(text.words, ids, np.concatenate([[0], np.cumsum(lengths[first::2])]))


def _truecase(text: Encoded, words: Words, count: Count | None = None) -> Encoded:
    """Give each first word its usual form: by `count`, or else by the text's other words."""
    if not words.truecased:
        return text
    firsts = _first_words(text)
    if count is None:
        elsewhere = np.bincount(np.delete(text.ids, firsts), minlength=len(text.words))
        count = Counter(dict(zip(text.words, elsewhere.tolist(), strict=True))).__getitem__
    numbers = {word: number for number, word in enumerate(text.words)}
    usual = np.zeros(len(numbers), np.int32)
    for number in np.unique(text.ids[firsts]).tolist():
        form = words.usual_form(text.words[number], count)
        usual[number] = numbers.setdefault(form, len(numbers))
    ids = text.ids.copy()
    ids[firsts] = usual[ids[firsts]]
    return _renumbered(list(numbers), ids, text.starts)


def _first_words(text: Encoded) -> NDArray[np.intp]:
    """The positions of the words that are the first after a line's start or a stop."""
    is_word = np.array([not precedes_first_word(token) for token in text.words], bool)
    is_stop = np.array([token.lstrip(JOINER) in _STOPS for token in text.words], bool)
    begins = np.append(is_stop[text.ids], False)
    begins[text.starts] = True
    places = np.flatnonzero(is_word[text.ids])
    return places[np.diff(np.cumsum(begins, dtype=np.int32)[places], prepend=0) > 0]


def _renumbered(words: list[str], ids: NDArray[np.int32], starts: NDArray[np.int64]) -> Encoded:
    """With only the words that occur, in order of first occurrence."""
    first = np.full(len(words), len(ids))
    np.minimum.at(first, ids, np.arange(len(ids)))
    order = np.argsort(first)[: np.count_nonzero(first < len(ids))]
    numbers = np.zeros(len(words), np.int32)
    numbers[order] = np.arange(len(order))
    return Encoded([words[old] for old in order.tolist()], numbers[ids], starts)
