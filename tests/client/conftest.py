import shutil
import subprocess
import sys

import pytest
from toy_text import write_corpus

import mtfarm


@pytest.fixture(scope="session")
def trained_home(tmp_path_factory):
    """A home with the corpora "train", "dev" and "test", and the neural system "toy"."""
    folder = tmp_path_factory.mktemp("trained")
    with mtfarm.connect(folder / "home") as farm:
        train, dev, _ = (
            farm.add_corpus(*write_corpus(folder, count, seed), langs=("de", "en"), name=name)
            for seed, (name, count) in enumerate([("train", 1500), ("dev", 40), ("test", 60)])
        )
        farm.train_nmt(train, dev, size="tiny", updates=400, batch_tokens=200, name="toy")
    return folder / "home"


@pytest.fixture(scope="module")
def trained(trained_home, tmp_path_factory):
    """A moved copy of that home, whose runners stay warm through a module's tests."""
    home = shutil.copytree(trained_home, tmp_path_factory.mktemp("copy") / "home")
    with mtfarm.connect(home) as farm:
        yield farm


@pytest.fixture
def farm(tmp_path):
    with mtfarm.connect(tmp_path / "home") as farm:
        yield farm


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def run(tmp_path):
    """Runs the command line, and checks its exit code."""

    def run(*arguments, code=0, stdin=""):
        command = [sys.executable, "-m", "mtfarm", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == code, done.stderr
        return done

    return run
