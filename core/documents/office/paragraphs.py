"""The segments of an Office paragraph, whose text is cut into runs at arbitrary places.

Runs that look alike are joined. A segment's plainest formatting needs no code, and any other is a
pair. Such a pair writes nothing itself: it says which run's properties the text inside it gets.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from mtfarm.core.documents.document import Document, has_words
from mtfarm.core.documents.segments.inline import Code, Inline, Part
from mtfarm.core.documents.segments.outlines import Segment
from mtfarm.core.documents.segments.wrapping import runs_on
from mtfarm.core.text.spans import UNSPACED_CHARACTER

#: A "word", such as a formula, has a word's place. A "mark", such as a picture or a note's number,
#: has one only inside a sentence. What is "hidden" takes no room, and may be inside a word.
Kind = Literal["text", "word", "mark", "hidden", "open", "close", "tab", "break"]

_TAB = re.compile(r"(\t)")
_LINE_END = re.compile(r"[\r\n]")


class Run(NamedTuple):
    """A run's start tag is at `start:inner`, and its properties end at `content`."""

    start: int
    inner: int
    content: int
    #: The properties that show.
    look: frozenset[str]


@dataclass(slots=True)
class Piece:
    """A text, or else the XML at `start:end`, which needs a run round it if it has one."""

    kind: Kind
    start: int = 0
    end: int = 0
    run: Run | None = None
    text: str = ""
    #: What an "open" piece shares with its "close".
    key: str = ""
    #: Whether it must keep its place among the other codes.
    fixed: bool = False
    #: The pieces that it stands for, if it is several that must stay together.
    members: Sequence["Piece"] = ()


@dataclass(frozen=True, slots=True)
class _Tag(Code):
    piece: Piece | None = None
    #: The run whose look the text between a pair has.
    run: Run | None = None


def text_pieces(text: str, run: Run) -> Iterator[Piece]:
    for own in filter(None, _TAB.split(_LINE_END.sub(" ", text))):
        yield Piece("tab" if own == "\t" else "text", run=run, text=own)


def joined(kind: Kind, pieces: Sequence[Piece]) -> Piece:
    return Piece(kind, members=[own for piece in pieces for own in piece.members or [piece]])


class Paragraph:
    """Asks for the segments of a paragraph in `page`. `initial` is its drop cap, outside it."""

    __slots__ = "_initial", "_pieces", "segments"

    def __init__(self, document: Document, page: str, pieces: list[Piece], initial: str) -> None:
        first = _first_text(pieces)
        self._initial = initial if first else ""
        if first:
            first.text = initial + first.text
        self._pieces = pieces = _simplified(pieces)
        self.segments = [
            _Segment(document, page, pieces, start, end)
            for row in _rows(pieces, whole=document.outline is not None)
            if has_words(_text(pieces[slice(*row)]))
            for start, end in [_trimmed(pieces, *row)]
        ]

    def is_same(self) -> bool:
        return not self._translated()

    def translated(self) -> list[Piece]:
        """Return the pieces of the translation, or none if it is the same as the source."""
        pieces = self._translated()
        if self._initial and (first := _first_text(pieces)):
            cut = replace(first, text=first.text[len(self._initial) :])
            return [cut if piece is first else piece for piece in pieces]
        return pieces

    def drop_cap(self, pieces: list[Piece]) -> list[Piece]:
        """Return the pieces of the drop cap's own paragraph, with the translation's initial."""
        if not (self._initial and (first := _first_text(self._translated()))):
            return []
        letters = iter([first.text[: len(self._initial)]])
        return [replace(own, text=next(letters, "")) if own.text else own for own in pieces]

    def _translated(self) -> list[Piece]:
        pieces, done = list[Piece](), 0
        for segment in self.segments:
            if (new := segment.translated(self._pieces)) is not None:
                pieces += self._pieces[done : segment.start] + new
                done = segment.end
        return pieces + self._pieces[done:] if done else []


class _Segment:
    """The pieces from `start` to `end`. A file has very many segments, so each keeps little."""

    __slots__ = "_translation", "end", "start"

    def __init__(
        self, document: Document, page: str, pieces: list[Piece], start: int, end: int
    ) -> None:
        self.start, self.end, own = start, end, pieces[start:end]
        inline = Inline(_parts(own, _plainest(own)))
        self._translation = document.ask_rows([inline.text])
        if document.outline is not None:
            document.outline.append(Segment("text", None, inline.text, inline.spellings(page)))

    def translated(self, pieces: list[Piece]) -> list[Piece] | None:
        own = pieces[self.start : self.end]
        runs, found = [_plainest(own)], list[Piece]()
        inline, (new,) = Inline(_parts(own, runs[0])), self._translation()
        old = inline.text.strip()
        if new in (old, unicodedata.normalize("NFC", old)):
            return None
        for part in inline.arrange(inline.text.replace(old, new, 1)):
            if isinstance(part, str):
                found += text_pieces(part, runs[-1])
            elif isinstance(part, _Tag):
                found += [part.piece] if part.piece else []
                if part.run and part.role == "open":
                    runs.append(part.run)
                elif part.run:
                    runs.pop()
        return found


