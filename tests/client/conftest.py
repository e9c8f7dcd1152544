import shutil
import subprocess
import sys
from itertools import islice

import pytest
from toy_text import write_corpus

import mtfarm
from mtfarm.core.text.line_files import read_lines, write_lines


@pytest.fixture(scope="session")
def trained_home(made_once):
    """A home with the corpora "train", "dev" and "test", and the neural system "toy"."""
    return made_once("trained", train_toy) / "home"


def train_toy(folder):
    with mtfarm.connect(folder / "home") as farm:
        train, dev, _ = (
            farm.add_corpus(*write_corpus(folder, count, seed), langs=("de", "en"), name=name)
            for seed, (name, count) in enumerate([("train", 1500), ("dev", 40), ("test", 60)])
        )
        farm.train_nmt(train, dev, size="tiny", updates=400, batch_tokens=200, name="toy")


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


@pytest.fixture(scope="session")
def captions(data, tmp_path_factory):
    """Adds the first lines of a part of Multi30k to a farm."""
    folder = tmp_path_factory.mktemp("captions")

    def add(farm, part, lines, *, tokenized=True, **options):
        paths = []
        for lang in ("de", "en"):
            (file,) = (data / "multi30k" / ("tok" * tokenized)).glob(f"{part}.{lang}*")
            paths.append(folder / f"{part}.{lines}.{tokenized}.{lang}")
            write_lines(paths[-1], islice(read_lines(file), lines))
        return farm.add_corpus(*paths, langs=("de", "en"), tokenized=tokenized, **options)

    return add


@pytest.fixture(scope="session")
def warm(tmp_path_factory):
    """A farm whose runners keep their kernels loaded through many tests."""
    with mtfarm.connect(tmp_path_factory.mktemp("warm")) as farm:
        yield farm
