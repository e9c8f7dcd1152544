"""From a corpus to the best system, by `train` and by the command."""

from dataclasses import asdict
from types import SimpleNamespace

import pytest
from toy_text import write_corpus

from mtfarm import InputError
from mtfarm.core.auto.budget import AutoSettings, Capacity
from mtfarm.db import roster, views
from mtfarm.db.tables import jobs
from mtfarm.workers.kinds.systems.automatic import Stage

pytestmark = pytest.mark.filterwarnings("ignore:.*estimate the discounts")


@pytest.mark.parametrize(("busy", "names", "skipped"), [(590, ("new",), []), (610, (), ["new"])])
def test_a_system_that_would_come_too_late_is_skipped(busy, names, skipped):
    context = SimpleNamespace(farm={"busy": busy}, titled=lambda job, title: job)
    stage = Stage((), (), None, None, AutoSettings(10), None, 0, {"skipped": []})
    stage = stage.adding("new", "job", 60, context)
    assert (stage.names, stage.notes["skipped"]) == (names, skipped)


def test_time_is_spent_only_while_some_job_runs(farm, write):
    texts = [farm.add_text(write("text", str(n)), lang="en") for n in range(5)]
    database = farm._session.database
    for text, (start, end) in zip(
        texts, [(1, 9), (10, 20), (12, 15), (18, 30), (90, 95)], strict=True
    ):
        database.execute(
            jobs.update().where(jobs.c.id == text.id).values(started_at=start, finished_at=end)
        )
    assert roster.survey(database, 10)["busy"] == 25


def test_it_cleans_holds_out_and_gives_a_system_like_any_other(warm, captions):
    corpus = captions(warm, "train", 600, tokenized=False)
    plan = warm.plan(corpus + corpus, engines="phrase")
    best = warm.train(corpus + corpus, engines="phrase", name="best")
    stats = warm.get("best").stats
    assert (stats["chosen"], stats["dropped"]["duplicate"]) == ("phrase", 600)
    assert stats["plan"] == plan.splitlines()
    dev, test = (warm.get(stats[part]) for part in ("dev", "test"))
    assert len(dev.source.lines()) == len(test.source.lines()) > 55
    assert not set(dev.source) & set(test.source)
    for part, key in (dev, "dev_bleu"), (test, "test_bleu"):
        (row,) = warm.evaluate(best, part, metrics="bleu").rows()
        assert row["bleu"] == pytest.approx(stats[key])
        assert ["tuned on" in text for text in row["warnings"]] == [True] * (key == "dev_bleu")
    assert len(best.lms) == 1
    assert "dog" in warm.translate(best.with_options(beam=10), ["Ein Hund."]).lines()[0]
    again = warm.train(corpus + corpus, engines=["phrase"])
    assert (again.id, again.status) == (best.id, "done")


def train_by_a_stopped_clock(farm, monkeypatch, minutes, busy):
    """Fine-tune "toy". On any machine, each stage is told of one core and `busy` seconds spent."""
    survey, fixed = roster.survey, {"busy": busy, "capacity": asdict(Capacity(1, 0, 1))}
    monkeypatch.setattr(roster, "survey", lambda *arguments: survey(*arguments) | fixed)
    train, dev, test, toy = map(farm.get, ("train", "dev", "test", "toy"))
    stats = farm.train(train + dev + test, dev=dev, test=test, init=toy, minutes=minutes).stats
    return stats, {system["name"]: farm.get(system["id"]) for system in stats["candidates"]}


def test_every_stage_runs_when_fine_tuning_and_given_sets_stay_out_of_training(
    trained, monkeypatch
):
    stats, systems = train_by_a_stopped_clock(trained, monkeypatch, 0.4, busy=0)
    assert list(systems) == ["phrase", "neural", "rescored", "combined"]
    assert "scorer0" in systems["rescored"].stats["weights"]
    assert systems["combined"].stats["members"] == 3
    assert systems["combined"].stats["iterations"]
    params = views.job(trained._session.database, systems["neural"].id).params
    assert params["init"] == {"$job": trained.get("toy").id}
    assert stats["test_bleu"] > 90
    assert systems["phrase"].stats["dev_overlap"] == 0
    assert trained.get(stats["evaluation"])._result["systems"][0]["overlap"] == 0


def test_stages_that_would_come_too_late_are_left_out_and_named(trained, monkeypatch):
    stats, systems = train_by_a_stopped_clock(trained, monkeypatch, 0.39, busy=60)
    assert list(systems) == ["phrase", "neural"]
    assert stats["why"][-2:] == [
        f"There was no time left for the {name} system." for name in ("rescored", "combined")
    ]


def test_two_statistical_systems_are_combined(warm, captions):
    stats = warm.train(captions(warm, "train", 300), engines=["hiero", "phrase"]).stats
    assert [system["name"] for system in stats["candidates"]] == ["phrase", "hiero", "combined"]
    assert min(system["dev_bleu"] for system in stats["candidates"]) > 10


def test_too_little_is_refused(warm, captions):
    few = captions(warm, "train", 10)
    with pytest.raises(InputError, match="needs 20"):
        warm.train(few).wait()
    with pytest.raises(InputError, match="none is left"):
        warm.train(few, dev=few, test=few, engines="phrase").wait()
    with pytest.raises(InputError, match="must be a neural system"):
        warm.train(few, init=warm.train_phrase(few).wait())


def test_the_command_shows_a_plan_trains_and_reports(run, tmp_path):
    arguments = "train", *write_corpus(tmp_path, 300), "--langs", "de", "en", "--home", "home"
    assert "No neural system" in run(*arguments, "--minutes=5", "--plan").stdout
    assert "best" not in run("status", "--home", "home").stdout
    done = run(*arguments, "--engine", "phrase").stdout
    assert "Chose phrase" in done
    assert "best" in run("status", "--home", "home").stdout
    assert run("translate", "best", "--home", "home", stdin="rot hund\n").stdout == "red dog\n"
    run("report", "best", "--home", "home")
    assert "Chose phrase" in (tmp_path / "report.html").read_text()
