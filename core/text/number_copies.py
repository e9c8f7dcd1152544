"""Finding in a translation the copies of its source's figures."""

from collections.abc import Iterator

import regex

from mtfarm.core.text.number_words import Lead
from mtfarm.core.text.numerals import Figure, find_figures, shape_of
from mtfarm.core.text.quantities import Reading


def copies(readings: list[Reading], target: str) -> Iterator[tuple[Reading, Figure]]:
    """Pair each figure in the target's `prose` with the source's figure that has its digits."""
    sources: dict[tuple[str, int], list[Reading]] = {}
    for reading in readings:
        sources.setdefault(shape_of(reading.figure.text), []).append(reading)
    targets: dict[tuple[str, int], list[Figure]] = {}
    for figure in find_figures(target, lambda text: shape_of(text) in sources):
        targets.setdefault(shape_of(figure.text), []).append(figure)
    for shape, figures in targets.items():
        yield from _paired(sources.get(shape, []), figures)


def _paired(readings: list[Reading], figures: list[Figure]) -> Iterator[tuple[Reading, Figure]]:
    """Pair figures that all have the same digits: by a neighbouring word, or else in order."""
    for neighbour in _word_before, _word_after:
        if _are_alike(readings):
            break
        owners: dict[str, list[Reading]] = {}
        for reading in readings:
            owners.setdefault(neighbour(reading.figure), []).append(reading)
        sure = {word: own[0] for word, own in owners.items() if word and _are_alike(own)}
        yield from ((sure[word], own) for own in figures if (word := neighbour(own)) in sure)
        taken = sure.keys() & map(neighbour, figures)
        readings = [own for own in readings if neighbour(own.figure) not in taken]
        figures = [own for own in figures if neighbour(own) not in taken]
    if _are_alike(readings):
        yield from ((readings[0], figure) for figure in figures)
    elif len(readings) == len(figures):
        yield from zip(readings, figures, strict=True)


def _are_alike(readings: list[Reading]) -> bool:
    return len({(reading.role, reading.numeral) for reading in readings}) == 1


def _word_before(figure: Figure) -> str:
    """Return the name or the currency sign before a figure. Another word may be a false friend."""
    lead = Lead.of(figure.before)
    return lead.word if lead.word[:1].isupper() else "".join(regex.findall(r"\p{Sc}", lead.link))


def _word_after(figure: Figure) -> str:
    match = regex.match(r" ?(\p{L}+|[\p{Sc}%°])", figure.after)
    return match[1] if match else ""
