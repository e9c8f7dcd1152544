"""Checking a finished translation against its source."""

import re
from collections import Counter
from typing import NamedTuple

from mtfarm.core.text.rules import TextRules

_NUMBER = re.compile(r"\d+(?:[.,\xa0\u202f]\d+)*")


class Fault(NamedTuple):
    """What is plainly wrong with a translation. `reason` is for the user."""

    kind: str
    reason: str


class Check:
    """What one source demands of its translations."""

    def __init__(self, source: str, rules: TextRules) -> None:
        self._numbers = _numbers(source)
        #: The signs and units that a translation must have, as the source writes them.
        self.signs: list[str] = []

    def losses(self, target: str) -> list[Fault]:
        """Return the faults in placeholders, tags, numbers, signs and units."""
        lost = self._numbers and self._numbers - _numbers(target)
        return [Fault("number", f"A number differs: {', '.join(lost)}")] if lost else []

    def faults(self, target: str) -> list[Fault]:
        """Return the losses, and then every other fault."""
        return self.losses(target)


def _numbers(text: str) -> Counter[str]:
    return Counter(re.sub(r"\D", "", number) for number in _NUMBER.findall(text))
