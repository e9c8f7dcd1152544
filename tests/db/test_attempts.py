from concurrent.futures import ThreadPoolExecutor

import pytest
from board import OFFER

from mtfarm.db import attempts, backlog


@pytest.fixture
def attempt(board):
    board.add(a="")
    board.ask("a")
    return board.take("a")


def checkpoint(board, attempt, number):
    blobs = [board.file(f"checkpoints/a/{attempt.job.attempt}.{number}/state", str(number))]
    attempt.save_checkpoint(blobs)
    return blobs


def test_of_many_copies_of_a_message_one_claims_the_job(board):
    board.add(a="")
    board.ask("a")
    with ThreadPoolExecutor(8) as pool:
        claimed = list(filter(None, pool.map(board.take, ["a"] * 8)))
    assert [attempt.job.attempt for attempt in claimed] == [1]


def test_a_renewed_lease_holds_and_an_old_one_runs_out(board, attempt):
    board.pass_time(50)
    attempt.renew(0.5, "half way")
    board.pass_time(50)
    board.reap()
    assert (board.statuses("a"), board.row("a").note) == ("running", "half way")
    board.pass_time(20)
    board.reap()
    assert (board.statuses("a"), board.row("a").failures) == ("ready", 0)
    assert "attempt 1 on worker ended: Its worker was killed" in board.row("a").log


def test_a_worker_that_thaws_after_its_lease_changes_nothing(board, attempt):
    saved = checkpoint(board, attempt, 1)
    board.pass_time(100)
    board.reap()
    second = board.take("a")
    before = board.row("a")
    assert second.checkpoint == saved

    late = [board.file("checkpoints/a/1.2/state", "late")]
    assert attempt.save_checkpoint(late) == late
    attempt.postpone("late")
    attempt.lack({saved[0]["path"]})
    attempt.save_log("late")
    attempt.fail("late", final=True)
    attempt.release()
    assert not attempt.renew(1, "late")
    assert not attempt.finish({}, {})
    assert not attempt.follow(board.specs(b=""), "b")
    assert board.row("a") == before


def test_a_checkpoint_frees_the_one_before_and_renews_the_retries(board, attempt):
    attempt.fail("fault", final=False)
    board.pass_time(10)
    first = checkpoint(board, attempt := board.take("a"), 1)
    assert attempt.save_checkpoint([board.file("checkpoints/a/2.2/state", "")]) == first
    assert board.row("a").failures == 0


def test_a_cancelled_job_resumes_from_the_checkpoint_that_it_saved_while_stopping(board, attempt):
    with board.changing() as graph:
        graph.abort("a", "cancelled")
    saved = checkpoint(board, attempt, 1)
    board.ask("a")
    assert board.take("a").checkpoint == saved


def test_a_job_is_retried_after_delays_and_fails_with_its_first_error(board, attempt):
    for number, delay in enumerate(attempts.RETRY_DELAYS):
        attempt.fail(f"fault {number}", final=False)
        assert board.row("a").ready_at > board.row("a").started_at + delay - 0.01
        board.pass_time(delay)
        attempt = board.take("a")
    attempt.fail("last fault", final=False)
    assert (board.statuses("a"), board.row("a").error) == ("failed", "fault 0")


def test_a_job_that_waits_for_its_retry_cannot_be_claimed(board, attempt, monkeypatch):
    monkeypatch.setattr(attempts, "RETRY_DELAYS", (600,))
    attempt.fail("fault", final=False)
    assert board.take("a") is None
    assert backlog.mark_published(board.database, "cpu", OFFER, 5) == []


def test_lost_workers_have_their_own_allowance_which_a_checkpoint_renews(board, attempt):
    def lose(times):
        for _ in range(times):
            board.pass_time(100)
            board.reap()
            attempt = board.take("a")
        return attempt

    checkpoint(board, lose(attempts.MAX_LOSSES - 1), 1)
    assert lose(attempts.MAX_LOSSES - 1)
    assert not lose(1)
    assert board.statuses("a") == "failed"
    assert f"lost {attempts.MAX_LOSSES} times" in board.row("a").error


def published(board, depth):
    return " ".join(job.id for job in backlog.mark_published(board.database, "cpu", OFFER, depth))


def test_only_the_front_of_the_backlog_is_published_and_only_once(board):
    board.add(a="", b="", c="", d="")
    for job, priority in zip("abcd", (0, 0, 9, 0), strict=True):
        board.ask(job, priority)
    assert (published(board, 2), published(board, 2)) == ("c a", "")
    board.take("c")
    assert published(board, 2) == "b"


def test_a_message_that_nobody_took_is_published_again(board):
    board.add(a="")
    board.ask("a")
    assert published(board, 2) == "a"
    board.pass_time(backlog.PATIENCE)
    backlog.forget_lost_messages(board.database, "cpu", OFFER)
    assert published(board, 2) == "a"


def test_an_urgent_job_overtakes_messages_that_are_already_on_the_broker(board):
    board.add(a="", urgent="")
    board.ask("a")
    published(board, 2)
    board.ask("urgent", priority=1)
    assert board.take("a") is None
    assert published(board, 2) == "urgent a"
