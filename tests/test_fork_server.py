"""A process from the fork server is like one that `Popen` starts itself."""

import os
import subprocess
import sys
from subprocess import PIPE

import psutil
import pytest

COMMAND = [sys.executable, "-m", "mtfarm"]


def test_it_is_our_child_with_its_own_session_cores_and_streams():
    options = {"stdout": PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*COMMAND, "--help"], **options) as process:
        assert psutil.Process(process.pid).ppid() == os.getpid()
        assert os.getsid(process.pid) == process.pid
        assert os.sched_getaffinity(process.pid) == os.sched_getaffinity(0)
        assert "Usage: mtfarm" in process.communicate()[0]
    assert process.returncode == 0


@pytest.mark.parametrize("arguments", [["status", "--home=none"], ["nonsense"]])
def test_a_command_ends_as_it_does_when_python_starts_anew(arguments, tmp_path):
    forked, fresh = (
        subprocess.run([*start, *COMMAND, *arguments], capture_output=True, cwd=tmp_path)
        for start in ([], ["env"])
    )
    assert (forked.stdout, forked.stderr) == (fresh.stdout, fresh.stderr)
    assert forked.returncode == fresh.returncode
