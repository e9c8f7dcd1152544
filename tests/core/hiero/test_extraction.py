"""A grammar against Chiang's definition, applied to every span of tiny random corpora."""

import math
import random
from collections import Counter
from itertools import combinations, product

import pytest

from mtfarm.core.align.links import Links
from mtfarm.core.hiero import training
from mtfarm.core.hiero.grammar import GAPS, X, rules_of
from mtfarm.core.hiero.settings import GrammarSettings
from mtfarm.core.io.host import Host
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.phrase.training import prepare
from mtfarm.core.text.encoded import Encoded


def train(corpus, folder, settings, shard_tokens=10**6):
    source, target, links = zip(*corpus, strict=True)
    sides = Encoded.of(source), Encoded.of(target), Links.of(links)
    count = prepare(*sides, folder / "corpus", settings, marks="M", shard_tokens=shard_tokens)
    shards = [folder / str(n) for n in range(count)]
    for n, shard in enumerate(shards):
        training.count_shard(folder / "corpus", n, shard, Host())
    training.join_shards(folder / "corpus", shards, folder / "table", Host())
    return list(rules_of(PhraseTable.load(folder / "table")))


def spans(words, longest):
    return [range(i, j) for i, j in combinations(range(len(words) + 1), 2) if j - i <= longest]


def cut(words, span, holes, names):
    starts = {hole[0]: name for hole, name in zip(holes, names, strict=False)}
    kept = [n for n in span if n in starts or not any(n in hole for hole in holes)]
    return tuple(starts.get(n, words[n]) for n in kept), [n for n in kept if n not in starts]


def by_definition(source, target, links, longest):
    """Each rule, once for each position of its first word."""
    pairs = [
        (f, e)
        for f, e in product(spans(source, longest), spans(target, longest))
        if any(i in f for i, _ in links) and all((i in f) == (j in e) for i, j in links)
    ]
    ours, theirs = {i for i, _ in links}, {j for _, j in links}
    tight = [(f, e) for f, e in pairs if {f[0], f[-1]} <= ours and {e[0], e[-1]} <= theirs]
    found = set()
    for f, e in pairs:
        inner = [pair for pair in tight if set(pair[0]) <= set(f)]
        apart = [two for two in combinations(inner, 2) if two[0][0].stop < two[1][0].start]
        for holes in [(), *zip(inner), *apart]:
            left, words = cut(source, f, [hole[0] for hole in holes], [X, X])
            right, _ = cut(target, e, [hole[1] for hole in holes], GAPS)
            if len(left) <= 5 and ours & set(words) and left.count("M") == right.count("M"):
                found.add((words[0], left, right))
    return [rule[1:] for rule in found]


@pytest.mark.parametrize("seed", range(8))
def test_rules_and_their_probabilities_equal_the_definition(seed, tmp_path):
    rng, corpus = random.Random(seed), []
    for _ in range(25):
        source, target = (rng.choices(words, k=rng.randint(1, 9)) for words in ("aabcM", "xxyzM"))
        places = [
            i * len(target) // len(source) + rng.choice([0, 0, 0, 1, -1, 3]) for i in range(9)
        ]
        links = {(i, places[i] % len(target)) for i in range(len(source)) if rng.random() < 0.8}
        corpus.append((source, target, sorted(links)))
    longest, least = [4, 10][seed % 2], 1 + seed // 4
    settings = GrammarSettings(longest, 10**6, "none", least)
    counts = Counter(rule for pair in corpus for rule in by_definition(*pair, longest))
    counts = {rule: n for rule, n in counts.items() if n >= least or X not in rule[0]}
    totals = Counter(), Counter()
    for (source, target), n in counts.items():
        totals[0][source] += n
        totals[1][target] += n
    rules = train(corpus, tmp_path / "one", settings)
    assert sorted((rule.source, rule.target) for rule in rules) == sorted(counts)
    for _, source, target, scores, links in rules:
        expected = [counts[source, target] / n for n in (totals[1][target], totals[0][source])]
        assert list(map(math.exp, scores[::2])) == pytest.approx(expected, rel=1e-5)
        gaps = [i for i, symbol in enumerate(source) if symbol == X]
        assert {(i, target.index(GAPS[n])) for n, i in enumerate(gaps)} <= set(links)
    assert sorted(train(corpus, tmp_path / "many", settings, 30)) == sorted(rules)


def test_chiangs_example(tmp_path):
    source = ["yu", "Beihan", "you", "bangjiao"]
    target = ["have", "diplomatic", "relations", "with", "North", "Korea"]
    links = [(0, 3), (1, 4), (1, 5), (2, 0), (3, 1), (3, 2)]
    rules = {str(r): r for r in train([(source, target, links)] * 2, tmp_path, GrammarSettings())}
    rule = rules["[X] ||| yu [X,1] you [X,2] ||| have [X,2] with [X,1]"]
    assert rule.links == ((0, 2), (1, 3), (2, 0), (3, 1))
    # Each of "North" and "Korea" has half of the links of "Beihan".
    lexical = rules["[X] ||| yu Beihan [X,1] ||| [X,1] with North Korea"].scores[1::2]
    assert lexical == pytest.approx([0, math.log(0.25)])
