"""Putting a number in place of a count, and the count's placeholder back in the translation.

No model can tell which form `%d files` needs in Russian, but `2 files` and `5 files` say so.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from mtfarm.core.text.plural_rules import Number, decimal_text
from mtfarm.core.text.spans import digits_of, find_spans

_NUMERAL = regex.compile(
    r"(?<whole>\d{1,3}(?:[., \xa0\u202f'’٬]\d{2,3}){2,}+(?!\d)|\d++)(?<rest>(?:[.,٫:]\d++)*+)"
)


class Slot(NamedTuple):
    """Where a text shows one count, as (start, end) in order, and the numbers that may go there."""

    places: Sequence[tuple[int, int]]
    samples: Sequence[Number]


@dataclass(frozen=True)
class Sampled:
    """A `text` with samples, and for each of those the placeholders that it has replaced."""

    text: str
    placeholders: dict[str, list[str]]

    def restore(self, translation: str) -> str | None:
        """Put the placeholders back, unless a sample was dropped, spelled out or repeated."""
        unused = {value: own[::-1] for value, own in self.placeholders.items()}
        edits = []
        for value, (start, end) in _numerals(translation):
            if value in unused:
                if not unused[value]:
                    return None
                edits.append((start, end, unused[value].pop()))
        return None if any(unused.values()) else _edited(translation, edits)


def with_samples(text: str, slots: Iterable[Slot], lang: str) -> Sampled | None:
    """Fill each slot with a number that the text does not have. Return `None` if none is filled."""
    taken = {value for value, _ in _numerals(text)}
    placeholders, edits = {}, list[tuple[int, int, str]]()
    for places, samples in slots:
        sample = next((number for number in samples if str(number) not in taken), None)
        if places and sample is not None:
            taken.add(str(sample))
            placeholders[str(sample)] = [text[start:end] for start, end in places]
            edits += [(start, end, decimal_text(sample, lang)) for start, end in places]
    sampled = Sampled(_edited(text, sorted(edits)), placeholders)
    # A sample may run into its neighbour, as in `%d.%d`.
    return sampled if edits and sampled.restore(sampled.text) == text else None


def _numerals(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield the value and place of each numeral, in any script, outside placeholders and tags."""
    kinds = "placeholder", "tag", "code", "entity", "address"
    spans = (span.span() for span in find_spans(text) if span.lastgroup in kinds)
    blanked = _edited(text, ((start, end, "_" * (end - start)) for start, end in spans))
    for found in _NUMERAL.finditer(blanked):
        rest = "".join(digits_of(character) or "." for character in found["rest"])
        yield digits_of(found["whole"]) + rest, found.span()


def _edited(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    pieces, done = [], 0
    for start, end, new in edits:
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])
