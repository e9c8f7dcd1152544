import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.metrics.bleu import LENGTH
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.tune.pool import Pool

REFERENCES = [["a b c d", "a b"]]


@pytest.fixture
def pool_of(metric):
    def pool_of(*lists):
        lists = [[Hypothesis(text, 0, features) for text, features in found] for found in lists]
        return Pool.of(lists, (), REFERENCES, metric, ["f", "g"])

    return pool_of


def rows(pool):
    """For each line, each row's length in words and its features."""
    table = [(s[LENGTH], *f) for s, f in zip(pool.statistics, pool.features, strict=True)]
    return [table[start:end] for start, end in zip(pool.starts, pool.starts[1:], strict=False)]


def test_merging_keeps_the_first_of_equal_features_within_a_line(pool_of):
    first = pool_of(
        [("a", {"f": 1}), ("a b", {"f": 1, "g": -0.0, "other": 5}), ("a", {"g": 2})],
        [("a", {"f": 1})],
    )
    second = pool_of([("a b c", {"g": 3}), ("a", {"f": 1})], [("a b", {"f": 1})])
    merged = first.merged(second)
    assert rows(merged) == [[(1, 1, 0), (1, 0, 2), (3, 0, 3)], [(1, 1, 0)]]
    assert rows(merged.merged(first)) == rows(merged)


def test_a_copy_never_competes_with_a_translation(pool_of):
    copied = pool_of([("x y z", {})], [("x y", {})])
    translated = pool_of([("a", {"f": -1})], [("x y", {})])
    for merged in copied.merged(translated), translated.merged(copied):
        assert rows(merged) == [[(1, -1, 0)], [(2, 0, 0)]]
        assert merged.copied.tolist() == [False, True]


def test_saving_and_loading(pool_of, tmp_path):
    pool = pool_of([("a b c d", {"f": 1}), ("a", {"g": 2})], [("a b", {})])
    pool.save(tmp_path)
    loaded = Pool.load(tmp_path, pool.metric)
    assert (loaded.names, rows(loaded.merged(pool))) == (pool.names, rows(pool))
    assert loaded.first_score == pytest.approx(100)
    (tmp_path / "pool.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99"):
        Pool.load(tmp_path, pool.metric)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([], "0 n-best lists and 2 references"),
        ([[("a", {})]], "1 n-best lists and 2 references"),
        ([[("a", {})], []], "line 2 has an empty n-best list"),
        ([[("a", {})], [("a", {"g": float("nan")})]], "line 2 has the value nan for 'g'"),
        ([[("a", {"f": -1e300})], [("a", {})]], "line 1 has the value -inf for 'f'"),
    ],
)
def test_bad_lists(pool_of, lists, message):
    with pytest.raises(InputError, match=message):
        pool_of(*lists)
