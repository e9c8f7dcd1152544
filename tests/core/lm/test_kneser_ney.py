import math
from collections import Counter, defaultdict

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.lm import blocks, partitions, scratch
from mtfarm.core.lm.query import BEGIN, EMPTY, follow
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.lm.sorting import sort_rows
from mtfarm.core.text.line_files import read_lines


def reference(sentences, settings, vocabulary=None):
    """Heafield et al. (2013), section 3, with dicts. Gives an ARPA file's table."""
    order, thresholds, raw = settings.order, settings.thresholds, Counter()
    for sentence in sentences:
        words = [w if vocabulary is None or w in vocabulary else "<unk>" for w in sentence]
        words = ("<s>", *words, "</s>")
        for n in range(1, order + 1):
            raw.update(words[at : at + n] for at in range(len(words) - n + 1))
    del raw["<s>",]
    before = Counter(gram[1:] for gram in raw)
    adjusted = {g: raw[g] if len(g) == order or g[0] == "<s>" else before[g] for g in raw}

    discounts = {}
    for n in range(1, order + 1):
        t = Counter(count for gram, count in adjusted.items() if len(gram) == n)
        found = [0]
        if t[1] and t[2] and t[3]:
            found = [k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] for k in (1, 2, 3)]
        discounts[n] = found if min(found) > 1e-9 else [0.5, 1, 1.5]

    totals, shares, backoffs = Counter(), {}, defaultdict(lambda: 1.0)
    for gram, count in adjusted.items():
        totals[gram[:-1]] += count
    for gram, count in adjusted.items():
        if raw[gram] > thresholds[len(gram) - 1] or gram in [("</s>",), ("<unk>",)]:
            shares[gram] = (count - discounts[len(gram)][min(count, 3) - 1]) / totals[gram[:-1]]
            backoffs[gram[:-1]] -= shares[gram]
    for word in ["<unk>", *(vocabulary or ())]:
        shares.setdefault((word,), 0.0)
    probabilities = {(): 1 / sum(len(gram) == 1 for gram in shares), ("<s>",): 1.0}
    for gram in sorted(shares, key=len):
        probabilities[gram] = shares[gram] + backoffs[gram[:-1]] * probabilities[gram[1:]]
    return {g: (math.log10(p), math.log10(backoffs[g])) for g, p in probabilities.items() if g}


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    np.testing.assert_allclose([ours[gram] for gram in theirs], list(theirs.values()), atol=2e-6)


def test_the_toy_model_is_the_one_that_lmplz_wrote(models, data):
    model = models.train([list("aaba"), list("baab")], order=3)
    assert_same(models.listing(model), models.table(data / "arpa/kenlm-lmplz-toy-3gram.arpa"))


@pytest.mark.parametrize("order", range(1, 7))
@pytest.mark.parametrize("prune", [(), (0, 0, 1), (0, 1, 3), (2,)])
@pytest.mark.parametrize("vocabulary", [None, {"unseen", *(f"w{n}" for n in range(1, 40))}])
def test_random_texts_match_the_reference(models, zipf, order, prune, vocabulary):
    sentences, prune = zipf(300, seed=order), prune[:order]
    model = models.train(sentences, order=order, prune=prune, vocabulary=vocabulary)
    expected = reference(sentences, LmSettings(order, prune), vocabulary)
    assert_same(models.listing(model), expected)
    assert models.stats["ngrams"] == [sum(len(g) == n + 1 for g in expected) for n in range(order)]


def test_real_text_matches_the_reference_without_fallback(models, data):
    sentences = [line.split() for line in read_lines(data / "multi30k/tok/dev.en")]
    assert_same(models.listing(models.train(sentences)), reference(sentences, LmSettings()))
    assert models.stats["warnings"] == []


@pytest.mark.parametrize("order", [1, 2, 4, 6])
@pytest.mark.parametrize("prune", [(), (1,)])
@pytest.mark.parametrize("vocabulary", [None, {"w0", "w2", "w5", "unseen"}])
def test_every_state_has_a_distribution(models, zipf, order, prune, vocabulary):
    model = models.train(zipf(60, words=25), order=order, prune=prune, vocabulary=vocabulary)
    words = [word for word in range(len(model.words)) if word != BEGIN]
    unvisited = list(seen := {EMPTY, model.arrays.begin})
    while unvisited:
        state = unvisited.pop()
        steps = (follow(model.arrays.cells, state, word) for word in words)
        scores, states = zip(*steps, strict=True)
        assert np.exp(scores).sum() == pytest.approx(1, abs=1e-5)
        unvisited += set(states) - seen
        seen.update(states)
    assert len(seen) == len({EMPTY} | {gram[:-1] or EMPTY for gram in models.listing(model)})


