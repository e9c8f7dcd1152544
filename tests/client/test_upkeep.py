"""Collecting garbage, moving a home, lost files and passwords."""

import json
import os
import shutil
import urllib.request
from contextlib import suppress

import pytest
import redis
from cluster import free_port, until
from toy_jobs import Count, Say, events, open_gate
from toy_text import pairs, write_corpus

import mtfarm

SOURCE = [german for german, _ in pairs(20, seed=5)]


@pytest.fixture
def home(trained_home, tmp_path):
    return shutil.copytree(trained_home, tmp_path / "home")


def size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def attempts(handle):
    return {step["id"]: step["attempt"] for step in handle.lineage()}


def test_gc_frees_what_it_says_and_named_systems_still_work(home, run):
    with mtfarm.connect(home) as farm:
        translation = farm.translate(farm.get("toy"), SOURCE)
        lines, before = translation.lines(), size(home / "store")
    assert "Removed 0 bytes" in run("gc", "--home", home).stdout
    plan = json.loads(run("gc", "--home", home, "--days=0", "--dry-run", "--json").stdout)
    assert {"prepare_nmt", "translate_shard"} <= {row["kind"] for row in plan["kinds"]}
    assert size(home / "store") == before == plan["bytes"] + plan["kept_bytes"]
    run("gc", "--home", home, "--days=0")
    assert size(home / "store") == plan["kept_bytes"]

    with mtfarm.connect(home) as farm:
        trained = attempts(farm.get("toy"))
        assert farm.get(translation.id).stats["lines"] == 20
        assert farm.get(translation.id).lines() == lines
        assert attempts(farm.get("toy")) == trained
        # Its data is made again, comes out the same, and so leaves the first system valid.
        farm.train_nmt(farm.get("train"), farm.get("dev"), size="tiny", updates=1).wait()
        assert farm.get("toy").status == "done"
    assert "Nothing has the name" in run("forget", "toy", "yot", "--home", home, code=2).stderr
    run("forget", "toy", "--home", home)
    assert "fit_nmt" in run("gc", "--home", home, "--days=0").stdout


def test_a_damaged_result_is_made_again_and_a_lost_import_must_be_added(farm, tmp_path):
    paths = write_corpus(tmp_path, 50)
    _, part = (corpus := farm.add_corpus(*paths, langs=("de", "en"))).split(10)
    lines, store = part.source.lines(), tmp_path / "home" / "store"
    (store / part._result["sides"][0]["chunks"][0]["file"]["path"]).write_text("damaged")
    assert part.source.lines() == lines

    shutil.rmtree(store / "texts")
    for text in (corpus.source, part.source):
        with pytest.raises(mtfarm.InputError, match="add that file again"):
            text.lines()
    farm.add_corpus(*paths, langs=("de", "en"))
    assert farm.get(part.id).split(1)[0].stats["lines"] == 9


def test_every_damaged_file_of_a_translation_is_made_again(home, toy_kinds, tmp_path):
    with mtfarm.connect(home) as farm:
        translation = farm.translate(farm.get("toy"), [f"{SOURCE[0]} {n}" for n in range(1100)])
        translation.save_nbest(tmp_path / "first")
        for part in (parts := translation._result["parts"]):
            farm._session.store.write(part["hypotheses"]["path"], b"damaged")
        translation.save_nbest(tmp_path / "second")
    assert len(parts) == 3
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_a_home_moves_into_a_farm_on_s3(home, toy_kinds, run, tmp_path, request, monkeypatch):
    folder = str(tmp_path)
    with pytest.raises(KeyError), mtfarm.connect(home) as local:
        lines = local.translate(local.get("toy"), SOURCE, name="lines").lines()
        local._session.submit(Say(folder, "ours"), "a toy", "taken")
        local._session.submit(Count(folder), "a toy", "unfinished")
        until(lambda: "3" in events(folder), "three checkpoints")
        raise KeyError
    cluster = request.getfixturevalue("cluster")
    monkeypatch.setenv("MTFARM_STORE", request.getfixturevalue("bucket"))
    cluster.worker("cpu", "gpu", slots=1)
    open_gate(folder)
    with mtfarm.connect() as farm:
        farm._session.submit(Say(folder, "theirs"), "a toy", "taken")
        assert "The farm already has the name 'taken'" in run("move", home).stdout
        assert "Copied 0 jobs, 0 bytes and 0 names" in run("move", home).stdout
        shutil.rmtree(home)
        assert farm.get("lines").lines() == lines
        assert farm.translate(farm.get("toy"), SOURCE[::-1]).lines() == lines[::-1]
        assert farm.get("taken").stats["said"] == "theirs"
        run("retry", "unfinished")
        assert farm.get("unfinished").stats["resumed_at"] >= 3
    assert cluster.query("SELECT attempt FROM jobs WHERE kind = 'fit_nmt'") == [(1,)]
    assert cluster.query("SELECT engine FROM models") == [("neural",)]


