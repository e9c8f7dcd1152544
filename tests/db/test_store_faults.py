"""A store that refuses or fails says so, and none of its files counts as lost."""

import errno
import hashlib
import itertools
import os
import shutil

import pytest
import s3fs
import toy_s3
from board import Board
from toy_disk import failing

from mtfarm.db import garbage
from mtfarm.db.moving import Move
from mtfarm.db.store import LostBlob, Store, StoreFault

PATH = "jobs/a/1/weights"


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


def test_the_files_that_a_folder_refuses_to_delete_are_reported(tmp_path):
    store = Store(str(tmp_path / "store"), tmp_path, 10**9)
    for path in (paths := ["jobs/held/1/file", "jobs/a/1/file"]):
        store.write(path, b"x")
    with failing(tmp_path / "store/jobs/held", errno.EACCES, ["unlink"]):
        refused = store.remove_files([*paths, "jobs/absent"])
    assert refused == {"jobs/held/1/file": "Permission denied"}
    assert list(store.listing("jobs")) == ["jobs/held/1/file"]


def stored(url, tmp_path, content=b"content"):
    """A shared farm's store with one file."""
    store = Store(str(url), tmp_path / "machine" / "cache", 10**9)
    store.write("farms/ours", b"")
    (tmp_path / "file").write_bytes(content)
    return store, store.put(tmp_path / "file", PATH)


def assert_faults(words, *actions):
    for action in actions:
        with pytest.raises(StoreFault, match=words):
            action()


@pytest.mark.parametrize("number", [errno.EACCES, errno.ESTALE, errno.EIO, errno.ETIMEDOUT])
def test_a_folder_that_fails_is_a_fault(tmp_path, number):
    store, blob = stored(tmp_path / "store", tmp_path)
    with failing(tmp_path / "store/jobs/a", number):
        assert_faults(
            os.strerror(number),
            lambda: store.holds(blob),
            lambda: store.read(blob),
            lambda: store.fetch(blob),
            lambda: store.listing("jobs"),
        )
    assert store.read(blob) == b"content"


def test_a_large_file_that_was_checked_and_cannot_be_opened_is_a_fault(tmp_path):
    store, blob = stored(tmp_path / "store", tmp_path, bytes(5_000_000))
    with failing(store.fetch(blob), errno.EACCES, ["open"]):
        assert_faults("Permission denied", lambda: store.fetch(blob))


@pytest.mark.parametrize("left", ["nothing", "a mount point", "a notice", "a link"])
def test_a_store_that_is_not_mounted_is_neither_believed_nor_written(tmp_path, left):
    _, blob = stored(top := tmp_path / "store", tmp_path)
    top.rename(tmp_path / "away")
    if left == "a link":
        top.symlink_to(tmp_path / "disk")
    elif left != "nothing":
        top.mkdir()
    if left == "a notice":
        (top / "NOT_MOUNTED").touch()
    before = set(tmp_path.rglob("*"))
    store = Store(str(top), tmp_path / "machine" / "cache", 10**9)
    assert_faults(
        "No such file" if left == "a link" else "Check that it is mounted",
        lambda: store.put_bytes(b"new"),
        lambda: store.holds(blob),
        lambda: store.fetch(blob),
        lambda: store.listing("jobs"),
        lambda: store.remove_files([PATH]),
    )
    assert set(tmp_path.rglob("*")) == before


def test_a_link_to_a_disk_that_is_away_is_a_fault(tmp_path):
    store, blob = stored(top := tmp_path / "store", tmp_path)
    (top / "jobs").rename(tmp_path / "away")
    (top / "jobs").symlink_to(tmp_path / "disk")
    assert_faults("No such file", lambda: store.holds(blob))
    (tmp_path / "away").rename(tmp_path / "disk")
    assert (store.read(blob), list(store.listing("jobs"))) == (b"content", [PATH])


def test_the_files_of_a_store_that_is_gone_for_good_are_lost(tmp_path):
    store, blob = stored(top := tmp_path / "machine" / "store", tmp_path)
    shutil.rmtree(top)  # Beside the cache, as in a home.
    assert list(store.missing(blob)) == [PATH]
    top.mkdir()
    assert_faults("create an empty folder named jobs", lambda: store.holds(blob))
    (top / "jobs").mkdir()
    assert list(store.missing(blob)) == [PATH]


@pytest.mark.parametrize("status", [403, 500, 503])
@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_bucket_that_fails_is_a_fault(server, tmp_path, method, status):
    store, blob = stored("s3://bucket/store", tmp_path)
    server.faults[method, f"store/{PATH}"] = status
    assert_faults("failed", lambda: store.fetch(blob) if method == "GET" else store.holds(blob))
    server.faults.clear()
    assert store.read(blob) == b"content"


def test_a_bucket_that_is_not_there_is_a_fault(bucket, tmp_path):
    _, blob = stored(bucket, tmp_path)
    store = Store(bucket.replace("farm", "form"), tmp_path, 10**9)
    assert_faults("has none of its files", lambda: store.holds(blob), lambda: store.fetch(blob))


@pytest.mark.parametrize("how", ["cut short", "garbled"])
def test_bad_downloads_leave_the_stored_file_alone(server, tmp_path, how):
    store, blob = stored("s3://bucket/store", tmp_path)
    before, noise = dict(server.objects), itertools.count()
    server.faults["GET", f"store/{PATH}"] = lambda content: (
        content[:3] if how == "cut short" else b"%07d" % next(noise)
    )
    assert_faults("could not be read whole", lambda: store.fetch(blob))
    assert server.objects == before


@pytest.mark.parametrize(("sizes", "served"), [([3], True), ([3, 3], False)])
def test_reads_that_end_early_leave_the_stored_file_alone(tmp_path, monkeypatch, sizes, served):
    store, blob = stored(tmp_path / "store", tmp_path)
    sizes = iter(sizes)
    monkeypatch.setattr(
        hashlib, "file_digest", lambda f, _: hashlib.sha256(f.read(next(sizes, -1)))
    )
    if not served:
        assert_faults("could not be read whole", lambda: store.fetch(blob))
    assert store.read(blob) == b"content"


def test_gc_leaves_a_damaged_file(board, tmp_path):
    board.add(network="")
    board.make("network", "weights", name="best")
    board.store.write((blob := board.row("network").result["file"])["path"], b"weighty")
    with pytest.raises(LostBlob, match="It is kept as"):
        board.store.fetch(blob)
    garbage.remove(board.database, board.store, board.survey())
    assert [file.read_bytes() for file in board.store.folder.rglob("*") if file.is_file()] == [
        b"weighty"
    ]


def test_gc_and_move_stop_at_an_unreadable_folder(board, tmp_path):
    (tmp_path / "home").mkdir()
    home = Board(f"sqlite:///{tmp_path}/home/mtfarm.db", tmp_path / "home")
    home.add(network="")
    blob = home.make("network", "weights", name="best")
    move = Move((home.database, home.store), (board.database, board.store))
    with failing(home.store.folder / "jobs" / "network", errno.EACCES):
        assert_faults("denied", move.run, home.survey)
    move.run()
    home.database.close()
    assert (board.row("network").lost, board.store.read(blob)) == (False, b"weights")
