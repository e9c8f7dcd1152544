"""The E-step of IBM 3 to 5, whose sum over all alignments has no fast form.

From the HMM's links, a search climbs by *moving* one word's link or *swapping* two words' links,
until no such neighbour is likelier. That local optimum and its neighbours stand for all alignments
(Och and Ney 2003), and their posteriors replace the HMM's in the grid of `posteriors.py`.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.fertility import (
    FERTILITIES,
    IBM3,
    Pair,
    Tables,
    Tallies,
    list_placements,
    log_placements,
    log_probability,
    pair_of,
)
from mtfarm.core.align.lanes import LANES, Rows
from mtfarm.core.align.lexicon import FORWARD, ONE, Lexicon
from mtfarm.core.align.posteriors import HMM, Batch, Direction, Parameters, posteriors
from mtfarm.core.align.settings import MAX_CLIMBED
from mtfarm.core.jit.kernels import kernel, step, wide

#: A neighbour is left out if its words and fertilities alone make it this much less likely.
HOPELESS = 1e-3

#: A neighbour with a smaller posterior is not counted for fertilities and placements.
SLIGHT = 0.01


class Climb(NamedTuple):
    """One pass's hill climbing. With a `model` below IBM 3, it only counts the HMM's links."""

    tables: Tables
    model: int
    counted: int  # The model that the tallies are for, or -1.


class Neighbourhood(NamedTuple):
    links: NDArray[np.int32]  # [words] The best alignment so far.
    fertilities: NDArray[np.int32]  # [1 + given words]
    #: [neighbours, 3] Word `j` gets the link `i`, and word `k`, if any, gets the one that `j` had.
    changes: NDArray[np.int32]
    odds: NDArray[np.float64]  # [neighbours] Relative to `links`, which is the first.


@kernel
def climb_group(
    batch: Batch,
    group: int,
    lexicon: Lexicon,
    direction: int,
    found: Direction,
    climb: Climb,
    tallies: Tallies,
) -> None:
    text = batch.text
    for lane in range(LANES):
        number = batch.pairs[group, lane]
        source = text.source[text.source_starts[number] :][: batch.source_lengths[group, lane]]
        target = text.target[text.target_starts[number] :][: batch.target_lengths[group, lane]]
        if not 0 < max(len(source), len(target)) <= MAX_CLIMBED:
            continue
        given, words = (source, target) if direction == FORWARD else (target, source)
        cells = batch.entries[batch.cell_starts[number] :]
        translations = _translations(lexicon, cells, direction, len(given), words)
        pair = pair_of(climb.tables, direction, climb.model, given, words, translations)
        near, size = first_links(found.grid, lane, len(words), len(given)), wide(1)
        if climb.model >= IBM3:
            size = ascend(pair, climb.model, near, float(HOPELESS))
        total = 0.0
        for n in range(size):
            total += near.odds[n]
        if climb.model >= IBM3:
            _write_posteriors(near, size, total, found.grid, lane)
            score = log_probability(pair, climb.model, near.links, near.fertilities)
            for j in range(len(words)):
                found.likelihoods[j, lane] = math.exp((score + math.log(total)) / len(words))
        for n in range(size if climb.counted >= 0 else 0):
            if near.odds[n] >= SLIGHT * total:
                j, i, k = (
                    wide(near.changes[n, 0]),
                    wide(near.changes[n, 1]),
                    wide(near.changes[n, 2]),
                )
                was, amount = _change(near, j, i, k), int(near.odds[n] / total * ONE)
                _tally(pair, climb.counted, given, near, amount, tallies, direction)
                _change(near, j, was, k)


@kernel
def _translations(
    lexicon: Lexicon,
    cells: NDArray[np.uint32],
    direction: int,
    given: int,
    words: NDArray[np.int32],
) -> NDArray[np.float64]:
    table = np.empty((len(words), 1 + given))
    for j, word in enumerate(words):
        forward = direction == FORWARD
        table[j, 0] = lexicon.null_targets[word] if forward else lexicon.null_sources[word]
        for i in range(given):
            cell = i * len(words) + j if forward else j * given + i
            table[j, 1 + i] = lexicon.probabilities[cells[cell], direction]
    return table


@kernel
def first_links(grid: Rows, lane: int, words: int, given: int) -> Neighbourhood:
    """Start from each word's most probable link. NULL takes at most half the words, in order."""
    room = 1 + words * (given + words)
    near = Neighbourhood(
        np.zeros(words, np.int32),
        np.zeros(1 + given, np.int32),
        np.empty((room, 3), np.int32),
        np.empty(room),
    )
    for j in range(words):
        best = 0 if near.fertilities[0] < words // 2 else 1
        for i in range(1, 1 + given):
            if grid[j, i, lane] > grid[j, best, lane]:
                best = i
        near.links[j] = best
        near.fertilities[best] += 1
    _record(near, wide(0), wide(0), wide(near.links[0]), wide(-1), 1.0)
    return near


