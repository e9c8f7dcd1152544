"""From a corpus to the best system, by `train` and by the command."""

from dataclasses import asdict
from itertools import product
from types import SimpleNamespace

import pytest
from toy_text import pairs, write_corpus

import mtfarm
from mtfarm import InputError
from mtfarm.core.auto.budget import AutoSettings, Capacity
from mtfarm.core.auto.choice import SCORED_BEFORE
from mtfarm.db import roster, views
from mtfarm.db.tables import jobs
from mtfarm.workers.job import Inputs, Ref
from mtfarm.workers.kinds.systems.automatic import Stage, TakeBack

pytestmark = pytest.mark.filterwarnings("ignore:.*(estimate the discounts|too few for good)")


@pytest.mark.parametrize(("busy", "names", "skipped"), [(590, ("new",), []), (610, (), ["new"])])
def test_a_system_that_would_come_too_late_is_skipped(busy, names, skipped):
    context = SimpleNamespace(farm={"busy": busy}, titled=lambda job, title: job)
    plan = SimpleNamespace(take_back_seconds=20)
    stage = Stage((), (), None, None, AutoSettings(10), plan, 0, {"skipped": []})
    stage = stage.adding("new", "job", 40, context)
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
        row, final = warm.evaluate([warm.get(stats["scored"]), best], part, metrics="bleu").rows()
        assert row["bleu"] == pytest.approx(stats[key])
        assert ["tuned on" in text for text in row["warnings"]] == [True] * (key == "dev_bleu")
        assert final["bleu"] > row["bleu"] + 30
        assert final["warnings"] == ["It was trained on 60 of the 60 sentences.", *row["warnings"]]
    assert stats["taken_back"] == 120
    assert best._result["weights"] == warm.get(stats["scored"])._result["weights"]
    assert SCORED_BEFORE in stats["why"][-1]
    (shown, *_) = (row for row in warm.show(best)["scores"] if row["corpus_id"] == test.id)
    assert (shown["system_id"], shown["warnings"]) == (stats["scored"], [SCORED_BEFORE])
    assert any("--init pretrained-en" in text for text in {*stats["plan"]} & {*stats["warnings"]})
    assert len(best.lms) == 1
    assert "dog" in warm.translate(best.with_options(beam=10), ["Ein Hund."]).lines()[0]
    again = warm.train(corpus + corpus, engines=["phrase"])
    assert (again.id, again.status) == (best.id, "done")


def add(farm, write, rows):
    file = write("pairs.tsv", "".join(f"{source}\t{target}\n" for source, target in rows))
    return farm.add_corpus(file, langs=("de", "en"))


def test_what_was_held_out_is_learned_and_what_was_given_is_not(warm, write):
    """Each pair has a word of its own, which no other pair can teach."""
    words = ("".join(letters) for letters in product("bdgkl", "aeiou", "mnp"))
    rows = [(f"{s} {w}ung", f"{t} {w}ing") for (s, t), w in zip(pairs(75), words, strict=True)]
    given = add(warm, write, rows[:8])
    best = warm.train(add(warm, write, rows), dev=given, engines="phrase")
    held, scored = warm.get(best.stats["test"]), warm.get(best.stats["scored"])

    def right(system, corpus):
        return sum(map(str.__eq__, warm.translate(system, corpus), corpus.target))

    narrow = best.with_options(beam=20)
    assert (right(scored, held), right(narrow, held), best.stats["taken_back"]) == (0, 7, 7)
    assert right(narrow, given) == 0
    (row,) = warm.evaluate(narrow, given).rows()
    assert ["tuned on this corpus" in text for text in row["warnings"]] == [True]


def test_a_neural_winner_stays_as_it_was_scored_and_says_so():
    stats = {"chosen": "neural", "why": ["Chose neural."], "taken_back": 0}
    context = SimpleNamespace(inputs=Inputs({"choice": ({"engine": "neural"}, stats)}))
    stage = TakeBack((), (), None, None, None, None, 0, {}, Ref("choice"), pool=Ref("pool"))
    system, found = stage.run(context)
    assert (system, found["taken_back"]) == ({"engine": "neural"}, 0)
    assert "has not learned the held-out pairs" in found["why"][-1]


def train_by_a_stopped_clock(farm, monkeypatch, minutes, busy):
    """Fine-tune "toy". On any machine, each stage is told of one core and `busy` seconds spent."""
    survey, fixed = roster.survey, {"busy": busy, "capacity": asdict(Capacity(1, 0, 1))}
    monkeypatch.setattr(roster, "survey", lambda *arguments: survey(*arguments) | fixed)
    train, dev, test, toy = map(farm.get, ("train", "dev", "test", "toy"))
    stats = farm.train(train + dev + test, dev=dev, test=test, init=toy, minutes=minutes).stats
    return stats, {system["name"]: farm.get(system["id"]) for system in stats["candidates"]}


def test_every_stage_runs_when_fine_tuning_and_given_sets_stay_out_of_training(
    trained, monkeypatch, write, tmp_path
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
    assert (stats["taken_back"], stats["system"]) == (0, stats["scored"])
    check_rebuilding_within_each_winner(trained, systems, write, tmp_path)


def check_rebuilding_within_each_winner(farm, systems, write, folder):
    """The toy language lets no dearer system win, so this stands in for the choice."""
    new = add(farm, write, [("rot fuchs", "red fox"), ("fuchs", "fox"), ("alt fuchs", "old fox")])
    pool, plan = (farm.get("train") + new)._ref, SimpleNamespace(tables=("phrase",))
    models = tuple(system._ref for system in systems.values())
    stage = TakeBack(
        tuple(systems), models, None, None, None, plan, 0, {"held_out": 3}, Ref("c"), pool=pool
    )

    def run(chosen):
        stats = {"chosen": chosen, "why": []}
        inputs = Inputs({"c": (systems[chosen]._result, stats)})
        return stage.run(SimpleNamespace(inputs=inputs, titled=lambda job, _: job)).final

    phrase, rescored, combined = (
        mtfarm.System._ask(farm._session, run(name), name)
        for name in ("phrase", "rescored", "combined")
    )
    for row in farm.evaluate([rescored, combined], new, metrics="chrf").rows():
        assert "It was trained on 3 of the 3 sentences." in row["warnings"]
    assert all("fox" in line for line in farm.translate(rescored, new))
    members = [member["job"] for member in combined._result["members"]]
    assert members == [phrase.id, systems["neural"].id, rescored.id]
    assert combined._result["weights"] == systems["combined"]._result["weights"]
    combined.save(folder / "final")
    assert "dog" in mtfarm.load(folder / "final").translate(["rot hund"])[0]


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
