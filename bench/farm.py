"""What the farm itself costs: empty jobs, start-up, running a script again, memory and faults.

MTFARM_TEST_DATA=… python bench/farm.py [jobs] [start] [memory] [faults]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from cluster import Cluster, until
from measure import DATA, run

import mtfarm
from mtfarm.core.text.reading import read_lines, write_lines
from mtfarm.workers.kinds.probe import Probe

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


def empty_jobs(count: int = 2000) -> None:
    """From the first submission to the last result, with the client and both servers running."""
    with Cluster() as cluster, mtfarm.connect() as farm:
        cluster.worker("cpu")
        for title, size in [("warm-up", 100), ("timed", count)]:
            started = time.monotonic()
            for number in range(size):
                farm._session.submit(job := Probe(f"{title} {number}"), "an empty job")
            submitted = time.monotonic()
            farm._session.wait(job.id)
            until(lambda: not cluster.query("SELECT 1 FROM jobs WHERE status != 'done'"), "the end")
        seconds = time.monotonic() - started
    print(f"Empty jobs: {count / seconds:.0f} a second, {count:,} in {seconds:.1f} s", end="; ")
    print(f"submitting them took {submitted - started:.1f} s")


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


def faults(folder: Path, lines: int = 10_000) -> None:
    """The script's training and a translation, each killed once, against an unbroken local run."""
    source = list(islice(read_lines(MULTI30K / "train.de.gz"), lines))
    with mtfarm.connect() as farm:
        unbroken = farm.translate(farm.get("tiny"), source).lines()

    def kill(worker: subprocess.Popen[bytes], kind: str, when: str) -> subprocess.Popen[bytes]:
        running = f"SELECT id FROM jobs WHERE kind = '{kind}' AND status = 'running' AND {when}"
        ((job,),) = until(lambda: cluster.query(running), kind, 600)
        worker.kill()
        cluster.redis.stop()
        cluster.redis.start()
        killed, worker = time.monotonic(), cluster.worker("gpu")
        until(lambda: cluster.query("SELECT 1 FROM jobs WHERE id = %s AND attempt = 2", job), kind)
        print(f"{kind} resumed {time.monotonic() - killed:.0f} s after kill -9 and an empty Redis")
        return worker

    with Cluster(MTFARM_CHECKPOINT_SECONDS="2") as cluster, mtfarm.connect() as farm:
        cluster.worker("cpu")
        worker = cluster.worker("gpu")
        script = subprocess.Popen([sys.executable, "-c", SCRIPT], cwd=folder)
        worker = kill(worker, "fit_nmt", "checkpoint IS NOT NULL")
        script.wait()
        translation = farm.translate(farm.get("tiny"), source)
        kill(worker, "translate_shard", "params->>'start' != '0'")
        same = sum(a == b for a, b in zip(translation, unbroken, strict=True))
    print(f"{same:,} of {lines:,} lines are those of the unbroken run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["jobs", "start", "memory", "faults"])
    parts = parser.parse_args().parts
    if "jobs" in parts:
        empty_jobs()
    if {"start", "memory", "faults"} & set(parts):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MTFARM_HOME"] = f"{folder}/home"
            run([sys.executable, "-c", SCRIPT], Path(folder))
            if "start" in parts:
                start_up(Path(folder))
            if "memory" in parts:
                memory(Path(folder))
            if "faults" in parts:
                faults(Path(folder))


if __name__ == "__main__":
    main()
