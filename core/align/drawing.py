"""A sentence pair's links as an SVG grid, with the source down its side."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from unicodedata import category, east_asian_width

_CELL, _LETTER = 22, 8


def draw_links(
    source: Sequence[str], target: Sequence[str], links: Iterable[tuple[int, int]]
) -> Iterator[str]:
    left, top = (_CELL + max(map(_width, side), default=0) for side in (source, target))
    right, bottom = left + _CELL * len(target), top + _CELL * len(source)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{right + top}" height="{bottom + _CELL}" '
        'font-family="sans-serif" font-size="13" style="background:white">'
    )
    for i, j in links:
        place = f'x="{left + _CELL * j}" y="{top + _CELL * i}"'
        yield f'<rect {place} width="{_CELL}" height="{_CELL}" fill="#2b6cb0"/>'
    rows = (f"M{left} {y}H{right}" for y in range(top, bottom + 1, _CELL))
    columns = (f"M{x} {top}V{bottom}" for x in range(left, right + 1, _CELL))
    yield f'<path d="{"".join([*rows, *columns])}" stroke="#cbd5e0"/>'
    for i, word in enumerate(source):
        place = f'x="{left - 6}" y="{top + _CELL * i + 15}"'
        yield f'<text {place} text-anchor="end">{_shown(word)}</text>'
    for j, word in enumerate(target):
        place = f"translate({left + _CELL * j + 13} {top - 6}) rotate(-60)"
        yield f'<text transform="{place}">{_shown(word)}</text>'
    yield "</svg>"


def _width(word: str) -> int:
    return _LETTER * sum(1 + (east_asian_width(letter) in "WF") for letter in word)


def _shown(word: str) -> str:
    """Escape a word for XML, replacing the control characters and noncharacters it cannot hold."""
    return escape("".join("�" if category(c) in ("Cc", "Cn") else c for c in word))
