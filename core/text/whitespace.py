"""Splitting text at whitespace. Vocabularies use this too, so it imports no third-party library."""

import re

#: One of the words that `space_separated` gives, and that links count.
SPACED_WORD = re.compile("[^ \t\n]+")


def space_separated(text: str) -> list[str]:
    """Split at spaces, tabs and line feeds only. A no-break space is part of a word."""
    return text.split() if text.isprintable() else SPACED_WORD.findall(text)
