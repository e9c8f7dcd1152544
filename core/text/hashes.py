"""Lines as 64-bit hashes, by which they are compared and looked up. Stored arrays hold them."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.int64]


def line_hashes(lines: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(line.encode(), digest_size=8).digest() for line in lines)
    return np.fromiter((int.from_bytes(digest, signed=True) for digest in digests), np.int64)


def look_up(known: Hashes, wanted: Hashes) -> Hashes:
    """Return the first index of each `wanted` hash in the sorted `known`, or -1 if it is absent."""
    if not len(known):
        return np.full(len(wanted), -1)
    places = known.searchsorted(wanted).clip(max=len(known) - 1)
    return np.where(known[places] == wanted, places, -1)
