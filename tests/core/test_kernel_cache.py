"""Whatever is wrong with the kept kernels, they are compiled again, and the cause is told."""

import errno
import fcntl
import resource
import sys
from contextlib import contextmanager
from unittest import mock

import pytest
from toy_disk import failing

from mtfarm.core.jit import kernel_cache, numba_internals
from mtfarm.core.jit.kernels import kernel
from mtfarm.report import doctor

DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "garbage": lambda content: b"garbage" * 100,
    "one bit": lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba_internals, "KERNELS", cache := kernel_cache.KernelCache())
    return cache


def triple(number):
    return 3 * number


def is_loaded(number=14):
    """Whether the kernel comes from the cache, when it is declared anew as in another process."""
    declared = kernel(triple)
    assert declared(number) == 3 * number
    return bool(declared.stats.cache_hits)


def finding():
    return doctor._try("kernels", doctor._kernels)


@contextmanager
def full_disk():
    """The system refuses to let any file of this process grow past 100 bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):  # It would be cut short.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_each_signature_is_kept_apart(cache):
    assert [is_loaded(number) for number in (1, 0.5, 1, 0.5)] == [False, False, True, True]
    assert (cache.take_fallbacks(), finding().ok) == ([], True)


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_kernel_is_compiled_again_and_mended(cache, how):
    is_loaded()
    (file,) = cache.folder.glob("*.kernel")
    file.write_bytes(damaged := DAMAGE[how](file.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]
    (fallback,) = cache.take_fallbacks()
    assert "compiled again: its file is cut short or damaged" in fallback

    file.write_bytes(damaged)
    assert (found := finding()).ok is False
    assert "had 1 damaged or unreadable kernel" in found.detail
    assert finding().ok


def test_a_sound_file_that_does_not_load_is_replaced(cache):
    is_loaded()
    (file,) = cache.folder.glob("*.kernel")
    cache.write(file.stem, b"cmoved\nClass\n.")
    assert [is_loaded(), is_loaded()] == [False, True]
    assert "No module named 'moved'" in cache.take_fallbacks()[0]


def test_on_a_full_disk_kernels_run_and_the_cause_is_told_once(cache):
    with full_disk():
        loaded, found = [is_loaded(), is_loaded()], finding()
    assert (loaded, found.ok, cache.take_fallbacks()) == ([False, False], False, [found.detail])
    assert f"{cache.folder}: File too large" in found.detail
    assert {file.suffix for file in cache.folder.iterdir()} <= {".lock"}
    assert [is_loaded(), is_loaded()] == [False, True]


def test_a_read_only_cache_serves_what_it_has(cache):
    is_loaded()
    with failing(cache.folder, errno.EROFS, ["replace"]):
        assert [is_loaded(), is_loaded(0.5)] == [True, False]
    assert "Read-only file system" in cache.take_fallbacks()[0]


def test_a_lock_is_waited_for_only_while_it_is_held_and_only_once(cache, monkeypatch, caplog):
    def forget():
        for file in (files := list(cache.folder.glob("*.kernel"))):
            file.unlink()
        return [file.with_suffix(".lock") for file in files]

    monkeypatch.setattr(kernel_cache, "PATIENCE", 0.05)
    is_loaded()
    (lock,) = forget()
    lock.write_text("A process that was killed left this.")
    assert (is_loaded(), caplog.messages) == (False, [])
    with lock.open("a") as frozen:
        fcntl.flock(frozen, fcntl.LOCK_EX)
        assert (is_loaded(), caplog.messages) == (True, [])
        for _ in range(2):
            forget()
            assert not is_loaded()
    assert ["another process has held" in message for message in caplog.messages] == [True]
