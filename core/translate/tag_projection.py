"""Putting a line's tags into its translation, on the words that are linked to their own."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from mtfarm.core.text.format_arguments import is_positional
from mtfarm.core.text.masking import Masked, mask
from mtfarm.core.text.whitespace import space_separated
from mtfarm.core.translate.line_links import Links
from mtfarm.core.translate.tag_placement import Placement
from mtfarm.core.translate.tag_removal import TaggedLine
from mtfarm.core.translate.token_links import TokenLinks, Tokens

#: Each tag's number and place, in the order in which a text has them.
Order = list[tuple[int, int]]


def project_tags(
    line: TaggedLine,
    sources: Sequence[Masked],
    text: str,
    targets: Sequence[Masked],
    links: Links | None,
) -> tuple[str, Links | None]:
    """Return the translation `text` with the line's tags, and the links between the tagged lines.

    `sources` are the sentences and the layout of the untagged line, and `targets` those of `text`.
    """
    source, target = Tokens(line.text, sources), Tokens(text, targets)
    firsts = list(zip(source.firsts(sources), target.firsts(targets), strict=True))
    places = [source.place_of(tag.at) for tag in line.tags]
    (found := TokenLinks(source, target, firsts)).link(links or ())
    order = list(Placement(line.tags, places, found))
    tagged = "".join(_pieces(line, source, places, target, order))
    if _empties(line, places, order) or _reorders_arguments(line, tagged):
        (found := TokenLinks(source, target, firsts)).link_in_order(set(_positional(line.text)))
        order = list(Placement(line.tags, places, found))
        tagged = "".join(_pieces(line, source, places, target, order))
    if links is None:
        return tagged, None
    ours, our_tags = _words(line, line.line, line.text, enumerate(places))
    theirs, their_tags = _words(line, tagged, text, order)
    moved = {(s, t) for i, j in links for s in ours[i] for t in theirs[j]}
    moved.update(
        pair for n, own in our_tags.items() for pair in zip(own, their_tags[n], strict=True)
    )
    return tagged, sorted(moved)


def _empties(line: TaggedLine, places: list[int], order: Order) -> bool:
    """Whether an element has lost its text, since its parent's words were too few to share."""
    moved = dict(order)
    pairs = ((n, tag.partner) for n, tag in enumerate(line.tags) if tag.partner is not None)
    return any(moved[one] == moved[other] and places[one] != places[other] for one, other in pairs)


def _reorders_arguments(line: TaggedLine, tagged: str) -> bool:
    """Whether a tag such as `<a href="%s">` has passed another argument that goes by position."""
    has_any = any(is_positional(tag.text) for tag in line.tags)
    return has_any and _positional(line.line) != _positional(tagged)


def _positional(text: str) -> list[str]:
    return list(filter(is_positional, mask(text).spans))


def _pieces(
    line: TaggedLine, source: Tokens, places: list[int], target: Tokens, order: Order
) -> Iterator[str]:
    """Yield the translation's texts and its runs of tags, by turns."""
    done = 0
    for place, group in groupby(order, lambda tag: tag[1]):
        run, gap, end = [number for number, _ in group], target.gap(place), target.offsets[place]
        yield target.text[done : end - len(gap)]
        done, own = end, source.gap(at := places[run[0]])
        together = run == list(range(bisect_left(places, at), bisect_right(places, at)))
        if together and (gap == own or (gap == " " and own)):
            yield _as_in_source(line, run, source.offsets[at] - len(own), source.offsets[at])
        else:
            texts = [line.tags[number].text for number in run]
            leading = (n for n, tag in enumerate(run) if _leads(line, tag, places))
            split = (
                next(leading, len(run))
                if 0 < place < len(target.characters)
                else len(run) * (place > 0)
            )
            yield from (*texts[:split], gap, *texts[split:])
    yield target.text[done:]


def _as_in_source(line: TaggedLine, run: list[int], start: int, end: int) -> str:
    """Return these tags with the whitespace that the source has among them, from start to end."""
    gaps = pairwise([start, *(line.tags[number].at for number in run), end])
    spaces = ("".join(line.text[n] for n in range(*gap) if n not in line.added) for gap in gaps)
    texts = [*(line.tags[number].text for number in run), ""]
    return "".join(space + text for space, text in zip(spaces, texts, strict=True))


def _leads(line: TaggedLine, number: int, places: list[int]) -> bool:
    """Whether a tag goes after the space at its place, with the word that follows."""
    tag = line.tags[number]
    if tag.closes is not None and (tag.partner is None or places[tag.partner] != places[number]):
        return not tag.closes
    return line.text[tag.at - 1 : tag.at].isspace()


def _words(
    line: TaggedLine, tagged: str, text: str, order: Iterable[tuple[int, int]]
) -> tuple[list[set[int]], dict[int, list[int]]]:
    """Return the words of `tagged` that hold each word of `text`, and each word of each tag."""
    numbers = [n for n, word in enumerate(space_separated(tagged)) for _ in "".join(word.split())]
    plain, tags, passed = list[int](), dict[int, list[int]](), 0
    for number, place in order:
        start = passed + place - len(plain)
        plain += numbers[passed:start]
        tags[number], passed = [], start
        for piece in line.tags[number].text.split():
            tags[number].append(numbers[passed])
            passed += len(piece)
    plain += numbers[passed:]
    ends = accumulate((len("".join(word.split())) for word in space_separated(text)), initial=0)
    return [set(plain[start:end]) for start, end in pairwise(ends)], tags
