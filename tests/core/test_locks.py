import subprocess
import sys

import pytest

from mtfarm.core.io.locks import Busy, locked


def test_a_lock_has_one_holder_and_keeps_its_content(tmp_path):
    with locked(path := tmp_path / "lock") as file:
        file.write("12")
        with pytest.raises(Busy), locked(path, seconds=0.1):
            pass
    with locked(path, seconds=0) as file:
        assert file.read() == "12"


def test_a_child_that_inherited_the_file_does_not_keep_the_lock(tmp_path):
    with locked(path := tmp_path / "lock") as file:
        file.write("free")
        waiting = [sys.executable, "-c", "import sys; sys.stdin.read()"]
        child = subprocess.Popen(waiting, stdin=subprocess.PIPE, pass_fds=[file.fileno()])
    with child, locked(path, seconds=0) as file:
        assert file.read() == "free"
