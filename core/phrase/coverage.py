"""Which source words a hypothesis has translated, and which it may translate next.

A coverage is `gap`, the first word that is not covered, and `window`, whose bit `n` is set if word
`gap + n` is. The distortion limit keeps every covered word within the window. As in Moses, a phrase
must leave the first gap within reach, so every hypothesis can be completed.
"""

from mtfarm.core.jit.kernels import step
from mtfarm.core.phrase.settings import MAX_DISTORTION


@step
def next_starts(gap: int, last_end: int, length: int, limit: int) -> tuple[int, int]:
    """Return the starts past `gap` that the distortion limit allows. `gap` is always allowed."""
    return max(gap + 1, last_end - limit), min(last_end + limit, gap + limit - length) + 1


@step
def is_free(gap: int, window: int, start: int, end: int) -> bool:
    """Whether no word of a span at or after `gap` is covered."""
    return (window >> (start - gap)) & ((1 << min(end - start, MAX_DISTORTION)) - 1) == 0


@step
def cover(gap: int, window: int, start: int, end: int) -> tuple[int, int]:
    """Return the coverage (gap, window) after this span is translated."""
    if start > gap:
        return gap, window | ((1 << (end - start)) - 1) << (start - gap)
    window >>= min(end - gap, MAX_DISTORTION)
    while window & 1:
        window >>= 1
        end += 1
    return end, window
