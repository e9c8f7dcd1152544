"""Putting tags back into a translation, round the words that are linked to what they enclosed."""

import re
from collections.abc import Iterable
from dataclasses import replace

import regex

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.spans import UNSPACED
from mtfarm.core.text.whitespace import SPACED_WORD, space_separated
from mtfarm.core.translate.engine import Carries
from mtfarm.core.translate.line_links import Links

_LETTER = regex.compile(rf"(?![{UNSPACED}])[\w{MARKS}]")
_CORE = regex.compile(rf"[\w{MARKS}](?:.*[\w{MARKS}])?")


def with_tags_prepared(sentence: Sentence, carries: Carries) -> Sentence:
    """Return the sentence with a space between elements that touch, as a menu's links do."""
    if carries is Carries.EVERYTHING or not (pairs := sentence.pairs):
        return sentence
    openers, closers = map("".join, zip(*pairs, strict=True))
    touching = rf"([{closers}])([/|]?)(?=[{openers}])"
    return replace(sentence, text=re.sub(touching, lambda m: " ".join(m[0]) + " ", sentence.text))


def project_tags(sentence: Sentence, tags: str, text: str, links: Links) -> str:
    """Return the translation `text` with those of the marks in `tags` that the links give a place.

    Outer pairs go first, and each stays within its parent and clear of its siblings.
    """
    source, bare = sentence.text, dict.fromkeys(map(ord, tags))
    for opener, closer in sentence.pairs:  # Within a word that is copied, such as H₂O.
        if found := re.search(rf"\w+{opener}\w+{closer}\w*|{opener}\w+{closer}\w+", source):
            text = re.sub(rf"\b{found[0].translate(bare)}\b", found[0], text, count=1)
    words = space_separated(text)
    placed: dict[str, range] = {}
    closers = dict(sentence.pairs)
    openings, closings = [""] * len(words), [""] * len(words)
    for opener, closer in sorted(pair for pair in sentence.pairs if pair[0] not in text):
        start, end = source.index(opener), source.index(closer)
        parents = [mark for mark in placed if source.index(closers[mark]) > end]
        within = placed[parents[-1]] if parents else range(len(words))
        taken = {n for mark in placed if mark not in parents for n in placed[mark]}
        gains = _gains(source, tags, start, end, words, links)
        if span := best_span((n, -len(words) if n in taken else gains[n]) for n in within):
            placed[opener] = span
            inside = source[start:end].translate(bare)
            first, last = span[0], span[-1]
            if not _LETTER.match(inside.strip()[:1]) and not openings[first]:
                words[first] = opener + words[first]
            else:
                openings[first] += opener
            if not _LETTER.match(inside.strip()[-1:]) and not closings[last]:
                words[last] += closer
            else:
                closings[last] = closer + closings[last]
    return " ".join(_inside(*row, tags) for row in zip(words, openings, closings, strict=True))


def _gains(
    source: str, tags: str, start: int, end: int, words: list[str], links: Links
) -> list[float]:
    """For each target word, how far it belongs with the source's characters in that range."""
    inside = set()
    for number, word in enumerate(SPACED_WORD.finditer(source)):
        if source[max(word.start(), start) : min(word.end(), end)].strip(tags):
            inside.add(number)
    gains = [0.0] * len(words)
    for source_word, target_word in links:
        gains[target_word] += 1 if source_word in inside else -0.6
    for number, target in enumerate(words):
        for mark in MARK.findall(target):
            if mark in source:
                gains[number] = 5 if mark in source[start:end] else -5
    return gains


def best_span(gains: Iterable[tuple[int, float]]) -> range:
    """The run of these places with the highest total, which is empty if none is above zero."""
    best, most, start, total = range(0), 0.0, 0, 0.0
    for place, gain in gains:
        start, total = (start, total + gain) if total > 0 else (place, gain)
        if total > most:
            best, most = range(start, place + 1), total
    return best


def _inside(word: str, opening: str, closing: str, tags: str) -> str:
    """The word with tags inside its punctuation, and inside the tags that it has."""
    hidden = word.translate(dict.fromkeys(map(ord, tags), "."))
    bare = len(word) - len(word.lstrip(tags)), len(word.rstrip(tags))
    start, end = core.span() if (core := _CORE.search(hidden)) else bare
    return word[:start] + opening + word[start:end] + closing + word[end:]
