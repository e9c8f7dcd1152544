"""The short form of `bench/faults.py`."""

import importlib


def test_a_dozen_faults_change_nothing(data, postgres):
    struck, problems = importlib.import_module("faults").hold(12, 1, False, 1000, 200, pause=2)
    assert problems == []
    assert struck.total() == 12
    assert len(struck) >= 8
