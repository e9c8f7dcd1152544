import os

import pytest

from mtfarm.db import views
from mtfarm.session import Session
from mtfarm.workers.runtime.settings import Settings


class Client(Session):
    def ask(self, job, priority=0):
        self.submit(job, "a toy", priority=priority)
        return job.id

    def run(self, job):
        return self.wait(self.ask(job), timeout=120)

    def row(self, job):
        return views.job(self.database, job.id)


@pytest.fixture
def folder(tmp_path, toy_kinds):
    """Where toy jobs record what they do."""
    return str(tmp_path)


@pytest.fixture
def open_client(tmp_path, toy_kinds):
    """Opens a client of the test's cluster if it has one, and else of a local home."""
    opened = []

    def connect():
        opened.append(
            Client(Settings.load(None if "MTFARM_DB" in os.environ else tmp_path / "home"))
        )
        return opened[-1]

    yield connect
    for client in opened:
        client.close(wait=False)


@pytest.fixture(params=["local", "celery"])
def client(request, open_client):
    """A client of a farm with slots on both queues."""
    if request.param == "celery":
        request.getfixturevalue("cluster").worker("cpu", "gpu", slots=2)
    return open_client()
