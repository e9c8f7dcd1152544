from mtfarm.db import garbage, requests


def collect(board, grace=0, **options):
    found = garbage.survey(board.database, board.store, grace, **options)
    garbage.remove(board.database, board.store, found)
    return " ".join(sorted(path.split("/")[1] for path in found.sizes))


def test_a_name_spares_its_result_what_that_loads_and_the_neural_work_behind_it(board):
    board.add(table="", counts="", old="")
    board.add({"queue": "gpu"}, network="", unnamed_network="")
    board.add(system="table counts network")
    table = board.make("table", "12345")
    for job in ("counts", "network", "unnamed_network"):
        board.make(job, "123")
    board.make("old", "1", name="best")
    board.make("system", name="best", table=table)
    assert collect(board, grace=100) == ""
    found = garbage.survey(board.database, board.store, 0)
    assert (found.rows(), found.kept_bytes) == ([{"kind": "toy", "files": 3, "bytes": 7}], 8)
    assert collect(board) == "counts old unnamed_network"
    assert (board.row("counts").status, board.row("counts").lost) == ("done", True)
    board.ask("system")
    board.ask("counts")
    assert board.drain() == "counts"
    requests.forget(board.database, ["best"])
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
    requests.forget(board.database, ["best"])
    assert collect(board) == "data fit old"


def test_what_comes_into_use_after_the_survey_is_spared(board):
    board.add(a="", b="", c="a")
    used, _ = board.make("a"), board.make("b")
    found = garbage.survey(board.database, board.store, 0)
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
