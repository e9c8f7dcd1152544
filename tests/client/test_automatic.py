"""From a corpus to the best system, by `train` and by the command."""

from types import SimpleNamespace

import pytest
from toy_text import write_corpus

from mtfarm import InputError
from mtfarm.core.auto.budget import AutoSettings
from mtfarm.db import roster
from mtfarm.db.tables import jobs
from mtfarm.workers.kinds.systems.automatic import Stage, choose

pytestmark = pytest.mark.filterwarnings("ignore:.*estimate the discounts")


def table(*rows):
    return [{"score": score, "p_value": p} for score, p in rows]


def test_the_cheapest_system_that_none_beats_significantly_is_chosen():
    tables = [
        table((30, None), (33, 0.01), (33.4, 0.001)),
        table((33, None), (33.4, 0.2)),
        table((33.4, None)),
    ]
    chosen, why = choose(["phrase", "neural", "combined"], tables)
    assert chosen == 1
    assert why == [
        "Not phrase: combined is 3.4 BLEU better on dev (p = 0.001).",
        "Chose neural, with dev BLEU 33.0.",
        "Not combined: it costs more, and its gain of 0.4 is not significant (p = 0.200).",
    ]
    assert choose(["a", "b"], [table((30, None), (20, 0.001)), table((20, None))])[0] == 0
    assert choose(["a", "b"], [table((30, None), (32, 0.001)), table((32, None))])[0] == 1


def test_a_system_that_a_cheaper_one_beats_is_never_chosen():
    tables = [table((30, None), (29, 0.2), (31, 0.01)), table((29, None), (31, 0.07))]
    assert choose(["phrase", "neural", "rescored"], [*tables, table((31, None))])[0] == 2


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
    assert warm.train(corpus + corpus, engines=["phrase"]).status == "done"


def test_every_stage_runs_when_fine_tuning_and_given_sets_stay_out_of_training(trained):
    train, dev, test, toy = map(trained.get, ("train", "dev", "test", "toy"))
    stats = trained.train(train + dev, dev=dev, test=test, init=toy, minutes=0.7).stats
    names = [candidate["name"] for candidate in stats["candidates"]]
    skipped = [
        name for name in ("rescored", "combined") if f"for the {name}" in " ".join(stats["why"])
    ]
    assert names + skipped == ["phrase", "neural", "rescored", "combined"]
    assert stats["test_bleu"] > 90
    assert trained.get(stats["candidates"][0]["id"]).stats["dev_overlap"] == 0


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
    assert run("translate", "best", "--home", "home", stdin="rot hund\n").stdout == "red dog\n"
    run("report", "best", "--home", "home")
    assert "Chose phrase" in (tmp_path / "report.html").read_text()
