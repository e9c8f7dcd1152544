"""Multi30k on two workers that share only a network and the store, beside one, and with kills.

    MTFARM_TEST_DATA=… python bench/nodes.py [one] [two] [kills] [--updates 1500] [--test]

It needs root. Each worker has a core and a network namespace of its own, and the ranks use gloo.
`kills` sends SIGKILL to each worker in turn and restarts it, and then translates in bulk.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import machines
from cluster import Cluster, until
from measure import DATA

import mtfarm


class Workers:
    """A worker of both queues on each of two machines."""

    def __init__(self, cluster: Cluster, hosts: list[machines.Machine]) -> None:
        self._cluster, self._processes = cluster, {}
        self.hosts = hosts
        for host in self.hosts:
            self._start(host)

    def kill_and_restart(self, node: int, attempt: int) -> None:
        saved = f"SELECT 1 FROM jobs WHERE checkpoint::text LIKE '%/{attempt}.%'"
        until(lambda: self._cluster.query(saved), "a checkpoint", 300)
        print(f"  The ranks listen at {sorted(self._listening())}")
        ((name,),) = self._cluster.query("SELECT worker FROM gang_members WHERE node = %s", node)
        (host,) = (host for host in self.hosts if name.endswith(f"@{host.name}"))
        self._processes[host].kill()
        killed = time.monotonic()
        self._start(host)
        training = "SELECT 1 FROM jobs WHERE attempt > %s AND note LIKE 'epoch%%'"
        until(lambda: self._cluster.query(training, attempt), "the training to resume", 300)
        print(f"  Killed node {node}, and it trained again {time.monotonic() - killed:.0f} s later")

    def _start(self, host: machines.Machine) -> None:
        command = [sys.executable, "-m", "mtfarm", "worker", "--queue=cpu", "--queue=gpu"]
        command += ["--address", host.address]
        self._processes[host] = self._cluster.spawn([*host.prefix, *command], host.name)

    def _listening(self) -> set[str]:
        """The addresses of all listening TCP sockets in each machine's namespace."""
        found = set()
        for process in self._processes.values():
            inside = ["nsenter", f"--target={process.pid}", "--net", "ss", "-Hltn"]
            lines = subprocess.check_output(inside, text=True).splitlines()
            found |= {line.split()[3].rpartition(":")[0] for line in lines}
        return found


def measure(run: str, hosts: list[machines.Machine], updates: int, with_test: bool) -> None:
    """Each run has a new farm, or the second with two nodes would find the first one's result."""
    print(run, flush=True)
    settings = {"MTFARM_CHECKPOINT_SECONDS": "10"} if run == "kills" else {}
    with Cluster(address=machines.HUB, **settings) as cluster, mtfarm.connect() as farm:
        workers, data = Workers(cluster, hosts), DATA / "multi30k"
        train, dev, test = (
            farm.add_corpus(data / f"{part}.de{gz}", data / f"{part}.en{gz}", langs=("de", "en"))
            for part, gz in [("train", ".gz"), ("dev", ""), ("test", "")]
        )
        nodes = 1 if run == "one" else 2
        system = farm.train_nmt(train, dev, size="micro", updates=updates, nodes=nodes)
        if run == "kills":
            workers.kill_and_restart(1, attempt=1)
            workers.kill_and_restart(0, attempt=2)
        stats = system.stats
        shown = "{updates:,} updates of {recipe[batch_tokens]:,} tokens in {seconds:.0f} s"
        print(f"  {shown.format(**stats)}, {stats['tokens_per_second']:,} tokens a second")
        for title, corpus in [("dev", dev), ("test", test)][: 1 + with_test]:
            print(f"{title}\n{farm.evaluate(system, corpus)}", flush=True)
        if run == "kills":
            started, stats = time.monotonic(), farm.translate(system, train).stats
            print(f"  Translated {stats['lines']:,} lines in {time.monotonic() - started:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["one", "two", "kills"])
    parser.add_argument("--updates", type=int, default=1500)
    parser.add_argument("--test", action="store_true", help="score the test set as well as dev")
    options = parser.parse_args()
    machines.isolate()
    with tempfile.TemporaryDirectory() as folder:
        hosts = [machines.Machine(number, Path(folder), True) for number in range(2)]
        try:
            for run in options.runs:
                measure(run, hosts, options.updates, options.test)
        finally:
            for host in hosts:
                host.close()


if __name__ == "__main__":
    main()
