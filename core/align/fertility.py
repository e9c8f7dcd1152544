"""IBM models 3, 4 and 5 (Brown et al. 1993): the probability of one alignment, and the M-step.

Each given word draws a *fertility* φ, and then that many words. After each of those, NULL adds one
with the probability `spurious`. The models differ in how they place the words:

- IBM 3 places each word by its distance from the diagonal. The paper has a table of positions for
  each pair of lengths, of which most entries would never be seen.
- IBM 4 places a given word's first word after the centre of the previous one's, by the classes of
  that given word and of this word. Each further word is placed after the one before.
- IBM 5 counts those distances in vacant positions, and so wastes no probability.

As in Och and Ney (2003), IBM 3 and 4 also place NULL's words anywhere, or EM would give NULL ever
more of them. `links[j]` is the position that generates word `j`: from 1, or 0 for NULL.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.align.classes import CLASSES, word_classes
from mtfarm.core.align.lexicon import ONE
from mtfarm.core.align.settings import MAX_CLIMBED, MODELS
from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.text.encoded import Encoded

IBM3, IBM4, IBM5 = map(MODELS.index, ("ibm3", "ibm4", "ibm5"))

#: The number of fertility bins. The last is "this or more", with a geometric tail.
FERTILITIES = 10

#: What a placement is conditioned on, beside its word's class: a given word's class, or these.
NO_CLASS, FURTHER = CLASSES, CLASSES + 1

#: A distance `d` has the column `MAX_CLIMBED + d`.
DISTANCES = 2 * MAX_CLIMBED + 1

#: The weight, in counts, of the pooled distribution that smooths each word's or each class's.
FERTILITY_PRIOR, PLACEMENT_PRIOR = 10.0, 50.0


class Tables(NamedTuple):
    """The parameters of IBM 3 to 5. Axis 0 is the direction, and `words` are the given side's."""

    classes: NDArray[np.int32]  # [2, words]
    fertilities: NDArray[np.float64]  # [2, words, FERTILITIES]
    spurious: NDArray[np.float64]  # [2]
    placements: NDArray[np.float64]  # [2, CLASSES + 2, CLASSES, 1 + DISTANCES] Running sums.


class Tallies(NamedTuple):
    """Expected counts, in units of `1 / ONE`."""

    fertilities: NDArray[np.int64]  # [2, words, FERTILITIES]
    spurious: NDArray[np.int64]  # [2, 2] NULL's words, and the others.
    placements: NDArray[np.int64]  # [2, CLASSES + 2, CLASSES, DISTANCES]

    @classmethod
    def zeros(cls, tables: Tables | None) -> Self:
        directions, words = tables.classes.shape if tables else (0, 0)
        shapes = (words, FERTILITIES), (2,), (CLASSES + 2, CLASSES, DISTANCES)
        return cls(*(np.zeros((directions, *shape), np.int64) for shape in shapes))


class Pair(NamedTuple):
    """A sentence pair in one direction, with the model's parameters for its words."""

    translations: NDArray[np.float64]  # [words, 1 + given words]
    fertilities: NDArray[np.float64]  # [1 + given words, 1 + words] The factor of each φ.
    given_classes: NDArray[np.int32]  # [1 + given words]
    classes: NDArray[np.int32]  # [words]
    placements: NDArray[np.float64]
    #: [words, 5] Each placement: its condition, class and distance, and the least and most allowed.
    events: NDArray[np.int32]
    scratch: NDArray[np.int32]


def first_tables(source: Encoded, target: Encoded, with_classes: bool) -> Tables:
    """Return uniform tables with the word classes, for use until the HMM's links are counted."""
    classes = np.zeros((2, max(len(source.words), len(target.words))), np.int32)
    for row, text in zip(classes, (source, target) if with_classes else (), strict=False):
        row[: len(text.words)] = word_classes(text)
    blank = Tables(classes, np.empty(0), np.empty(0), np.empty(0))
    return estimate(classes, Tallies.zeros(blank))


def estimate(classes: NDArray[np.int32], tallies: Tallies) -> Tables:
    """Relative frequencies, each smoothed towards those of all words or classes."""
    fertilities, spurious, placements = (tally / ONE for tally in tallies)
    firsts, further = placements[:, :FURTHER], placements[:, FURTHER:]
    shares = [_smoothed(part, (1, 2), PLACEMENT_PRIOR) for part in (firsts, further)]
    return Tables(
        classes,
        _smoothed(fertilities, (1,), FERTILITY_PRIOR),
        np.clip((spurious[:, 0] + 0.1) / (spurious[:, 1] + 1), 1e-4, 0.9),
        np.pad(np.concatenate(shares, axis=1).cumsum(axis=3), [(0, 0)] * 3 + [(1, 0)]),
    )


def _smoothed(
    counts: NDArray[np.float64], pooled: tuple[int, ...], prior: float
) -> NDArray[np.float64]:
    usual = counts.sum(axis=pooled, keepdims=True) + 1e-3
    usual += 1e-6 * usual.sum(axis=-1, keepdims=True)
    counts = counts + prior * usual / usual.sum(axis=-1, keepdims=True)
    shares: NDArray[np.float64] = counts / counts.sum(axis=-1, keepdims=True)
    return shares


