"""Dividing the inline content of an HTML block into the segments that are translated."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from mtfarm.core.documents.document import has_words
from mtfarm.core.documents.segments.inline import Code, Piece, pair_codes
from mtfarm.core.documents.segments.wrapping import MAX_ROWS, ends_sentence, runs_on
from mtfarm.core.text.spans import UNSPACED_CHARACTER

#: Elements that are texts of their own where they stand in a row, as in a menu or a form.
_CONTROLS = {"a", "button", "label"}
#: Elements that are words only in the middle of a sentence, and otherwise icons or fields.
_PICTURES = {"img", "image", "input", "svg", "textarea", "source"}
_SPACES = " \t\r\n"
#: A row that ends in a short word in lower case, such as `the` or `in`, goes on before a name too.
_SHORT_WORD = re.compile(r"\s[a-z]{1,3}\s*\Z")


def segments_of(pieces: list[Piece], page: str) -> Iterator[list[Piece]]:
    """Yield the parts of a block that are each translated whole. `page` is the file's text."""
    if not has_words(_text(pieces)):
        return
    for sentence in _sentences(pieces, page):
        for own in _controls(sentence, page):
            if has_words(_text(own)):
                yield _with_hidden_codes(_trimmed(own))


def _text(pieces: list[Piece]) -> str:
    return "".join(piece.part for piece in pieces if isinstance(piece.part, str))


def _key(piece: Piece) -> str:
    return piece.part.key if isinstance(piece.part, Code) else ""


def _partners(pieces: list[Piece]) -> dict[int, int]:
    """Return the index of each code's partner, if it has one."""
    codes = {n: piece.part for n, piece in enumerate(pieces) if isinstance(piece.part, Code)}
    places = list(codes)
    return {places[a]: places[b] for a, b in pair_codes(list(codes.values())).items()}


def _sentences(pieces: list[Piece], page: str) -> Iterator[list[Piece]]:
    """Cut at each `<br>`, unless the text runs on over it."""
    breaks = [n for n, piece in enumerate(pieces) if _key(piece) == "br"]
    rows = [pieces[start + 1 : end] for start, end in pairwise([-1, *breaks, len(pieces)])]
    sentence, count = list(rows[0]), 1
    for number, (row, following) in zip(breaks, pairwise(rows), strict=True):
        before, after = _text(row), _text(following)
        goes_on = _SHORT_WORD.search(before[-20:]) and has_words(after)
        if count < MAX_ROWS and (runs_on(before, after) or (goes_on and not ends_sentence(before))):
            _join(sentence, pieces[number], following, page)
            count += 1
        else:
            yield sentence
            sentence, count = list(following), 1
    yield sentence


def _join(sentence: list[Piece], line_break: Piece, row: list[Piece], page: str) -> None:
    """Add a row. The break takes in the whitespace round it, so that it is taken for no word."""
    start, end, (first, *rest) = line_break.start, line_break.end, row
    if isinstance((last := sentence[-1]).part, str):
        start = last.start + len(page[last.start : last.end].rstrip(_SPACES))
        sentence[-1] = Piece(last.part.rstrip(_SPACES), last.start, start)
    if isinstance(first.part, str):
        end = first.end - len(page[first.start : first.end].lstrip(_SPACES))
        first = Piece(first.part.lstrip(_SPACES), end, first.end)
    # In a script without spaces, a break may fall inside a word.
    key = "wbr" if UNSPACED_CHARACTER.match(_text(row).lstrip()) else "br"
    sentence += [Piece(Code(start, end, key=key), start, end), first, *rest]


def _controls(pieces: list[Piece], page: str) -> list[list[Piece]]:
    """Return the controls apart, if all the words are in two or more, and otherwise the whole."""
    if sum(_key(piece) in _CONTROLS or "-" in _key(piece) for piece in pieces) < 4:
        return [pieces]
    partners, done, previous = _partners(pieces), 0, ""
    found: list[tuple[int, int]] = []
    for number, piece in enumerate(pieces):
        if number < done:
            continue
        if isinstance(piece.part, str) and has_words(piece.part):
            return [pieces]
        if (_key(piece) in _CONTROLS or "-" in _key(piece)) and partners.get(number, 0) > number:
            done, tag = partners[number] + 1, page[piece.start : piece.end]
            # An editor may write one link as several.
            goes_on = tag == previous and _text(pieces[number:done]).lstrip()[:1].islower()
            found.append((found.pop()[0] if goes_on else number, done))
            previous = tag
    return [pieces[start:end] for start, end in found] if len(found) > 1 else [pieces]


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    """Leave out the tags at either end whose partners are elsewhere, or nowhere."""
    partners = _partners(pieces)
    halves = {
        n
        for n, piece in enumerate(pieces)
        if isinstance(piece.part, Code) and piece.part.role != "alone" and n not in partners
    }
    content = [
        n
        for n, (part, _, _) in enumerate(pieces)
        if n not in halves and (isinstance(part, Code) or not part.isspace())
    ]
    return pieces[content[0] : content[-1] + 1]


def _with_hidden_codes(pieces: list[Piece]) -> list[Piece]:
    """Write as an empty pair each code that is no word and parts none. No engine sees those."""
    texts = [n for n, (part, _, _) in enumerate(pieces) if isinstance(part, str) and part.strip()]
    starts_sentence, found = not _text(pieces).lstrip()[:1].islower(), []
    for number, piece in enumerate(pieces):
        code, key = piece.part, _key(piece)
        at_edge = number > texts[-1] or (number < texts[0] and starts_sentence)
        # A comment that touches the segment's end stays there as it is.
        trails = number == len(pieces) - 1 and isinstance(pieces[number - 1].part, Code)
        hidden = key == "wbr" or (key == "!" and not trails) or (key in _PICTURES and at_edge)
        if hidden and isinstance(code, Code):
            end = replace(code, start=code.end, role="close")
            found += [piece._replace(part=replace(code, role="open")), Piece(end, end.end, end.end)]
        else:
            found.append(piece)
    return found
