import pytest

from mtfarm.core.errors import InputError
from mtfarm.db import names, requests
from mtfarm.db.requests import Request


def read(board, given, project):
    return names.resolve(board.database, given, project).job_id


def cancel(board, given, project):
    found = names.newest(board.database, given, project, "cancel")
    with board.changing() as graph:
        return requests.cancel(
            graph, found.job_id, found.request.project if found.by_name else None
        )


def test_a_name_moves_only_when_the_new_result_succeeds(board):
    def named():
        return names.resolve(board.database, "best")[0]

    board.add(old="", bad="", new="")
    board.ask("old", name="best")
    assert named() == "old"
    board.finish("old")
    board.ask("bad", name="best")
    board.take("bad").fail("", final=True)
    board.ask("new", name="best")
    assert named() == "old"
    board.ask("new", name="also")
    assert [(row["name"], row["id"], row["status"]) for row in names.listing(board.database)] == [
        ("also", "new", "ready"),
        ("best", "old", "done"),
    ]
    with pytest.raises(InputError, match=r"'bst' in (postgresql://|/).* Did you mean 'best'"):
        names.resolve(board.database, "bst")
    board.finish("new")
    assert named() == "new"
    board.ask("old", name="best")
    assert named() == "old"


def test_the_start_of_an_id_must_be_long_enough_and_unique(board):
    board.add(abcdabcd01="", abcdabcd02="", ffffffff00="")
    assert names.resolve(board.database, "ffffffff") == ("ffffffff00", None, False)
    with pytest.raises(InputError, match="Several ids"):
        names.resolve(board.database, "abcdabcd")
    for unknown in ("ffff", "", "%", "_" * 8, "a\0b"):
        with pytest.raises(InputError, match="Nothing has the name or id"):
            names.resolve(board.database, unknown)


def test_each_project_reads_its_own_name_and_anothers_if_that_is_clear(board):
    board.add(hers="", his="")
    board.make("hers", name="best", project="ana")
    assert read(board, "best", "ben") == "hers"
    board.ask("hers", name="best", project="dee")
    assert read(board, "best", "cy") == "hers"
    board.ask("his", name="best", project="ben")
    assert [read(board, "best", project) for project in ("ana", "ben")] == ["hers", "his"]
    assert read(board, "ana/best", "ben") == "hers"
    with pytest.raises(InputError, match="Say ana/best or ben/best or dee/best"):
        read(board, "best", "cy")


def test_every_listed_name_reads_as_listed(board):
    board.add(a="", b="", c="", d="", e="")
    for job, project, name in zip(
        "abcde",
        ("ana", "ben", "shared", "shared", "shared"),
        ("best", "base", "best", "base", "wmt/de"),
        strict=True,
    ):
        board.make(job, name=name, project=project)
    rows = names.listing(board.database, "ana")
    assert [row["name"] for row in rows] == [
        *("best", "shared/base", "shared/best", "wmt/de", "ben/base")
    ]
    assert all(read(board, row["name"], "ana") == row["id"] for row in rows)


@pytest.mark.parametrize(("holder", "wins"), [("ben", True), ("shared", True), ("cy", False)])
def test_a_name_with_a_slash_wins_unless_it_is_a_third_projects(board, holder, wins):
    board.add(whole="", hers="", abcdabcd01="")
    board.make("whole", name="ana/best", project=holder)
    assert read(board, "ana/best", "ben") == "whole"
    board.make("hers", name="best", project="ana")
    assert read(board, "ana/best", "ben") == ("whole" if wins else "hers")
    board.ask("whole", name="abcdabcd", project=holder)
    assert read(board, "abcdabcd", "ben") == ("whole" if wins else "abcdabcd01")


def test_a_call_names_in_its_own_project_or_on_purpose_in_the_shared_one(board):
    board.add(a="")
    board.make("a", name="shared/old")
    given = ("best", "ana/best", "shared/best", "shared/old", "shared/")
    assert [names.destination(board.database, name, "ben") for name in given] == [
        ("ben", "best"),
        ("ben", "ana/best"),
        ("shared", "best"),
        ("ben", "shared/old"),
        ("ben", "shared/"),
    ]


