"""The interface between the text pipeline and a translation engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, runtime_checkable

from mtfarm.core.text.marks import Pairs


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """One candidate translation. `score` ranks it, and higher is better.

    `links` are pairs of indexes, from 0 and source first, of the space-separated words of the
    engine's input and of `text`. They are `None` from an engine that has none. It is `cut` if it
    ends only because it reached the engine's length limit.
    """

    text: str
    score: float
    features: Mapping[str, float]
    links: Sequence[tuple[int, int]] | None = None
    cut: bool = False


@dataclass(frozen=True, slots=True)
class Term:
    """The characters from `start` to `end` of a sentence must become the first of `targets`.

    A translation that has one of the others instead is also right, and so is any form that they
    have in `lang`. Without that, they have only the listed form.
    """

    start: int
    end: int
    targets: tuple[str, ...]
    lang: str | None = None
    #: Whether the source has another form than the listed one, such as its plural.
    inflected: bool = False


class Carries(Enum):
    """Which marks an engine takes through. The pipeline puts the others back by its links."""

    EVERYTHING = auto()
    PLACEHOLDERS = auto()
    NOTHING = auto()


class Engine(Protocol):
    """Translates sentences. Everything about lines, markup and capitals is the pipeline's job."""

    @property
    def carries(self) -> Carries: ...

    def fits(self, sentence: str) -> bool:
        """Whether the sentence is short enough to translate whole."""

    def translate(
        self, sentences: Sequence[str], nbest: int, *, pairs: Sequence[Pairs] | None = None
    ) -> list[list[Hypothesis]]:
        """For each sentence, from one to `nbest` hypotheses with distinct texts, best first.

        An engine that can should keep within each of a sentence's `pairs` what it encloses.
        """


class Forcing(Engine, Protocol):
    """What an engine that carries everything can also do."""

    def constrain(
        self,
        sentence: str,
        terms: Sequence[Term],
        nbest: int,
        pairs: Pairs,
        avoids: Callable[[str], bool] | None,
    ) -> list[Hypothesis]:
        """Hypotheses that have the terms, if it can find any, and few words that `avoids` names."""


@runtime_checkable
class Scoring(Protocol):
    """An engine that can score any translation."""

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """log p(target | source) for each pair."""


@runtime_checkable
class Attending(Protocol):
    """An engine whose links take time."""

    def without_links(self) -> Engine: ...


@runtime_checkable
class Knowing(Protocol):
    """An engine whose vocabulary shows how its training text was written."""

    def familiarity(self, text: str) -> float:
        """How well it knows a sign, a word or two words as written. From 1 up, it knows them."""


@runtime_checkable
class Spelling(Protocol):
    """An engine whose vocabulary may lack characters."""

    def lacks(self, character: str) -> bool:
        """Whether the engine would lose this character of a source, or has never seen it."""

    def with_all_letters(self) -> Engine:
        """Return the engine, restoring those letters of the target that it cannot write."""
