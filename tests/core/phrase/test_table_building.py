import json
import random
from itertools import chain

import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.jit.arrays import save_pieces
from mtfarm.core.phrase.building import build_table
from mtfarm.core.phrase.fingerprints import distinct
from mtfarm.core.phrase.options import find_phrases
from mtfarm.core.phrase.table import Entry, PhraseTable


def test_entries_in_any_order_come_back(tmp_path):
    rng = random.Random(1)
    entries = [
        Entry(
            tuple(rng.choices("abc", k=rng.randint(1, 5))),
            tuple(rng.choices(["x", "|||", "ñ", "\0"], k=rng.randint(0, 3))),
            (-n / 4, 0.5),
            tuple((i, 0) for i in range(rng.randint(0, 2))),
            (-rng.randint(0, 3),) * 6,
        )
        for n in range(400)
    ]
    table = build_table(entries, tmp_path)
    listed = list(table)
    assert sorted(listed) == sorted(entries)
    assert (table.score_names, table.has_reordering) == (("tm0", "tm1"), True)
    assert (table.longest_source, table.longest_target) == (5, 3)
    for _ in range(200):
        source = tuple(rng.choices("abcd", k=rng.randint(0, 6)))
        words = np.array([table.source_ids.get(word, -1) for word in source], np.int32)
        spans = find_phrases(table.arrays, words, table.longest_source).tolist()
        found = [listed[first:last] for i, j, first, last in spans if j - i == len(source)]
        assert list(chain(*found)) == [e for e in entries if e.source == source]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "at least one entry"),
        ([((), (), (0,))], "needs a source"),
        ([(("a",), ("b",) * 256, (0,))], "at most 255 words"),
        ([(("a",), (), (0,)), (("b",), (), (0, 0))], "needs 1 scores"),
    ],
)
def test_bad_entries(tmp_path, pairs, message):
    with pytest.raises(InputError, match=message):
        build_table([Entry(*pair, (), ()) for pair in pairs], tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    build_table([Entry(("a",), ("b",), (0,), (), ())], tmp_path)
    (tmp_path / "table.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        PhraseTable.load(tmp_path)


def test_distinct_numbers_each_group_like_a_dict():
    keys = np.random.default_rng(1).integers(40, size=500).astype(np.uint64) * np.uint64(24)
    starts = np.array([0, 0, 1, 4, 100, 100, 500])
    groups = np.repeat(np.arange(6), np.diff(starts))
    seen = {}
    expected = [seen.setdefault(item, len(seen)) for item in zip(groups, keys, strict=True)]
    numbers, firsts = distinct(keys, starts)
    assert numbers.tolist() == expected
    assert firsts.tolist() == [expected.index(number) for number in range(len(seen))]


def test_pieces_are_saved_as_their_concatenation(tmp_path):
    pieces = [np.arange(2 * rows).reshape(rows, 2) for rows in (0, 3, 100_000, 0)]
    save_pieces(tmp_path / "pieces.npy", np.int32, pieces)
    np.save(tmp_path / "whole.npy", np.concatenate(pieces, dtype=np.int32))
    assert (tmp_path / "pieces.npy").read_bytes() == (tmp_path / "whole.npy").read_bytes()
