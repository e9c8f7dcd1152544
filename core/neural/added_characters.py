"""The characters that fine-tuning has added to a vocabulary.

Our own vocabularies spell them in bytes, so the list only says that the network has learned them. A
pretrained model gets a new piece for each.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from mtfarm.core.errors import InputError

FILE = "added_characters.json"

#: The most characters that one fine-tuning adds for each side. It takes the most frequent.
MAX_ADDED = 10_000


@dataclass(frozen=True)
class Added:
    """The characters for each side, in sorted order."""

    source: str = ""
    target: str = ""

    @property
    def characters(self) -> str:
        """Those of both sides, in the order of their pieces."""
        return _sorted(self.source + self.target)

    def __or__(self, other: Self) -> Self:
        return type(self)(_sorted(self.source + other.source), _sorted(self.target + other.target))

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (file := folder / FILE).exists():
            return cls()
        added = cls(**json.loads(file.read_bytes()))
        if added != added | cls():
            raise InputError(f"{FILE} does not have sorted characters.")
        return added

    def save(self, folder: Path) -> None:
        if self.characters:
            (folder / FILE).write_text(json.dumps(asdict(self)))


def _sorted(characters: str) -> str:
    return "".join(sorted(set(characters)))
