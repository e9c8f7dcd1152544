"""A text file among a folder's documents: one line for each line, as when it is given alone."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mtfarm.core.documents.document import Document, has_words
from mtfarm.core.errors import InputError

#: With the limit on its bytes, this keeps a file of short lines within 4 GB of memory.
MAX_LINES = 5_000_000

_TEXT = re.compile(r"\S(?:[^\n]*\S)?")


def mark_up(document: Document) -> None:
    file = document.file
    if file.text.count("\n") > MAX_LINES:
        raise InputError(
            f"{file.name} has over {MAX_LINES:,} lines, which is the limit in a folder. "
            "Translate it alone."
        )
    for line in _TEXT.finditer(file.text):
        document.add_line(line[0])
    document.pieces = partial(_pieces, document)
    document.encode = replace(file, codec="utf-8", mark=b"").encode


def _pieces(document: Document) -> Iterator[str]:
    """Yield the output. The lines are found again, since an edit for each takes much memory."""
    text, done = document.file.text, 0
    for number, line in enumerate(own for own in _TEXT.finditer(text) if has_words(own[0])):
        yield text[done : line.start()]
        yield document.translation(number)
        done = line.end()
    yield text[done:]
