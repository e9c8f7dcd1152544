import math
import random
import tempfile
from collections import Counter, defaultdict
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pytest

from mtfarm.core.align.links import Links
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.phrase import bitext, counting, lexicon, merge_shards
from mtfarm.core.phrase.building import build_table
from mtfarm.core.phrase.probabilities import FALLBACK_DISCOUNTS, estimate_discounts
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.phrase.table_settings import TableSettings
from mtfarm.core.phrase.training import count_shard, join_shards, prepare
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.tokenizer import JOINER, MARK, MARK_TOKENS


def train_table(source, target, links, folder, settings=None, *, marks=(), host=None):
    """The steps that a farm runs as jobs, one after the other."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        prepared = Path(scratch, "prepared")
        count = prepare(source, target, links, prepared, settings, marks=marks, host=host)
        shards = [Path(scratch, str(shard)) for shard in range(count)]
        for shard, shard_folder in enumerate(shards):
            count_shard(prepared, shard, shard_folder, host)
        return join_shards(prepared, shards, folder, host)


def encode(corpus):
    sources, targets, links = zip(*corpus, strict=True)
    return Encoded.of(sources), Encoded.of(targets), Links.of(links)


def train(corpus, folder, marks=(), **settings):
    stats = train_table(*encode(corpus), folder, TableSettings(**settings), marks=marks)
    return PhraseTable.load(folder), stats


def pair(source, target, links):
    return source.split(), target.split(), [tuple(map(int, k.split("-"))) for k in links.split()]


def spelled(table):
    return {(" ".join(entry.source), " ".join(entry.target)): entry for entry in table}


def random_corpus(seed, size=60, words="abcde"):
    """Mostly near the diagonal, with unlinked words, far links and empty sentences."""
    rng, corpus = random.Random(seed), []
    for _ in range(size):
        length = rng.randrange(10)
        source = rng.choices(words, k=length)
        target = rng.choices(words, k=max(length + rng.randint(-2, 2), 0))
        density = rng.choice([0, 0.2, 0.4, 0.4])
        cells = product(range(len(source)), range(len(target)))
        links = [(i, j) for i, j in cells if rng.random() < (density if abs(i - j) < 2 else 0.02)]
        corpus.append((source, target, links))
    return corpus


def spans(words, longest):
    return [
        range(a, b) for a, b in product(range(len(words) + 1), repeat=2) if 0 < b - a <= longest
    ]


def orientation(points, j, straight, inverted):
    found = ((straight, j) in points, (inverted, j) in points)
    return {(True, False): 0, (False, True): 1}.get(found, 2)


def brute_force(corpus, longest, marks=()):
    """For each pair, the links and the two orientations of each of its occurrences."""
    found = defaultdict(list)
    for source, target, links in corpus:
        points = {(-1, -1), *links, (len(source), len(target))}
        for f, e in product(spans(source, longest), spans(target, longest)):
            inside = [(i - f.start, j - e.start) for i, j in links if i in f]
            phrases = tuple(source[i] for i in f), tuple(target[j] for j in e)
            if not inside or any((i in f) != (j in e) for i, j in links):
                continue
            if len({sum(word in marks for word in phrase) for phrase in phrases}) == 1:
                previous = orientation(points, e.start - 1, f.start - 1, f.stop)
                following = orientation(points, e.stop, f.stop, f.start - 1)
                found[phrases].append((tuple(sorted(inside)), previous, 3 + following))
    return found


def word_counts(corpus):
    counts = Counter()
    for source, target, links in corpus:
        if links:
            linked_source, linked_target = zip(*links, strict=True)
            counts.update((source[i], target[j]) for i, j in links)
            counts.update((f, None) for i, f in enumerate(source) if i not in linked_source)
            counts.update((None, e) for j, e in enumerate(target) if j not in linked_target)
    return counts


def lexical_weight(counts, given, predicted, links):
    weight = 1.0
    for j, e in enumerate(predicted):
        others = [given[i] for i, k in links if k == j] or [None]
        totals = [sum(n for (g, _), n in counts.items() if g == f) for f in others]
        weight *= np.mean([counts[f, e] / n for f, n in zip(others, totals, strict=True)])
    return weight


def test_figure_1_1_of_the_thesis(tmp_path):
    table, stats = train(
        [pair("ja , guten Tag .", "well , hello .", "0-0 1-1 2-2 3-2 4-3")], tmp_path
    )
    assert spelled(table).keys() == {
        ("ja", "well"),
        ("ja ,", "well ,"),
        ("ja , guten Tag", "well , hello"),
        ("ja , guten Tag .", "well , hello ."),
        (",", ","),
        (", guten Tag", ", hello"),
        (", guten Tag .", ", hello ."),
        ("guten Tag", "hello"),
        ("guten Tag .", "hello ."),
        (".", "."),
    }
    (entry,) = (entry for entry in table if entry.source == ("guten", "Tag"))
    assert entry.links == ((0, 0), (1, 0))
    assert np.exp(entry.scores[1::2]) == pytest.approx([0.25, 1])
    assert np.exp(entry.reordering) == pytest.approx([0.6, 0.2, 0.2] * 2)
    assert (table.longest_source, table.longest_target, len(table)) == (5, 4, 10)
    assert stats["discounts"] == list(FALLBACK_DISCOUNTS)
    assert "too small" in stats["warnings"][0]


@pytest.mark.parametrize(
    ("seed", "longest", "marks"), [(1, 7, ""), (2, 3, ""), (3, 1, ""), (4, 9, "ab")]
)
def test_everything_against_brute_force(tmp_path, seed, longest, marks):
    corpus = random_corpus(seed)
    table, stats = train(
        corpus, tmp_path, marks, max_phrase_length=longest, smoothing="none", max_translations=10**6
    )
    found, forward = brute_force(corpus, longest, marks), word_counts(corpus)
    backward = Counter({(e, f): n for (f, e), n in forward.items()})
    sources = Counter(f for (f, _), seen in found.items() for _ in seen)
    targets = Counter(e for (_, e), seen in found.items() for _ in seen)
    assert sorted(entry[:2] for entry in table) == sorted(found)
    assert stats["unlinked_sentences"] == sum(not links for _, _, links in corpus)
    for f, e, scores, links, reordering in table:
        seen = found[f, e]
        votes = Counter(occurrence[0] for occurrence in seen)
        assert votes[links] == max(votes.values())
        expected = [
            len(seen) / targets[e],
            lexical_weight(backward, e, f, [(j, i) for i, j in links]),
            len(seen) / sources[f],
            lexical_weight(forward, f, e, links),
        ]
        assert np.exp(scores) == pytest.approx(expected, rel=1e-5, abs=0)
        turns = np.bincount([column for _, *columns in seen for column in columns], minlength=6)
        assert np.exp(reordering) == pytest.approx((turns + 0.5) / (len(seen) + 1.5), rel=1e-5)


def test_a_sparsely_linked_sentence_has_more_pairs_than_was_room_for(tmp_path):
    corpus = [(list("abcdefghijklm"), list("nopqrstuvwxyz"), [(6, 6)])]
    table, _ = train(corpus, tmp_path)
    assert len(table) == 28 * 28
    assert {entry[:2] for entry in table} == brute_force(corpus, 7).keys()


def test_kneser_ney_follows_its_formula_and_sums_to_one(tmp_path):
    corpus = random_corpus(5, size=300)
    table, stats = train(corpus, tmp_path, max_phrase_length=2, max_translations=10**6)
    counts = {phrases: len(seen) for phrases, seen in brute_force(corpus, 2).items()}
    n = Counter(counts.values())
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
    assert stats["discounts"] == pytest.approx(discounts)
    assert not stats["warnings"]

    for side, column in [(0, 2), (1, 0)]:
        total, reserved = Counter(), Counter()
        for phrases, count in counts.items():
            total[phrases[side]] += count
            reserved[phrases[side]] += discounts[min(count, 3) - 1]
        kinds = Counter(phrases[1 - side] for phrases in counts)
        # What a phrase leaves for those that it was not seen with, plus its entries, is one.
        sums = {given: reserved[given] / total[given] for given in total}
        for entry in table:
            given, count = entry[side], counts[entry[:2]]
            backoff = reserved[given] * kinds[entry[1 - side]] / len(counts) / total[given]
            own = (count - discounts[min(count, 3) - 1]) / total[given]
            assert math.exp(entry.scores[column]) == pytest.approx(own + backoff, rel=1e-5)
            sums[given] += math.exp(entry.scores[column]) - backoff
        assert list(sums.values()) == pytest.approx([1] * len(sums), rel=1e-5)


@pytest.mark.parametrize("counts", [[0, 5, 0, 0, 0, 0], [0, 0, 0, 0, 0, 9], [0, 10, 1, 50, 1, 0]])
def test_unusable_counts_give_no_discounts(counts):
    assert estimate_discounts(np.array(counts)) is None


def test_pruning_keeps_the_most_frequent_with_their_scores(tmp_path):
    corpus = random_corpus(6)
    whole, _ = train(corpus, tmp_path / "whole", max_translations=10**6)
    pruned, stats = train(corpus, tmp_path / "pruned", max_translations=2)
    found = brute_force(corpus, 7)
    assert stats["entries"] < stats["phrase_pairs"] == len(whole)
    by_source = (groupby(table, lambda entry: entry.source) for table in (whole, pruned))
    for (_, rivals), (_, kept) in zip(*by_source, strict=True):
        merit = {e: (len(found[e[:2]]), np.float32(sum(e.scores[1::2]))) for e in rivals}
        assert sorted(merit[entry] for entry in kept) == sorted(merit.values())[-2:]


def test_no_pair_makes_or_loses_a_mark(tmp_path):
    corpus = [pair(f"see {MARK} now", f"{JOINER}{MARK} ver ya", "0-1 2-2"), pair(MARK, "it", "0-0")]
    table, _ = train(corpus, tmp_path, MARK_TOKENS)
    assert spelled(table).keys() == {
        ("see", "ver"),
        ("now", "ya"),
        (f"see {MARK}", f"{JOINER}{MARK} ver"),
        (f"see {MARK} now", f"{JOINER}{MARK} ver ya"),
    }


def test_without_reordering(tmp_path):
    table, _ = train(random_corpus(7), tmp_path, reordering=False)
    assert not table.has_reordering
    assert {entry.reordering for entry in table} == {(0,) * 6}


class OneThread(Host):
    threads = 1


@pytest.mark.parametrize("shard_tokens", [1, 150])
def test_shards_batches_and_threads_change_no_byte(tmp_path, monkeypatch, shard_tokens):
    lonely = [pair("x y", "z", "0-0 1-0"), pair("unlinked", "u", "")]  # Shards without pairs.
    corpus = encode(lonely + random_corpus(8, size=150, words="abcdefghij"))
    settings = TableSettings(max_translations=5)
    expected = train_table(*corpus, tmp_path / "whole", settings, host=OneThread())

    monkeypatch.setattr(bitext, "_BLOCK_SENTENCES", 1)
    monkeypatch.setattr(lexicon, "_BLOCK_TOKENS", 50)
    monkeypatch.setattr(counting, "_BATCH_POSITIONS", 16)
    monkeypatch.setattr(merge_shards, "_BATCH_PHRASES", 10)
    prepared = tmp_path / "prepared"
    count = prepare(*corpus, prepared, settings, shard_tokens=shard_tokens)
    shards = [tmp_path / str(n) for n in range(count)]
    for n in reversed(range(count)):
        count_shard(prepared, n, shards[n])
    assert count > 2
    assert join_shards(prepared, shards, tmp_path / "joined") == expected
    whole, joined = (
        {f.name: f.read_bytes() for f in (tmp_path / d).iterdir()} for d in ("whole", "joined")
    )
    assert whole == joined


def test_a_trained_table_has_the_types_of_a_built_one(tmp_path):
    trained, _ = train(random_corpus(9), tmp_path / "trained")
    built = build_table(trained, tmp_path / "built")
    assert sorted(built) == sorted(trained)
    for one, other in zip(trained.arrays, built.arrays, strict=True):
        assert (one.dtype, one.ndim, one.flags.c_contiguous) == (other.dtype, other.ndim, True)


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ([pair("a", "b", ""), pair("", "", "")], "No sentence pair has a word link"),
        ([pair("a", "b", ""), pair("a", "b c", "0-2")], "pair 2 has 2 target tokens.*position 2"),
        ([pair("", "b", "0-0")], "pair 1 has 0 source tokens"),
        ([pair("a b", "c", "0-0 1-0")], "No phrase pair of up to 1 words"),
    ],
)
def test_a_corpus_that_gives_no_table(tmp_path, corpus, message):
    with pytest.raises(InputError, match=message):
        train(corpus, tmp_path, max_phrase_length=1)


def test_links_of_another_corpus(tmp_path):
    source, target, links = encode(random_corpus(1))
    with pytest.raises(InputError, match="60 target sentences and links for 59"):
        train_table(source, target, links[1:], tmp_path)


def test_stopping(tmp_path):
    host = Host()
    host.stopping = True
    with pytest.raises(Interrupted):
        train_table(*encode(random_corpus(1)), tmp_path, host=host)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "setting",
    [{"max_phrase_length": 0}, {"max_translations": 1.5}, {"smoothing": "kn"}, {"reordering": 1}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        TableSettings(**setting)
