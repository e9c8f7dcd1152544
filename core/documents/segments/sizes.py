"""A limit that a file sets on the size of a translation."""

from collections.abc import Callable
from dataclasses import dataclass

import regex

_MEASURES: dict[str, Callable[[str], int]] = {
    "characters": len,
    "glyphs": lambda text: len(regex.findall(r"\X", text)),
    "bytes": lambda text: len(text.encode()),
    "bytes of UTF-16": lambda text: len(text.encode("utf-16-le")),
    "bytes of UTF-32": lambda text: 4 * len(text),
}


@dataclass(frozen=True, slots=True)
class SizeLimit:
    most: int
    #: One of the `_MEASURES`.
    unit: str
    #: Gives the text that is measured, once the translations are known.
    text: Callable[[], str]

    def fault(self) -> str | None:
        """Return what is wrong, if the text is too long."""
        if (size := _MEASURES[self.unit](self.text())) <= self.most:
            return None
        return f"It is too long: it has {size:,} {self.unit}, and the file's limit is {self.most:,}"
