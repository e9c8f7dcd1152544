"""A text file among a folder's documents: one line for each line, as when it is given alone."""

import re
from dataclasses import replace

from mtfarm.core.documents.document import Document, has_words


def mark_up(document: Document) -> None:
    for line in re.finditer("[^\n]+", document.file.text):
        if has_words(line[0]):
            document.edit(*line.span(), document.ask(line[0]))
    document.encode = replace(document.file, codec="utf-8", mark=b"").encode
