import pytest

from mtfarm.db import garbage, names


def collect(board, grace=0, **options):
    found = board.survey(grace, **options)
    garbage.remove(board.database, board.store, found)
    return " ".join(sorted(path.split("/")[1] for path in found.sizes))


def test_a_name_spares_its_result_what_that_loads_and_the_neural_work_behind_it(board):
    board.add(table="", counts="", old="")
    board.add({"rerun": "retrains"}, network="", unnamed_network="")
    board.add(system="table counts network")
    table = board.make("table", "12345")
    for job in ("counts", "network", "unnamed_network"):
        board.make(job, "123")
    board.make("old", "1", name="best")
    board.make("system", name="best", table=table)
    assert collect(board, grace=100) == ""
    found = board.survey()
    assert (found.rows(), found.kept_bytes) == ([{"kind": "toy", "files": 3, "bytes": 7}], 8)
    assert collect(board) == "counts old unnamed_network"
    assert (board.row("counts").status, board.row("counts").lost) == ("done", True)
    board.ask("system")
    board.ask("counts")
    assert board.drain() == "counts"
    names.forget(board.database, ["best"])
    assert collect(board) == "network system table"


def test_unfinished_jobs_keep_their_inputs_checkpoints_and_outputs(board):
    board.add(a="", b="a", c="b")
    board.make("a")
    board.make("b")
    request = board.ask("c")
    board.take("c").save_checkpoint([board.file("checkpoints/c/1.1/state", "")])
    board.file("jobs/c/1/half", "")
    board.file("jobs/of_another_farm/1/file", "")
    assert collect(board) == "a"
    board.withdraw(request)
    assert collect(board, grace=100) == ""
    assert collect(board) == "b c c"
    assert board.row("c").checkpoint is None


def test_a_name_keeps_what_its_cancelled_request_needs_to_resume(board):
    board.add(old="", raw="", data="raw", fit="data", system="fit")
    board.make("old", name="best")
    board.make("raw")
    board.make("data")
    board.ask("system", name="best")
    board.take("fit").save_checkpoint([board.file("checkpoints/fit/1.1/state", "")])
    with board.changing() as graph:
        graph.abort("system", "cancelled")
    assert collect(board) == "raw"
    names.forget(board.database, ["best"])
    assert collect(board) == "data fit old"


def test_what_comes_into_use_after_the_survey_is_spared(board):
    board.add(a="", b="", c="a")
    used, _ = board.make("a"), board.make("b")
    found = board.survey()
    board.ask("c")
    garbage.remove(board.database, board.store, found)
    assert list(found.sizes) == ["jobs/b/1/file"]
    assert board.store.holds(used)


def test_added_files_go_only_on_request(board):
    added, derived = board.file("texts/added", ""), board.file("texts/derived", "")
    board.file("texts/unlisted", "")
    board.add({"params": {"chunk": added}, "product": "text"}, imported="")
    board.add(part="")
    board.make("part", chunks=[added, derived])
    assert collect(board) == "derived part"
    assert collect(board, added=True) == "added unlisted"


def test_a_network_stays_after_its_name_has_moved_until_every_project_forgets_it(board):
    board.add({"rerun": "retrains"}, network="")
    board.add(table="", old="network table", new="")
    board.make("network")
    board.make("table")
    board.make("old", name="best", project="ana")
    board.ask("old", name="baseline", project="ben")
    board.make("new", name="best", project="ana")
    names.forget(board.database, ["baseline"], "ben")
    assert collect(board) == "old table"
    assert names.forget(board.database, ["best"], "ana") == {"best": 2}
    assert collect(board) == "network new"


@pytest.mark.parametrize("cause", ["outdated", "added", "bereft", "lost network", None])
def test_what_once_had_a_name_stays_if_anything_behind_it_cannot_run_again(board, cause):
    added = board.file("texts/added", "")
    columns = {"params": {"chunk": added}, "product": "text", "version": 1 + (cause == "outdated")}
    board.add(columns, corpus="")
    board.add({"rerun": "retrains"}, network="")
    board.add(old="corpus network", new="")
    board.make("network")
    text = {"lang": "de", "tokenized": False, "lowercase": False, "lines": 0, "words": 0}
    board.make("corpus", **text)
    board.make("old", name="best")
    board.make("new", name="best")
    if cause == "bereft":
        board.store.remove(added["path"])
    if cause == "lost network":
        board.lose("network")
    assert ("old" in collect(board, added=cause == "added").split()) == (cause is None)


def test_a_checkpoint_stays_after_its_name_is_asked_for_again(board):
    board.add(fit="", new="")
    board.ask("fit", name="best")
    board.take("fit").save_checkpoint([board.file("checkpoints/fit/1.1/state", "")])
    with board.changing() as graph:
        graph.abort("fit", "cancelled")
    board.make("new", name="best")
    assert collect(board) == ""
