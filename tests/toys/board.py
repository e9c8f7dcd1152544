"""A job graph that a test drives by hand. A job's id is its name."""

import sqlalchemy as sa

from mtfarm.db import attempts, garbage, losses, requests, views
from mtfarm.db.claims import Claims
from mtfarm.db.database import Database
from mtfarm.db.graph import changing
from mtfarm.db.offers import Offer
from mtfarm.db.requests import Request
from mtfarm.db.store import Store
from mtfarm.db.tables import jobs

OFFER = Offer(1, frozenset(["toy 1"]), (0,))


class Board:
    def __init__(self, url, folder):
        self.folder = folder
        self.database = Database(url)
        self.store = Store(str(folder / "store"), folder / "cache", 10**9)
        self.claims = Claims(self.database, "worker", lease=60)

    @staticmethod
    def specs(columns=None, /, **inputs):
        fixed = {"kind": "toy", "version": 1, "params": {}, "queue": "cpu", "subject": "a toy"}
        fixed |= {"product": None, "traits": {}, "code": "toy 1", "edition": 1}
        fixed |= {"devices": 1, "memory": 0, "rerun": "repeats", "self_contained": False}
        fixed |= columns or {}
        return [fixed | {"id": job, "inputs": needs.split()} for job, needs in inputs.items()]

    def changing(self):
        return changing(self.database)

    def add(self, columns=None, /, **inputs):
        """`add(a="", b="a")` records `a`, and `b`, which needs it."""
        with self.changing() as graph:
            graph.add(self.specs(columns, **inputs))

    def ask(self, job, priority=0, name=None, project="shared", retrain=()):
        with self.changing() as graph:
            return requests.submit(graph, job, Request(name, priority, project), retrain).id

    def withdraw(self, request):
        with self.changing() as graph:
            requests.withdraw(graph, request)

    def take(self, job, free=OFFER, whole=None):
        return self.claims.take(job, free, whole or free)

    def take_next(self, free=OFFER, whole=None):
        return self.claims.take_next(["cpu", "gpu"], free, whole or free)

    def file(self, path, content):
        (self.folder / "file").write_text(content)
        return self.store.put(self.folder / "file", path)

    def finish(self, job, content="", **more):
        attempt = self.take(job)
        file = self.file(f"jobs/{job}/{attempt.job.attempt}/file", content)
        assert attempt.finish({"file": file, **more}, {})
        return file

    def make(self, job, content="", name=None, project="shared", **more):
        self.ask(job, name=name, project=project)
        return self.finish(job, content, **more)

    def lose(self, job):
        """Delete a job's file, and notice that as a reader would."""
        self.store.remove(path := self.row(job).result["file"]["path"])
        with self.changing() as graph:
            graph.lose(losses.holders(self.database, [path]))

    def survey(self, grace=0, **options):
        return garbage.survey(self.database, self.store, grace, {"toy": 1}, **options)

    def drain(self):
        """Finish every job in turn, and return that order."""
        order = []
        while attempt := self.take_next():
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
        attempts.expire(self.database)
