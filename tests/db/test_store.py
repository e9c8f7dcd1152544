import hashlib
import time
import uuid

import pytest

from mtfarm.core.errors import InputError
from mtfarm.db.store import LostBlob, Store, digest_of


@pytest.fixture(params=["folder", "remote"])
def store(request, tmp_path):
    remote = f"memory://{uuid.uuid4().hex}"
    return Store(remote if request.param == "remote" else str(tmp_path / "a [b]"), tmp_path / "c")


def put(store, tmp_path, content, path="jobs/a/1/file"):
    (tmp_path / "file").write_bytes(content)
    return store.put(tmp_path / "file", path)


def test_a_file_comes_back_as_it_went_in(store, tmp_path):
    blob = put(store, tmp_path, b"content")
    assert (blob["sha256"], blob["size"]) == (hashlib.sha256(b"content").hexdigest(), 7)
    assert store.fetch(blob).read_bytes() == b"content"


def test_a_folder_keeps_its_shape(store, tmp_path):
    (tmp_path / "model" / "lm").mkdir(parents=True)
    for name in ("config", "lm/words"):
        (tmp_path / "model" / name).write_text(name)
    folder = store.fetch_folder(store.put_folder(tmp_path / "model", "jobs/a/1/model"))
    assert [(folder / name).read_text() for name in ("config", "lm/words")] == [
        "config",
        "lm/words",
    ]


def test_a_damaged_file_is_never_served_and_then_counts_as_lost(store, tmp_path):
    blob = put(store, tmp_path, b"content")
    put(store, tmp_path, b"c0ntent")
    with pytest.raises(LostBlob, match="checksum differs"):
        store.fetch(blob)
    assert not store.holds({"files": [blob]})


def test_a_missing_file_says_what_to_check(store, tmp_path):
    blob = put(store, tmp_path, b"content")
    store.remove("jobs/a")
    with pytest.raises(LostBlob, match="MTFARM_STORE"):
        store.fetch(blob)


def test_a_damaged_local_copy_is_fetched_again(tmp_path):
    store = Store(f"memory://{uuid.uuid4().hex}", tmp_path / "cache")
    blob = put(store, tmp_path, b"content")
    store.fetch(blob).write_bytes(b"cut")
    assert store.fetch(blob).read_bytes() == b"content"


def test_a_digest_depends_on_content_and_not_on_the_attempt(store, tmp_path):
    same, again, other = (
        digest_of({"files": [put(store, tmp_path, content, f"jobs/a/{n}/file")]})
        for n, content in enumerate([b"x", b"x", b"y"])
    )
    assert same == again != other


def test_an_unknown_scheme_is_refused(tmp_path):
    with pytest.raises(InputError, match="MTFARM_STORE must be"):
        put(Store("nothing://bucket", tmp_path), tmp_path, b"")


def test_a_large_file_is_hashed_once_on_a_machine_and_again_when_it_changes(tmp_path, monkeypatch):
    first, second = (Store(str(tmp_path / "store"), tmp_path / "cache") for _ in range(2))
    blob = put(first, tmp_path, bytes(5_000_000))
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        file = second.fetch(blob)
    time.sleep(0.02)
    with file.open("r+b") as stream:
        stream.write(b"!")
    with pytest.raises(LostBlob, match="checksum differs"):
        second.fetch(blob)
