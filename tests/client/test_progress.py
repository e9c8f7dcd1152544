import os
import pty
import re
import select
import subprocess
import sys

import pytest
from jupyter_client.manager import run_kernel
from toy_jobs import open_gate

SCRIPT = """
import mtfarm
from toy_jobs import Count

farm = mtfarm.connect({folder!r} + "/home")
farm._session.submit(job := Count({folder!r}), "[red]subject")
print(farm.get(job.id).wait().status)
"""
BAR = re.compile(r"count \[red\]subject.*\d%.*\d:\d\d.*left  counting")


@pytest.fixture
def script(tmp_path, toy_kinds):
    return SCRIPT.format(folder=str(tmp_path))


def test_a_terminal_shows_a_bar_with_the_time_left(script, tmp_path):
    ours, theirs = pty.openpty()
    terminal = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=terminal) as process:
        shown = ""
        while (
            len(shown) < 30_000 and not BAR.search(shown) and select.select([ours], [], [], 60)[0]
        ):
            shown += os.read(ours, 4096).decode(errors="replace")
        open_gate(tmp_path)
        assert process.communicate(timeout=60)[0] == b"done\n"
    os.close(ours)
    os.close(theirs)
    assert BAR.search(shown)


def test_a_notebook_shows_a_bar_and_clears_it(script, tmp_path):
    shown = []

    def receive(message):
        if "display_data" in message["msg_type"]:
            shown.append(message["content"]["data"]["text/plain"])
            if BAR.search(shown[-1]) or len(shown) > 100:
                open_gate(tmp_path)

    with run_kernel() as kernel:
        reply = kernel.execute_interactive(script, output_hook=receive, timeout=120)
    assert reply["content"]["status"] == "ok"
    assert any(map(BAR.search, shown))
    assert shown[-1] == ""
