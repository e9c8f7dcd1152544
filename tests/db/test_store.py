import hashlib
import os
import shutil
import stat
import time
import uuid
from types import SimpleNamespace

import fsspec
import pytest

from mtfarm.core.errors import InputError
from mtfarm.db import cache
from mtfarm.db.store import LostBlob, Store, StoreFault, digest_of

#: A name with signs that mean something in a pattern or a URL.
ODD = "~a::b [c]*#%41 é"


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    top = request.getfixturevalue("bucket") if request.param == "s3" else tmp_path
    store = Store(f"{top}/{ODD}", tmp_path / "c", 10**9)
    store.write("farms/ours", b"")
    return store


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


@pytest.mark.parametrize(
    ("final", "mode", "linked"), [(True, None, True), (False, None, False), (True, 0o400, False)]
)
def test_only_a_final_file_with_the_usual_access_is_linked(tmp_path, final, mode, linked):
    store = Store(str(tmp_path / "store"), tmp_path / "c", 10**9)
    (file := tmp_path / "large").write_bytes(content := bytes(range(256)) * 20_000)
    usual = file.stat().st_mode
    file.chmod(mode or usual)
    blob = store.put(file, "jobs/a/1/large", final=final)
    assert store.fetch(blob).samefile(file) == linked
    file.unlink()
    assert (store.read(blob), store.fetch(blob).stat().st_mode) == (content, usual)
    assert blob["sha256"] == hashlib.sha256(content).hexdigest()


def test_a_damaged_file_is_never_served_and_then_counts_as_lost(store, tmp_path):
    blob = put(store, tmp_path, b"content")
    put(store, tmp_path, b"c0ntent")
    with pytest.raises(LostBlob, match="checksum differs"):
        store.fetch(blob)
    assert not store.holds({"files": [blob]})
    assert (store.listing("jobs"), list(store.listing("damaged"))) == (
        {},
        ["damaged/jobs/a/1/file"],
    )


def test_a_missing_file_is_named(store, tmp_path):
    blob = put(store, tmp_path, b"content")
    store.remove("jobs/a")
    with pytest.raises(LostBlob, match="jobs/a/1/file in the store is missing"):
        store.fetch(blob)


@pytest.mark.parametrize("scheme", ["", "file://"])
@pytest.mark.parametrize(
    "name", ["a::b", "s3::b", "*", "a?", "[ab]", "a#b", "%61", "~", " a ", "\udcff"]
)
def test_a_folders_name_is_taken_literally(tmp_path, scheme, name):
    ours, *others = (Store(f"{scheme}{tmp_path}/{n}", tmp_path / "c", 1) for n in (name, "a", "ab"))
    for store in *others, ours:
        for path in "jobs/a/1/[ab]", "jobs/a/1/a", "jobs/b/1/a":
            blob = put(store, tmp_path, os.fsencode(store.url), path)
    assert ours.read(blob) == (tmp_path / name / path).read_bytes() == os.fsencode(ours.url)
    assert ours.remove_files(["jobs/a/1/[ab]"]) == ours.remove("jobs/b") == {}
    assert list(ours.listing("jobs")) == ["jobs/a/1/a"]
    assert [len(store.listing("jobs")) for store in others] == [3, 3]


def test_a_prefix_in_a_bucket_is_taken_literally(bucket, tmp_path):
    names = ["a::b", "a*", "[a]", "a"]
    for store in (stores := [Store(f"{bucket}/{name}", tmp_path, 1) for name in names]):
        for path in "jobs/a/file", "jobs/b/file", "jobs/c/file":
            store.write(path, b"x")
    for store in stores[:3]:
        assert store.remove("jobs/a") == store.remove_files(["jobs/b/file"]) == {}
    left = [f"{name}/jobs/c/file" for name in names] + ["a/jobs/a/file", "a/jobs/b/file"]
    top = bucket.removeprefix("s3://")
    assert fsspec.filesystem("s3").find(top) == sorted(f"{top}/{path}" for path in left)


def test_a_chain_of_urls_reaches_its_last(tmp_path):
    url = f"memory://{uuid.uuid4().hex}"
    blob = put(Store(f"simplecache::{url}", tmp_path, 10**9), tmp_path, b"content")
    assert Store(url, tmp_path, 10**9).read(blob) == b"content"


