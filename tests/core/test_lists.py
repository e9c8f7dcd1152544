from dataclasses import replace

from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.nbest_file import load_lists, save_lists

LISTS = [
    [
        Hypothesis("añ\u2028b\r c", -1.25, {"lm0": -2.5, "tm0": 0.0}, [(0, 1), (1, 0)]),
        Hypothesis("b", -3.0, {"lm0": -4.0, "tm0": 1.0}, []),
    ],
    [Hypothesis("", 0.0, {})],
    [Hypothesis("c", -1.0, {"tm0": 2.0, "other": 1.0}, [(70_000, 2)])],
]


def test_lists_come_back_as_they_were(tmp_path):
    for lists in (LISTS, LISTS[1:2], []):
        save_lists(lists, tmp_path / "lists")
        assert load_lists(tmp_path / "lists") == lists
        unlinked = [[replace(h, links=None) for h in found] for found in lists]
        assert load_lists(tmp_path / "lists", links=False) == unlinked
