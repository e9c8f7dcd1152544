from concurrent.futures import ThreadPoolExecutor

import pytest
from board import OFFER

from mtfarm.db import catalog, requests, views
from mtfarm.db.claims import Claims
from mtfarm.db.database import Database


def test_a_job_runs_only_when_asked_for_and_after_its_inputs(board):
    board.add(a="", b="a", c="a", d="b c", unasked="a")
    assert board.drain() == ""
    request = board.ask("d")
    assert board.statuses("a b c d unasked") == "ready waiting waiting waiting stale"
    assert board.drain() == "a b c d"
    assert views.request_status(board.database, request) == "done"


def test_asking_again_runs_nothing(board):
    board.add(a="", b="a")
    board.ask("b")
    board.drain()
    board.add(a="", b="a", c="b")
    assert views.request_status(board.database, board.ask("b")) == "done"
    board.ask("c")
    assert board.drain() == "c"


def test_inputs_that_finish_together_do_not_strand_their_job(board, url):
    other = Claims(database := Database(url), "other", lease=60)
    with ThreadPoolExecutor(2) as pool:
        for n in range(20):
            board.add(**{f"a{n}": "", f"b{n}": "", f"c{n}": f"a{n} b{n}"})
            board.ask(f"c{n}")
            claimed = [board.take(f"a{n}"), other.take(f"b{n}", OFFER, OFFER)]
            assert all(pool.map(lambda attempt: attempt.finish({}, {}), claimed))
            assert board.drain() == f"c{n}"
    database.close()


def test_an_input_runs_at_the_highest_priority_that_needs_it(board):
    board.add(first="", shared="", low="shared", high="shared")
    board.ask("first", priority=1)
    board.ask("low")
    urgent = board.ask("high", priority=5)
    assert board.row("shared").priority == 5
    board.withdraw(urgent)
    assert board.row("shared").priority == 0
    board.ask("high", priority=2)
    assert board.drain() == "shared high first low"


def test_a_job_stops_only_when_its_last_request_is_withdrawn(board):
    board.add(a="", b="a")
    mine, yours = board.ask("b"), board.ask("b")
    attempt = board.take("a")
    board.withdraw(mine)
    assert attempt.renew(0.5, "")
    board.withdraw(yours)
    assert board.statuses("a b") == "cancelled cancelled"
    assert not attempt.renew(0.6, "")
    assert not attempt.finish({}, {})


def test_a_failure_ends_what_waits_for_it_and_spares_what_others_need(board):
    board.add(bad="", sibling="", shared="", middle="bad", top="middle sibling shared")
    request = board.ask("top")
    board.ask("shared")
    board.take("bad").fail("Line 3 is bad.", final=True)
    assert board.statuses("bad middle top sibling shared") == "failed failed failed cancelled ready"
    assert board.row("top").cause_id == "bad"
    assert views.request_status(board.database, request) == "failed"


def test_one_pairs_failure_leaves_the_other_pairs_running(board):
    board.add(bad="", step="", other="step")
    board.add({"traits": {"pairs": [["en", "pl"], ["en", "ru"]]}}, top="bad other")
    board.ask("top")
    board.take("bad").fail("Line 3 is bad.", final=True)
    assert board.statuses("top other step") == "failed waiting ready"
    assert board.drain() == "step other"


@pytest.mark.parametrize("retried", [False, True])
def test_cancelling_a_system_whose_pair_failed_stops_its_other_pairs(board, retried):
    board.add(bad="", other="", named="")
    board.add({"traits": {"pairs": [["en", "pl"], ["en", "ru"]]}}, top="bad other named")
    board.ask("top")
    board.ask("named", 0, "own")
    board.take("bad").fail("Line 3 is bad.", final=True)
    with board.changing() as graph:
        if retried:
            requests.retry(graph, "top", requests.Request())
        assert requests.cancel(graph, "top")
    assert board.statuses("other named") == "cancelled ready"


def test_asking_again_revives_a_job_with_its_finished_inputs(board):
    board.add(a="", b="", c="a b")
    board.ask("c")
    board.finish("a")
    board.take("b").fail("", final=True)
    board.ask("c")
    assert board.drain() == "b c"
    assert board.row("c").cause_id is None


def test_retry_reopens_every_request_that_one_cause_ended(board):
    board.add(a="", b="a", c="a")
    asked = [board.ask("b", name="bee"), board.ask("c", priority=3)]
    board.take("a").fail("", final=True)
    with board.changing() as graph:
        assert sorted(requests.retry(graph, "b", requests.Request())) == ["b", "c"]
    assert board.drain() == "a c b"
    assert [views.request_status(board.database, request) for request in asked] == ["done"] * 2


