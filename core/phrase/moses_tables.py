"""Reading Moses's text phrase tables and reordering tables.

A line is `source ||| target ||| probabilities`. In a phrase table, links and more fields may
follow, of which only the links are used. Moses's escapes, such as `&apos;`, stay as they are.
"""

import math
import re
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from mtfarm.core.errors import InputError
from mtfarm.core.lm.arpa_words import ESCAPE, unspell
from mtfarm.core.phrase.building import MAX_LENGTH, build_table
from mtfarm.core.phrase.table import LOWEST_SCORE, Entry, PhraseTable
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.whitespace import space_separated

_Parsed = TypeVar("_Parsed")
_Phrase = tuple[str, ...]

_BATCH = 256
_LINK = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_NONTERMINAL = re.compile(r"(?<![^ \t])\[[^ \t]*\](?![^ \t])")


def import_tables(
    phrase_table: Path,
    reordering_table: Path | None,
    folder: Path,
    *,
    scores: int | None = None,
    max_phrase_length: int = MAX_LENGTH,
    encoding: str | None = None,
) -> PhraseTable:
    """Convert Moses's tables, in any order of lines, to a table in `folder`.

    Each entry must have `scores` probabilities, or by default as many as the first. Those with
    over `max_phrase_length` source words are left out, since Moses would never look them up.
    """
    entries = read_entries(phrase_table, reordering_table, scores, encoding)
    return build_table((e for e in entries if len(e.source) <= max_phrase_length), folder)


def read_entries(
    phrase_table: Path,
    reordering_table: Path | None = None,
    scores: int | None = None,
    encoding: str | None = None,
) -> Iterator[Entry]:
    """Stream a phrase table's entries, each with its reordering scores if it has any."""

    def parse(source: _Phrase, target: _Phrase, fields: list[str]) -> Entry:
        nonlocal scores
        logs = _logarithms(fields[0], scores)
        scores = len(logs)
        links, last_source, last_target = _links(fields[1] if len(fields) > 1 else "")
        if last_source >= len(source) or last_target >= len(target):
            raise InputError(f"the links {fields[1].strip()!r:.60} point outside the phrases")
        return Entry(source, target, logs, links, ())

    entries = _parse_lines(phrase_table, encoding, parse)
    if reordering_table is None:
        return entries
    return _with_reordering(entries, reordering_table, encoding)


def _with_reordering(entries: Iterator[Entry], path: Path, encoding: str | None) -> Iterator[Entry]:
    """Add the reordering scores. Pairs are matched by hash, which takes 12 bytes for each line."""
    rows: list[tuple[float, ...]] = [()]
    row_numbers: dict[str, int] = {}

    def parse(source: _Phrase, target: _Phrase, fields: list[str]) -> tuple[int, int]:
        if fields[0] not in row_numbers:
            row_numbers[fields[0]] = len(rows)
            rows.append(_logarithms(fields[0], 6))
        return hash((source, target)), row_numbers[fields[0]]

    hashes, numbers = array("q"), array("i")
    for key, number in _parse_lines(path, encoding, parse):
        hashes.append(key)
        numbers.append(number)
    order = np.argsort(hashes, kind="stable")
    keys, found_rows = np.asarray(hashes)[order], np.asarray(numbers)[order]
    del hashes, numbers, order

    matched = False
    while batch := list(islice(entries, _BATCH)):
        wanted = np.array([hash(entry[:2]) for entry in batch])
        places = np.searchsorted(keys, wanted, "right") - 1  # A repeated pair's last line wins.
        found = np.where(keys[places] == wanted, found_rows[places], 0).tolist()
        matched = matched or any(found)
        for entry, number in zip(batch, found, strict=True):
            yield Entry(*entry[:4], rows[number])
    if not matched:
        raise InputError(f"{path} has none of the phrase table's pairs. Give the two of one model.")


def _parse_lines(
    path: Path, encoding: str | None, parse: Callable[[_Phrase, _Phrase, list[str]], _Parsed]
) -> Iterator[_Parsed]:
    """Call `parse` on each line's source, target and other fields, and say where it fails."""
    empty = True
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            source, target, fields = _split(line)
            if source:  # Moses skips the others too.
                yield parse(source, target, fields)
                empty = False
        except InputError as error:
            raise InputError(f"{path}, line {number:,}: {error}.") from None
    if empty:
        raise InputError(f"{path} has no phrase pairs. Give one of Moses's text tables.")


def _split(line: str) -> tuple[_Phrase, _Phrase, list[str]]:
    fields = line.split("|||", 4)
    if len(fields) < 3:
        raise InputError(f"expected 'source ||| target ||| probabilities', not {line!r:.60}")
    if "[" in line and (found := _NONTERMINAL.search(f"{fields[0]} {fields[1]}")):
        raise InputError(
            f"Moses reads {found[0]!r:.40} as a nonterminal, and only phrase-based tables can be "
            "imported. If it is a word, write its brackets as &#91; and &#93;"
        )
    source, target = tuple(space_separated(fields[0])), tuple(space_separated(fields[1]))
    if len(source) > MAX_LENGTH or len(target) > MAX_LENGTH:
        raise InputError(f"a phrase is longer than the limit of {MAX_LENGTH} words. Remove it")
    if ESCAPE in line:  # The language model's words are read in the same way.
        target = tuple(map(unspell, target))
    return source, target, fields[2:]


def _logarithms(field: str, expected: int | None) -> tuple[float, ...]:
    logs = tuple(map(_logarithm, field.split()))
    if not logs or len(logs) != (expected or len(logs)):
        raise InputError(f"expected {expected or 'some'} probabilities, and found {len(logs)}")
    return logs


@lru_cache(maxsize=1 << 12)
def _logarithm(text: str) -> float:
    try:
        probability = float(text)
    except ValueError:
        probability = math.nan
    if not 0 <= probability < math.inf:
        raise InputError(
            f"{text!r:.40} is not a probability. Scores are numbers from 0 up, not logarithms"
        )
    return max(math.log(probability), LOWEST_SCORE) if probability else LOWEST_SCORE


@lru_cache(maxsize=1 << 16)
def _links(field: str) -> tuple[tuple[tuple[int, int], ...], int, int]:
    """The sorted links, and their highest source and target positions."""
    links = set()
    for text in field.split():
        if not (found := _LINK.fullmatch(text)):
            raise InputError(f"expected links such as 0-1 after the scores, not {text!r:.40}")
        links.add((int(found[1]), int(found[2])))
    last_source, last_target = map(max, zip((-1, -1), *links, strict=True))
    return tuple(sorted(links)), last_source, last_target
