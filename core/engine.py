"""The interface between the text pipeline and a translation engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

#: In raw text each protected span reaches the engine as one of these Unicode noncharacters,
#: numbered from the first within its sentence. In tokenized text they are ordinary characters.
MARKS = "".join(map(chr, range(0xFDD0, 0xFDF0)))

#: The marks of a sentence that are tags with their partner in it, each opening one with its closer.
Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """One candidate translation. `score` ranks it, and higher is better.

    `links` are pairs of indexes, from 0 and source first, of the space-separated words of the
    engine's input and of `text`. They are `None` from an engine that has none.
    """

    text: str
    score: float
    features: Mapping[str, float]
    links: Sequence[tuple[int, int]] | None = None


class Engine(Protocol):
    """Translates sentences. Everything about lines, markup and capitals is the pipeline's job."""

    def fits(self, sentence: str) -> bool:
        """Whether the sentence is short enough to translate whole."""

    def translate(
        self, sentences: Sequence[str], nbest: int, *, pairs: Sequence[Pairs] | None = None
    ) -> list[list[Hypothesis]]:
        """For each sentence, from one to `nbest` hypotheses with distinct texts, best first.

        An engine that can should keep within each of a sentence's `pairs` what it encloses.
        """
