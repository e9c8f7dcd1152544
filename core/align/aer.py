"""Alignment error rate (Och and Ney 2003).

With links A, sure gold links S, and possible ones P that include S, precision is |A∩P| / |A|,
recall is |A∩S| / |S|, and AER is 1 - (|A∩S| + |A∩P|) / (|A| + |S|), all over the whole gold set.
"""

import os
from typing import Any

from mtfarm.core.align.links import Links
from mtfarm.core.align.pharaoh import Lengths, check_links, parse_gold
from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_lines


def score(
    links: Links,
    gold: str | os.PathLike[str],
    lengths: Lengths | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Return `aer`, `precision` and `recall` in per cent, over the first `pairs` that have gold.

    With the corpus's `lengths`, gold links that lie outside their sentences are refused.
    """
    sure, possible = read_gold(gold, encoding)
    pairs = len(sure)
    if pairs > len(links):
        raise InputError(
            f"{gold} has {pairs:,} lines and the alignment has {len(links):,}. "
            "Gold links must be those of the corpus's first pairs."
        )
    if not len(sure.source):
        raise InputError(f"{gold} has no sure links. Write them as in '0-0 1-2'.")
    if lengths:
        check_links(possible, (lengths[0][:pairs], lengths[1][:pairs]), str(gold))
    found, needed, allowed = map(_as_set, (links[:pairs], sure, possible))
    recalled, correct = len(found & needed), len(found & allowed)
    return {
        "aer": 100 - 100 * (recalled + correct) / (len(found) + len(needed)),
        "precision": 100 * correct / max(len(found), 1),
        "recall": 100 * recalled / len(needed),
        "pairs": pairs,
    }


def read_gold(gold: str | os.PathLike[str], encoding: str | None) -> tuple[Links, Links]:
    """The sure and the possible links, up to the last line that has any."""
    lines = list(read_lines(gold, encoding))
    while lines and not lines[-1].strip():
        lines.pop()
    return parse_gold(lines, str(gold))


def _as_set(links: Links) -> set[tuple[int, int, int]]:
    return {(pair, i, j) for pair, row in enumerate(links) for i, j in row}
