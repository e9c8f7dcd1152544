import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtfarm.workers.kinds.translate.shard_sizes import merged, sized_for
from mtfarm.workers.kinds.translate.shards import shards_of


def system(engine, *members, **search):
    parts = {"members": [{"tree": member} for member in members]} if members else {}
    return {"format": 1, "engine": engine, "search": search} | parts


def rescored(base, queue, nbest):
    scorers = [{"queue": queue, "tree": {"words": {}}}]
    return system("rescored", nbest=nbest) | {"base": {"tree": base}, "scorers": scorers}


NEURAL, PHRASE = system("neural"), system("phrase")


@pytest.mark.parametrize(
    ("tree", "lines", "nbest", "gpus", "expected"),
    [
        (NEURAL, 100_000, 1, 0, 500),
        (NEURAL, 100_000, 1, 8, 10_000),
        (system("ensemble", NEURAL, NEURAL), 100_000, 1, 8, 10_000),
        (NEURAL, 12_000, 1, 8, 1_500),
        (NEURAL, 3_003, 1, 1, 3_003),
        (NEURAL, 0, 1, 8, 0),
        (NEURAL, 100_000, 20, 8, 2_500),
        (NEURAL, 100_000, 1000, 8, 500),
        (PHRASE, 100_000, 1, 8, 500),
        (system("mbr", NEURAL, PHRASE), 100_000, 1, 1, 2_000),
        (system("mbr", NEURAL, PHRASE), 16_000, 1, 1, 1_000),
        (system("mbr", NEURAL, system("outputs")), 100_000, 1, 1, 500),
        (system("mbr", NEURAL, system("tool")), 100_000, 1, 1, 500),
        (rescored(PHRASE, "gpu", 50), 100_000, 1, 1, 1_000),
        (rescored(PHRASE, "cpu", 10), 100_000, 1, 1, 500),
    ],
)
def test_a_shard_fills_a_gpu_and_leaves_no_device_idle(tree, lines, nbest, gpus, expected):
    shards = shards_of(text_of([10_000] * (lines // 10_000) + [lines % 10_000]))
    sized = sized_for(shards, tree, nbest, {"gpus": gpus, "cores": 16})
    assert max((shard.lines for shard in sized), default=0) == expected


def text_of(sizes):
    return {"chunks": [{"lines": size} for size in sizes], "lowercase": False}


@given(st.lists(st.integers(1, 3000), max_size=4), st.sampled_from([500, 1000, 2500]), st.data())
def test_merged_shards_have_the_same_lines_in_the_same_order(sizes, most, data):
    shards = [
        shard.without(range(data.draw(st.integers(0, shard.lines))))
        for shard in shards_of(text_of(sizes))
    ]
    shards = [shard for shard in shards if shard.lines]

    def lines(found):
        return [(shard.chunk, number) for shard in found for number in shard.numbers]

    joined = merged(shards, most)
    assert lines(joined) == lines(shards)
    assert all(len(shard.numbers) == shard.lines <= most for shard in joined)


def test_scattered_lines_are_gathered_for_a_gpu_and_keep_their_shards_on_cpus():
    shards = shards_of(text_of([1200, 1200, 30, 30]))
    thinned = [shard.without(range(shard.lines - 1)) for shard in shards]
    assert sized_for(thinned, NEURAL, 1, {"gpus": 0, "cores": 2}) == thinned
    sized = sized_for(thinned, NEURAL, 1, {"gpus": 1, "cores": 2})
    assert [shard.lines for shard in sized] == [3, 3, 1, 1]
