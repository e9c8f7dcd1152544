"""A trial of faults: train, tune and translate while things break, and compare with a calm run.

    MTFARM_TEST_DATA=… python bench/faults.py [--faults 200] [--seed 1] [--machines]

`--machines` needs root and SeaweedFS's `weed`. The three workers then share only PostgreSQL, Redis,
S3 and compiled kernels, and may also lose their network or fill their disk. The experiment is
repeated, with other seeds, until every fault has struck. A worker that exits is started again.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import count
from pathlib import Path

import machines
import psutil
import redis
from cluster import S3, Cluster, until
from measure import DATA, unpack

from mtfarm.db.attempts import RETRY_DELAYS
from mtfarm.db.store import Store, blobs_in
from mtfarm.workers.runtime.delivery import TASK, celery_app
from mtfarm.workers.runtime.slot import GRACE

LEASE = 4

EXPERIMENT = """
import sys
import mtfarm

seed, updates, output = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
with mtfarm.connect() as farm:
    corpus = farm.add_corpus("corpus.de", "corpus.en", langs=("de", "en"), tokenized=True)
    train, dev, test = corpus.split(0.03, 0.3, seed=seed)
    phrase = farm.tune(farm.train_phrase(train), dev, iterations=2, seed=seed)
    neural = farm.train_nmt(train, dev, size="tiny", updates=updates, batch_tokens=500, seed=seed)
    translations = [farm.translate(system, test) for system in (phrase, neural)]
    for number, translation in enumerate(translations):
        translation.save_nbest(f"{output}.{number}")
"""

#: The database itself notes each time that a result is committed, or declared void.
AUDIT = """
CREATE TABLE audit (id text, change integer);
CREATE FUNCTION audit() RETURNS trigger AS $$ BEGIN
    IF NEW.status = 'done' AND NEW.finished_at IS DISTINCT FROM OLD.finished_at
        THEN INSERT INTO audit VALUES (NEW.id, 1);
    ELSIF OLD.status = 'done' AND NOT OLD.lost AND (NEW.lost OR NEW.status = 'stale')
        THEN INSERT INTO audit VALUES (NEW.id, -1);
    END IF;
    RETURN NULL;