def test_a_store_serves_one_database(cluster, monkeypatch, tmp_path, run):
    with mtfarm.connect():
        (marker,) = (markers := cluster.folder / "store" / "farms").iterdir()
    for name, other, refusal in [
        ("MTFARM_STORE", str(tmp_path / "elsewhere"), "is not the store of the database"),
        ("MTFARM_DB", cluster.postgres.new_database(), f"another database.*remove {marker}"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(mtfarm.InputError, match=refusal):
            patch.setenv(name, other)
            mtfarm.connect()
    assert list(markers.iterdir()) == [marker]
    (markers / "foreign").touch()
    assert run("gc", code=2).stderr.endswith(f"remove {markers}/foreign.\n")
    assert "There is no farm in" in run("gc", "--home", "mine", code=2).stderr


def test_passwords_appear_nowhere(cluster, toy_kinds, run, monkeypatch, tmp_path):
    with redis.Redis.from_url(cluster.redis.url) as broker:
        broker.config_set("requirepass", "s3cret")
    monkeypatch.setenv("MTFARM_BROKER", cluster.redis.url.replace("//", "//:s3cret@"))
    monkeypatch.setenv("MTFARM_DB", os.environ["MTFARM_DB"].replace("@", ":s3cret@"))
    cluster.start("flower", f"--port={(port := free_port())}")
    cluster.worker("cpu", "gpu", slots=1)
    ((worker,),) = cluster.query("SELECT name FROM workers")

    def page(path):
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as answer:
            return answer.read().decode()
        return ""

    shown = [run("doctor").stdout, run("status", "--json").stdout]
    shown.append(
        until(lambda: "broker_url" in (text := page(f"worker/{worker}")) and text, "Flower")
    )
    shown += [page(path) for path in ("broker", "workers", "tasks", "metrics")]
    assert [json.loads(shown[1])[key] for key in ("warning", "requests")] == [None, []]
    with monkeypatch.context() as patch:
        patch.setenv("MTFARM_BROKER", cluster.redis.url.replace("//", "//:s3cret2@"))
        shown.append(error := run("worker", "--queue=cpu", code=2).stderr)
        assert "Check MTFARM_BROKER" in error
    cluster.redis.stop()
    until(lambda: "Cannot connect to redis" in cluster.output(), "the worker to complain")
    shown += [cluster.output(), run("doctor", code=1).stdout, run("status").stdout]
    assert "no test job" in shown[-2]
    assert "Farm: postgresql://mtfarm:***@" in shown[-1]
    assert "Warning: Cannot use the broker" in shown[-1]
    for name, wrong in {
        "MTFARM_DB": "postgresql://me:p@s3cret@127.0.0.1/db",
        "MTFARM_BROKER": "redis://:s3cret/x@127.0.0.1",
        "MTFARM_STORE": "s3://key:s3cret@bucket",
    }.items():
        with monkeypatch.context() as patch:
            patch.setenv(name, wrong)
            shown.append(error := run("status", code=2).stderr)
            assert name in error
    assert all(shown)
    assert not [text for text in shown if "s3cret" in text]