@step
def ascend(pair: Pair, model: int, near: Neighbourhood, hopeless: float) -> int:
    """Hill-climb to a local optimum, list its neighbours in `near`, and return their number."""
    links, positions = near.links, len(near.fertilities)
    here, improved, size = log_placements(pair, model, links), True, 0
    while improved:
        improved, size = False, _record(near, wide(0), wide(0), wide(links[0]), wide(-1), 1.0)
        for j in range(len(links)):
            for choice in range(positions + j):
                k = max(choice - positions, -1)
                i = choice if k < 0 else wide(links[k])
                if i == links[j]:
                    continue
                odds = _odds_without_placements(pair, near, j, i, k)
                if odds <= hopeless:
                    continue
                was = _change(near, j, i, k)
                there = log_placements(pair, model, links)
                odds *= math.exp(there - here)
                if odds > 1 + 1e-9:
                    here, improved = there, True
                else:
                    _change(near, j, was, k)
                    size = _record(near, size, j, i, k, odds)
    return size


@step
def _odds_without_placements(pair: Pair, near: Neighbourhood, j: int, i: int, k: int) -> float:
    was, t, n = near.links[j], pair.translations, pair.fertilities
    if k >= 0:
        return float(t[j, i] * t[k, was] / (t[j, was] * t[k, i]))
    losing, gaining = near.fertilities[was], near.fertilities[i]
    after = t[j, i] * n[was, losing - 1] * n[i, gaining + 1]
    return float(after / (t[j, was] * n[was, losing] * n[i, gaining]))


@step
def _change(near: Neighbourhood, j: int, i: int, k: int) -> int:
    """Link `j` to `i`, swapping with word `k` if any. Return the old link, for undoing that."""
    was, near.links[j] = wide(near.links[j]), i
    if k >= 0:
        near.links[k] = was
    else:
        near.fertilities[was] -= 1
        near.fertilities[i] += 1
    return was


@step
def _record(near: Neighbourhood, n: int, j: int, i: int, k: int, odds: float) -> int:
    near.changes[n, 0], near.changes[n, 1], near.changes[n, 2], near.odds[n] = j, i, k, odds
    return n + 1


@step
def _write_posteriors(near: Neighbourhood, size: int, total: float, grid: Rows, lane: int) -> None:
    for j in range(len(near.links)):
        for i in range(len(near.fertilities)):
            grid[j, i, lane] = i == near.links[j]
    for n in range(1, size):
        j, i, k = near.changes[n, 0], near.changes[n, 1], near.changes[n, 2]
        was, share = near.links[j], near.odds[n] / total
        grid[j, was, lane] -= share
        grid[j, i, lane] += share
        if k >= 0:
            grid[k, i, lane] -= share
            grid[k, was, lane] += share


@step
def _tally(
    pair: Pair,
    model: int,
    given: NDArray[np.int32],
    near: Neighbourhood,
    amount: int,
    tallies: Tallies,
    direction: int,
) -> None:
    for i, word in enumerate(given):
        tallies.fertilities[direction, word, min(near.fertilities[1 + i], FERTILITIES - 1)] += (
            amount
        )
    tallies.spurious[direction, 0] += amount * near.fertilities[0]
    tallies.spurious[direction, 1] += amount * (len(near.links) - near.fertilities[0])
    events = pair.events
    for n in range(list_placements(pair, model, near.links)):
        tallies.placements[direction, events[n, 0], events[n, 1], events[n, 2]] += amount


def climbed(
    batch: Batch, parameters: Parameters, climb: Climb, tallies: Tallies
) -> Iterator[tuple[int, Direction, Direction]]:
    """Yield each group's posteriors after climbing. It is no kernel, so HMMs do not compile it."""
    for group in range(len(batch.pairs)):
        both = posteriors(batch, group, parameters, HMM)
        for direction, found in enumerate(both):
            climb_group(batch, group, parameters.lexicon, direction, found, climb, tallies)
        yield group, *both