@pytest.mark.parametrize("threads", [1, 3])
def test_partitions_and_threads_change_no_byte(models, zipf, monkeypatch, threads):
    sentences, options = zipf(500), {"prune": (0, 0, 1), "vocabulary": {*"abcdefg", "w0", "w1"}}
    wholes = [models.train(sentences), models.train(sentences, **options)]
    monkeypatch.setattr(partitions, "CHUNK", 300)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 40)
    monkeypatch.setattr(scratch, "MOST_BYTES", 2000)
    monkeypatch.setattr(Host, "threads", threads)
    parted = [models.train(sentences), models.train(sentences, **options)]
    for one, other in zip(wholes, parted, strict=True):
        assert one.arrays.cells.tobytes() == other.arrays.cells.tobytes()
    assert all(path.name.startswith("model") for path in models.root.iterdir())


@pytest.mark.parametrize("prune", [(), (0, 0, 1), (1, 2)])
def test_estimating_and_importing_link_alike(models, zipf, monkeypatch, prune):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 40)
    estimated = models.train(zipf(400), prune=prune)
    imported = models.read(models.export(estimated))

    def automaton(model):
        """Each state's successors, with states numbered as they are met."""
        states, arcs = [model.arrays.begin], []
        numbers = {states[0]: 0}
        for state in states:
            for word in range(len(model.words)):
                if (after := follow(model.arrays.cells, state, word)[1]) not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                arcs.append(numbers[after])
        return arcs

    assert automaton(estimated) == automaton(imported)


@pytest.mark.parametrize("sentences", [[["a"]], [["a", "b"]] * 9, [list("ab"), list("bc")] * 2])
@pytest.mark.parametrize("prune", [(), (100,)])
def test_a_tiny_text_gets_fallback_discounts_and_a_warning(models, sentences, prune):
    model = models.train(sentences, order=6, prune=prune)
    assert_same(models.listing(model), reference(sentences, LmSettings(6, prune)))
    assert models.stats["discounts"][-1] == [0.5, 1.0, 1.5]
    assert "too small" in models.stats["warnings"][0]


def test_blank_lines_are_left_out_and_counted(models, zipf):
    sentences = zipf(50)
    expected = models.listing(models.train(sentences))
    assert models.listing(models.train([[], *sentences[:9], [], *sentences[9:], []])) == expected
    assert (models.stats["sentences"], models.stats["blank"]) == (50, 3)


@pytest.mark.parametrize("sentences", [[], [[], []]])
def test_a_text_without_words_is_refused(models, sentences):
    with pytest.raises(InputError, match="has 0 words"):
        models.train(sentences)


def test_a_model_past_the_limit_is_refused(models, zipf, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_CELLS", 500)
    with pytest.raises(InputError, match="Prune it"):
        models.train(zipf(200))


@pytest.mark.parametrize("largest", [1, 2_000, 70_000, 2**31 - 1])
def test_rows_sort_as_python_sorts_them(largest):
    rng = np.random.default_rng(1)
    rows = rng.choice(rng.integers(0, largest, 12, np.int32, endpoint=True), (900, 4))
    expected = sorted(rows.tolist(), key=lambda row: row[:3])
    assert sort_rows(rows, 3, np.empty_like(rows), np.empty(900, np.int64)).tolist() == expected


def test_the_last_pruning_count_holds_for_higher_orders():
    assert LmSettings(prune=[0, 0, 1]).thresholds == (0, 0, 1, 1, 1)
    assert LmSettings(prune=[0, 1, 1]) == LmSettings(prune=(0, 1))
    assert LmSettings(prune=(0, 0)) == LmSettings()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": 7}, "from 1 to 6"),
        ({"prune": 1}, r"as in prune=\(0, 0, 1\)"),
        ({"order": 2, "prune": (0, 0, 1)}, "each of the 2 orders"),
        ({"prune": (0, -1)}, "whole number"),
        ({"prune": (1, 0)}, "must not fall"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        LmSettings(**settings)
