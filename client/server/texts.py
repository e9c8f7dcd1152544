"""A client's text as the lines to translate, and the way back from their translations."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import FORMATS
from mtfarm.core.errors import InputError
from mtfarm.core.text.language_pairs import Pair
from mtfarm.server.batches import Answer
from mtfarm.server.refusals import MAX_CHARS, MAX_SEGMENTS, Refusal, too_large

#: The response header that counts the segments with a fault.
FAULTS_HEADER = "X-Mtfarm-Faults"


class Text(NamedTuple):
    lines: Sequence[str]
    render: Callable[[Sequence[str]], str]

    def answer(self, answers: Sequence[Answer]) -> Answer:
        """Join the lines' answers. Each alternative has the next one of every line that has it."""
        ranks = range(max((len(own.texts) for own in answers), default=1))
        texts = [
            self.render([own.texts[rank if rank < len(own.texts) else 0] for own in answers])
            for rank in ranks
        ]
        return Answer([*dict.fromkeys(texts)], [fault for own in answers for fault in own.faults])


def checked(texts: Sequence[str]) -> list[str]:
    """Return a request's texts in NFC, unless they are over the limits or are not text."""
    if len(texts) > MAX_SEGMENTS:
        raise too_large(MAX_SEGMENTS, "segments")
    if sum(map(len, texts)) <= MAX_CHARS:  # Normalizing takes time, and may lengthen them.
        texts = [unicodedata.normalize("NFC", text) for text in texts]
    if sum(map(len, texts)) > MAX_CHARS:
        raise too_large(MAX_CHARS, "characters")
    try:
        "".join(texts).encode()
    except UnicodeError:
        raise Refusal(400, "Invalid request: a text has a lone surrogate") from None
    return list(texts)


def segmented(text: str, langs: Pair, *, html: bool) -> Text:
    """Find the segments of HTML, or of plain text, whose sentences may run over several rows."""
    newline = "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"
    if not html and "\n" not in text and newline == "\n":
        return Text([text], lambda translations: translations[0])
    document = Document(File("q", text.replace(newline, "\n"), newline=newline), langs)
    try:
        if html:
            FORMATS["html"].code.mark_up(document)
        else:
            document.edit(0, len(document.file.text), document.ask(document.file.text))
    except InputError:
        raise Refusal(400, "The text cannot be read. `mtfarm translate` says why.") from None
    document.close()
    return Text(document.lines, lambda translations: document.render(translations).decode())
