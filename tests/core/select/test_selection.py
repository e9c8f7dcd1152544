import math
import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.select import greedy, selection
from mtfarm.core.select.pool import Pool
from mtfarm.core.select.settings import METHODS
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.tokenizer import Tokenizer

TOKENIZED = Tokenizer("en", tokenized=True)


def select(
    pool, like, method="fda5", budget=None, *, target=None, known=(), words=TOKENIZED, **settings
):
    numbers, stats = selection.select(
        pool, target, like, known, words, method, METHODS[method](**settings), budget, Host()
    )
    return numbers.tolist(), stats


def ranking(pool, like, method, budget, known=(), **settings):
    """The lines in the order of their choice."""
    pool, like, known = (Encoded.of(map(str.split, text)) for text in (pool, like, known))
    given = Pool(pool, np.diff(pool.starts), budget, known, Host())
    return selection.METHODS[method](given, like, METHODS[method](**settings)).tolist()


def ngrams(lines, order):
    return Counter(
        tuple(words[start:end])
        for words in map(str.split, lines)
        for start in range(len(words))
        for end in range(start + 1, min(start + order, len(words)) + 1)
    )


def naive(pool, like, order, value, s, budget, seen):
    """Scores every sentence before each choice."""
    wanted, chosen, left = ngrams(like, order), [], [n for n, line in enumerate(pool) if line]
    features, spare = [ngrams([line], order) for line in pool], budget / 100
    while left:
        scores = [
            sum(value(w, seen[w]) for w in features[n] if w in wanted) / len(pool[n].split()) ** s
            for n in left
        ]
        best = left.pop(scores.index(max(scores)))
        size = len(pool[best].split())
        if max(scores) <= 0 or (size > budget and budget <= spare):
            break
        if size > budget:
            continue
        budget -= size
        chosen.append(best)
        seen += features[best]
    return chosen


def random_lines(rng, count, words):
    return [
        " ".join(rng.choices("abcdefghijklmnop"[:words], k=rng.randint(0, 9))) for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(25))
def test_fda5_equals_the_naive_algorithm(seed, monkeypatch):
    monkeypatch.setattr(greedy, "ENTRANTS", 1 + seed**2)
    rng = random.Random(seed)
    pool, like = random_lines(rng, 60, 12) * 2, [*random_lines(rng, 5, 8), "a z"]
    order, budget = rng.randint(1, 5), rng.choice([40, 200, 10_000])
    i, ell, d, c, s = (
        rng.choice(v) for v in [(0, 1, 2), (-1, 0, 1), (0, 0.5, 1), (0, 1, 2), (0, 1, 2)]
    )
    counts, size = ngrams(pool, order), len(" ".join(pool).split())

    def value(w, seen):
        return math.log(size / counts[w]) ** i * len(w) ** ell * ((1 + seen) ** -c * d**seen)

    settings = {"idf_exponent": i, "length_exponent": ell, "decay": d, "decay_exponent": c}
    found = ranking(pool, like, "fda5", budget, order=order, sentence_exponent=s, **settings)
    assert found == naive(pool, like, order, value, s, budget, Counter())
    assert found


@pytest.mark.parametrize("seed", range(25))
def test_infrequent_recovery_equals_the_naive_algorithm(seed, monkeypatch):
    monkeypatch.setattr(greedy, "ENTRANTS", 1 + seed**2)
    rng = random.Random(seed)
    pool, like, known = (
        random_lines(rng, 120, 12),
        random_lines(rng, 6, 10),
        random_lines(rng, seed % 3, 4),
    )
    order, t, s, budget = rng.randint(1, 5), rng.randint(1, 6), seed % 2, rng.choice([60, None])
    found = ranking(
        pool, like, "infrequent", budget, known, order=order, threshold=t, sentence_exponent=s
    )
    expected = naive(
        pool,
        like,
        order,
        lambda _, seen: max(0, t - seen),
        s,
        budget or 10**6,
        ngrams(known, order),
    )
    assert found == expected != []