@pytest.mark.parametrize("given", ["best", "ana/best"])
def test_another_projects_name_is_neither_cancelled_nor_forgotten(board, given):
    board.add(hers="", ours="")
    board.ask("hers", name="best", project="ana")
    board.ask("ours", name="old")
    with pytest.raises(InputError, match="belongs to the project ana, so ben can read it"):
        cancel(board, given, "ben")
    with pytest.raises(InputError, match="not forget it"):
        names.forget(board.database, ["old", given], "ben")
    assert cancel(board, "old", "ben") == {"shared"}
    assert board.statuses("hers ours") == "ready cancelled"
    assert names.forget(board.database, ["old"], "ben") == {"shared/old": 1}
    assert [row["name"] for row in names.listing(board.database, "ana")] == ["best"]


def test_a_job_that_two_projects_need_goes_on_for_the_one_that_did_not_cancel(board):
    board.add(old="", abcdabcd01="", scores="abcdabcd01")
    board.make("old", name="best", project="ben")
    board.ask("abcdabcd01", name="best", project="ben")
    board.ask("scores", project="ana")
    assert cancel(board, "best", "ben") == {"ana", "ben"}
    assert board.statuses("abcdabcd01 scores") == "ready waiting"
    cancel(board, "abcdabcd", "ben")
    assert board.statuses("abcdabcd01 scores") == "cancelled cancelled"
    with board.changing() as graph:
        assert requests.retry(graph, "scores", Request(project="ana")) == ["scores"]
    assert board.drain() == "abcdabcd01 scores"
    assert read(board, "best", "ben") == "old"


def test_a_retry_moves_no_name_of_another_project_and_none_backwards(board):
    board.add(old="", abcdabcd01="")
    for project in ("ana", "ben"):
        board.ask("old", name="best", project=project)
        board.ask("abcdabcd01", name="best", project=project)
    board.finish("old")
    cancel(board, "abcdabcd", "ben")
    for given in ("best", "old"):
        last = names.newest(board.database, "best", "ben").request
        if given == "old":
            last = names.resolve(board.database, "ana/best", "ben").request
        with board.changing() as graph:
            requests.retry(graph, last.job_id, Request(project="ben"), last)
        board.drain()
    assert [read(board, "best", project) for project in ("ana", "ben")] == ["old", "abcdabcd01"]


def test_an_id_is_forgotten_only_once_its_name_has_moved_on(board):
    board.add(aaaaaaaa01="", bbbbbbbb01="", cccccccc01="")
    for job in ("aaaaaaaa01", "bbbbbbbb01"):
        board.make(job, name="best", project="ana")
    for given, project, refusal in [
        ("bbbbbbbb", "ana", "'best' still points to bbbbbbbb"),
        ("aaaaaaaa", "ben", "belongs to the project ana"),
        ("cccccccc", "ana", "has no name"),
    ]:
        with pytest.raises(InputError, match=refusal):
            names.forget(board.database, [given], project)
    assert names.forget(board.database, ["aaaaaaaa"], "ana") == {"aaaaaaaa": 1}
    assert names.forget(board.database, ["best"], "ana") == {"best": 1}


@pytest.mark.parametrize("project", ["ana", "ben"])
def test_retrying_an_id_does_not_take_back_a_name_that_has_moved_on(board, project):
    board.add(abcdabcd01="", new="")
    board.withdraw(board.ask("abcdabcd01", name="best", project="ana"))
    board.make("new", name="best", project="ana")
    last = names.resolve(board.database, "abcdabcd", project).request
    with board.changing() as graph:
        requests.retry(graph, last.job_id, Request(project=project), last)
    assert (board.drain(), read(board, "best", "ana")) == ("abcdabcd01", "new")


def test_cancelling_ones_own_name_spares_a_shared_request(board):
    board.add(a="", b="a")
    board.ask("a", name="mine", project="ben")
    board.ask("b", name="baseline")
    assert cancel(board, "mine", "ben") == {"ben", "shared"}
    assert board.drain() == "a b"
