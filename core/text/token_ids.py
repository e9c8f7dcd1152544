"""Tokenizing, truecasing and encoding the corpora and texts that statistical models train on.

Raw text is masked, divided, normalized and recased as for translation, and then truecased by its
own counts. A text alone is normalized as a target. Nothing is left out for its length: a model that
has a limit applies and counts it.

In a pair, a number that the other side lacks stays as text, so that `2` aligns with `zwei`, and
`May` can become `5 月`. Numbers with the same digits, such as `3.14` and `3,14`, are marks, and so
is every other span, but for `inflecting_numbers.py`, where the source decides. Those, and a target
in capitals whose source is not, are the only ways in which a corpus's target tokens differ from
those of the same lines as a text.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from mtfarm.core.text import casing, masking
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.inflecting_numbers import counts_in, with_counts_as_text
from mtfarm.core.text.interning import intern_lines, lowercased, rewrite
from mtfarm.core.text.masking import NUMBER, Masked
from mtfarm.core.text.segments import mask_line, peel, single_spaced, split
from mtfarm.core.text.spans import digits_of
from mtfarm.core.text.tokenizer import MARK, Count, Tokenizer, precedes_first_word
from mtfarm.core.text.typography import normalized_source, normalized_target

_Side = tuple[list[str], list[Masked]]  # A line's sentences as a model reads them, and as masked.

_WHITESPACE = re.compile(r"\s")


def encode_pairs(
    sources: Iterable[str],
    targets: Iterable[str],
    convention: Convention,
    counts: Sequence[Count | None] = (None, None),
) -> tuple[Encoded, Encoded]:
    """Encode a corpus's two sides, each with exactly one sentence, perhaps empty, for each line.

    For pairs that a model is to score, `counts` are its word counts for truecasing each side.
    """
    source, target = Tokenizer.source(convention), Tokenizer.target(convention)
    if convention.tokenized:
        return encode_text(sources, source), encode_text(targets, target)
    sizes = array("i")  # The number of sentences in each line's source, then its target.

    def sentences() -> Iterator[str]:
        for pair in _pairs(sources, targets, convention):
            for words, (texts, _) in zip((source, target), pair, strict=True):
                sizes.append(len(texts))
                yield from map(words.spaced, texts)

    both = intern_lines(sentences())
    lengths = np.array(sizes)  # `sizes` is full only once the generator has run.
    return _side(both, lengths, 0, source, counts[0]), _side(both, lengths, 1, target, counts[1])


def encode_text(lines: Iterable[str], words: Tokenizer, count: Count | None = None) -> Encoded:
    """Encode a text's sentences. Tokenized text has one for each line, even a blank one.

    For text that a model is to score, `count` gives that model's word counts for truecasing.
    """
    texts = (text for line in lines for text in sentences_of(line, words))
    return encode_sentences(lines if words.tokenized else texts, words, count)


def sentences_of(line: str, words: Tokenizer, *, source: bool = False) -> list[str]:
    """A line's sentences as a model reads them, before they become tokens."""
    if words.tokenized:
        return [line]
    sentences = _sentences(line, words, source)
    if not source and (counts := _counts(sentences, words.lang)):
        sentences = [with_counts_as_text(sentence, counts) for sentence in sentences]
    return _texts(sentences, words, True)


def encode_sentences(texts: Iterable[str], words: Tokenizer, count: Count | None = None) -> Encoded:
    """Tokenize, truecase and encode the sentences that `sentences_of` returns."""
    if words.tokenized:
        text = intern_lines(texts)
        return lowercased(text, words.lang) if words.lowercase else text
    return _truecase(rewrite(intern_lines(map(words.spaced, texts)), words.divide), words, count)


def readable_side(
    sources: Iterable[str],
    targets: Iterable[str],
    convention: Convention,
    side: int,
    encoded: Iterable[list[str]],
) -> Iterator[str]:
    """Yield one side's lines as the space-separated tokens that alignment links index, unmasked.

    The tokens are those of `encoded`, since an earlier mtfarm may have divided the text otherwise.
    """
    words = Tokenizer.target(convention) if side else Tokenizer.source(convention)
    for pair, tokens in zip(_pairs(sources, targets, convention), encoded, strict=True):
        yield _readable(pair[side], words, tokens)


def _pairs(
    sources: Iterable[str], targets: Iterable[str], convention: Convention
) -> Iterator[tuple[_Side, _Side]]:
    source_words, target_words = Tokenizer.source(convention), Tokenizer.target(convention)
    for source_line, target_line in zip(sources, targets, strict=True):
        source = _sentences(source_line, source_words, True)
        target = _sentences(target_line, target_words, False)
        if counts := _counts(source, convention.target_lang):
            source = [with_counts_as_text(sentence, counts) for sentence in source]
            target = [with_counts_as_text(sentence, counts) for sentence in target]
        if (ours := _numbers(source)) != (theirs := _numbers(target)):
            shared = Counter(ours) & Counter(theirs)
            source, target = _keep_numbers(source, shared), _keep_numbers(target, shared)
        capitals = any(casing.in_capitals(sentence.text) for sentence in source)
        yield (
            (_texts(source, source_words, capitals), source),
            (_texts(target, target_words, capitals), target),
        )


