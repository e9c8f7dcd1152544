"""Whether a combined translation has kept its members' protected spans.

It needs each span as often as most members have it and, if any member kept it, as often as the
source does. It may have none more often than every member, and its markup must be in some member's
order. Numbers count by their digits, and may be written as words, so the source does not bind them.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_

from mtfarm.core.text.masking import mask
from mtfarm.core.text.tags import parse_tag

Spans = tuple[str, ...]


class Protection:
    """Checks a path's spans against `members`: each non-blank member's spans, as `span_key`s."""

    def __init__(self, members: Sequence[Spans], source: str) -> None:
        self._members, self._source = members, source

    def allows(self, spans: Spans) -> bool:
        if self._members.count(spans) == len(self._members):
            return True
        least, most = self._bounds
        return least <= Counter(spans) <= most and _markup(spans) in map(_markup, self._members)

    @cached_property
    def _bounds(self) -> tuple[Counter[str], Counter[str]]:
        counts = list(map(Counter, self._members))
        most, middle = reduce(or_, counts), (len(counts) - 1) // 2
        usual = Counter({span: sorted(count[span] for count in counts)[middle] for span in most})
        given = Counter(span for span in mask(self._source).spans if not span.isdecimal())
        return usual | (given & most), most


def span_key(span: str, is_number: bool) -> str:
    """Return the key by which spans are compared. A number's is its digits: `2,500` is `2500`."""
    return "".join(filter(str.isdecimal, span)) or span if is_number else span


def _markup(spans: Spans) -> list[str]:
    return [span for span in spans if parse_tag(span) or span[0] in "%{"]