END $$ LANGUAGE plpgsql;
CREATE TRIGGER audit AFTER UPDATE ON jobs FOR EACH ROW EXECUTE FUNCTION audit()
"""


class Trial:
    """Each method that `faults` lists returns whether it found something to strike."""

    def __init__(self, cluster: Cluster, hosts: list[machines.Machine], seed: int) -> None:
        self.cluster, self.hosts, self.chance = cluster, hosts, random.Random(seed)
        self.store = Store(os.environ["MTFARM_STORE"], cluster.folder / "cache", 10**9)
        self.workers = {host: self._start_worker(host) for host in hosts}
        self.struck, self.problems = Counter[str](), list[str]()
        self.faults = [self.kill_worker, self.terminate_worker, self.kill_runner, self.freeze]
        self.faults += [self.wipe_redis, self.restart_postgresql, self.double_messages]
        self.faults += [self.drop_messages, self.damage_object, self.kill_client]
        self.faults += [self.cut_network, self.fill_disk] * hosts[0].separate
        self._deck: list[Callable[[], bool]] = []
        #: For each machine under a lasting fault, when and how that ends.
        self._repairs: dict[machines.Machine, tuple[float, Callable[[], object]]] = {}
        self._killed_client = False

    def run(self, command: list[object], faults: int, pause: float) -> None:
        """Run the experiment to its end, with a fault about every `pause` s, up to `faults`."""
        self._command = list(map(str, command))
        self.client = self.cluster.spawn(self._command)
        next_fault, deadline = time.monotonic() + pause, time.monotonic() + 600
        while (code := self.client.poll()) != 0:
            if code is not None:
                self._restart_client(code)
            self._mend()
            due = time.monotonic() >= next_fault and self.struck.total() < faults
            if due and self._strike(refill=time.monotonic() > next_fault + 2 * pause):
                next_fault = time.monotonic() + self.chance.uniform(0.5, 1.5) * pause
                deadline = next_fault + 600
            if time.monotonic() > deadline:
                raise TimeoutError(f"Stuck: {self._unfinished()}")
            time.sleep(0.25)

    def conclude(self) -> None:
        until(lambda: self._mend() or not self._repairs, "the last repairs")
        with suppress(TimeoutError):
            until(lambda: self._mend() or not self._unfinished(), "the last jobs")
        self.problems += [f"Not done: {job}" for job in self._unfinished()]
        twice = self.cluster.query("SELECT id FROM audit GROUP BY id HAVING sum(change) > 1")
        self.problems += [f"Committed twice: {job}" for job in twice]
        for worker in self.workers.values():
            worker.terminate()
        for worker in self.workers.values():
            worker.wait(GRACE + 15)
        with suppress(TimeoutError):
            until(lambda: not self._strays(), "processes to end", 5)
        self.problems += [f"Stray: {process.cmdline()}" for process in self._strays()]

    def kill_worker(self) -> bool:
        return self._afflict(lambda host: self.workers[host].kill(), 0, lambda _: None)

    def terminate_worker(self) -> bool:
        def check(host: machines.Machine) -> None:
            if self.workers[host].poll() is None:
                self.problems.append(f"{host.name} outlived SIGTERM by {GRACE:g} s.")

        return self._afflict(lambda host: self.workers[host].terminate(), GRACE, check)

    def kill_runner(self) -> bool:
        """Not for a job's last try, which would rightly fail it."""
        if self.cluster.query(
            "SELECT 1 FROM jobs WHERE status != 'done' AND failures >= %s", len(RETRY_DELAYS)
        ):
            return False
        return self._afflict(partial(self._signal, signal.SIGKILL, runners=True), 0, lambda _: None)

    def freeze(self) -> bool:
        stop, go = (partial(self._signal, s) for s in (signal.SIGSTOP, signal.SIGCONT))
        return self._afflict(stop, LEASE + 4, go)

    def cut_network(self) -> bool:
        seconds = self.chance.uniform(2, 3 * LEASE)
        return self._afflict(machines.Machine.cut, seconds, machines.Machine.reconnect)

    def fill_disk(self) -> bool:
        return self._afflict(machines.Machine.fill, 2 * LEASE, machines.Machine.empty)

    def wipe_redis(self) -> bool:
        self.cluster.redis.stop()
        self.cluster.redis.start()
        return True

    def restart_postgresql(self) -> bool:
        self.cluster.postgres.stop()
        self.cluster.postgres.start()
        return True

    def double_messages(self) -> bool:
        jobs = self.cluster.query("SELECT id, queue FROM jobs ORDER BY ready_at DESC LIMIT 10")
        with celery_app(self.cluster.redis.url) as app:
            for job_id, queue in jobs * 2:
                app.send_task(TASK, [job_id], queue=queue)
        return bool(jobs)

    def drop_messages(self) -> bool:
        with redis.Redis.from_url(self.cluster.redis.url) as broker:
            return bool(broker.delete("mtfarm:cpu", "mtfarm:gpu"))

    def damage_object(self) -> bool:
        """A file that an unfinished job is going to read, and that no machine has a copy of.

        A network's files are spared, with its sentences' hashes: their loss is an error by design.
        """
        inputs = self.cluster.query(
            "SELECT input.result FROM jobs, edges, jobs input WHERE jobs.status != 'done' "
            "AND edges.job_id = jobs.id AND input.id = input_id AND input.status = 'done'"
        )
        paths = {blob["path"] for (result,) in inputs for blob in blobs_in(result)}
        networks = {
            i for (i,) in self.cluster.query("SELECT id FROM jobs WHERE rerun = 'retrains'")
        }
        paths = {p for p in paths if p.split("/")[1] not in networks and not p.endswith("seen.npy")}
        if not (made := sorted(path for path in paths if path.startswith("jobs/"))):
            return False
        self.store.write(path := self.chance.choice(made), b"damaged")
        for host in self.hosts:
            for copy in host.disk.glob(f"mtfarm/store/files/*/{path}"):
                copy.unlink(missing_ok=True)
        return True

    def kill_client(self) -> bool:
        self._killed_client = True
        self.client.kill()
        return True

    def _strike(self, refill: bool) -> bool:
        """Each kind of fault comes once before any comes again, unless it long finds no target."""
        if refill or not self._deck:
            fresh = [fault for fault in self.faults if fault not in self._deck]
            self._deck += self.chance.sample(fresh, len(fresh))
        if fault := next((fault for fault in self._deck if fault()), None):
            self._deck.remove(fault)
            self.struck[fault.__name__] += 1
        return bool(fault)

    def _afflict(
        self,
        harm: Callable[[machines.Machine], object],
        seconds: float,
        repair: Callable[[machines.Machine], object],
    ) -> bool:
        """Strike a machine that is running a job."""
        running = self.cluster.query(
            "SELECT name FROM jobs JOIN workers ON name = worker WHERE status = 'running' "
            "AND lease_until > extract(epoch FROM now()) + %s",
            LEASE - 1.5,
        )
        busy = [host for host in self.hosts if any(self._is_on(name, host) for (name,) in running)]
        if not (busy := [host for host in busy if host not in self._repairs]):
            return False
        harm(host := self.chance.choice(busy))
        self._repairs[host] = time.monotonic() + seconds, partial(repair, host)
        return True

    def _is_on(self, worker: str, host: machines.Machine) -> bool:
        return f"{worker} starts" in self.cluster.output(host.name)

    def _mend(self) -> None:
        for host, worker in self.workers.items():
            if host in self._repairs:
                if time.monotonic() >= self._repairs[host][0] or worker.poll() is not None:
                    self._repairs.pop(host)[1]()
            elif worker.poll() is not None:
                self.workers[host] = self._start_worker(host)

    def _start_worker(self, host: machines.Machine) -> subprocess.Popen[bytes]:
        queues = [["cpu"], ["cpu", "gpu"], ["gpu"]][self.hosts.index(host)]
        command = [sys.executable, "-m", "mtfarm", "worker", *(f"--queue={q}" for q in queues)]
        return self.cluster.spawn([*host.prefix, *command], host.name)

    def _restart_client(self, code: int) -> None:
        """It may die only by being killed, or by starting while PostgreSQL is down."""
        last = self.cluster.output().strip().rpartition("\n")[2]
        if not self._killed_client and "Cannot open the database" not in last:
            raise RuntimeError(f"The client exited with {code}:\n{self.cluster.output()[-5000:]}")
        self._killed_client, self.client = False, self.cluster.spawn(self._command)

    def _signal(self, number: int, host: machines.Machine, runners: bool = False) -> None:
        with suppress(psutil.NoSuchProcess):
            worker = psutil.Process(self.workers[host].pid)
            for process in worker.children(recursive=True) + [worker] * (not runners):
                process.send_signal(number)

    def _unfinished(self) -> list[tuple[str, ...]]:
        return self.cluster.query("SELECT kind, id, status, error FROM jobs WHERE status != 'done'")

    def _strays(self) -> list[psutil.Process]:
        disks = tuple(str(host.disk) for host in self.hosts)
        found = psutil.process_iter(["environ"])
        return [p for p in found if (p.info["environ"] or {}).get("XDG_CACHE_HOME") in disks]


