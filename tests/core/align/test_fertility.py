"""IBM 3 to 5 against the paper's generative story, told in full for tiny sentences."""

import math
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest

from mtfarm.core.align import fertility, hill_climbing
from mtfarm.core.align.classes import word_classes
from mtfarm.core.align.fertility import FURTHER, IBM3, IBM4, IBM5, NO_CLASS
from mtfarm.core.align.lanes import LANES
from mtfarm.core.align.settings import MAX_CLIMBED
from mtfarm.core.text.encoded import Encoded

MODELS = [IBM3, IBM4, IBM5]


class World:
    """Random parameters over three given words and two generated ones."""

    def __init__(self, seed, most=fertility.FERTILITIES):
        rng = np.random.default_rng(seed)
        self.t = rng.dirichlet([2, 2], 4)  # The last row is NULL's.
        self.n = np.zeros((3, fertility.FERTILITIES))
        self.n[:, :most] = rng.dirichlet([2] * most, 3)
        self.d = rng.uniform(0.1, 1, fertility.Tallies.zeros(None).placements.shape[1:])
        self.classes, self.p1 = rng.integers(0, 2, (2, 3), dtype=np.int32), 0.2
        sums = np.pad(self.d.cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
        self.tables = fertility.Tables(self.classes, self.n[None], np.array([self.p1]), sums[None])

    def pair(self, model, given, words):
        t = np.ascontiguousarray(self.t[[3, *given]][:, list(words)].T)
        return fertility.pair_of(self.tables, 0, model, *map(np.int32, (given, words)), t)

    def ours(self, model, given, words, links):
        counts = np.bincount(links, minlength=1 + len(given)).astype(np.int32)
        pair = self.pair(model, given, words)
        return math.exp(fertility.log_probability(pair, model, np.int32(links), counts))

    def story(self, model, given, words):
        """The probability of each alignment, summed over all orders in which places are drawn."""
        m, found = len(words), Counter()
        for phi in product(range(m + 1), repeat=len(given)):
            if not 0 <= (nulls := m - sum(phi)) <= sum(phi):
                continue
            start = math.comb(sum(phi), nulls) * self.p1**nulls * (1 - self.p1) ** (m - 2 * nulls)
            start *= math.prod(self.n[e, k] for e, k in zip(given, phi, strict=True))
            start /= math.factorial(nulls) if model == IBM5 else m**nulls
            owners = [i for i, k in enumerate(phi, 1) for _ in range(k)] + [0] * nulls
            for places in permutations(range(m)):
                links = tuple(owners[places.index(j)] for j in range(m))
                t = math.prod(self.t[[3, *given][i], f] for i, f in zip(links, words, strict=True))
                found[links] += start * t * self.placing(model, given, words, phi, places)
        return found

    def placing(self, model, given, words, phi, places):
        m, p, vacant, places = len(words), 1.0, set(range(len(words))), list(places)
        centre, before = -1, NO_CLASS
        for i, count in enumerate(phi):
            own = [places.pop(0) for _ in range(count)]
            for k, j in enumerate(own):
                last, kind = own[k - 1] if k else centre, self.classes[1, words[j]]
                row = self.d[FURTHER if k else before if model == IBM4 else NO_CLASS, kind]
                if model == IBM3:
                    row, middle = self.d[NO_CLASS, 0], math.floor((i + 0.5) * m / len(given))
                    distance, choices = j - middle, [q - middle for q in range(m)]
                elif model == IBM4:
                    distance = j - last
                    choices = range(1 if k else -MAX_CLIMBED, MAX_CLIMBED + 1)
                else:
                    free = [q for q in sorted(vacant) if not k or q > last]
                    free = free[: max(len(free) - (count - 1 - k), 0)]
                    rank = {q: sum(v <= q for v in vacant) for q in [*vacant, last]}
                    distance, choices = rank[j] - rank[last], [rank[q] - rank[last] for q in free]
                if distance not in choices:
                    return 0.0
                p *= row[MAX_CLIMBED + distance] / sum(row[MAX_CLIMBED + c] for c in choices)
                vacant.remove(j)
            if own:
                centre, before = math.ceil(sum(own) / count), self.classes[0, given[i]]
        return p


@pytest.mark.parametrize("model", MODELS)
def test_every_alignment_has_the_probability_of_the_story(model):
    for seed, (given, words) in enumerate([([0, 1, 2], [0, 1, 1, 0]), ([2, 0], [1, 0, 0, 1, 1])]):
        story = (world := World(seed)).story(model, given, words)
        for links in product(range(1 + len(given)), repeat=len(words)):
            assert world.ours(model, given, words, links) == pytest.approx(story[links], 1e-9, 0)


def test_only_ibm_5_wastes_no_probability():
    """With fertilities of up to 2, one word gives at most 4, and two with up to 1 each as many."""
    for given, most in [([1], 3), ([0, 2], 2)]:
        world = World(1, most)
        totals = [
            world.n[given, 0].prod()
            + sum(
                world.ours(model, given, words, links)
                for m in range(1, 5)
                for words in product(range(2), repeat=m)
                for links in product(range(1 + len(given)), repeat=m)
            )
            for model in MODELS
        ]
        assert totals[2] == pytest.approx(1) and max(totals[:2]) < 0.99


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(4))
def test_the_climb_ends_on_a_summit_and_weighs_all_its_neighbours(model, seed):
    world, given, words = World(seed), [0, 1, 2], [0, 1, 1, 0]
    story, grid = (
        world.story(model, given, words),
        np.random.default_rng(seed).random((4, 4, LANES)),
    )
    near = hill_climbing.first_links(grid := grid.astype(np.float32), 0, 4, 3)
    size = hill_climbing.ascend(world.pair(model, given, words), model, near, 0.0)
    top = tuple(near.links.tolist())

    def is_near(links):
        changed = sum(a != b for a, b in zip(links, top, strict=True))
        return changed <= 1 or (changed == 2 and sorted(links) == sorted(top))

    around = {links: p for links, p in story.items() if p and is_near(links)}
    assert story[top] == pytest.approx(max(around.values())) and size == len(around)
    hill_climbing._write_posteriors(near, size, near.odds[:size].sum(), grid, 0)
    for j, i in product(range(4), repeat=2):
        share = sum(p for links, p in around.items() if links[j] == i) / sum(around.values())
        assert grid[j, i, 0] == pytest.approx(share, abs=1e-5)


def test_classes_find_the_parts_of_speech():
    parts = [["the", "a", "my"], ["dog", "cat", "man", "cow"], ["runs", "eats"]]
    text = Encoded.of(product(*parts))
    classes = dict(zip(text.words, word_classes(text, 3), strict=True))
    assert sorted(tuple({classes[word] for word in part}) for part in parts) == [(0,), (1,), (2,)]
