"""Selecting the lines of a pool that serve a text. A new method is a function and a line here."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.select.cross_entropy import cross_entropy
from mtfarm.core.select.features import coverage
from mtfarm.core.select.greedy import fda5, infrequent
from mtfarm.core.select.pool import SPARE, Pool
from mtfarm.core.select.settings import RandomSettings
from mtfarm.core.text import casing
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.interning import intern_lines, rewrite
from mtfarm.core.text.languages import spaces_words
from mtfarm.core.text.sampling import Numbers, shuffled, take
from mtfarm.core.text.token_ids import encode_sentences
from mtfarm.core.text.tokenizer import JOINER, SPACE, Tokenizer


def _random(pool: Pool, like: Encoded, settings: RandomSettings) -> Numbers:
    return pool.fill(shuffled(pool.candidates, settings.seed))


#: Each of `settings.METHODS`. They give line numbers in the order of their choice.
METHODS: dict[str, Callable[[Pool, Encoded, Any], Numbers]] = {
    "fda5": fda5,
    "infrequent": infrequent,
    "cross-entropy": cross_entropy,
    "random": _random,
}


def select(
    source: Iterable[str],
    target: Iterable[str] | None,
    like: Iterable[str] | None,
    known: Iterable[str],
    words: Tokenizer,
    method: str,
    settings: object,
    budget: int | None,
    host: Host,
) -> tuple[Numbers, dict[str, Any]]:
    """Return the selected line numbers, sorted, and stats. No pair with a blank side is chosen."""
    wanted = tokens_of(like or (), words)
    if like is not None and not len(wanted.ids):
        raise InputError("like has no words. Give it the text that the selection is for.")
    text, sizes = _read(source, target, words)
    pool = Pool(text, sizes, budget, tokens_of(known, words), host)
    host.progress(1, 3, "selecting")
    chosen = np.sort(METHODS[method](pool, wanted, settings)) if sizes.any() else pool.candidates
    if not len(chosen):
        small = f"words={budget:,} is less than any line has, or " if budget else ""
        beyond = ", beyond what known has" if len(pool.known.ids) else ""
        raise InputError(
            f"Nothing was selected: {small}the pool has no line that serves like{beyond}."
        )
    warnings = _shortfall(pool, chosen, method)
    stats: dict[str, Any] = {"method": method, "pool_lines": len(text), "warnings": warnings}
    if like is not None:
        stats |= coverage(wanted, take(text, chosen))
        if stats["unknown_share"] > 0.7:
            warnings.append(
                f"It lacks most of the words of like. Is that text really in {words.lang}?"
            )
    return chosen, stats


def _shortfall(pool: Pool, chosen: Numbers, method: str) -> list[str]:
    """A warning, if the method stopped while more lines would have fitted the budget."""
    found, budget = pool.sizes[chosen].sum(), pool.budget
    others = pool.sizes[np.setdiff1d(pool.candidates, chosen, assume_unique=True)]
    if not budget or found >= (1 - SPARE) * budget or not (found + others <= budget).any():
        return []
    remedy = " Raise threshold=." if method == "infrequent" else ""
    return [
        f"It has {found:,} of the {budget:,} words asked for, because no other line has an "
        f"n-gram of like that is still wanted.{remedy}"
    ]


def tokens_of(lines: Iterable[str], words: Tokenizer) -> Encoded:
    """A sentence for each line. Raw text is divided into tokens, without capitals or joiners."""

    def tokens(word: str) -> list[str]:
        pieces = words.divide(casing.lower(word, words.lang))
        return [piece.strip(JOINER) for piece in pieces if piece != SPACE]

    if words.tokenized:
        return encode_sentences(lines, words)
    return rewrite(intern_lines(map(words.spaced, lines)), tokens)


def _read(
    source: Iterable[str], target: Iterable[str] | None, words: Tokenizer
) -> tuple[Encoded, Numbers]:
    """Tokenize the pool, and count each line's words: tokens, in a script without spaces."""
    counts = array("q")

    def counted() -> Iterator[str]:
        for line, other in zip(source, target or repeat("text"), strict=False):
            counts.append(len(line.split()) if other.strip() else 0)
            yield line

    text, sizes = tokens_of(counted(), words), np.array(counts, np.int64)
    lengths = np.diff(text.starts)
    spaced = words.tokenized or spaces_words(words.lang)
    return text, np.where((sizes > 0) & (lengths > 0), sizes if spaced else lengths, 0)
