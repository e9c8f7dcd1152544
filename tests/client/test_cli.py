import json
import shutil
from contextlib import suppress

import pytest
from cluster import until
from toy_jobs import Block, Break, Say, events, open_gate

import mtfarm


@pytest.fixture
def home(trained_home, tmp_path, monkeypatch):
    monkeypatch.setenv("MTFARM_HOME", str(shutil.copytree(trained_home, tmp_path / "home")))


def test_translate_a_pipe_and_a_file(home, run, write, tmp_path):
    source = "rot hund\r\n\r\nalt haus"
    assert run("translate", "toy", stdin=source).stdout == "red dog\n\nold house\n"
    run("translate", "toy", write("in.de", source), "-o", "out.en")
    assert (tmp_path / "out.en").read_text() == "red dog\n\nold house\n"


def test_evaluate_files_or_a_named_corpus(home, run, tmp_path):
    with mtfarm.connect() as farm:
        farm.get("test").save(tmp_path / "test.de", tmp_path / "test.en")
    (row,) = json.loads(run("evaluate", "toy", "-s", "test.de", "-r", "test.en", "--json").stdout)
    assert row["bleu"] > 80
    assert f"toy      {row['bleu']:.2f}" in run("evaluate", "toy", "--corpus", "test").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("translate nothing in.de", "Nothing has the name or id 'nothing'"),
        ("translate train in.de", "train is not a system"),
        ("translate toy in.de -o in.de", "in.de is an input"),
        ("translate toy in.de", "line 1: byte 0xFC is not valid UTF-8"),
        ("evaluate toy", "Give either --source"),
        ("logs toy --home elsewhere", "There is no farm in"),
        ("worker --queue cpu", "A worker needs MTFARM_DB"),
        ("worker --queue tpu", "Choose from cpu, gpu"),
        ("flower", "On one machine, use `mtfarm status`"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(home, run, write, arguments, message):
    path = write("in.de", "grün".encode("cp1252"))
    (line,) = run(*arguments.split(), code=2).stderr.splitlines()
    assert message in line
    assert path.read_text("cp1252") == "grün"


def test_status_and_logs(home, run):
    requests = json.loads(run("status", "--json").stdout)["requests"]
    assert [(row["name"], row["status"]) for row in requests][-1] == ("toy", "done")
    assert "train_nmt" in run("status").stdout
    assert "dev_bleu" in run("logs", "toy").stdout


def test_status_creates_no_home(run, tmp_path):
    assert "Nothing has been asked for" in run("status", "--home", "new").stdout
    assert not (tmp_path / "new").exists()


def test_retry_resumes_a_failed_job_under_its_name(toy_kinds, farm, run, tmp_path):
    farm._session.submit(Say(str(tmp_path), "top", (Break(str(tmp_path), "input"),)), "", "[b]x")
    with pytest.raises(mtfarm.JobFailed):
        farm.get("[b]x").wait()
    farm._session.close(wait=False)
    row = run("status", "--home", "home").stdout.splitlines()[-2]
    assert row.split()[1:] == ["say", "[b]x", "failed", "Line", "3", "is", "bad."]
    assert "Line 3 is bad." in run("retry", "[b]x", "--home", "home", code=2).stderr
    open_gate(tmp_path)
    assert run("retry", "[b]x", "--home", "home").stdout == "[b]x: done\n"


def test_a_training_that_no_client_runs_is_shown_as_ready(home, run):
    with suppress(KeyboardInterrupt), mtfarm.connect() as farm:
        system = farm.train_nmt(*map(farm.get, ("train", "dev")), updates=10**6, name="paused")
        until(lambda: system.lineage()[-2]["kind"] == "fit_nmt", "the plan")
        raise KeyboardInterrupt
    names = json.loads(run("names", "--json").stdout)
    requests = json.loads(run("status", "--json").stdout)["requests"]
    assert [row["status"] for row in names + requests if row["name"] == "paused"] == ["ready"] * 2


def test_cancel_stops_a_job_for_everyone(toy_kinds, farm, run, tmp_path):
    for name in ("mine", "yours"):
        farm._session.submit(Block(str(tmp_path)), "a toy", name)
    until(lambda: events(tmp_path), "the job to start")
    assert run("cancel", "mine", "--home", "home").stdout == "mine: cancelled\n"
    with pytest.raises(mtfarm.JobFailed, match="was cancelled"):
        farm.get("yours").wait()


def test_doctor_names_the_queue_that_has_no_worker(cluster, run):
    cluster.worker("cpu", slots=1)
    findings = {row["check"]: row for row in json.loads(run("doctor", "--json", code=1).stdout)}
    assert [check for check, row in findings.items() if not row["ok"]] == ["gpu queue"]
    assert "a test job took" in findings["cpu queue"]["detail"]
    assert "mtfarm worker --queue gpu" in findings["gpu queue"]["detail"]
