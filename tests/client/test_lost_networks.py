"""A trained network is not a cache."""

import shutil

import pytest

import mtfarm

LINES = ["Der Hund schläft."]
TOY = {"size": "tiny", "updates": 2, "batch_tokens": 200}


@pytest.fixture
def home(trained_home, tmp_path):
    return shutil.copytree(trained_home, tmp_path / "home")


def trainings(handle):
    return [step["attempt"] for step in handle.lineage() if step["kind"] == "fit_nmt"]


def test_it_outlives_its_name_until_it_is_forgotten_and_no_reader_retrains_it(
    home, run, tmp_path, caplog
):
    with mtfarm.connect(home) as farm:
        data = farm.get("dev"), farm.get("test")
        first = farm.train_nmt(*data, **TOY, name="best").wait()
        farm.get("toy").with_options(beam=1, name="best")
        run("gc", "--home", home, "--days=0")
        assert first.status == "done"
        first.save(tmp_path / "saved")

        assert run("forget", first.id, "--home", home).stdout == f"{first.id}: forgotten\n"
        run("gc", "--home", home, "--days=0")
        lost = farm.get(first.id)
        assert (lost.status, lost.stats["updates"]) == ("lost", 2)
        for read in (
            lambda: farm.translate(lost, LINES),
            lambda: lost.save(tmp_path / "again"),
            lambda: lost.with_options(beam=2),
            lambda: farm.train_nmt(*data, init=lost, updates=1),
        ):
            with pytest.raises(mtfarm.InputError, match=r"trained network .* are missing"):
                read()
        assert "lost" in run("status", "--home", home).stdout
        assert trainings(lost) == [1]

        assert farm.train_nmt(*data, **TOY).wait().status == "done"
        assert "so it is trained again" in caplog.text
        assert trainings(lost) == [2]


def test_files_that_vanish_fail_the_reader_and_count_again_once_they_are_back(home, tmp_path):
    with mtfarm.connect(home) as farm:
        weights = home / "store" / (system := farm.get("toy"))._result["files"][0]["path"]
        weights.rename(tmp_path / "backup")
        assert system.status == "lost"
        assert {row["name"]: row["status"] for row in farm.names()}["toy"] == "lost"
        with pytest.raises(mtfarm.JobFailed, match="Put them back from a backup"):
            farm.translate(system, LINES).lines()
        (tmp_path / "backup").rename(weights)
        assert system.status == "done"
        assert len(farm.translate(system, LINES).lines()) == 1
        assert trainings(system) == [1]


def test_its_own_call_and_retry_notice_the_loss_and_train_it_again(home, run):
    with mtfarm.connect(home) as farm:
        for _ in range(2):
            system = farm.train_nmt(farm.get("dev"), farm.get("test"), **TOY, name="small")
            (home / "store" / system._result["files"][0]["path"]).unlink()
    assert run("retry", "small", "--home", home).stdout == "small: done\n"
    assert trainings(system) == [3]
