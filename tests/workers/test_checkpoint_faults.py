"""A job tells of checkpoints that it cannot save, and of one that is lost."""

import shutil

import pytest
from cluster import until
from toy_jobs import Count, Say, open_gate

from mtfarm.db import requests


def test_checkpoints_that_fail_are_in_the_note_while_they_do_and_in_the_stats(
    open_client, folder, tmp_path
):
    client, obstacle = open_client(), tmp_path / "home/store/checkpoints"
    obstacle.parent.mkdir(exist_ok=True)
    obstacle.write_text("A file where the folder should be.")
    client.ask(job := Count(folder))
    until(lambda: client.row(job).note == "counting, checkpoints are failing", "the note")
    obstacle.unlink()
    until(lambda: client.row(job).note == "counting", "the note to clear")
    open_gate(folder)
    with pytest.warns(UserWarning, match=r"of \d+ checkpoints could not be saved"):
        (fallback,) = client.wait(job.id, timeout=120).stats["fallbacks"]
    assert "checkpoints" in fallback.partition("The last error was")[2]


def test_a_job_that_starts_over_says_so(open_client, folder, tmp_path):
    client = open_client()
    client.run(Say(folder, "A store with no file at all would count as not mounted."))
    request = client.submit(job := Count(folder), "a toy")
    until(lambda: client.row(job).checkpoint, "a checkpoint")
    client.change(lambda graph: requests.withdraw(graph, request))
    client.close(wait=False)
    shutil.rmtree(tmp_path / "home/store/checkpoints")
    client.ask(job)
    until(lambda: client.row(job).note == "counting, started over", "the note")
    open_gate(folder)
    with pytest.warns(UserWarning, match="started over, because its checkpoint was lost"):
        assert client.wait(job.id, timeout=120).stats["resumed_at"] == 0
