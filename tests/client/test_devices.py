"""Stats that name the device, and shards that are planned for GPUs. A CPU runs them here."""

import pytest
import sqlalchemy as sa
from toy_text import pairs

from mtfarm.core.systems import system_of
from mtfarm.core.translate.moses_nbest import read_nbest
from mtfarm.db import roster, views
from mtfarm.db.tables import jobs
from mtfarm.workers.job import Ref
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.translate.plan import Translate, plan_shard
from mtfarm.workers.kinds.translate.shards import shards_of

pytestmark = pytest.mark.filterwarnings("ignore:.*(dev|tun)")


@pytest.fixture
def toy(trained):
    return trained.get("toy").with_options(beam=2)


@pytest.fixture
def plan_for(monkeypatch):
    def plan_for(gpus):
        monkeypatch.setattr(roster, "capacity", lambda _: {"gpus": gpus, "cores": 1})

    return plan_for


def distinct(count, seed):
    return list(dict.fromkeys(source for source, _ in pairs(4 * count, seed)))[:count]


def test_large_shards_give_the_same_lines_and_are_reused(trained, toy, plan_for, tmp_path):
    lines, exact = distinct(1100, 5), toy.with_options(precision="float32")
    plan_for(0)
    small = trained.translate(exact.with_options(length_penalty=1.000001), lines, nbest=2)
    assert small.stats["shards"] == 3
    plan_for(2)
    large = trained.translate(exact, lines, nbest=2)
    assert large.stats["shards"] == 2
    assert list(large) == list(small)
    edited = trained.translate(exact, ["rot", *lines[::-1], "blau"], nbest=2)
    assert (edited.stats["shards"], edited.stats["translated"]) == (1, 2)
    assert list(edited)[1:-1] == list(large)[::-1]
    edited.save_nbest(tmp_path / "nbest")
    assert [found[0].text for found in read_nbest(tmp_path / "nbest")] == list(edited)


def test_rescoring_fits_the_lists_that_it_scored_whatever_shards_came_before(
    trained, toy, plan_for, tmp_path
):
    sides = zip(*pairs(600, 9), strict=True)
    paths = [tmp_path / "dev.de", tmp_path / "dev.en"]
    for path, side in zip(paths, sides, strict=True):
        path.write_text("\n".join(side) + "\n")
    dev = trained.add_corpus(*paths, langs=("de", "en"))
    plan_for(0)
    trained._session.submit(before := Translate(toy._ref, Side(dev._ref, 0), 2), "small shards")
    assert trained._session.wait(before.id, 120).stats["shards"] == 2
    plan_for(1)
    system = trained.rescore(toy, trained.get("toy"), dev, nbest=2, restarts=1).wait()
    kinds = [step["kind"] for step in system.lineage()]
    assert (kinds.count("translate_shard"), kinds.count("score_shard")) == (1, 1)
    stats = trained.translate(system, ["rot hund"]).stats
    assert (stats["device"], stats["search"], stats["fallbacks"]) == ("cpu", "CTranslate2", [])
    assert stats["precision"] == "float32, int8"


def test_fallbacks_reach_the_client_and_stats_of_0_1_0_are_read(trained, toy):
    database, lines = trained._session.database, distinct(30, 6)
    other = toy.with_options(beam=3)
    for system, change in (toy, {"fallbacks": ["Graphs gave way."]}), (other, None):
        translation = trained.translate(system, lines)
        assert (translation.stats["device"], translation.stats["search"]) == ("cpu", "CTranslate2")
        (part,) = translation._result["parts"]
        stats = views.job(database, part["job"]).stats
        old = {key: stats[key] for key in ("lines", "failures", "hypotheses", "seconds")}
        update = sa.update(jobs).where(jobs.c.id == part["job"])
        database.execute(update.values(stats=stats | change if change else old))
    assert "device" not in trained.translate(other, lines[::-1]).stats
    combined = trained.combine([toy, other], trained.get("dev"), method="mbr")
    with pytest.warns(UserWarning, match="Graphs gave way"):
        stats = trained.translate(combined, lines).stats
    assert (stats["device"], stats["fallbacks"]) == ("cpu", ["Graphs gave way."])


def test_a_shard_names_the_model_that_it_loads(trained, toy):
    (shard,) = shards_of(trained.get("dev").source._result)
    job = plan_shard(Ref(toy.id), toy._result, shard, 1, trained._session.store)
    assert job.loads == system_of(trained.get("toy")._result).model_name is not None
    assert type(job).from_params(job.params).id == job.id
