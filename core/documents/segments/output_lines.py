"""The line of a translated document on which each segment stands, for an editor to jump to."""

import re
from array import array
from collections.abc import Sequence

from rapidfuzz.distance import Indel

#: How much of a translation's start is looked for, and how far beyond the last one that was found.
_START_CHARS, _REACH = 24, 5_000

_TAG, _WORD = re.compile("<[^<>]*>"), re.compile(r"\w+")


class OutputLines:
    """Follows the pieces of an output. Whoever writes a segment adds its number to `written`."""

    def __init__(self, translations: Sequence[str]) -> None:
        self._translations, self._line = translations, 1
        self._lines = array("l", [0]) * len(translations)
        self.written: list[int] = []

    def add(self, piece: str) -> str:
        """Place the segments that were written for this piece, and return it."""
        at, after, line = 0, 0, self._line
        for number in self.written:
            if not self._lines[number]:
                if (found := _find(self._translations[number], piece, after)) >= 0:
                    line, at, after = line + piece.count("\n", at, found), found, found + 1
                self._lines[number] = line
        self.written.clear()
        self._line += piece.count("\n")
        return piece

    def within(self, text: str, content: bytes, codec: str) -> Sequence[int]:
        """Return each segment's line in `content`, which was made from the pieces' `text`.

        A segment that was never written, such as a plural's unused form, has the line of the last.
        """
        lines = self._lines
        for number, line in enumerate(lines):
            lines[number] = line or (lines[number - 1] if number else 1)
        if content.startswith(b"PK\x03\x04"):  # An Office file has no lines.
            return range(1, len(lines) + 1)
        if (final := content.decode(codec, "replace")).count("\n") == text.count("\n"):
            return lines
        # The text has since been merged with an earlier target.
        ours, theirs = ([row.strip(" \t\r,") for row in own.split("\n")] for own in (text, final))
        moved: list[int] = []
        for edit in Indel.opcodes(ours, theirs):
            steps = range(edit.src_end - edit.src_start)
            moved += (min(edit.dest_start + step, edit.dest_end) + 1 for step in steps)
        return [moved[line - 1] for line in lines]


def _find(translation: str, piece: str, after: int) -> int:
    """Return where the translation starts in the piece, or -1.

    Escapes, tags and line breaks may cut its start, and then one of its first words will do.
    """
    start = _TAG.sub("<", translation[: 10 * _START_CHARS]).lstrip("< ")[:_START_CHARS]
    words = sorted(_WORD.findall(start), key=lambda word: len(word) < 3)
    sought = filter(None, [start.partition("<")[0].strip(), *words])
    return next((at for own in sought if (at := piece.find(own, after, after + _REACH)) >= 0), -1)
