"""The words that spaces separate. Vocabularies count them too, so this imports no library."""

import re

#: One of the words that `space_separated` gives, and that links count.
SPACED_WORD = re.compile("[^ \t\n]+")


def space_separated(text: str) -> list[str]:
    """What spaces and tabs separate. A no-break space, for one, is part of a word."""
    return text.split() if text.isprintable() else SPACED_WORD.findall(text)