def test_a_job_takes_the_result_of_its_chain_of_followers(board):
    board.add(plan="", user="plan")
    board.ask("user", priority=4)
    board.take("plan").follow(board.specs(x="", y="", join="x y"), "join")
    assert views.status(board.database, "plan") == "running"
    assert board.row("x").priority == 4
    board.finish("x")
    board.finish("y")
    board.take("join").follow(board.specs(last=""), "last")
    board.take("last").finish({"answer": 42}, {"lines": 2})
    assert (board.row("plan").result, board.row("plan").stats) == ({"answer": 42}, {"lines": 2})
    assert board.drain() == "user"
    lineage = [step["id"] for step in views.lineage(board.database, "user")]
    assert (sorted(lineage[:3]), lineage[3:]) == (["last", "x", "y"], ["join", "plan", "user"])


def test_a_follower_that_is_already_done_finishes_its_job_at_once(board):
    board.add(done="", plan="")
    board.ask("done")
    board.finish("done")
    board.ask("plan")
    board.take("plan").follow(board.specs(done=""), "done")
    assert board.row("plan").result == board.row("done").result


def test_a_revived_job_keeps_its_finished_shards_and_does_not_plan_again(board):
    board.add(plan="")
    request = board.ask("plan")
    board.take("plan").follow(board.specs(x="", y="", join="x y"), "join")
    board.finish("x")
    board.withdraw(request)
    board.ask("plan")
    assert board.drain() == "y join"
    assert board.statuses("plan") == "done"


def test_submission_stops_at_the_first_result_whose_bytes_exist(board):
    board.add(a="", b="a", c="b", d="a")
    board.ask("b")
    board.finish("a")
    board.finish("b")
    board.lose("a")
    board.ask("c")
    assert board.drain() == "c"
    board.ask("d")
    assert board.statuses("a d") == "ready waiting"


@pytest.mark.parametrize(("second", "reruns"), [("same", "c"), ("different", "b c")])
def test_a_result_is_never_paired_with_an_input_that_came_out_differently(board, second, reruns):
    board.add(a="", b="a", c="a b")
    board.ask("b")
    board.finish("a", "same")
    board.finish("b")
    board.lose("a")
    board.ask("c")
    board.finish("a", second)
    assert board.drain() == reruns


def test_a_trained_network_outlives_data_that_is_prepared_differently(board):
    board.add(shard="", data="shard")
    board.add(alone := {"self_contained": True}, trained="data", begun="data")
    board.add(translation="trained")
    board.ask("translation")
    board.ask("begun")
    board.finish("shard", "first")
    board.finish("data", "first")
    board.take("trained").follow(board.specs(alone, fit="data"), "fit")
    board.finish("fit")
    board.finish("translation")
    (training := board.take("begun")).save_checkpoint([board.file("checkpoints/begun/1.1/a", "")])
    training.release()
    board.lose("shard")
    board.lose("data")
    board.finish("shard", "second")
    assert board.row("begun").checkpoint is None
    assert board.drain() == "data begun"
    assert board.statuses("fit trained translation") == "done done done"
    assert board.row("trained").follower_id == "fit"


def test_a_checkpoint_of_an_input_that_came_out_differently_is_refused(board):
    board.add(a="", b="a", c="a")
    board.ask("b")
    board.finish("a", "first")
    training = board.take("b")
    board.lose("a")
    board.ask("c")
    board.finish("a", "second")
    training.save_checkpoint([board.file("checkpoints/b/1.1/weights", "of the first")])
    assert board.take("b").checkpoint is None


def test_a_job_that_lacks_a_file_waits_for_the_job_that_made_it(board):
    board.add(maker="", passer="maker", reader="passer")
    file = board.make("maker")
    board.make("passer", passed_on=file)
    board.ask("reader")
    board.take("reader").lack({file["path"]})
    assert board.row("reader").failures == 0
    assert board.statuses("maker passer reader") == "ready waiting waiting"


def test_a_shard_that_lacks_its_chunk_waits_for_the_text_though_that_is_no_input(board):
    board.add(text="")
    chunk = board.make("text")
    board.add({"params": {"chunk": chunk}}, shard="")
    board.ask("shard")
    board.take("shard").lack({chunk["path"]})
    assert board.drain() == "text shard"


def test_a_file_that_no_job_can_make_again_fails_at_once_with_the_remedy(board, monkeypatch):
    monkeypatch.setattr(catalog, "record", lambda *_: None)
    chunk = board.file("texts/abc", "")
    board.add({"params": {"chunk": chunk}, "product": "toy"}, imported="")
    board.add(corpus="imported", reader="corpus")
    board.make("imported", chunk=chunk)
    board.make("corpus", chunk=chunk)
    board.ask("reader")
    board.take("reader").lack({"texts/abc"})
    board.take("imported").lack({"texts/abc"})
    assert board.statuses("imported corpus reader") == "failed failed failed"
    assert "add that file again" in board.row("imported").error
