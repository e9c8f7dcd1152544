import pytest
import sqlalchemy as sa

from mtfarm.db import attempts, requests, views
from mtfarm.db.database import Database
from mtfarm.db.graph import changing
from mtfarm.db.store import Store
from mtfarm.db.tables import jobs


class Board:
    """A job graph that a test drives by hand. A job's id is its name."""

    def __init__(self, url, folder):
        self.folder = folder
        self.database = Database(url)
        self.store = Store(str(folder / "store"), folder / "cache")
        self.claims = attempts.Claims(self.database, self.store, "worker", lease=60)

    @staticmethod
    def specs(**inputs):
        fixed = {"kind": "toy", "version": 1, "params": {}, "queue": "cpu", "subject": "a toy"}
        fixed |= {"product": None, "traits": {}}
        return [fixed | {"id": job, "inputs": needs.split()} for job, needs in inputs.items()]

    def changing(self):
        return changing(self.database, self.store)

    def add(self, **inputs):
        """`add(a="", b="a")` records `a`, and `b`, which needs it."""
        with self.changing() as graph:
            graph.add(self.specs(**inputs))

    def ask(self, job, priority=0, name=None):
        with self.changing() as graph:
            return requests.submit(graph, job, name, priority).id

    def withdraw(self, request):
        with self.changing() as graph:
            requests.withdraw(graph, request)

    def take(self, job):
        return self.claims.take(job)

    def file(self, path, content):
        (self.folder / "file").write_text(content)
        return self.store.put(self.folder / "file", path)

    def finish(self, job, content=""):
        attempt = self.take(job)
        assert attempt.finish({"file": self.file(f"jobs/{job}/{attempt.job.attempt}", content)}, {})

    def drain(self):
        """Finish every job in turn, and return that order."""
        order = []
        while attempt := self.claims.take_next(["cpu"]):
            order.append(attempt.job.id)
            attempt.finish({}, {})
        return " ".join(order)

    def row(self, job):
        return views.job(self.database, job)

    def statuses(self, names):
        return " ".join(self.row(job).status for job in names.split())

    def pass_time(self, seconds):
        times = jobs.c["lease_until", "ready_at", "published_at"]
        self.database.execute(sa.update(jobs).values({time: time - seconds for time in times}))

    def reap(self):
        attempts.expire(self.database, self.store)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/mtfarm.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def board(url, tmp_path):
    board = Board(url, tmp_path)
    yield board
    board.database.close()
