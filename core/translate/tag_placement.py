"""Finding each tag's place in a translation, from the links between tokens.

Elements are placed from the outside in, so they nest. Each takes the stretch of its parent that is
best linked to its own text and that no sibling has. One for which nothing is left gets a share of a
sibling's, so none is emptied.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from mtfarm.core.translate.tag_removal import Tag
from mtfarm.core.translate.token_links import TokenLinks

#: What a link to the outside of an element costs, where one to its inside gains 1.
_OUTSIDE = 0.6
#: What a cut costs where a space is on one side only, and at a sentence's edge.
_UNLIKE, _EDGE = 1.5, 50.0


class Stretch(NamedTuple):
    start: int
    end: int

    def clipped(self, start: int, end: int) -> "Stretch":
        return Stretch(max(self.start, start), min(self.end, end))


_NOWHERE = Stretch(0, 0)


@dataclass(slots=True)
class _Element:
    """A pair of tags within one part of the line, or a single tag."""

    tags: list[int]
    source: Stretch
    children: list["_Element"] = field(default_factory=list)
    target: Stretch = _NOWHERE

    @property
    def size(self) -> int:
        return self.source.end - self.source.start


def best_span(gains: Iterable[tuple[int, float]]) -> range:
    """The run of these places with the highest total, which is empty if none is above zero."""
    best, most, start, total = range(0), 0.0, 0, 0.0
    for place, gain in gains:
        start, total = (start, total + gain) if total > 0 else (place, gain)
        if total > most:
            best, most = range(start, place + 1), total
    return best


class Placement:
    """The places of `tags`, which are at `places` in the source."""

    def __init__(self, tags: list[Tag], places: list[int], links: TokenLinks) -> None:
        self._tags, self._places, self._links = tags, places, links
        self._source, self._target = links.source, links.target

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Yield each tag's number and its place in the translation, in the translation's order."""
        pending: list[_Element | tuple[int, int]] = []
        for part, group in groupby(self._outermost(), self._part_of):
            (i, j), (end, stop) = self._links.edges[part : part + 2]
            ours, theirs = self._source.bounds, self._target.bounds
            whole = _Element([], Stretch(ours[i], ours[end]), list(group))
            whole.target = Stretch(theirs[j], theirs[stop])
            pending.append(whole)
        pending.reverse()
        while pending:
            if not isinstance(element := pending.pop(), _Element):
                yield element
                continue
            self._place_children(element)
            yield from ((tag, element.target.start) for tag in element.tags[:1])
            pending += [(tag, element.target.end) for tag in element.tags[1:]]
            pending += sorted(element.children, key=lambda child: child.target)[::-1]

    def _outermost(self) -> list[_Element]:
        """Build the tree of elements. A pair that spans sentences is two single tags in it."""
        places, part_of = self._places, self._links.part_of
        stack = [_Element([], _NOWHERE)]
        for number, tag in enumerate(self._tags):
            if stack[-1].tags[1:] == [number]:
                stack.pop()
                continue
            start, last = places[number], max(tag.partner or 0, number)
            end = places[last]
            if last > number and (start == end or part_of(start) == part_of(end - 1)):
                stack[-1].children.append(element := _Element([number, last], Stretch(start, end)))
                stack.append(element)
            else:
                stack[-1].children.append(_Element([number], Stretch(start, start)))
        return stack[0].children

    def _part_of(self, element: _Element) -> int:
        return min(self._links.part_of(element.source.start), len(self._links.edges) - 2)

    def _place_children(self, parent: _Element) -> None:
        pairs = [child for child in parent.children if child.size]
        placed: list[_Element] = []
        starved = []
        for child in sorted(pairs, key=lambda child: child.size):
            if found := self._best_stretch(child, parent, placed):
                child.target = found
                insort(placed, child, key=_target)
            else:
                starved.append(child)
        for child in starved:
            child.target = self._share(child, parent, placed)
            insort(placed, child, key=_target)
        self._close_holes(parent, placed)
        # A tag that touches a pair in the source does so in the translation.
        known = {child.source.start: child.target.start for child in pairs}
        known |= {child.source.end: child.target.end for child in pairs}
        edges = dict(zip(parent.source, parent.target, strict=True))
        earliest = parent.target.start
        for child in (child for child in parent.children if not child.size):
            at, tag = child.source.start, self._tags[child.tags[0]]
            is_half = len(child.tags) == 1 and tag.closes is not None
            place = edges.get(at, known.get(at))
            if place is None:
                holds_space = tag.at < self._tags[child.tags[-1]].at
                divides = is_half or tag.is_break or holds_space
                place = known[at] = self._point(at, divides, parent, placed)
            if is_half:  # Halves of elements keep their order.
                place = earliest = max(place, earliest)
            child.target = Stretch(place, place)

    def _best_stretch(
        self, child: _Element, parent: _Element, placed: list[_Element]
    ) -> Stretch | None:
        """Return the free stretch that is best linked to the child's text, if any is."""
        if child.source == parent.source:
            return parent.target
        links, bounds, own = self._links, self._target.bounds, self._source.within(*child.source)
        start, end = map(links.like, child.source)
        linked = {j for i in own for j in links.targets[i]}
        if self._is_drop_cap(child) and (letter := self._first_letter(parent, placed)):
            return letter
        if ending := self._ordinal_ending(child, parent, placed):
            return ending
        if not linked:
            return None
        reach = Stretch(bounds[min(linked)], bounds[max(linked) + 1])
        if len(own) == 1 and (start or end) and (word := links.counterpart(own[0])) is not None:
            reach = Stretch(bounds[word], bounds[word + 1])
        best, most = None, 0.0
        for free in _holes(parent.target, placed, reach):
            gains = {j: self._gain(j, own) for j in self._target.within(*free)}
            if (span := best_span(gains.items())) and (total := sum(gains[j] for j in span)) > most:
                low = start if start and bounds[span[0]] < start < bounds[span[0] + 1] else 0
                high = end if end and bounds[span[-1]] < end < bounds[span.stop] else free.end
                found = free.clipped(bounds[span[0]], bounds[span.stop]).clipped(low, high)
                if found.start < found.end:
                    best, most = found, total
        return best

    def _is_drop_cap(self, child: _Element) -> bool:
        """Whether it holds just the first letter of its sentence's first word."""
        source, (start, end) = self._source, child.source
        word, first = source.at(end - 1), self._links.edges[self._links.part_of(start)][0]
        starts = source.bounds[word] == end - 1 and source.bounds[word + 1] > end
        leads = word - first < 3 and not any(source.words[first:word])
        return (
            starts and leads and source.characters[end - 1].isupper() and word not in source.spans
        )

    def _first_letter(self, parent: _Element, placed: list[_Element]) -> Stretch | None:
        target = self._target
        word = next((j for j in target.within(*parent.target) if target.words[j]), None)
        if word is None or word in target.spans:
            return None
        letter = Stretch(target.bounds[word], target.letter_end(target.bounds[word]))
        return letter if letter in _holes(parent.target, placed, letter) else None

    def _ordinal_ending(
        self, child: _Element, parent: _Element, placed: list[_Element]
    ) -> Stretch | None:
        """For the `st` of `1st`, return what touches that number in the translation: `er`, `.`."""
        source, target, start = self._source, self._target, child.source.start
        digits = source.characters[source.bounds[source.at(start)] : start]
        if not (digits.isdecimal() and source.characters[start : child.source.end].isalpha()):
            return None
        for j in target.within(*parent.target):
            at = target.bounds[j] + len(digits)
            is_copy = target.characters.startswith(digits, target.bounds[j])
            if is_copy and at < parent.target.end and not target.gap(at):
                ending = Stretch(at, target.bounds[target.at(at) + 1])
                is_free = ending in _holes(parent.target, placed, ending)
                if is_free and not target.characters[at].isdecimal():
                    return ending
        return None

    def _gain(self, token: int, own: range) -> float:
        """Return how far a target token belongs with these source tokens."""
        links = self._links.sources[token].items()
        return sum(weight if i in own else -_OUTSIDE * weight for i, weight in links)

    def _share(self, child: _Element, parent: _Element, placed: list[_Element]) -> Stretch:
        """Return the nearest free word, or else take a part of the nearest sibling's stretch."""
        target, own = self._target, self._source.within(*child.source)
        word = self._links.counterpart(max(own, key=lambda i: len(self._source.keys[i])))
        wanted = self._cut(child.source.start, parent, []) if word is None else target.bounds[word]
        wanted, has_words = target.at(wanted), any(self._source.words[i] for i in own)
        choices: list[tuple[float, Stretch, _Element | None]] = []
        for free in _holes(parent.target, placed, parent.target):
            for j in target.within(*free):
                stretch = free.clipped(*target.bounds[j : j + 2])
                cost = abs(j - wanted) + 1.5 * bool(self._links.sources[j]) * (j != wanted)
                choices.append((cost + _EDGE * (target.words[j] != has_words), stretch, None))
        for sibling in placed:
            if spared := self._part_for(child, sibling):
                tokens = target.within(*sibling.target)
                cost = max(tokens[0] - wanted, wanted - tokens[-1], 0) + (len(tokens) == 1) * 1.25
                choices.append((cost, spared, sibling))
        if not choices:
            return Stretch(parent.target.end, parent.target.end)
        _, stretch, holder = min(choices, key=lambda choice: choice[:2])
        if holder:
            start, end = holder.target
            first = stretch.start == start
            holder.target = Stretch(stretch.end, end) if first else Stretch(start, stretch.start)
        return stretch

    def _part_for(self, child: _Element, sibling: _Element) -> Stretch | None:
        """Return the end of a sibling's stretch that it can spare: words, or else letters."""
        target, (start, end) = self._target, sibling.target
        words = [j for j in target.within(start, end) if target.words[j]]
        leads = child.source < sibling.source
        if len(words) > 1:
            cut = target.bounds[words[1] if leads else words[-1]]
        elif words and words[0] not in target.spans:
            low, high = sibling.target.clipped(*target.bounds[words[0] : words[0] + 2])
            share = (child if leads else sibling).size / (child.size + sibling.size)
            letters = min(round((high - low) * share), high - low - 1)
            cut = target.letter_end(low + max(letters - 1, 0))
            if cut >= high:
                return None
        else:
            return None
        return Stretch(start, cut) if leads else Stretch(cut, end)

    def _close_holes(self, parent: _Element, placed: list[_Element]) -> None:
        """Give runs of formatting that touch, or fill their parent, the words that lie between."""
        if not placed:
            return
        source, target = self._source, self._target
        in_order = sorted(child.source for child in placed)
        ends = pairwise(
            [parent.source.start, *(n for own in in_order for n in own), parent.source.end]
        )
        outside = {i for n, own in enumerate(ends) if n % 2 == 0 for i in source.within(*own)}
        filled = not any(source.words[i] for i in outside)

        def is_spare(token: int) -> bool:
            return outside.isdisjoint(self._links.sources[token])

        for left, right in pairwise(placed):
            hole = target.within(left.target.end, right.target.start)
            touch = left.source.end == right.source.start or right.source.end == left.source.start
            if hole and (filled or touch) and all(map(is_spare, hole)):
                self._divide(left, right)
        if filled:
            first, last, whole = placed[0], placed[-1], parent.target
            for j in reversed(target.within(whole.start, first.target.start)):
                if is_spare(j) and (target.words[j] or in_order[0].start == parent.source.start):
                    first.target = whole.clipped(target.bounds[j], first.target.end)
            for j in target.within(last.target.end, whole.end):
                if is_spare(j) and (target.words[j] or in_order[-1].end == parent.source.end):
                    last.target = whole.clipped(last.target.start, target.bounds[j + 1])

    def _divide(self, left: _Element, right: _Element) -> None:
        """Share out the words between two elements, by their links and then at a space."""
        ours, theirs = (self._source.within(*child.source) for child in (left, right))
        hole, cuts = self._cuts(Stretch(left.target.end, right.target.start))
        gains = accumulate((self._gain(j, ours) - self._gain(j, theirs) for j in hole), initial=0.0)
        costs = (-gain - bool(self._target.gap(at)) for gain, at in zip(gains, cuts, strict=True))
        _, cut = min(zip(costs, cuts, strict=True))
        left.target, right.target = left.target._replace(end=cut), right.target._replace(start=cut)

    def _cuts(self, stretch: Stretch) -> tuple[range, list[int]]:
        """Return a stretch's tokens, and the places before, between and after them."""
        tokens = self._target.within(*stretch)
        inner = self._target.bounds[tokens.start + 1 : tokens.stop]
        return tokens, [stretch.start, *inner, stretch.end]

    def _point(self, at: int, divides: bool, parent: _Element, placed: list[_Element]) -> int:
        """Return the place of a single tag: by the word that it touches, unless it `divides`."""
        place = self._links.like(at)
        if place is None and not divides:
            place = self._beside_word(at)
        if place is None or not parent.target.start <= place <= parent.target.end:
            return self._cut(at, parent, placed)
        return max([place, *(own.end for own in _around(place, placed))])

    def _beside_word(self, at: int) -> int | None:
        source, links, tags = self._source, self._links, self._tags
        spaced = source.text[tags[bisect_left(self._places, at)].at - 1].isspace()
        token = source.at(at if spaced else at - 1)
        if not (found := links.targets[token]):
            return None
        near = range(min(found), max(found) + 1)
        span = best_span((j, self._gain(j, range(token, token + 1))) for j in near) or near
        return self._target.bounds[span.start if spaced else span.stop]

    def _cut(self, at: int, parent: _Element, placed: list[_Element]) -> int:
        """Return the place that the fewest links cross, outside the stretches that are `placed`."""
        tokens, cuts = self._cuts(parent.target)
        first, spaced = bisect_left(self._source.bounds, at), bool(self._source.gap(at))
        changes = (
            sum(weight if i >= first else -weight for i, weight in self._links.sources[j].items())
            for j in tokens
        )
        costs = {}
        for crossing, cut in zip(accumulate(changes, initial=0.0), cuts, strict=False):
            if not _around(cut, placed):
                unlike = bool(self._target.gap(cut)) != spaced
                costs[cut] = crossing + _UNLIKE * unlike + _EDGE * (cut in parent.target)
        return min(costs, key=costs.__getitem__)


def _target(element: _Element) -> Stretch:
    return element.target


def _around(place: int, placed: list[_Element]) -> list[Stretch]:
    """Return the stretch that has this place inside it, if one has."""
    before = bisect_left(placed, (place, 0), key=_target)
    return [own.target for own in placed[max(before - 1, 0) : before] if place < own.target.end]


def _holes(whole: Stretch, placed: list[_Element], reach: Stretch) -> Iterator[Stretch]:
    """Yield the stretches that lie in both `whole` and `reach`, and that no element has taken."""
    start, end = max(whole.start, reach.start), min(whole.end, reach.end)
    first, last = (bisect_left(placed, (at, 0), key=_target) for at in (start, end))
    for taken in placed[max(first - 1, 0) : last]:
        if start < taken.target.start:
            yield Stretch(start, taken.target.start)
        start = max(start, taken.target.end)
    if start < end:
        yield Stretch(start, end)
