"""Reordering zones: text between paired tags, brackets or quotes is translated between them.

A zone is the positions of its opening and closing token. The search enters it by the first, leaves
it by the last, and takes nothing from outside in between, as in Moses. Otherwise a
language model that has never seen tags would gladly move every word out of them.
"""

import unicodedata
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import step, wide
from mtfarm.core.phrase.settings import MAX_DISTORTION
from mtfarm.core.text.marks import Pairs
from mtfarm.core.text.tokenizer import JOINER, Split

#: [zones, 2] They nest, and never cross.
Zones = NDArray[np.int32]
NO_ZONES = np.empty((0, 2), np.int32)

_QUOTES = frozenset("\"“”„«»‹›‘’‚'")


def find_zones(split: Split, pairs: Pairs, taken: Collection[int]) -> Zones:
    """Find a raw sentence's zones, but none with a `taken` end. If two cross, tags win."""
    places = {mark: place for place, mark in split.marks.items()}
    zones: list[tuple[int, int]] = []
    for first, last in [*((places[a], places[b]) for a, b in pairs), *_brackets(split.tokens)]:
        crosses = any((first < a < last) != (first < b < last) for a, b in zones)
        if not crosses and first not in taken and last not in taken:
            zones.append((first, last))
    return np.array(zones, np.int32).reshape(-1, 2)


def _brackets(tokens: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the positions of matching brackets and quotes. A quote's joiner shows if it opens."""
    opened: list[tuple[int, bool]] = []
    for place, token in enumerate(tokens):
        if len(sign := token.strip(JOINER)) != 1:
            continue
        if quote := sign in _QUOTES:
            opens, closes = token == sign + JOINER, token == JOINER + sign
        else:
            opens, closes = (unicodedata.category(sign) == kind for kind in ("Ps", "Pe"))
        if opens:
            opened.append((place, quote))
        while closes and not quote and opened and opened[-1][1]:
            opened.pop()
        if closes and opened and opened[-1][1] == quote:
            yield opened.pop()[0], place


@step
def may_take(zones: Zones, gap: int, window: int, start: int, end: int, limit: int) -> bool:
    """Whether the zones allow this span next, and can still be finished within `limit`."""
    for zone in range(len(zones)):
        first, last = wide(zones[zone, 0]), wide(zones[zone, 1])
        if not _is_covered(gap, window, first):
            enters = start <= first < end
            if first < start <= last or (enters and start > gap and last + 1 - gap > limit):
                return False
        elif not _is_covered(gap, window, last):
            if not first < start <= last:
                return False
            for place in range(first + 1, start if end > last else 0):
                if not _is_covered(gap, window, place):
                    return False
    return True


@step
def _is_covered(gap: int, window: int, place: int) -> bool:
    return place < gap or (window >> min(place - gap, MAX_DISTORTION)) & 1 == 1
