"""The writer of users' files, without a farm: backups, failures, access, links and streams."""

import errno
import io
import os
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from mtfarm import InputError
from mtfarm.core.io.checksums import file_hash
from mtfarm.core.text.line_files import read_lines, write_lines
from mtfarm.db.store import Store
from mtfarm.files.outputs import saving

pytestmark = pytest.mark.filterwarnings("error:.*is kept as")

#: The start of a program in which `save(path, lines)` writes a user's file.
PROGRAM = """
import os, resource, sys
from mtfarm.core.text.line_files import write_lines
from mtfarm.files.outputs import saving

def save(path, lines=("new",)):
    try:
        with saving(None) as files:
            write_lines(files.draft(path), lines)
    except (ValueError, OSError) as error:
        print(type(error).__name__, error, file=sys.stderr)
"""


@pytest.fixture
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    return Store(str(folder / "store"), folder / "cache", 10**9)


@pytest.fixture
def save(store, tmp_path, monkeypatch):
    """Saves one line to each of the paths, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def save(line, *paths):
        with saving(store) as files:
            for path in paths:
                write_lines(files.draft(path), [line])

    return save


def held(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if not p.is_dir()}


def test_only_what_mtfarm_did_not_write_is_backed_up(save, write, tmp_path):
    write("empty", "")
    for line in "first", "second":
        save(line, "out", "empty")
    write("out", "post-edited\n")
    with pytest.warns(UserWarning, match="out .* kept as out.1.bak"):
        save("third", "out")
    save("fourth", "out")
    assert held(tmp_path) == {"out": "fourth\n", "out.1.bak": "post-edited\n", "empty": "second\n"}


def test_a_persons_file_is_theirs_even_if_mtfarm_wrote_the_same(save, write, tmp_path):
    write("gold", "same\n")
    save("same", "elsewhere", "gold")
    assert sorted(held(tmp_path)) == ["elsewhere", "gold"]
    with pytest.warns(UserWarning, match="kept as gold.1.bak"):
        save("other", "gold")


def test_no_backup_is_replaced_or_made_twice(save, write, tmp_path):
    for content, number in ("one", 1), ("two", 2), ("one", 1):
        write("out", content)
        with pytest.warns(UserWarning, match=f"kept as out.{number}.bak"):
            save("new", "out")
    assert held(tmp_path) == {"out": "new\n", "out.1.bak": "one", "out.2.bak": "two"}


@pytest.mark.parametrize("name", ["out.gz", "out.zst", "out.docx"])
def test_a_file_that_mtfarm_cannot_read_is_backed_up(save, write, tmp_path, name):
    write(name, b"\xff not what its suffix says")
    with pytest.warns(UserWarning, match="kept as"):
        save("first", name)
    save("second", name)
    assert [p.read_bytes() for p in tmp_path.glob("*.bak")] == [b"\xff not what its suffix says"]


def test_an_output_that_the_first_release_marked_is_still_mtfarms(save, store, write, tmp_path):
    store.write(f"written/{file_hash(write('app.srt', 'old'))}", b"")
    save("new", "app.srt")
    assert held(tmp_path) == {"app.srt": "new\n"}


@pytest.mark.parametrize("hard_links", [True, False])
@pytest.mark.parametrize("after_rename", [False, True])
@pytest.mark.parametrize("last", ["own", "theirs", "new"])
def test_an_interrupt_leaves_every_file_as_it_was(
    save, write, tmp_path, monkeypatch, last, after_rename, hard_links
):
    def rename(draft, file, real=os.replace):
        is_last = Path(draft).name == last
        if after_rename or not is_last:
            real(draft, file)
        if is_last:
            raise KeyboardInterrupt

    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    save("earlier", "own")
    write("theirs", "a day's work")
    before = held(tmp_path)
    monkeypatch.setattr(os, "replace", rename)
    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(KeyboardInterrupt):
        save("later", "own", "theirs", "new")
    assert held(tmp_path) == before


def test_a_failed_writer_leaves_no_file_and_no_folder(store, tmp_path):
    with pytest.raises(ZeroDivisionError), saving(store) as files:
        write_lines(files.draft(tmp_path / "deep/er/one"), ["done"])
        write_lines(files.draft(tmp_path / "two"), (str(1 / n) for n in (1, 0)))
    assert not list(tmp_path.iterdir())


def test_the_content_reaches_the_disk_before_the_rename_and_the_folders_after(
    save, tmp_path, monkeypatch
):
    file, flushed = tmp_path / "new/out", []
    monkeypatch.setattr(os, "fsync", lambda n: flushed.append((os.fstat(n).st_ino, file.exists())))
    save("line", file)
    expected = {(file, False), (tmp_path, False), (file.parent, True)}
    assert {(path.stat().st_ino, exists) for path, exists in expected} <= set(flushed)


def test_a_private_file_stays_private_throughout(save, store, tmp_path):
    save("old", file := tmp_path / "out")
    file.chmod(0o640)
    os.utime(file, (0, 0))
    if os.geteuid() == 0:
        os.chown(file, 12, 34)
    before = file.stat()
    with saving(store) as files:
        write_lines(draft := files.draft(file), ["new"])
        assert stat.S_IMODE(draft.parent.stat().st_mode) == 0o700
    after = file.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100640, before.st_uid, before.st_gid)
    assert after.st_mtime > 0


def test_a_link_stays_and_its_target_changes(save, write, tmp_path):
    (tmp_path / "shared").mkdir()
    (link := tmp_path / "link.gz").symlink_to("shared/blob")
    save("first", link)
    write("shared/blob", "edited")
    with pytest.warns(UserWarning, match="kept as .*shared/blob.1.bak"):
        save("second", link)
    assert link.is_symlink() and list(read_lines(link)) == ["second"]
    with pytest.raises(InputError, match="cannot both be saved"):
        save("third", link, "shared/blob")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("folder", "folder is a folder. Give the path of a file."),
        ("file/out", "file/out cannot be written: Not a directory."),
        ("loop", "loop cannot be written: Too many levels of symbolic links."),
        ("/dev/fd/999", "/dev/fd/999 cannot be written: Bad file descriptor."),
    ],
)
def test_a_bad_path_gets_one_line(save, write, tmp_path, path, message):
    (tmp_path / "folder").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    write("file", "")
    with pytest.raises(InputError) as raised:
        save("line", "fine", path)
    assert str(raised.value) == message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder", "loop"]


def test_no_room_and_a_read_only_folder_get_one_line():
    with tempfile.TemporaryDirectory() as name:  # Another user cannot enter pytest's folders.
        (folder := Path(name).resolve()).chmod(0o755)
        (folder / "out").write_text("old")
        (folder / "locked").mkdir(0o555)
        code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
save("out", ["line"] * 1000)
save("/dev/full")
if os.geteuid() == 0:
    os.setuid(65534)
save("locked/a/b")
"""
        done = subprocess.run(
            [sys.executable, "-B", "-c", PROGRAM + code], cwd=folder, capture_output=True, text=True
        )
        assert done.stderr.splitlines() == [
            "OSError out cannot be written: File too large.",
            "OSError /dev/full cannot be written: No space left on device.",
            f"InputError locked/a/b cannot be written: the folder {folder}/locked is read-only.",
        ]
        assert held(folder) == {"out": "old"}


@pytest.mark.parametrize("mode", ["a", "r+"])
def test_each_name_of_standard_output_adds_to_a_log(write, tmp_path, mode):
    names = ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"]
    (tmp_path / "link").symlink_to("/dev/stdout")
    code = f"for name in {names}: save(name, [name]); print('and')"
    with (log := write("log", "earlier\n")).open(mode) as output:
        command = [sys.executable, "-c", PROGRAM + code]
        subprocess.run(command, stdout=output, cwd=tmp_path, check=True)
    assert log.read_text() == "earlier\n" + "".join(f"{name}\nand\n" for name in names)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "log"]


def test_a_pipe_stays_a_pipe(save, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as reader:
        content = reader.submit(pipe.read_text)
        save("line", pipe)
        assert content.result() == "line\n" and pipe.is_fifo()


def test_a_dash_is_a_notebooks_output_too_and_a_file_only_with_its_folder(save, tmp_path):
    with redirect_stdout(io.StringIO()) as cell:
        save("grün", "-", "./-")
    assert (cell.getvalue(), held(tmp_path)) == ("grün\n", {"-": "grün\n"})