def hold(
    faults: int, seed: int, separate: bool, pairs: int, updates: int, pause: float
) -> tuple[Counter[str], list[str]]:
    """Returns how often each fault struck, and what went wrong."""
    with ExitStack() as stack:
        settings = {"MTFARM_LEASE_SECONDS": str(LEASE), "MTFARM_CHECKPOINT_SECONDS": "1"}
        address = machines.HUB if separate else "127.0.0.1"
        if separate:
            os.environ.update((s3 := stack.enter_context(closing(S3(address)))).environment)
            settings |= {"MTFARM_STORE": s3.new_store(), "MTFARM_CACHE_GB": "0.05"}
        cluster = stack.enter_context(Cluster(address=address, **settings))
        for lang in ("de", "en"):
            unpack(
                cluster.folder,
                f"corpus.{lang}",
                DATA / f"multi30k/tok/train.{lang}.gz",
                lines=pairs,
            )
        cluster.start("status").wait()
        cluster.query(AUDIT)
        hosts = [machines.Machine(number, cluster.folder, separate) for number in range(3)]
        for host in hosts:
            stack.callback(host.close)
        trial = Trial(cluster, hosts, seed)
        script = [sys.executable, "-c", EXPERIMENT]
        for rounds in count(1):
            trial.run([*script, seed + rounds, updates, f"troubled{rounds}"], faults, pause)
            print(f"Experiment {rounds} is done, after {trial.struck.total()} faults", flush=True)
            if trial.struck.total() >= faults:
                break
        trial.conclude()
        local = ["env", "-uMTFARM_DB", "-uMTFARM_BROKER", "-uMTFARM_STORE", "MTFARM_HOME=calm"]
        for n in range(1, rounds + 1):
            calm = [*hosts[0].prefix, *local, *script, seed + n, updates, f"calm{n}"]
            subprocess.run(list(map(str, calm)), cwd=cluster.folder, check=True)
            for system in (0, 1):
                files = (Path(cluster.folder, f"{run}{n}.{system}") for run in ("calm", "troubled"))
                if len({file.read_bytes() for file in files}) > 1:
                    trial.problems.append(f"System {system} of experiment {n} wrote other lines.")
        ((jobs, attempts),) = cluster.query(
            "SELECT count(*), sum(attempt) FROM jobs WHERE attempt > 0"
        )
        ((remade,),) = cluster.query("SELECT count(*) FROM audit WHERE change < 0")
        print(f"{jobs} jobs took {attempts} attempts. {remade} results were lost or outdated.")
    return trial.struck, trial.problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--machines", action="store_true")
    parser.add_argument("--pause", type=float, default=2.5, help="seconds between faults")
    options = parser.parse_args()
    if options.machines:
        machines.isolate()
    struck, problems = hold(
        options.faults, options.seed, options.machines, 4000, 600, options.pause
    )
    print(*(f"{fault}: {times}" for fault, times in sorted(struck.items())), sep="\n")
    print(*problems or ["Nothing was lost, stuck, doubled, changed or left running."], sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