@kernel
def pair_of(
    tables: Tables,
    direction: int,
    model: int,
    given: NDArray[np.int32],
    words: NDArray[np.int32],
    translations: NDArray[np.float64],
) -> Pair:
    size, spurious = len(words), tables.spurious[direction]
    factors = np.empty((1 + len(given), 1 + size))
    given_classes, classes = np.empty(1 + len(given), np.int32), np.empty(size, np.int32)
    factors[0, 0], given_classes[0] = (1 - spurious) ** size, NO_CLASS
    for n in range(size):  # The binomial's terms, each from the last.
        ways = max(size - 2 * n, 0) * (size - 2 * n - 1) / (size - n)
        ways /= n + 1 if model == IBM5 else size
        factors[0, n + 1] = factors[0, n] * ways * spurious / (1 - spurious) ** 2
        classes[n] = tables.classes[1 - direction, words[n]]
    for i in range(1, 1 + len(given)):
        given_classes[i], scale = tables.classes[direction, given[i - 1]], 1.0
        for n in range(1 + size):
            scale *= (max(n, 1) if model == IBM3 else 1) * (0.5 if n >= FERTILITIES - 1 else 1)
            last = min(n, FERTILITIES - 1)
            factors[i, n] = scale * tables.fertilities[direction, given[i - 1], last]
    events, scratch = np.empty((size, 5), np.int32), np.empty((4, 1 + MAX_CLIMBED), np.int32)
    placements = tables.placements[direction]
    return Pair(translations, factors, given_classes, classes, placements, events, scratch)


@step
def log_probability(
    pair: Pair, model: int, links: NDArray[np.int32], fertilities: NDArray[np.int32]
) -> float:
    """Return log p(words, links | the given sentence)."""
    total = log_placements(pair, model, links)
    for j in range(len(links)):
        total += math.log(pair.translations[j, links[j]])
    for i in range(len(fertilities)):
        total += math.log(pair.fertilities[i, fertilities[i]])
    return total


@step
def log_placements(pair: Pair, model: int, links: NDArray[np.int32]) -> float:
    total, chosen, allowed, events, sums = 0.0, 1.0, 1.0, pair.events, pair.placements
    for n in range(list_placements(pair, model, links)):
        condition, kind = np.uint32(events[n, 0]), np.uint32(events[n, 1])
        at, low, high = np.uint32(events[n, 2]), np.uint32(events[n, 3]), np.uint32(events[n, 4])
        chosen *= sums[condition, kind, at + 1] - sums[condition, kind, at]
        allowed *= sums[condition, kind, high + 1] - sums[condition, kind, low]
        if chosen < 1e-250:
            total, chosen, allowed = total + math.log(chosen / allowed), 1.0, 1.0
    return total + math.log(chosen / allowed)


@step
def list_placements(pair: Pair, model: int, links: NDArray[np.int32]) -> int:
    """Write the placement of each linked word to `pair.events`, and return their number."""
    size, given, n = len(links), len(pair.given_classes) - 1, wide(0)
    if model == IBM3:
        for j in range(size):
            if links[j]:
                diagonal = (2 * links[j] - 1) * size // (2 * given)
                n = _note(
                    pair, n, wide(NO_CLASS), wide(0), j - diagonal, -diagonal, size - 1 - diagonal
                )
        return n
    heads, fertilities, following = pair.scratch[0], pair.scratch[1], pair.scratch[2]
    vacant = pair.scratch[3]  # At 1 + j, the vacancies up to j.
    for i in range(1 + given):
        heads[i], fertilities[i] = -1, 0
    vacant[0] = 0
    for j in range(size - 1, -1, -1):
        following[j], heads[links[j]], vacant[1 + j] = heads[links[j]], j, 1 + j
        fertilities[links[j]] += 1
    centre, before = -1, wide(NO_CLASS)
    for i in range(1, 1 + given):
        j, last, total = wide(heads[i]), centre, 0
        for k in range(fertilities[i]):
            condition, kind = FURTHER if k else before, wide(pair.classes[j])
            if model == IBM4:
                n = _note(
                    pair, n, condition, kind, j - last, 1 if k else -MAX_CLIMBED, wide(MAX_CLIMBED)
                )
            else:
                start, room = vacant[1 + last], vacant[size] - (fertilities[i] - 1 - k)
                n = _note(
                    pair,
                    n,
                    condition,
                    kind,
                    vacant[1 + j] - start,
                    1 if k else 1 - start,
                    room - start,
                )
                for later in range(1 + j, 1 + size):
                    vacant[later] -= 1
            total, last, j = total + j, j, wide(following[j])
        if fertilities[i]:
            centre = total if fertilities[i] == 1 else math.ceil(total / fertilities[i])
            before = pair.given_classes[i] if model == IBM4 else NO_CLASS
    return n


@step
def _note(pair: Pair, n: int, condition: int, kind: int, distance: int, low: int, high: int) -> int:
    event = pair.events[np.uint32(n)]
    event[0], event[1], event[2] = condition, kind, MAX_CLIMBED + distance
    event[3], event[4] = MAX_CLIMBED + low, MAX_CLIMBED + high
    return n + 1
