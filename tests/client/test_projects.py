"""Two people on one farm, and a home beside it."""

import json
import stat

import pytest
from toy_jobs import Say
from toy_text import write_corpus

import mtfarm

LANGS = ("de", "en")


@pytest.fixture
def person(cluster, monkeypatch):
    def become(login):
        monkeypatch.setenv("LOGNAME", login)
        return mtfarm.connect()

    return become


def test_two_people_who_train_with_the_same_name_each_keep_their_own(
    cluster, person, run, tmp_path
):
    cluster.worker("cpu", "gpu", slots=1)
    ids = {}
    for login, pairs in ("ana", 60), ("ben", 70):
        with person(login) as farm:
            files = write_corpus(tmp_path, pairs)
            printed = run("train", *files, "--langs", *LANGS, "--engine", "phrase").stdout
            ids[login] = farm.get("best").id
            assert f"id is {ids[login]}" in printed
    assert ids["ana"] != ids["ben"] == json.loads(run("show", "best", "--json").stdout)["id"]
    with person("ana") as farm:
        assert [farm.get(name).id for name in ("best", "ben/best")] == list(ids.values())
    assert "phrase of ben/best" in run("list", "--kind=score").stdout
    assert "Say ana/best or ben/best" in run("show", "best", "--project", "cy", code=2).stderr
    asked = "SELECT owner, project, job_id FROM requests WHERE name = 'best' ORDER BY id"
    assert cluster.query(asked) == [(login, login, job_id) for login, job_id in ids.items()]
    scores = json.loads(run("list", "--kind=score", "--owner=ben", "--json").stdout)
    assert {(row["corpus"], row["owner"]) for row in scores} == {
        (f"{part} of ben/best", "ben") for part in ("dev", "test")
    }


def test_a_colleagues_name_can_be_read_and_nothing_more(person, toy_kinds, run, tmp_path, caplog):
    with person("ana") as ana, person("ben") as ben:
        ana._session.submit(job := Say(str(tmp_path), "hers"), "a toy", "best")
        for given in ("best", "ana/best", job.id):
            with pytest.raises(mtfarm.InputError, match="belongs to the project ana"):
                ben.get(given).cancel()
        assert caplog.messages == ["You have no name best, so this is ana/best."]
        for command in ("cancel", "retry", "forget"):
            assert f"not {command} it" in run(command, "best", code=2).stderr
        ben._session.submit(job, "a toy", "best")
        assert run("cancel", "best").stdout == "best: withdrawn. Its job goes on, for ana.\n"
        assert ana.get("best").status == "ready"
        assert run("cancel", job.id).stdout == f"{job.id}: cancelled, also for ana\n"


def test_moving_a_name_says_what_it_pointed_to(farm, write, caplog):
    first = farm.add_text(write("a", "eins\n"), lang="de", name="news")
    farm.add_text(write("a", "eins\n"), lang="de", name="news")
    assert not caplog.text
    farm.add_text(write("b", "zwei\n"), lang="de", name="news")
    assert f"The name news pointed to {first.id[:8]}, and has moved" in caplog.text


def test_the_project_comes_from_the_argument_the_variable_or_the_login(
    person, monkeypatch, tmp_path
):
    assert [person("ana").project, mtfarm.connect(tmp_path).project] == ["ana", "shared"]
    monkeypatch.setenv("MTFARM_PROJECT", "wmt")
    assert [person("ana").project, mtfarm.connect(tmp_path).project] == ["wmt", "wmt"]
    assert mtfarm.connect(project="news").project == "news"
    for wrong in ("", "a/b", " a", "a\n", "a" * 101, 7):
        with pytest.raises(mtfarm.InputError, match="A project's name must be"):
            mtfarm.connect(project=wrong)


def test_a_home_that_is_given_uploads_nothing_and_is_private(cluster, run, tmp_path):
    files = write_corpus(tmp_path, 5)
    with mtfarm.connect(home := tmp_path / "private") as farm:
        farm.add_corpus(*files, langs=LANGS, name="secret")
    assert "secret" in run("names", "--home", home).stdout
    assert "secret" not in run("names").stdout
    assert not (cluster.folder / "store" / "texts").exists()
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert (home / ".gitignore").read_text() == "*\n"


def test_reading_a_cancelled_training_does_not_resume_it(person, run, tmp_path):
    with person("ben") as ben, person("ana") as ana:
        corpus = ana.add_corpus(*write_corpus(tmp_path, 30), langs=LANGS)
        ana.train_nmt(corpus, corpus, name="oops").with_options(beam=2, name="narrow")
        run("cancel", "oops")
        for name in ("ana/oops", "ana/narrow"):
            with pytest.raises(mtfarm.JobFailed, match=r"training \w+ \(oops\) was cancelled"):
                ben.translate(ben.get(name), ["Hund"])
        assert ana.get("oops").status == "cancelled"
        assert ana.train_nmt(corpus, corpus).status == "waiting"
