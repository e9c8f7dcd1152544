"""Marks for an engine that does not carry them.

Tags are taken out of its sentence, and put back round the words that are linked to what they
enclosed. Where it carries no marks at all, a long number goes in as itself, and any other span as a
name such as `X1`, which pretrained models copy.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import regex

from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.spans import UNSPACED, pair_tags
from mtfarm.core.text.whitespace import SPACED_WORD, space_separated
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.line_links import Links, relink

_NUMBER = re.compile(r"\d[\d.,:/\xa0\u202f]*")
_SMALL = re.compile(r"\d\d?")
_LETTER = regex.compile(rf"(?![{UNSPACED}])[\w{MARKS}]")
_CORE = regex.compile(rf"[\w{MARKS}](?:.*[\w{MARKS}])?")


def loosened(sentence: Sentence, carries: Carries) -> Sentence:
    """With a space between elements that touch, as a menu's links do.

    For a pretrained model, numbers under 100 are also text, which it may inflect or spell out.
    """
    if carries is Carries.EVERYTHING or not sentence.spans:
        return sentence
    if pairs := sentence.pairs:
        openers, closers = map("".join, zip(*pairs, strict=True))
        text = re.sub(
            rf"([{closers}])([/|]?)(?=[{openers}])", lambda m: " ".join(m[0]) + " ", sentence.text
        )
        sentence = replace(sentence, text=text)
    if carries is Carries.PLACEHOLDERS:
        return sentence
    marks = iter(MARKS)
    fillers = [span if _SMALL.fullmatch(span) else next(marks) for span in sentence.spans]
    text = MARK.sub(lambda mark: fillers[MARKS.index(mark[0])], sentence.text)
    spans = tuple(span for span in sentence.spans if not _SMALL.fullmatch(span))
    return replace(sentence, text=text, spans=spans)


class Reduced:
    """A sentence as an engine gets it, in `text`, and the way back."""

    def __init__(self, sentence: Sentence, carries: Carries) -> None:
        self.sentence, self.text, self.pairs = sentence, sentence.text, sentence.pairs
        self._stand_ins: dict[str, str] = {}
        if not sentence.spans or carries is Carries.EVERYTHING:
            return
        self._stand_ins = _stand_ins(sentence, carries)
        words = [
            self._reduce(word).split(" ") if MARK.search(word) else [word]
            for word in space_separated(sentence.text)
        ]
        self._origins = [n for n, parts in enumerate(words) for part in parts if part]
        self.text, self.pairs = " ".join(part for parts in words for part in parts if part), ()

    def restore(self, hypothesis: Hypothesis) -> Hypothesis:
        """With the marks that have a place. Any others are left to `repair`."""
        if not self._stand_ins:
            return hypothesis
        text, links = self._with_marks(hypothesis.text), hypothesis.links
        if links is None:
            return replace(hypothesis, text=text)
        if len(space_separated(text)) != len(space_separated(hypothesis.text)):
            links = relink(links, hypothesis.text, text)
        links = sorted({(self._origins[source], target) for source, target in links})
        return replace(hypothesis, text=self._with_tags(text, links), links=links)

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
        for mark, stand_in in self._stand_ins.items():
            for pattern in _spellings(stand_in) if stand_in else ():
                if mark not in text:
                    text = re.sub(pattern + r"(?![.,]?\d)", mark, text, count=1)
        return text

    def _with_tags(self, text: str, links: Links) -> str:
        """Outer pairs go first, and each stays within its parent and clear of its siblings."""
        source = self.sentence.text
        tags = "".join(mark for mark, stand_in in self._stand_ins.items() if not stand_in)
        for opener, closer in self.sentence.pairs:  # Within a word that is copied, such as H₂O.
            if found := re.search(rf"\w+{opener}\w+{closer}\w*|{opener}\w+{closer}\w+", source):
                bare = re.sub(f"[{tags}]", "", found[0])
                text = re.sub(rf"\b{bare}\b", found[0], text, count=1)
        words = space_separated(text)
        placed: dict[str, range] = {}
        closers = dict(self.sentence.pairs)
        openings, closings = [""] * len(words), [""] * len(words)
        for opener, closer in sorted(pair for pair in self.sentence.pairs if pair[0] not in text):
            start, end = source.index(opener), source.index(closer)
            parents = [mark for mark in placed if source.index(closers[mark]) > end]
            within = placed[parents[-1]] if parents else range(len(words))
            taken = {n for mark in placed if mark not in parents for n in placed[mark]}
            gains = self._gains(start, end, words, links)
            if span := best_span((n, -len(words) if n in taken else gains[n]) for n in within):
                placed[opener] = span
                inside = MARK.sub(lambda m: m[0] * bool(self._stand_ins[m[0]]), source[start:end])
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

    def _gains(self, start: int, end: int, words: list[str], links: Links) -> list[float]:
        """For each target word, how far it belongs with the source's characters in that range."""
        source, inside = self.sentence.text, set()
        for number, word in enumerate(SPACED_WORD.finditer(source)):
            part = source[max(word.start(), start) : min(word.end(), end)]
            if any(self._stand_ins.get(character, character) for character in part):
                inside.add(number)
        gains = [0.0] * len(words)
        for source_word, target_word in links:
            gains[target_word] += 1 if source_word in inside else -0.6
        for number, target in enumerate(words):
            for mark in MARK.findall(target):
                if mark in source:
                    gains[number] = 5 if mark in source[start:end] else -5
        return gains


def _stand_ins(sentence: Sentence, carries: Carries) -> dict[str, str]:
    """What the engine gets for each mark: nothing, for a tag."""
    tags = pair_tags(sentence.spans)
    letter = next((c for c in "XYZ" if not re.search(rf"(?i){c} ?\d", sentence.text)), "Q")
    marks, names = iter(MARKS), (f"{letter}{number}" for number in count(1))
    found = {}
    for index, (mark, span) in enumerate(zip(MARKS, sentence.spans, strict=False)):
        if index in tags:
            found[mark] = ""
        elif carries is Carries.PLACEHOLDERS:  # It learned marks that count from the first.
            found[mark] = next(marks)
        else:
            found[mark] = span if _NUMBER.fullmatch(span) else next(names)
    return found


def _spellings(stand_in: str) -> list[str]:
    """Patterns for how it may come back, the surest first. A number may have other separators."""
    if not stand_in[0].isdigit():
        return [f"(?i){stand_in[0]} ?{stand_in[1:]}"]
    digits = re.findall(r"\d", stand_in)
    forms = [re.escape(stand_in), re.sub(r"\D", r"\\W", stand_in)]
    if len(digits) > 3:
        forms.append(r"\W?".join(digits))
    return [rf"(?<!\d)(?<!\d[.,]){form}" for form in forms]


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
