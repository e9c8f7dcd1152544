"""How a system's text is prepared for its engine, and finished afterwards."""

from dataclasses import asdict, dataclass
from typing import Self

from mtfarm.core.text.convention import NORMALIZING, Convention

#: The values that each field about numbers may have.
NUMBER_FIELDS = {
    "decimal_sign": (".", ","),
    "group_sign": (".", ",", "\xa0", "\u202f", "'", "’", ""),
    "grouped_digits": (4, 5),
    "source_decimal_sign": (".", ","),
    "clock": (12, 24),
}


@dataclass(frozen=True)
class TextRules(Convention):
    """A convention, with what the system's training recorded and what its user has asked for.

    A system's tree has the first two fields under `protect`, and the others under `text`. One that
    it lacks has its default.
    """

    #: Regular expressions for more text to copy.
    patterns: tuple[str, ...] = ()
    #: Whether the engine gets each line as it is, and its answer is left as it is.
    bare: bool = False
    #: How its corpus writes numbers: see `NumberStyle`. Where that shows nothing, CLDR decides.
    decimal_sign: str | None = None
    group_sign: str | None = None
    grouped_digits: int | None = None
    clock: int | None = None
    source_decimal_sign: str | None = None
    #: The version of `typography.py` that its training text went through.
    normalizing: int = 0

    @classmethod
    def of(cls, convention: Convention) -> Self:
        """Return the rules themselves or, for a mere convention, those of a new system."""
        if isinstance(convention, cls):
            return convention
        return cls(**asdict(convention), normalizing=NORMALIZING)

    @property
    def verbatim(self) -> bool:
        """Whether nothing is protected, split into sentences, recased or tried again."""
        return self.tokenized or self.bare
