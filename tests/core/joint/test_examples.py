import random

import numpy as np
import pytest
from toy_text import pairs

from mtfarm.core.align.forced import SETTINGS, link_pairs, train_aligner
from mtfarm.core.align.links import Links
from mtfarm.core.align.training import align
from mtfarm.core.io.host import Host
from mtfarm.core.joint.affiliation import in_corpus
from mtfarm.core.joint.examples import Examples, predicted
from mtfarm.core.neural.language.shortlist import Shortlist
from mtfarm.core.text.encoded import Encoded


def affiliations(links, sources, targets):
    return in_corpus(Links.of([links]), np.array([0, sources]), np.array([0, targets])).tolist()


def test_affiliation_equals_the_rule_spelled_out():
    chance = random.Random(0)
    for _ in range(300):
        sources, targets = chance.randint(1, 7), chance.randint(1, 7)
        links = {(chance.randrange(sources), chance.randrange(targets)) for _ in range(5)}
        linked = {j: sorted(i for i, k in links if k == j) for _, j in links}
        closest = [min(linked, key=lambda k: (abs(k - j), -k)) for j in range(targets)]
        expected = [linked[k][(len(linked[k]) - 1) // 2] for k in closest]
        assert affiliations(links, sources, targets) == expected
    assert affiliations([], 6, 3) == [0, 2, 4]


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        ("forward", ["_ a b: _ _ _ x", "b c _: _ _ x y", "b c _: _ x y z", "c _ _: x y z _"]),
        ("backward", ["b c _: _ _ _ z", "b c _: _ _ z y", "_ a b: _ z y x", "_ _ a: z y x _"]),
        ("lexical", ["_ a b: _ _ _ x", "a b c: _ _ x ", "b c _: _ x  y z"]),
    ],
)
def test_each_variants_contexts(arch, expected):
    source, target = (Encoded.of(map(list, side)) for side in (["c", "", "abc"], ["", "x", "xyz"]))
    links = Links.of([[], [], [(0, 0), (2, 1), (2, 2)]])
    words = predicted(arch, source, target, links)
    shortlists = [Shortlist.of(side, side.words) for side in (source, words)]
    examples = Examples.of(arch, source, words, links, shortlists)
    names = [np.array(["_", "?", *shortlist.counts]) for shortlist in shortlists]
    windows, histories = examples.rows(np.arange(len(examples.words))[-examples.sizes[-1] :])
    rows = zip(names[0][windows[:, 4:7]], names[1][histories], strict=True)
    assert [f"{' '.join(window)}: {' '.join(history)}" for window, history in rows] == expected


def test_a_kept_aligner_links_new_pairs_as_it_linked_its_own():
    def sides(rows):
        return [Encoded.of(map(str.split, side)) for side in zip(*rows, strict=True)]

    rows = pairs(300)
    model, (links, _) = train_aligner(*sides(rows), Host()), align(*sides(rows), SETTINGS, Host())
    new = [*rows[:-9:-1], ("rot xy hund", "red zz dog"), ("", "dog")]
    *known, odd, empty = link_pairs(model, *sides(new), Host())
    assert known == list(links)[:-9:-1]
    assert {(0, 0), (2, 2)} <= set(odd)
    assert empty == []