def test_infrequent_recovery_ends_when_every_ngram_is_frequent_enough():
    pool = ["a", "b", "a b", "a", "c", "b x"]
    assert select(pool, ["a b"], "infrequent", threshold=2)[0] == [0, 1, 2]
    assert select(pool, ["a b"], "infrequent", threshold=2, known=["a a"])[0] == [1, 2]
    numbers, stats = select(pool, ["a b"], "infrequent", 7, threshold=1)
    assert numbers == [2]
    assert "2 of the 7 words" in stats["warnings"][0]


def test_coverage_and_unknown_words_of_a_worked_example():
    _, stats = select(["a b c", "x"], ["a b d d", "b c"], budget=3)
    assert stats["coverage"] == [3 / 4, 2 / 4, 0, 0]
    assert (stats["unknown"], stats["unknown_share"]) == (2, 2 / 6)
    assert select(["a b c"], ["a"])[1]["coverage"] == [1, None, None, None]


@pytest.mark.parametrize("method", METHODS)
def test_a_budget_is_kept_and_no_pair_with_a_blank_side_is_chosen(method):
    rng = random.Random(0)
    pool, target = random_lines(rng, 300, 8), random_lines(rng, 300, 8)
    numbers, _ = select(pool, random_lines(rng, 40, 8), method, 150, target=target)
    assert 150 - 9 < sum(len(pool[n].split()) for n in numbers) <= 150
    assert all(pool[n] and target[n] for n in numbers)


@pytest.mark.parametrize("method", METHODS)
def test_a_line_that_is_too_long_does_not_end_the_selection(method):
    pool = ["a b c d e"] * 500 + ["a z " * 2500] + ["a b c d e"] * 500
    settings = {"fda5": {"sentence_exponent": 0}, "infrequent": {"threshold": 9999}}.get(
        method, {"seed": 2}
    )
    numbers, stats = select(pool, ["a z", "z a z"], method, 4000, **settings)
    assert (len(numbers), stats["warnings"]) == (800, [])


def test_boilerplate_takes_one_place_in_the_queue(monkeypatch):
    queued, search = [], greedy._round
    monkeypatch.setattr(greedy, "_round", lambda *a: queued.append(a[1].tolist()) or search(*a))
    pool = [f"click here {n}" for n in range(1000)] + ["click there"]
    assert select(pool, ["click here"], budget=30)[0] == list(range(10))
    assert queued[0] == [0, 1000]
    assert max(map(len, queued)) == 2


def test_random_selection_follows_its_seed_and_takes_a_fifth():
    pool = ["a b"] * 500
    first = select(pool, None, "random")[0]
    assert first == select(pool, None, "random")[0] != select(pool, None, "random", seed=2)[0]
    assert len(first) == 100


@pytest.mark.parametrize("method", ["fda5", "infrequent", "cross-entropy"])
def test_captions_are_found_among_news(data, method):
    captions = list(islice(read_lines(data / "multi30k/tok/train.en.gz"), 500))
    news = list(islice(read_lines(data / "news-commentary/train.en.gz"), 4000))
    like, words = list(read_lines(data / "multi30k/tok/dev.en")), Tokenizer("en", True, True)
    numbers, _ = select(news + captions, like, method, 4000, words=words)
    assert np.mean(np.array(numbers) >= len(news)) > (0.97 if method == "cross-entropy" else 0.8)
    if method == "cross-entropy":
        assert 450 < len(select(news + captions, like, method, words=words)[0]) < 650


def test_raw_text_matches_across_capitals_punctuation_and_scripts_without_spaces():
    assert select(["Dogs bark.", "(CATS) purr"], ["cats"], budget=2, words=Tokenizer("en"))[0] == [
        1
    ]
    assert select(["狗在叫。", "猫在睡觉。", "猫"], ["睡觉"], budget=5, words=Tokenizer("zh"))[
        0
    ] == [1]


@pytest.mark.parametrize(
    ("pool", "like", "budget", "message"),
    [
        (["a"], [""], None, "like has no words"),
        (["a"], ["b"], None, "no line that serves"),
        ([""], ["b"], None, "no line that serves"),
        (["a b c"], ["a"], 2, "words=2 is less"),
    ],
)
def test_an_empty_selection_is_refused(pool, like, budget, message):
    with pytest.raises(InputError, match=message):
        select(pool, like, budget=budget)
