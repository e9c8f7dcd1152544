"""Keeping test sentences out of training data, and noticing when they are not.

A sentence is known by a 64-bit fingerprint that ignores capitals and spacing.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.text.hashes import line_hashes

Fingerprints = NDArray[np.uint64]


def fingerprints(lines: Iterable[str]) -> Fingerprints:
    """Return a fingerprint for each line. A blank line's is 0."""
    hashes = line_hashes("".join(line.casefold().split()) for line in lines)
    hashes[hashes == line_hashes([""])] = 0
    return hashes.view(np.uint64)


def count_seen(lines: Iterable[str], seen: Iterable[Fingerprints]) -> int:
    """How many lines, blank ones aside, have their fingerprint in any of the arrays."""
    wanted = fingerprints(lines)
    found = np.zeros(len(wanted), bool)
    for array in seen:
        found |= np.isin(wanted, array)
    return int((found & (wanted != 0)).sum())


def assign_parts(
    source: Iterable[str], target: Iterable[str], sizes: Sequence[float], seed: int
) -> NDArray[np.int32]:
    """Return the split that each pair goes to: 1, 2, … for the held-out sets, and 0 for the rest.

    A size is a number of pairs or, below 1, a share. Only pairs with both sides and a source that
    occurs once are held out, so no part shares a sentence with another and no pair is dropped.
    """
    prints = fingerprints(source)
    _, first, copies = np.unique(prints, return_index=True, return_counts=True)
    whole = (prints != 0) & np.fromiter((bool(line.strip()) for line in target), bool)
    candidates = first[(copies == 1) & whole[first]]
    counts = [int(size) if size >= 1 else max(1, round(size * len(prints))) for size in sizes]
    if sum(counts) > len(candidates) or sum(counts) >= len(prints):
        raise InputError(
            f"Cannot hold out {sum(counts):,} of {len(prints):,} pairs, of which "
            f"{len(candidates):,} have both sides and a source that occurs once. Ask for fewer, "
            "or add dev and test sets of their own."
        )
    # NumPy freezes the stream of RandomState, so a seed gives the same split in every version.
    held = np.random.RandomState(seed).permutation(candidates)[: sum(counts)]
    parts = np.zeros(len(prints), np.int32)
    parts[held] = np.repeat(np.arange(1, len(counts) + 1), counts)
    return parts
