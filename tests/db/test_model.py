"""Any history of the job model keeps its rules, and can be finished.

A job's file holds its name, a number that changes with chance, and a hash of its inputs' files.
Outside CI, each run tries other histories.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from board import Board
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from mtfarm.core.errors import InputError
from mtfarm.db import garbage, names, requests, tables
from mtfarm.db.requests import NetworksLost, Request
from mtfarm.db.store import LostBlob
from mtfarm.db.tables import DONE, LIVE, READY, RUNNING, UNFINISHED, WAITING

INPUTS = {"a": "", "b": "a", "c": "a", "plan": "b", "top": "plan c net", "lone": ""}
JOBS = st.sampled_from([*INPUTS, "net", "pairs"])
PROJECTS = st.sampled_from(["ana", "ben", "shared"])
ANY = st.integers(0, 11)


class Farm(RuleBasedStateMachine):
    def __init__(self, url, folder):
        super().__init__()
        self.board = Board(url, Path(tempfile.mkdtemp(dir=folder)))
        with self.board.database.transaction() as connection:
            for table in (tables.requests, tables.edges, tables.jobs):
                connection.execute(table.delete())
        specs = self.board.specs({"rerun": "retrains", "self_contained": True}, net="b")
        specs += self.board.specs({"traits": {"pairs": [["en", "pl"]]}}, pairs="c net lone")
        with self.board.changing() as graph:
            graph.add(specs + self.board.specs(**INPUTS))
        #: Whether the network has been trained, and nobody has asked to train it again since.
        self.trained = False
        #: Every attempt that has not ended, whether or not it still holds its job.
        self.attempts = []
        self.asked = []

    def table(self, table):
        return self.board.database.execute(sa.select(table))

    def rows(self):
        return {row.id: row for row in self.table(tables.jobs)}

    def pick(self, number):
        return self.attempts.pop(number % len(self.attempts))

    @initialize(steps=st.integers(0, 9))
    def begin(self, steps):
        self.submit("top", 0, "best", "ana")
        for _ in range(steps):
            self.work(0)

    def requests_of(self, project):
        """Each request's name and status."""
        return [(r.name, r.status) for r in self.table(tables.requests) if r.project == project]

    @rule(
        job=JOBS,
        priority=st.integers(0, 2),
        name=st.sampled_from([None, "best"]),
        project=PROJECTS,
    )
    def submit(self, job, priority, name, project):
        with suppress(NetworksLost):
            self.asked.append(self.board.ask(job, priority, name, project))

    @rule()
    def retrain(self):
        self.asked.append(self.board.ask("net", retrain={"net"}))
        self.trained = self.board.row("net").status == DONE

    @rule(
        name=st.sampled_from(["best", "ana/best", "ben/best", "shared/best"]),
        verb=st.sampled_from(["cancel", "retry", "forget"]),
        project=st.sampled_from(["ana", "ben"]),
    )
    def change_by_name(self, name, verb, project):
        """Whatever one project does with a name, the other's requests stay as they are."""
        other = "ben" if project == "ana" else "ana"
        before = sorted(self.requests_of(other), key=str)
        with suppress(InputError, NetworksLost):
            found = names.newest(self.board.database, name, project, verb)
            if verb == "forget":
                names.forget(self.board.database, [name], project)
            with self.board.changing() as graph:
                if verb == "cancel":
                    requests.cancel(graph, found.job_id, found.request.project)
                elif verb == "retry":
                    requests.retry(graph, found.job_id, Request(project=project), found.request)
        assert sorted(self.requests_of(other), key=str) == before

    @rule(number=ANY)
    def withdraw(self, number):
        self.board.withdraw(self.asked[number % len(self.asked)])

    @rule(job=JOBS)
    def cancel(self, job):
        with self.board.changing() as graph:
            requests.cancel(graph, job)

    @rule(job=JOBS, project=PROJECTS)
    def retry(self, job, project):
        with suppress(NetworksLost), self.board.changing() as graph:
            requests.retry(graph, job, Request(project=project))

    @rule()
    def claim(self):
        if attempt := self.board.take_next():
            self.attempts.append((attempt, attempt.inputs()))

    @rule(variant=st.integers(0, 1))
    def work(self, variant):
        before = len(self.attempts)
        self.claim()
        if len(self.attempts) > before:
            self.finish(-1, variant)

    @rule()
    def expire(self):
        self.board.pass_time(100)
        self.board.reap()

    @precondition(lambda self: self.attempts)
    @rule(number=ANY, variant=st.integers(0, 1))
    def finish(self, number, variant):
        attempt, inputs = self.pick(number)
        job, before = attempt.job, self.board.row(attempt.job.id)
        try:
            read = [self.board.store.read(inputs[key][0]["file"]) for key in sorted(inputs)]
        except LostBlob as error:
            attempt.lack({error.path})
            return
        if job.id == "plan":  # What it plans depends on what it read.
            shard, join = (f"{name}{fingerprint(read)}" for name in ("shard", "join"))
            counted = attempt.follow(self.board.specs(**{shard: "c", join: shard}), join)
        else:
            content = f"{job.id} {variant} {fingerprint(read)}"
            result = {"file": self.board.file(f"jobs/{job.id}/{job.attempt}/file", content)}
            made_from = {key: outcome[0]["file"]["sha256"] for key, outcome in inputs.items()}
            counted = attempt.finish(result | {"from": made_from}, {})
        assert counted == (before.status == RUNNING and before.attempt == job.attempt)
        self.trained |= counted and job.id == "net"

    @precondition(lambda self: self.attempts)
    @rule(number=ANY, how=st.sampled_from(["bad input", "crash", "release", "postpone"]))
    def give_up(self, number, how):
        attempt, _ = self.pick(number)
        if how == "release":
            attempt.release()
        elif how == "postpone":
            attempt.postpone("The disk is full.")
        else:
            attempt.fail("", final=how == "bad input")

    @rule(job=JOBS)
    def lose_a_file(self, job):
        if self.board.row(job).result:
            self.board.lose(job)

    @rule(meanwhile=st.none() | JOBS)
    def gc(self, meanwhile):
        board, before = self.board, self.rows()
        named = [r for r in self.table(tables.requests) if r.name]
        in_order = sorted(named, key=lambda request: (request.status == DONE, request.id))
        spared = set({request.project: request.job_id for request in in_order}.values())
        spared |= {"net"} if {"net", "top"} & {request.job_id for request in named} else set()
        found = board.survey()
        if meanwhile:
            self.submit(meanwhile, 0, None, "ben")
        rows = self.rows()
        spared |= {
            e.input_id for e in self.table(tables.edges) if rows[e.job_id].status in UNFINISHED
        }
        whole = [before[job].result for job in spared if board.store.holds(before[job].result)]
        garbage.remove(board.database, board.store, found)
        assert board.store.holds(whole)

    @invariant()
    def keeps_its_rules(self):
        rows, waits = self.rows(), {}
        for edge in self.table(tables.edges):
            if rows[edge.job_id].follower_id in (None, edge.input_id):
                waits.setdefault(edge.job_id, []).append(rows[edge.input_id])

        assert not self.trained or rows["net"].status == DONE
        for project in {r.project for r in self.table(tables.requests) if r.name}:
            assert names.resolve(self.board.database, "best", project).request.project == project

        live = [(r.job_id, r.priority) for r in self.table(tables.requests) if r.status == LIVE]
        assert all(rows[job].status in UNFINISHED for job, _ in live)
        needed = {}
        while live:
            job, priority = live.pop()
            if rows[job].status != DONE:
                needed[job] = max(priority, needed.get(job, 0))
                live += [(row.id, priority) for row in waits.get(job, ())]
        assert needed == {job: r.priority for job, r in rows.items() if r.status in UNFINISHED}

        for job, row in rows.items():
            inputs = waits.get(job, ())
            if row.status in (READY, WAITING):
                assert row.blockers == sum(other.status != DONE for other in inputs)
                assert (row.status == READY) == (not row.blockers)
                assert not any(other.lost for other in inputs)
            if row.status == DONE:
                assert row.lost or self.board.store.holds(row.result)
            if row.status == DONE and not row.follower_id and not row.self_contained:
                assert row.result["from"] == {r.id: r.result["file"]["sha256"] for r in inputs}

    def teardown(self):
        """Nothing is stuck: once the leases are out, one worker ends every request."""
        try:
            for _ in range(60):
                self.expire()
                if not any(row.status == READY for row in self.rows().values()):
                    break
                self.work(0)
            assert not [row.id for row in self.rows().values() if row.status in UNFINISHED]
            assert not [r for r in self.table(tables.requests) if r.status == LIVE]
        finally:
            self.board.database.close()


def fingerprint(contents):
    return hashlib.sha256(b"".join(contents)).hexdigest()[:6]


def test_any_history_keeps_the_rules_and_can_be_finished(url, tmp_path):
    quick = settings(
        max_examples=15,
        stateful_step_count=30,
        derandomize="CI" in os.environ,
        print_blob=True,
        database=None,
        phases=[Phase.generate],
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Farm(url, tmp_path), settings=quick)
