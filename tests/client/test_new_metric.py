"""A new metric is one file, `toys/toy_metric.py`, and one line in the registry."""

import math
import os
from pathlib import Path

import pytest

import mtfarm
from mtfarm.core.metrics.registry import METRICS, MetricSpec
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.tune.settings import METHODS, TuneSettings
from mtfarm.workers.kinds.evaluate.scores import Evaluate
from mtfarm.workers.kinds.tune.rescoring import FitRescoring
from mtfarm.workers.kinds.tune.weights import Optimize

LINE = MetricSpec("Copying", "toy_metric:Copying", lower_is_better=True)

# Each line has four words, of which the first hypothesis copies two and the second none.
FIRST, BEST = (pytest.approx(10 * math.log(copied / 4)) for copied in (2.5, 0.5))


@pytest.fixture
def farm_with_metric(tmp_path, monkeypatch):
    """The line is added in this process, and at start-up in the farm's."""
    monkeypatch.setitem(METRICS, "copying", LINE)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        f"from {MetricSpec.__module__} import METRICS, MetricSpec\nMETRICS['copying'] = {LINE!r}\n"
    )
    for folder in Path(__file__).parents[1] / "toys", tmp_path / "site":
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    with mtfarm.connect(tmp_path / "home") as farm:
        yield farm


def test_it_can_be_evaluated_and_tuned_on(farm_with_metric, write, tmp_path):
    farm, lines = farm_with_metric, range(250)  # More than one batch of statistics.
    source = write("dev.de", "".join(f"a{n} b{n} c{n} d{n}\n" for n in lines))
    dev = farm.add_corpus(source, write("dev.en", "w x y z\n" * 250), langs=("de", "en"))
    lists = "".join(
        f"{n} ||| a{n} b{n} y z ||| f= 0 ||| 0\n{n} ||| q r s t ||| f= 1 ||| -{n + 1}\n"
        for n in lines
    )
    system = farm.add_outputs({dev: write("dev.nbest", lists)})
    for method in METHODS:
        rescored = farm.rescore(system, [], dev, metric="copying", method=method)
        scores = [rescored.stats[f"{key}_copying"] for key in ("base", "dev", "oracle")]
        assert scores == [FIRST, BEST, BEST], method
    assert farm.tune(rescored, dev, metric="copying").stats["dev_copying"] == BEST

    evaluation = farm.evaluate([system, rescored], dev, metrics=["copying"], resamples=40)
    assert [row["copying"] for row in evaluation.rows()] == [FIRST, BEST]
    evaluation.save(tmp_path / "scores.tex")
    table = (tmp_path / "scores.tex").read_text()
    assert "System & Copying" in table
    assert r"\textbf{-20.79}" in table


def test_its_jobs_go_to_its_queue(monkeypatch):
    monkeypatch.setitem(METRICS, "learned", MetricSpec("Learned", "", queue="gpu"))
    for key, queue in ("bleu", "cpu"), ("learned", "gpu"):
        tuning = TuneSettings(metric=key)
        assert Evaluate((), (), None, ScoreSettings(("chrf", key))).queue == queue
        assert Optimize(None, None, None, tuning, None).queue == queue
        assert FitRescoring(None, (), (), None, None, tuning, None, ()).queue == queue
