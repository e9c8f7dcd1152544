"""What the benchmarks share: the data, finding peers, and timing whole commands."""

import argparse
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

import mtfarm
from mtfarm.core.io.host import usable_cores
from mtfarm.core.text.line_files import read_lines, write_lines

DATA = Path(os.environ["MTFARM_TEST_DATA"]).resolve()
CORES = len(usable_cores())

#: Each corpus's folder, languages and form.
CORPORA = {
    "multi30k": ("multi30k/tok", ("de", "en"), {"tokenized": True}),
    "python-docs": ("python-docs", ("en", "es"), {}),
    "news-commentary": ("news-commentary", ("es", "en"), {"tokenized": True, "lowercase": True}),
}

#: A network that learns something in a thousand updates.
SMALL_NMT = {"size": "micro", "batch_tokens": 2048}


@dataclass(frozen=True)
class Cost:
    seconds: float
    #: The peaks of resident memory, mapped files included: of any one process, and of their sum.
    largest: int
    total: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.largest / 2**20:,.0f} MiB in the largest process"


class Race(NamedTuple):
    """The seconds of mtfarm and of a peer for the same work, and a word on each one's quality."""

    ours: float
    theirs: float
    qualities: tuple[str, str]

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def has_peer(*programs: str) -> bool:
    if missing := [program for program in programs if not shutil.which(program)]:
        print(f"Not compared, because PATH lacks {', '.join(missing)}.")
    return not missing


def untuned_environment() -> dict[str, str]:
    """Less what importing `core.neural` has set, which a peer or a user's script would not have."""
    ours = {"GOMP_SPINCOUNT", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"}
    return {name: value for name, value in os.environ.items() if name not in ours}


def run(
    command: Sequence[object], folder: Path, stdin: str | None = None, stdout: str = "output"
) -> Cost:
    """Run a command in a folder, which gets its output, and its errors as `log`."""
    largest = total = 0

    def sample() -> None:
        nonlocal largest, total
        while not ended.wait(0.1):
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                sizes = [p.memory_info().rss for p in [parent, *parent.children(recursive=True)]]
                largest, total = max(largest, *sizes), max(total, sum(sizes))

    with ExitStack() as files:
        started, ended = time.monotonic(), threading.Event()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=untuned_environment(),
            stdin=files.enter_context((folder / stdin).open()) if stdin else subprocess.DEVNULL,
            stdout=files.enter_context((folder / stdout).open("w")),
            stderr=files.enter_context((folder / "log").open("w")),
        )
        threading.Thread(target=sample, daemon=True).start()
        code = process.wait()
        ended.set()
    if code:
        raise SystemExit(f"{command[0]} failed:\n{(folder / 'log').read_text()[-3000:]}")
    return Cost(time.monotonic() - started, largest, total)


def script(code: str, folder: Path, home: str = "home") -> Cost:
    """Run a user's script, which has `farm`, in a new process."""
    start = f"import mtfarm\nfarm = mtfarm.connect({home!r})\n"
    return run([sys.executable, "-c", start + code], folder)


def compile_kernels(folder: Path) -> None:
    """Run the phrase-based chain on a little text, so that no later run is the first."""
    corpus = f'"{DATA}/multi30k/tok/dev.de", "{DATA}/multi30k/tok/dev.en", langs=("de", "en")'
    code = f"train, dev = farm.add_corpus({corpus}, tokenized=True).split(50)\n"
    script(code + "farm.tune(farm.train_phrase(train), dev, iterations=2).wait()", folder, "first")


def unpack(folder: Path, name: str, *files: Path, lines: int | None = None) -> None:
    """Write files one after the other as plain text, which every peer reads."""
    write_lines(folder / name, [line for file in files for line in read_lines(file)][:lines])


def options_of(description: str | None) -> argparse.ArgumentParser:
    """The arguments of a benchmark whose experiments take long."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--test", action="store_true", help="score the test set, not dev")
    parser.add_argument("--home", default="build/bench", help="finished jobs there are not rerun")
    return parser


def add_parts(farm: mtfarm.Farm, name: str) -> list[mtfarm.Corpus]:
    """The train, dev and test parts of one of `CORPORA`."""
    folder, langs, form = CORPORA[name]
    return [
        farm.add_corpus(
            *(next((DATA / folder).glob(f"{part}.{lang}*")) for lang in langs), langs=langs, **form
        )
        for part in ("train", "dev", "test")
    ]