def _text(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def _first_text(pieces: list[Piece]) -> Piece | None:
    return next((piece for piece in pieces if piece.kind == "text"), None)


def _look(piece: Piece) -> frozenset[str] | None:
    return piece.run.look if piece.run and piece.kind == "text" else None


def _simplified(pieces: list[Piece]) -> list[Piece]:
    """Hide each empty pair, and give a lone space the look that both its neighbours have."""
    found: list[Piece] = []
    for piece in pieces:
        last = found[-1] if found else piece
        if (last.kind, piece.kind) == ("open", "close") and last.key == piece.key:
            found[-1] = replace(joined("hidden", [last, piece]), fixed=last.fixed)
            continue
        if last.text == " " and len(found) > 1 and _look(found[-2]) == _look(piece) is not None:
            last.run = piece.run
        found.append(piece)
    return found


def _rows(pieces: list[Piece], whole: bool) -> Iterator[tuple[int, int]]:
    """Cut at each tab, and at each break over which the sentence does not run on.

    Whether it does depends on the language, so a paragraph that is read in order to be paired with
    its translation is kept `whole` over its breaks.
    """
    cuts = [n for n, piece in enumerate(pieces) if piece.kind in ("tab", "break")]
    rows = [pieces[start + 1 : end] for start, end in pairwise([-1, *cuts, len(pieces)])]
    start = 0
    for cut, (row, following) in zip(cuts, pairwise(rows), strict=True):
        if pieces[cut].kind == "tab" or not (whole or runs_on(_text(row), _text(following))):
            yield start, cut
            start = cut + 1
        elif UNSPACED_CHARACTER.match(_text(following)):  # The break may be inside a word.
            pieces[cut].kind = "hidden"
        else:  # With a space beside it, the break would be taken for a word.
            for piece in row[-1:]:
                piece.text = piece.text.rstrip(" ")
            for piece in following[:1]:
                piece.text = piece.text.lstrip(" ")
    yield start, len(pieces)


def _partners(pieces: Sequence[Piece]) -> dict[int, int]:
    """Return the index of each half's partner. Of two pairs that overlap, the first counts."""
    partners, opened = dict[int, int](), dict[str, int]()
    for number, piece in enumerate(pieces):
        if piece.kind == "open":
            opened[piece.key] = number
        elif piece.kind == "close" and piece.key in opened:
            while (last := opened.popitem())[0] != piece.key:
                pass
            partners[number], partners[last[1]] = last[1], number
    return partners


def _trimmed(pieces: list[Piece], start: int, end: int) -> tuple[int, int]:
    """Leave out the codes before and after the words, but for those with a partner among them."""
    row = pieces[start:end]
    words = [n for n, piece in enumerate(row) if piece.kind == "word" or piece.text.strip()]
    words += [other for n, other in _partners(row).items() if words[0] < n < words[-1]]
    return start + min(words), start + max(words) + 1


def _plainest(pieces: Sequence[Piece]) -> Run:
    """Return the run with the fewest properties, and of those the one whose look has most text."""
    runs = [(piece.run, len(piece.text)) for piece in pieces if piece.run and piece.text.strip()]
    sizes = Counter[frozenset[str]]()
    for run, size in runs:
        sizes[run.look] += size
    return min((run for run, _ in runs), key=lambda run: (len(run.look), -sizes[run.look]))


def _parts(pieces: Sequence[Piece], plain: Run) -> list[Part]:
    """Return the texts and codes. A pair of formatting holds lone codes, but no other pair."""
    partners, parts, waiting = _partners(pieces), list[Part](), list[Part]()
    outer, current = [plain], None
    for number, piece in enumerate([*pieces, None]):
        if piece and piece.kind != "text" and number not in partners:
            waiting += _lone(piece)
            continue
        if current and not (piece and _look(piece) == current.look):
            parts.append(_tag("close", None, current))
            current = None
        parts += waiting
        waiting.clear()
        if not piece:
            break
        if piece.kind == "text":
            if not current and _look(piece) != outer[-1].look:
                parts.append(_tag("open", None, current := piece.run))
            parts.append(piece.text)
        elif piece.kind == "open":
            outer.append(_only_run(pieces, number + 1, partners[number]) or outer[-1])
            parts.append(_tag("open", piece, outer[-1]))
        else:
            parts.append(_tag("close", piece, outer.pop()))
    return parts


def _tag(role: Literal["open", "close", "alone"], piece: Piece | None, run: Run | None) -> _Tag:
    """Return a code. By its key and its XML, its like is found in a file that translates this."""
    key = "".join(sorted(run.look)) if run else piece.kind if piece else ""
    if not piece:
        return _Tag(0, 0, role, key, run=run)
    return _Tag(piece.start, piece.end, role, f"<{key}", piece.fixed, piece, run)


def _only_run(pieces: Sequence[Piece], start: int, end: int) -> Run | None:
    """Return a run of this stretch if it is all text of one look, as a link usually is."""
    look = _look(pieces[start])
    alike = look is not None and all(_look(pieces[n]) == look for n in range(start, end))
    return pieces[start].run if alike else None


def _lone(piece: Piece) -> list[Part]:
    """Return a lone code. One that takes no room is an empty pair, which splits no word."""
    if piece.kind not in ("hidden", "open", "close"):
        return [_tag("alone", piece, None)]
    fixed = piece.fixed or piece.kind != "hidden"
    return [_Tag(0, 0, "open", "", fixed, piece), _Tag(0, 0, "close", "", fixed)]
