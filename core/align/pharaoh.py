"""Files of links in the Pharaoh format, which Moses, fast_align and eflomal share.

A line holds one sentence pair's links, as `i-j`: source first, from 0, separated by spaces. In a
gold file, `i?j` or `ipj` is a link that is possible but not sure.
"""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.links import Links
from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_lines

#: The number of tokens in each source sentence, and in each target sentence.
Lengths = tuple[NDArray[np.int64], NDArray[np.int64]]

_CHUNK = 10_000
_POSITION = "[0-9]{1,6}"
_LINE = re.compile(rf"\s*+(?>(?:{_POSITION}-{_POSITION}(?:\s++|$))*)")
_GOLD_LINE = re.compile(_LINE.pattern.replace("}-", "}[-?p]"))
_POSSIBLE = re.compile(rf"(?<!\S){_POSITION}[?p]{_POSITION}")
_NO_SIGNS = str.maketrans("-?p", "   ")


def link_lines(links: Links) -> Iterator[str]:
    for first in range(0, len(links), _CHUNK):
        part = links[first : first + _CHUNK]
        distinct, numbers = np.unique(
            part.source.astype(np.int64) << 32 | part.target, return_inverse=True
        )
        names = [f"{key >> 32}-{key & 0xFFFFFFFF}" for key in distinct.tolist()]
        words = np.array(names, object)[numbers].tolist()
        yield from (" ".join(words[start:end]) for start, end in pairwise(part.starts.tolist()))


def read_links(path: str | os.PathLike[str], encoding: str | None = None) -> Links:
    return parse_links(read_lines(path, encoding), str(path))


def parse_links(lines: Iterable[str], name: str) -> Links:
    """Parse lines in the Pharaoh format. Errors refer to them as `name`."""
    checked = _checked(lines, _LINE, name)
    return Links.concatenate(map(_parse, iter(lambda: list(islice(checked, _CHUNK)), [])))


def parse_gold(lines: Iterable[str], name: str) -> tuple[Links, Links]:
    """The sure links, and the possible ones, which include them."""
    checked = list(_checked(lines, _GOLD_LINE, name))
    return _parse([_POSSIBLE.sub("", line) for line in checked]), _parse(checked)


def check_links(links: Links, lengths: Lengths, name: str) -> None:
    """Refuse links that are not those of a corpus with these lengths."""
    source, target = lengths
    if len(links) != len(source):
        raise InputError(
            f"{name} has {len(links):,} lines and the corpus has {len(source):,} pairs. "
            "It needs one line for each pair, blank where there are no links."
        )
    for first in range(0, len(links), _CHUNK):
        part = links[first : first + _CHUNK]
        pairs = first + np.repeat(np.arange(len(part)), np.diff(part.starts))
        outside = (part.source >= source[pairs]) | (part.target >= target[pairs])
        if outside.any():
            k = outside.argmax()
            raise InputError(
                f"{name}, line {pairs[k] + 1:,}: the link {part.source[k]}-{part.target[k]} is "
                f"outside a pair of {source[pairs[k]]:,} source and {target[pairs[k]]:,} target "
                f"tokens. {_remedy(part, source[pairs], target[pairs])}"
            )


def _remedy(links: Links, source: NDArray[np.int64], target: NDArray[np.int64]) -> str:
    """Suggest why links are out of range, given the lengths of each link's sentences."""
    i, j = links.source, links.target
    if ((j < source) & (i < target)).all():
        return "The links would fit the other way round: put the source position first."
    if ((i > 0) & (i <= source) & (j > 0) & (j <= target)).all():
        return "The positions seem to count from 1: count them from 0."
    return "Links must count the corpus's tokens. If it is tokenized, add it with tokenized=True."


def _checked(lines: Iterable[str], pattern: re.Pattern[str], name: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if not pattern.fullmatch(line):
            word = next(word for word in line.split() if not pattern.fullmatch(word))
            raise InputError(
                f"{name}, line {number:,}: {word[:40]!r} is not a link. Write links as in "
                "'0-0 1-2', with the source position first, counted from 0."
            )
        yield line


def _parse(lines: list[str]) -> Links:
    """Parse checked lines. A key of three 20-bit fields sorts the links and drops repeats."""
    counts = [len(line.split()) for line in lines]
    positions = np.array(" ".join(lines).translate(_NO_SIGNS).split(), np.int64)
    pairs = np.repeat(np.arange(len(lines)), counts)
    keys = np.sort(pairs << 40 | positions[::2] << 20 | positions[1::2])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    source, target = ((keys >> shift & 0xFFFFF).astype(np.int32) for shift in (20, 0))
    return Links(source, target, np.searchsorted(keys >> 40, np.arange(len(lines) + 1)))
