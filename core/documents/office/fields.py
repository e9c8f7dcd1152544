"""Word's complex fields, which are runs in a row: begin, instruction, separate, result and end.

All up to the result is one code, since no text may come inside an instruction. A result that Word
works out, such as a page's number, belongs to that code too. Any other is text.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from mtfarm.core.documents.document import has_words
from mtfarm.core.documents.office.paragraphs import Kind, Piece, joined
from mtfarm.core.documents.office.parts import XmlPart
from mtfarm.core.documents.xml.tree import MAX_DEPTH
from mtfarm.core.errors import InputError

_COMPUTED = re.compile(
    r"""(?ix)\s*+(?:=|(?:
        ADDIN | ADDRESSBLOCK | AUTHOR | AUTONUM\w* | CITATION | \w*DATE | DOCVARIABLE | \w*TIME | EQ
      | FILENAME | FILESIZE | GREETINGLINE | LASTSAVEDBY | LISTNUM | MERGE\w+ | NOTEREF | NUMCHARS
      | NUMPAGES | NUMWORDS | PAGE | PAGEREF | REVNUM | SECTION | SECTIONPAGES | SEQ | SYMBOL
      | TEMPLATE | USERADDRESS | USERINITIALS | USERNAME
    )\b)"""
)
#: The fields that show nothing, such as an index entry.
_HIDDEN = re.compile(r"(?i)\s*+(?:XE|TC|TA|RD|SET|ASK|NEXT|NEXTIF|SKIPIF|PRIVATE|ADVANCE)\b")


@dataclass(slots=True)
class _Field:
    #: The index of its first piece.
    start: int
    instruction: list[str]
    has_result: bool = False


def computes(instruction: str) -> bool:
    return bool(_COMPUTED.match(instruction))


def with_fields(part: XmlPart, pieces: Iterable[Piece]) -> list[Piece]:
    """Join each field's codes. Those of a field that leaves the paragraph keep their places."""
    found, fields = list[Piece](), list[_Field]()
    for piece in pieces:
        found.append(piece)
        if piece.key == "begin":
            fields.append(_Field(len(found) - 1, []))
            if len(fields) > MAX_DEPTH:
                raise InputError(f"{part.name}: fields nest deeper than the limit of {MAX_DEPTH}.")
        elif fields and piece.key.startswith("="):
            fields[-1].instruction.append(piece.key[1:])
        elif fields and piece.key == "separate" and not fields[-1].has_result:
            fields[-1].has_result, start = True, fields[-1].start
            found[start:] = [replace(_whole("open", found[start:]), key=f"field{piece.start}")]
        elif fields and piece.key == "end":
            start, instruction = fields[-1].start, "".join(fields[-1].instruction)
            shown = "".join(own.text for own in found[start:]) * fields.pop().has_result
            if has_words(shown) and not computes(instruction):
                found[-1] = replace(piece, kind="close", key=found[start].key, fixed=False)
            else:
                kind: Kind = "hidden" if _HIDDEN.match(instruction) else "word"
                found[start:] = [_whole(kind, found[start:])]
    return found


def _whole(kind: Kind, pieces: list[Piece]) -> Piece:
    """Return the pieces as one, which cannot move if it has only one half of some pair."""
    whole = joined(kind, pieces)
    halves = Counter(own.key for own in whole.members if own.key and own.kind in ("open", "close"))
    whole.fixed = any(n == 1 and not key.startswith("field") for key, n in halves.items())
    return whole
