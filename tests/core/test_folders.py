"""Replacing a folder, with and without a file system that can exchange two."""

import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from mtfarm.core.io import folders

#: Replaces a folder, and dies without cleaning up before its nth step that changes a name.
DYING = """
import errno, os, sys
from pathlib import Path
from mtfarm.core.io import folders

steps = int(sys.argv[2])

def dying(function):
    def step(*arguments, **keywords):
        global steps
        if (steps := steps - 1) < 0:
            os._exit(9)
        return function(*arguments, **keywords)
    return step

def refuse(*_):
    raise OSError(errno.EINVAL, "NFS")

os.rename, os.unlink = dying(os.rename), dying(os.unlink)
folders._exchange = dying(refuse if sys.argv[3] == "renames" else folders._exchange)
with folders.replacing_folder(Path(sys.argv[1]), lambda old: None) as draft:
    for name in "ab":
        (draft / name).write_text("new")
"""


def filled(folder, text):
    folder.mkdir(exist_ok=True, parents=True)
    for name in "ab":
        (folder / name).write_text(text)
    return folder


def content(folder):
    return [file.read_text() for file in folder.glob("*")]


def replace(folder, reason=None):
    with folders.replacing_folder(folder, lambda old: reason) as draft:
        filled(draft, "new")


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


def can_exchange(folder):
    try:
        folders._exchange(filled(folder / "one", "1"), filled(folder / "two", "2"))
    except OSError:
        return False
    assert content(folder / "one") == ["2", "2"]
    return True


@pytest.mark.parametrize("way", ["exchange", "renames"])
def test_a_crash_at_any_step_leaves_a_whole_folder(tmp_path, way):
    atomic = way == "exchange" and can_exchange(tmp_path)
    for steps in range(20):
        folder = filled(tmp_path / str(steps) / "saved", "old")
        done = subprocess.run([sys.executable, "-P", "-c", DYING, folder, str(steps), way])
        if folder.exists():
            assert content(folder) in (["old"] * 2, ["new"] * 2)
        else:
            assert not atomic
            assert content(folder.with_name("saved.1.bak")) == ["old"] * 2
        if done.returncode != 9:
            break
    assert (done.returncode, content(folder)) == (0, ["new"] * 2)
    assert steps > 3
    assert list(folder.parent.iterdir()) == [folder]


def test_a_failure_leaves_only_the_old_folder(tmp_path, monkeypatch):
    folder, rename = filled(tmp_path / "saved", "old"), Path.rename

    def refusing_the_draft(path, new):
        if path.suffix == ".part" and new == folder:
            raise OSError(errno.EIO, "The server is gone")
        return rename(path, new)

    with pytest.raises(KeyboardInterrupt), folders.replacing_folder(folder, str):
        raise KeyboardInterrupt
    monkeypatch.setattr(Path, "rename", refusing_the_draft)
    for code, message in (errno.EBUSY, "busy"), (errno.EINVAL, "server is gone"):
        monkeypatch.setattr(folders, "_exchange", failing(code))
        with pytest.raises(OSError, match=message):
            replace(folder)
    assert (list(tmp_path.iterdir()), content(folder)) == ([folder], ["old"] * 2)


def test_all_is_on_the_disk_before_it_has_its_name(tmp_path, monkeypatch):
    folder, flushed = filled(tmp_path / "saved", "old"), {}
    monkeypatch.setattr(
        os, "fsync", lambda fd: flushed.update({os.fstat(fd).st_ino: content(folder)})
    )
    replace(folder)
    for path in folder, folder / "a", folder / "b":
        assert flushed[path.stat().st_ino] == ["old"] * 2
    assert flushed[tmp_path.stat().st_ino] == ["new"] * 2


def test_it_keeps_the_mode_a_link_and_earlier_backups(tmp_path):
    (folder := filled(tmp_path / "saved", "old")).chmod(0o700)
    (tmp_path / "link").symlink_to(folder)
    filled(tmp_path / "saved.1.bak", "older")
    with pytest.warns(UserWarning, match=r"is kept as saved\.2\.bak: it was edited\."):
        replace(tmp_path / "link", "it was edited")
    found = [
        content(tmp_path / name)[0] for name in ("link", "saved", "saved.1.bak", "saved.2.bak")
    ]
    assert found == ["new", "new", "older", "old"]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
