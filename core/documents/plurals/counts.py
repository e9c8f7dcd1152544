"""Translating one form of a catalogue's plural, with a sample number in place of its count."""

import re
from collections.abc import Sequence
from dataclasses import replace

import regex

from mtfarm.core.documents.document import Document, Later
from mtfarm.core.messages.samples import Sampled, Slot, with_samples
from mtfarm.core.text.placeholders import Grammar
from mtfarm.core.text.plural_rules import Number
from mtfarm.core.text.spans import find_spans

_COUNT_NAME = re.compile(
    r"(?i:(?<![a-z])(?:n|nb|num|number|cnt|count|counter|total|amount|quantity)(?![a-z]))|Count"
)
_INTEGER = re.compile(
    r"%(?:\([^()]*+\)|<\w++>|\d++\$)?[-+ #'I\d.]*+(?:[hlLqjzt]*+[diu]|<PRI[diu].*)"
)
_NAMED = re.compile(r"(?:%?[({<]|:|\$)[{\s$]*+\w.*|%\d++\$.*|%L?\d++%?|%L?n")
_NEXT_WORDS = re.compile(r"(?:\s++[^\W\d][\w-]*+){1,3}")


def find_count(singular: str, plural: str) -> tuple[str, int] | None:
    """Return the plural's placeholder for the count, and how many of the same come before it.

    The count is what the singular does without, or stands before a word that the singular spells
    otherwise, or is named as one, or is the only integer.
    """
    ours, theirs = _placeholders(singular), _placeholders(plural)
    names, words = [span[0] for span in ours], set(re.findall(r"[\w-]+", singular.lower()))
    scores, seen = {}, dict[str, int]()
    for span in theirs[:20]:
        name, rank = span[0], seen.get(span[0], 0)
        seen[name] = rank + 1
        following = found[0].split() if (found := _NEXT_WORDS.match(plural, span.end())) else []
        named, integer = bool(_COUNT_NAME.search(name)), bool(_INTEGER.fullmatch(name))
        distance = next((n for n, w in enumerate(following) if _is_inflected(w, words)), 3)
        numeric, nearness = named or integer, 3 - distance
        absent = name not in names and (numeric or bool(following))
        scores[name, rank] = absent, nearness * numeric, named, integer, nearness
    best = max(scores, key=scores.__getitem__, default=None)
    if not best or not any(scores[best]) or list(scores.values()).count(scores[best]) > 1:
        return None
    return best


def with_sample(
    text: str, count: tuple[str, int], samples: Sequence[Number], lang: str
) -> Sampled | None:
    """Put the first of the samples that the text does not have in place of its `count`."""
    name, rank = count
    places = [span.span() for span in _placeholders(text) if span[0] == name]
    places = places if _NAMED.fullmatch(name) else places[rank : rank + 1]
    return with_samples(text, [Slot(places, samples)], lang)


def ask_with_sample(
    document: Document,
    plain: Later,
    count: tuple[str, int],
    samples: Sequence[Number],
    grammar: Grammar | None,
) -> Later:
    """Request the document's last message again, with one of the samples for its `count`.

    Its `plain` translation serves if it is from the memory, or if the sample does not come back.
    """
    message, positional = document.messages[-1], not _NAMED.fullmatch(count[0])
    if not (sampled := with_sample(message.text, count, samples, document.langs[0])):
        return plain
    asked: list[Later] = []
    document.sampling.append(
        lambda: asked.append(document.ask_message(sampled.text, grammar=grammar))
    )

    def inflected() -> str | None:
        # A line on which the engine failed is copied.
        if message.remembered or (translation := asked[0]()) == sampled.text:
            return None
        restored = sampled.restore(translation)
        if not restored or (message.format and not message.format.accepts(restored)):
            return None
        ours, theirs = (_before_sample(sampled, own) for own in (sampled.text, translation))
        moved = positional and len(_placeholders(ours)) != len(_placeholders(theirs))
        accelerated = theirs.endswith(("&", "_")) and not ours.endswith(("&", "_"))
        return None if moved or accelerated else restored

    def write() -> str:
        translation = plain()  # Writing this also gives the segment its line in the output.
        return inflected() or translation

    message.inflected = inflected
    return write


def _placeholders(text: str) -> list[regex.Match[str]]:
    return [s for s in find_spans(text) if s.lastgroup == "placeholder" and s[0] != "%%"]


def _is_inflected(word: str, singular: set[str]) -> bool:
    """Whether the singular lacks this word, but has one with its stem."""
    stem = word.lower()[: max(len(word) - 3, 3)]
    return word.lower() not in singular and any(other.startswith(stem) for other in singular)


def _before_sample(sampled: Sampled, text: str) -> str:
    marks = {sample: ["\0"] * len(own) for sample, own in sampled.placeholders.items()}
    return (replace(sampled, placeholders=marks).restore(text) or "").partition("\0")[0]
