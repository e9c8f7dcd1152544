"""What compiling kernels adds to the first phrase-based run on a machine.

    MTFARM_TEST_DATA=… python bench/first_run.py

A script trains, tunes and translates on a little raw text, with an empty cache of kernels. It then
runs again in a new home, where it repeats every job but should compile nothing.
"""

import os
import tempfile
from pathlib import Path
from unittest import mock

from measure import DATA, script

CODE = f"""
files = "{DATA}/python-docs/dev.en", "{DATA}/python-docs/dev.es"
train, dev = farm.add_corpus(*files, langs=("en", "es")).split(20)
farm.translate(farm.tune(farm.train_phrase(train), dev, iterations=2), dev).wait()
"""


def run_in(folder: Path, home: str) -> tuple[float, float, set[Path]]:
    """The seconds by the clock and of all processes, and the kernels that the cache then has."""
    before = os.times()
    seconds = script(CODE, folder, home).seconds
    after = os.times()
    busy = after.children_user + after.children_system
    busy -= before.children_user + before.children_system
    return seconds, busy, set(folder.glob("cache/**/*.nbc"))


def measure() -> tuple[float, float]:
    """How much longer the first run takes than the second: by the clock, and in CPU seconds."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, NUMBA_CACHE_DIR=f"{folder}/cache"),
    ):
        first, second = (run_in(Path(folder), home) for home in ("first", "second"))
    if new := second[2] - first[2]:
        raise SystemExit(f"The second run compiled {', '.join(file.stem for file in new)}.")
    return first[0] - second[0], first[1] - second[1]


def main() -> None:
    print("Compiling adds {:.0f} s to the first run, and {:.0f} CPU seconds.".format(*measure()))


if __name__ == "__main__":
    main()
