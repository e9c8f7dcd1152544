"""What the farm itself costs: start-up, running a script again, memory, sharing out, and a death.

MTFARM_TEST_DATA=… python bench/farm.py [start] [memory] [sharing] [death]
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from cluster import Cluster, until
from measure import DATA, add_parts, run

import mtfarm
from mtfarm.core.io.host import usable_cores
from mtfarm.core.text.line_files import read_lines, write_lines

MULTI30K = DATA / "multi30k"

SCRIPT = f"""
import mtfarm

farm = mtfarm.connect()
train, dev, test = (
    farm.add_corpus(f"{{stem}}.de{{gz}}", f"{{stem}}.en{{gz}}", langs=("de", "en"))
    for stem, gz in [("{MULTI30K}/train", ".gz"), ("{MULTI30K}/dev", ""), ("{MULTI30K}/test", "")]
)
system = farm.train_nmt(train, dev, size="tiny", updates=300, name="tiny")
print(farm.evaluate(system, test))
farm.translate(system, test).save("test.en")
"""


def start_up(folder: Path) -> None:
    def attempts() -> int:
        return sum(step["attempt"] for step in mtfarm.connect().get("tiny").lineage())

    before = attempts()
    commands = {
        "import mtfarm": ["-c", "import mtfarm"],
        "import mtfarm and connect": ["-c", "import mtfarm; mtfarm.connect()"],
        "mtfarm status": ["-m", "mtfarm", "status"],
        "The script again": ["-c", SCRIPT],
    }
    for title, arguments in commands.items():
        seconds = [run([sys.executable, *arguments], folder).seconds for _ in range(5)]
        print(f"{title}: {statistics.median(seconds):.2f} s, at most {max(seconds):.2f}")
    print(f"Attempts at jobs in those runs: {attempts() - before}")


def memory(folder: Path, lines: int = 10_000) -> None:
    """Every line is distinct, so that nothing is translated once for two."""
    peaks = []
    for count in (lines, 10 * lines):
        sentences = islice(cycle(read_lines(MULTI30K / "train.de.gz")), count)
        write_lines(folder / "in.de", (f"{line} {count + n}" for n, line in enumerate(sentences)))
        command = ["-m", "mtfarm", "translate", "tiny", "in.de", "-o", "out.en", "--beam=1"]
        cost = run([sys.executable, *command], folder)
        assert sum(1 for _ in read_lines(folder / "out.en")) == count
        print(f"{count:,} lines: {cost.total >> 20} MiB in all processes, {cost.seconds:.0f} s")
        peaks.append(cost.total)
    print(f"Ten times the lines: {peaks[1] / peaks[0]:.2f} times the memory")


def sharing(lines: int = 12_000) -> None:
    """A phrase-based translation by one and then two warm workers, each on a core of its own."""
    source, speeds = list(islice(read_lines(MULTI30K / "tok/train.de.gz"), lines)), []
    with Cluster() as cluster, mtfarm.connect() as farm:
        system = farm.train_phrase(add_parts(farm, "multi30k")[0])
        for workers, core in enumerate(usable_cores()[:2], 1):
            cluster.worker("cpu", core=core)
            # The number makes each run's lines new to the farm.
            farm.translate(system, [f"{line} 0{workers}" for line in source[:1500]]).wait()
            started = time.monotonic()
            translation = farm.translate(system, [f"{line} {workers}" for line in source])
            translation.save(cluster.folder / "translation")
            speeds.append(lines / (seconds := time.monotonic() - started))
            overhead = 1 - translation.stats["seconds"] / workers / seconds
            print(f"{workers}: {speeds[-1]:.0f} lines a second, {overhead:.1%} outside the engine")
    print(f"Two workers are {speeds[1] / speeds[0]:.2f} times as fast as one")


def death() -> None:
    """At the default lease and checkpoint interval, with another worker standing by."""

    def update(attempt: int) -> int:
        notes = cluster.query(
            "SELECT note FROM jobs WHERE kind = 'fit_nmt' AND attempt = %s", attempt
        )
        found = re.search(r"update ([\d,]+)", notes[0][0]) if notes else None
        return int(found[1].replace(",", "")) if found else 0

    with Cluster() as cluster, mtfarm.connect() as farm:
        cluster.worker("cpu", slots=1)
        doomed = cluster.worker("gpu")
        farm.train_nmt(*add_parts(farm, "multi30k")[:2], minutes=20)
        until(lambda: update(1), "the training")
        started = time.monotonic()
        cluster.worker("gpu")
        time.sleep(90 - (time.monotonic() - started))
        reached, killed = update(1), time.monotonic()
        doomed.kill()
        until(lambda: update(2), "the training to resume")
        print(f"Updates go on {time.monotonic() - killed:.0f} s after kill -9")
        query = (
            "SELECT substring(log FROM 'Resuming after update (\\d+)') FROM jobs WHERE attempt = 2"
        )
        resumed = int(until(lambda: cluster.query(query)[0][0], "its log"))
        print(f"Of {reached} updates in 90 s, {reached - resumed} were lost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["start", "memory", "sharing", "death"])
    parts = parser.parse_args().parts
    if {"start", "memory"} & set(parts):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MTFARM_HOME"] = f"{folder}/home"
            run([sys.executable, "-c", SCRIPT], Path(folder))
            if "start" in parts:
                start_up(Path(folder))
            if "memory" in parts:
                memory(Path(folder))
    if "sharing" in parts:
        sharing()
    if "death" in parts:
        death()


if __name__ == "__main__":
    main()
