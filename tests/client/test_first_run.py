"""Only the first run on a machine compiles kernels, and it says so."""

import os
import subprocess
import sys

import pytest
from toy_text import write_corpus

#: Every process of a test runs this first. It notes any compiling, and has a job that compiles.
SITE = """
import time
from dataclasses import dataclass
from pathlib import Path
from mtfarm.core.jit import status
from mtfarm.workers.job import Job, Result

folder = Path(__file__).parent
status.listeners.append(lambda _: (folder / "compiled").touch())

@dataclass(frozen=True)
class Compile(Job):
    kind = "compile"
    number: int

    def run(self, context):
        from numba import extending
        from mtfarm.core.jit.kernels import kernel

        @extending.intrinsic
        def held(_):
            while not (folder / "gate").exists():
                time.sleep(0.05)
            time.sleep(2 * (self.number - 1))
            raise KeyError("That is enough.")

        try:
            kernel(lambda: held())()
        except KeyError:
            return Result({}, {})
"""

CONVERTING = """
import sys
from mtfarm.core.errors import InputError
from mtfarm.db import store

def compile(*_):
    import numba, mtfarm.core.jit.kernels
    raise InputError(numba.njit(lambda: 42)())

if "mtfarm.workers.conversion" in sys.orig_argv:
    store.Store.__init__ = compile
"""

TWO_JOBS = """
import mtfarm
from sitecustomize import Compile

farm = mtfarm.connect("home")
for job in Compile(1), Compile(2):
    farm._session.submit(job, "subject")
    farm.get(job.id).wait()
"""

CHAIN = """
import sys, mtfarm

farm = mtfarm.connect(sys.argv[1])
train, dev = farm.add_corpus(*sys.argv[2:], langs=("de", "en")).split(10)
system = farm.tune(farm.train_phrase(train), dev, iterations=2)
print(*farm.translate(system, dev).lines())
"""


@pytest.fixture
def python(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SITE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    return [sys.executable, "-c"]


def test_a_client_without_a_terminal_is_told_once_of_compiling(python, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    limited = ["timeout", "120", *python, TWO_JOBS]
    with subprocess.Popen(limited, stderr=subprocess.PIPE, text=True) as process:
        first = process.stderr.readline()
        (tmp_path / "gate").touch()
        rest = process.stderr.read()
    assert first.startswith("Compiling mtfarm's kernels")
    assert (rest, process.returncode) == ("", 0)
    assert (tmp_path / "compiled").exists()


def test_a_conversion_tells_of_compiling_too(python, tmp_path):
    """Its process is made to compile one small kernel as it opens the store."""
    (tmp_path / "sitecustomize.py").write_text(CONVERTING)
    (tmp_path / "lm.arpa").write_text("")
    script = "import mtfarm; mtfarm.connect('home').import_lm('lm.arpa', lang='en')"
    done = subprocess.run([*python, script], capture_output=True, text=True, timeout=120)
    assert done.stderr.startswith("Compiling mtfarm's kernels")
    assert done.stderr.endswith("InputError: 42\n")


def test_a_new_process_with_a_new_home_compiles_nothing(python, tmp_path):
    files = write_corpus(tmp_path, 200, 0)
    first = subprocess.check_output([*python, CHAIN, "first", *files])
    (tmp_path / "compiled").unlink(missing_ok=True)
    assert subprocess.check_output([*python, CHAIN, "second", *files]) == first
    assert not (tmp_path / "compiled").exists()
