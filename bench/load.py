"""What a shared farm can carry: many small jobs, and the database's share of a thousand workers.

python bench/load.py [jobs] [workers]
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil
from cluster import Cluster

from mtfarm.db import attempts, backlog, requests, roster
from mtfarm.db.claims import Claims
from mtfarm.db.database import Database
from mtfarm.db.graph import changing
from mtfarm.db.offers import Offer
from mtfarm.workers.job import EDITION
from mtfarm.workers.kinds import KINDS
from mtfarm.workers.kinds.probe import Probe
from mtfarm.workers.runtime.delivery import MOST_MESSAGES
from mtfarm.workers.runtime.worker import HEARTBEAT

CLIENT = """
import sys
import mtfarm
from mtfarm.workers.kinds.probe import Probe

with mtfarm.connect() as farm:
    title, count, size = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    for first in range(0, count, size):
        shards = tuple(Probe(f"{title} {n}") for n in range(first + 1, first + size))
        farm._session.submit(Probe(f"{title} {first}", after=shards), "empty jobs")
"""


def small_jobs(count: int, size: int, workers: int = 16, clients: int = 4) -> None:
    """From the clients' start to the last result. A call has `size` jobs: shards and a join."""

    def run_all(title: str, jobs: int) -> float:
        started, command = time.monotonic(), [sys.executable, "-c", CLIENT]
        scripts = [
            cluster.spawn([*command, f"{title}{n}", f"{jobs // clients}", f"{size}"])
            for n in range(clients)
        ]
        if any(script.wait() for script in scripts):
            raise SystemExit(cluster.output()[-3000:])
        while cluster.query(
            "SELECT 1 FROM jobs WHERE status IN ('waiting', 'ready', 'running') LIMIT 1"
        ):
            time.sleep(0.5)
        return time.monotonic() - started

    with Cluster() as cluster:
        for _ in range(workers):
            cluster.worker("cpu", slots=1)
        run_all("warm-up", 400)
        before, seconds = _server_seconds(), run_all("timed", count)
        each = 1000 * (_server_seconds() - before) / count
        print(f"{count:,} jobs in {seconds:.1f} s: {count / seconds:.0f} a second")
        print(f"PostgreSQL took {each:.2f} ms of a core for each")
        ended = cluster.query("SELECT status, attempt, count(*) FROM jobs GROUP BY 1, 2")
        print("Status, attempts and jobs:", *ended)
        times = [_timed(lambda: cluster.start("status").wait()) for _ in range(5)]
        print(f"mtfarm status: {statistics.median(times):.2f} s")


def many_workers(workers: int = 1000, slots: int = 8, waiting: int = 20_000) -> None:
    """Each statement that a worker repeats, against tables as full as such a farm would have."""
    offer = Offer(EDITION, frozenset(kind.computation() for kind in KINDS.values()), (0,))
    row = {"queues": ["cpu"], "slots": slots, "devices": [], "memory": 0, "versions": {}}
    row |= {"offer": offer.to_json(), "tools": {}, "trouble": None}
    rows = [row | {"name": f"w{n}", "machine": f"m{n}"} for n in range(workers)]
    with Cluster() as cluster:
        database = Database(os.environ["MTFARM_DB"])
        specs = [Probe(str(n)).spec("") for n in range(workers * slots + waiting)]
        with changing(database) as graph:
            graph.add(specs)
            graph.need([spec["id"] for spec in specs], 0)
        claims = [Claims(database, row["name"], 10_000) for row in rows for _ in range(slots)]
        held = [claim.take_next(["cpu"], offer, offer) for claim in claims]
        for row in rows:
            roster.beat(database, row)
        cluster.query("UPDATE workers SET heartbeat_at = heartbeat_at + 1000")

        def top_up(_: int) -> None:
            backlog.mark_published(database, "cpu", offer, MOST_MESSAGES)

        def submit(n: int) -> None:
            with changing(database) as graph:
                graph.add([(job := Probe(f"new {n}")).spec("")])
                requests.submit(graph, job.id, requests.Request())

        rarely = workers / roster.pause(workers)
        repeated: dict[str, tuple[Callable[[int], object], float]] = {
            "Renewing a lease": (lambda n: held[n].renew(0.5, ""), workers * slots),
            "Sharing the cores": (lambda n: roster.running_on(database, f"m{n}"), workers),
            "A heartbeat": (lambda n: roster.beat(database, rows[n]), workers / HEARTBEAT),
            "Topping up a queue": (top_up, workers / HEARTBEAT),
            "Reading the roster": (lambda _: roster.crews(database), rarely),
            "Looking for old leases": (lambda _: attempts.expire(database), rarely),
        }
        total = 0.0
        for title, (action, rate) in repeated.items():
            total += (cores := (seconds := _cost(action)[0]) * rate)
            print(
                f"{title}: {1000 * seconds:.2f} ms, {rate:,.0f} times a second: {cores:.2f} cores"
            )
        print(f"{workers:,} workers with {slots} busy slots each: {total:.1f} cores of PostgreSQL")
        lock = _cost(submit)[1] + _cost(lambda n: held[n].finish({}, {}))[1]
        print(f"A job that is a call of its own holds the graph's lock for {1000 * lock:.1f} ms")


def _cost(action: Callable[[int], object], times: int = 500) -> tuple[float, float]:
    """The server's seconds for each call, and the caller's."""
    before = _server_seconds()
    seconds = _timed(lambda: [action(n) for n in range(times)])
    return (_server_seconds() - before) / times, seconds / times


def _timed(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return time.monotonic() - started


def _server_seconds() -> float:
    total = 0.0
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4]) if process.info["name"] == "postgres" else 0
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["jobs", "workers"])
    parser.add_argument("--jobs", type=int, default=20_000)
    parser.add_argument("--per-call", type=int, default=100)
    options = parser.parse_args()
    if "jobs" in options.parts:
        small_jobs(options.jobs, options.per_call)
    if "workers" in options.parts:
        many_workers()


if __name__ == "__main__":
    main()
