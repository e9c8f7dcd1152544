"""What one job's translator has run, and each faster path that it could not take."""

import logging
from dataclasses import dataclass, field
from typing import Any

from mtfarm.core.io.plurals import counted
from mtfarm.core.neural.search import Search

log = logging.getLogger(__name__)

#: Any fast search leaves a rare sentence to the plain one. Above this share, that is a fallback.
UNENDED_SHARE = 0.02


@dataclass
class Report:
    """Each sentence is also logged, once."""

    #: The "search" and "precision", once something has run.
    ran: dict[str, str] = field(default_factory=dict)
    _fallbacks: list[str] = field(default_factory=list)
    _notes: set[str] = field(default_factory=set)
    #: How many sentences a fast search was given, and how many it left to the plain one.
    _searched: int = 0
    _unended: int = 0

    def fall_back(self, sentence: str | None) -> None:
        if sentence and sentence not in self._fallbacks:
            self._fallbacks.append(sentence)
            log.warning("%s", sentence)

    def note(self, sentence: str) -> None:
        if sentence not in self._notes:
            self._notes.add(sentence)
            log.info("%s", sentence)

    def count(self, fast: Search, sentences: int, unended: int) -> None:
        self.ran = {"search": fast.name, "precision": fast.precision}
        self._searched, self._unended = self._searched + sentences, self._unended + unended
        self.note(f"The {fast.name} search ran in {fast.precision}.")
        if fast.halved:
            self.fall_back(f"The {fast.name} search took smaller batches, since memory ran out.")
        if unended:
            log.warning("%s", self._left_over(unended))

    def to_json(self) -> dict[str, Any]:
        many = self._unended > UNENDED_SHARE * self._searched
        left_over = [self._left_over(self._unended)] if many else []
        return self.ran | {"fallbacks": self._fallbacks + left_over}

    def _left_over(self, sentences: int) -> str:
        return (
            f"The plain search translated {counted(sentences, 'sentence')} for which the "
            f"{self.ran['search']} search ended no translation, or only a blank one."
        )