def test_a_damaged_local_copy_is_fetched_again(tmp_path):
    store = Store(f"memory://{uuid.uuid4().hex}", tmp_path / "cache", 10**9)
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
        put(Store("nothing://bucket", tmp_path, 1), tmp_path, b"")


def test_a_large_file_is_hashed_once_on_a_machine_and_again_when_it_changes(tmp_path, monkeypatch):
    first, second = (Store(str(tmp_path / "store"), tmp_path / "cache", 10**9) for _ in range(2))
    blob = put(first, tmp_path, bytes(5_000_000))
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        file = second.fetch(blob)
    time.sleep(0.02)
    with file.open("r+b") as stream:
        stream.write(b"!")
    with pytest.raises(LostBlob, match="checksum differs"):
        second.fetch(blob)


def test_a_listing_has_sizes_and_times_and_files_can_go(store, tmp_path):
    assert store.listing("jobs") == {}
    paths = [put(store, tmp_path, b"x" * n, f"jobs/{n}/1/file")["path"] for n in (1, 2, 3)]
    store.remove_files(paths[:2])
    assert store.listing("jobs") == {paths[2]: (3, pytest.approx(time.time(), abs=60))}


def test_whoever_may_use_the_top_folder_may_use_what_others_add(tmp_path):
    (top := tmp_path / "store").mkdir()
    top.chmod(0o2770)
    usual = os.umask(0o077)
    try:
        put(store := Store(str(top), tmp_path / "c", 1), tmp_path, b"")
        store.put_bytes(b"")
    finally:
        os.umask(usual)
    modes = {stat.filemode(path.stat().st_mode) for path in top.rglob("*")}
    assert modes == {"drwxrws---", "-rw-r-----"}


def test_a_store_that_cannot_be_written_is_a_fault_and_no_loss(tmp_path):
    (tmp_path / "store").touch()
    with pytest.raises(StoreFault, match=r"The store .* failed"):
        put(Store(str(tmp_path / "store"), tmp_path, 1), tmp_path, b"")


class TestCache:
    @pytest.fixture
    def stores(self, tmp_path):
        url = f"memory://{uuid.uuid4().hex}"
        return [Store(url, tmp_path / "cache", 1000) for _ in range(2)]

    @pytest.fixture
    def blobs(self, stores, tmp_path):
        return [put(stores[0], tmp_path, bytes([n]) * 300, f"texts/{n}") for n in range(8)]

    def cached(self, tmp_path):
        return sorted(int(file.name) for file in (tmp_path / "cache").rglob("texts/*"))

    def test_the_least_recently_used_go_first(self, stores, blobs, tmp_path):
        for n in (0, 1, 2, 0, 3, 0, 4):
            assert stores[n % 2].read(blobs[n])[0] == n
        assert self.cached(tmp_path) == [0, 3, 4]

    def test_a_file_in_use_stays_until_it_is_released(self, stores, blobs, tmp_path):
        file = stores[0].fetch(blobs[0])
        for blob in blobs[1:]:
            stores[1].read(blob)
        assert self.cached(tmp_path) == [0, 6, 7]
        stores[0].release()
        stores[1].read(blobs[1])
        assert not file.exists()

    def test_a_job_may_need_more_than_the_limit(self, stores, blobs, tmp_path):
        assert len(list(stores[0].fetch_folder(blobs).iterdir())) == 8
        del stores[0]  # As when its process dies.
        stores[0].read(put(stores[0], tmp_path, bytes(300), "texts/8"))
        assert self.cached(tmp_path) == [6, 7, 8]

    @pytest.mark.parametrize("ledger", [b"\0\0\0", b"\xff9", b""])
    def test_a_damaged_ledger_is_counted_again(self, stores, blobs, tmp_path, ledger):
        for blob in blobs:
            stores[0].read(blob)
            (tmp_path / "cache/store/lock").write_bytes(ledger)
        assert self.cached(tmp_path) == [5, 6, 7]

    def test_it_gives_way_before_it_fills_the_disk(self, stores, blobs, tmp_path, monkeypatch):
        def usage(_):
            return SimpleNamespace(free=cache._SPARE + 700 - 300 * len(self.cached(tmp_path)))

        monkeypatch.setattr(shutil, "disk_usage", usage)
        for blob in blobs:
            stores[0].read(blob)
        assert self.cached(tmp_path) == [6, 7]