def _sentences(line: str, words: Tokenizer, source: bool) -> list[Masked]:
    if words.tokenized:
        return [Masked(line)]
    bodies = [peel(piece)[1] for piece in split(mask_line(line)[1], words.lang) if piece.has_words]
    if line.isascii():
        return bodies
    normalized = normalized_source if source else normalized_target
    return [Masked(normalized(body.text, words.lang), body.spans) for body in bodies]


def _texts(sentences: list[Masked], words: Tokenizer, lower_capitals: bool) -> list[str]:
    texts = []
    for sentence in sentences:
        text = sentence.text if words.tokenized else single_spaced(sentence.text, False)
        if words.lowercase or (lower_capitals and words.truecased and casing.in_capitals(text)):
            text = casing.lower(text, words.lang)
        texts.append(text)
    return texts


def _counts(sentences: list[Masked], lang: str) -> set[str]:
    return {count for s in sentences if s.spans for count in counts_in(s.text, s.spans, lang)}


def _slots(sentence: Masked) -> Iterable[tuple[str, str]]:
    slots = masking.MARK.findall(sentence.text) if sentence.spans else []
    return zip(slots, sentence.spans, strict=True)


def _numbers(sentences: list[Masked]) -> list[str]:
    return [digits_of(span) for s in sentences for slot, span in _slots(s) if slot == NUMBER]


def _keep_numbers(sentences: list[Masked], kept: Counter[str]) -> list[Masked]:
    """Unmask every number but those in `kept`, which counts how many to keep by their digits."""
    kept, result = kept.copy(), []
    for sentence in sentences:
        fillers, spans = [], []
        for slot, span in _slots(sentence):
            if slot == NUMBER:
                kept[digits_of(span)] -= 1
            if slot == NUMBER and kept[digits_of(span)] < 0:
                fillers.append(span)
            else:
                fillers.append(slot)
                spans.append(span)
        result.append(Masked(sentence.fill(fillers), tuple(spans)))
    return result


def _readable(side: _Side, words: Tokenizer, encoded: list[str]) -> str:
    """Show each encoded token with its capitals and its span, wherever the line still has it."""
    texts, sentences = side
    tokens = shown = [token for text in texts for token in words.tokens(text)]
    if spans := [span for sentence in sentences for span in sentence.spans]:
        unused = iter(spans)
        shown = [token.replace(MARK, next(unused)) if MARK in token else token for token in tokens]
    ours, theirs = ([casing.lower(t, words.lang) for t in own] for own in (encoded, tokens))
    tokens = [token if words.tokenized else token.replace(MARK, "…") for token in encoded]
    for at, to, size in Indel.opcodes(ours, theirs).as_matching_blocks():
        tokens[at : at + size] = shown[to : to + size]
    return " ".join(_WHITESPACE.sub("␣", token) for token in tokens)


def _side(
    both: Encoded, sizes: NDArray[np.int32], side: int, words: Tokenizer, count: Count | None
) -> Encoded:
    """Extract one side of `both`, truecase its sentences, and join them into lines again."""
    ours = np.repeat(np.arange(len(sizes)) % 2 == side, sizes)
    lengths = np.diff(both.starts)
    text = _renumbered(both.words, both.ids[np.repeat(ours, lengths)], _starts(lengths[ours]))
    text = _truecase(rewrite(text, words.divide), words, count)
    return Encoded(text.words, text.ids, text.starts[_starts(sizes[side::2])])


def _starts(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _truecase(text: Encoded, words: Tokenizer, count: Count | None = None) -> Encoded:
    """Truecase each sentence's first word by `count`, or else by the text's non-initial words."""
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
    """The position of each sentence's first word, if it has one."""
    is_word = np.array([not precedes_first_word(token) for token in text.words], bool)
    places = np.flatnonzero(np.append(is_word[text.ids], True))
    firsts = places[np.searchsorted(places, text.starts[:-1])]
    return firsts[firsts < text.starts[1:]]


def _renumbered(words: list[str], ids: NDArray[np.int32], starts: NDArray[np.int64]) -> Encoded:
    """Drop the words that do not occur, and renumber the rest in order of first occurrence."""
    first = np.full(len(words), len(ids))
    np.minimum.at(first, ids, np.arange(len(ids)))
    order = np.argsort(first)[: np.count_nonzero(first < len(ids))]
    numbers = np.zeros(len(words), np.int32)
    numbers[order] = np.arange(len(order))
    return Encoded([words[old] for old in order.tolist()], numbers[ids], starts)
