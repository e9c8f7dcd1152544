"""A store that refuses or fails says so, and none of its files counts as lost."""

import errno
import os

import pytest
import s3fs
import toy_s3

from mtfarm.db.store import Store


@pytest.fixture
def server(monkeypatch):
    with toy_s3.serving() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()  # An instance remembers its server.
        yield server
        s3fs.S3FileSystem.clear_instance_cache()


def test_the_keys_that_s3_refuses_to_delete_are_reported(server, tmp_path):
    store = Store("s3://bucket/store", tmp_path, 10**9)
    for path in (paths := ["jobs/a/1/file", "jobs/held/1/file"]):
        store.write(path, b"x")
    server.faults["DELETE", "store/jobs/held/1/file"] = 403
    refused = store.remove_files([*(f"jobs/absent/{n}" for n in range(1000)), *paths])
    assert refused == {"jobs/held/1/file": "AccessDenied"}
    assert list(server.objects) == ["store/jobs/held/1/file"]
    server.faults["POST", ""] = 403
    assert store.remove_files(paths) == dict.fromkeys(paths, "AccessDenied")


def test_the_files_that_a_folder_refuses_to_delete_are_reported(tmp_path, monkeypatch):
    store = Store(str(tmp_path / "store"), tmp_path, 10**9)
    for path in (paths := ["jobs/held/1/file", "jobs/a/1/file"]):
        store.write(path, b"x")

    def unlink(path, real=os.unlink):
        if "held" in str(path):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        real(path)

    monkeypatch.setattr(os, "unlink", unlink)
    monkeypatch.setattr(os, "remove", unlink)
    assert store.remove_files([*paths, "jobs/absent"]) == {"jobs/held/1/file": "Permission denied"}
    assert list(store.listing("jobs")) == ["jobs/held/1/file"]
