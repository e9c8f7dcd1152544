"""How words are written in an ARPA file, which has no escapes of its own.

A word that a reader would take for <s>, </s> or <unk>, or would split, is written as `ESCAPE` and
then percent-encoded. So is a word that starts with `ESCAPE`. Every other is written as it is.
"""

import re
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.lm.query import BEGIN, END, UNKNOWN

ESCAPE = "␛"

#: The CMU-Cambridge toolkit writes capitals.
SPECIAL_IDS = {"<unk>": UNKNOWN, "<UNK>": UNKNOWN, "<s>": BEGIN, "</s>": END}

_UNSAFE = re.compile(f"^{ESCAPE}|[\0\t\n\r ]")


def spell(word: str) -> str:
    """Return an ordinary word as it is written in an ARPA file, escaped if necessary."""
    if word in SPECIAL_IDS or _UNSAFE.search(word):
        return ESCAPE + quote(word, safe="<>/")
    return word


def unspell(spelling: str) -> str:
    """Undo `spell`. A spelling that `spell` could not have produced stays as it is."""
    if spelling.startswith(ESCAPE) and spell(word := unquote(spelling[1:])) == spelling:
        return word
    return spelling


class Spellings(NamedTuple):
    """Strings for kernels. Number `n` is `letters[starts[n] : starts[n + 1]]`, in UTF-8."""

    letters: NDArray[np.uint8]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, strings: list[str]) -> Self:
        encoded = [string.encode() for string in strings]
        letters = np.frombuffer(bytearray().join(encoded), np.uint8)
        return cls(letters, np.cumsum([0, *map(len, encoded)], dtype=np.int64))
