"""A throwaway shared farm on this machine: PostgreSQL, Redis, S3, workers and Flower.

The benchmarks and the tests both run on it.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import fsspec
import psycopg
import redis

LOOPBACK = "127.0.0.1"


class MissingServer(RuntimeError):
    """A server's program is not installed."""


def until(condition: Callable[[], Any], what: str, seconds: float = 90) -> Any:
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds:g} s for {what}.")
        time.sleep(0.05)
    return found


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


class Postgres:
    """A server with its default durability. Under root it runs as `postgres`, since it must."""

    def __init__(self, address: str = LOOPBACK) -> None:
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        found = shutil.which("pg_ctl", path=os.pathsep.join([*debian, os.environ["PATH"]]))
        if not found:
            raise MissingServer("PostgreSQL is not installed")
        self._pg_ctl, self._address, self._port = found, address, free_port()
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = tempfile.mkdtemp(prefix="mtfarm-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("initdb", "-o", "-U mtfarm -A trust -E UTF8 --no-locale --no-sync")
        with Path(self._folder, "data/pg_hba.conf").open("a") as rules:
            print("host all all samenet trust", file=rules)
        self.start()

    def start(self) -> None:
        options = f"-p {self._port} -h {self._address} -k {self._folder} -N 300"
        self._control("start", "-o", options, "-l", f"{self._folder}/log")

    def stop(self) -> None:
        """As in a crash."""
        self._control("stop", "-m", "immediate")

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self) -> str:
        server = f"postgresql://mtfarm@{self._address}:{self._port}"
        name = f"farm_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _control(self, *arguments: str) -> None:
        command = [self._pg_ctl, "-D", f"{self._folder}/data", "-s", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True)


class Redis:
    """A server that keeps nothing, so a restart empties it."""

    def __init__(self, address: str = LOOPBACK) -> None:
        if not shutil.which("redis-server"):
            raise MissingServer("Redis is not installed")
        self._address, self._port = address, free_port()
        self.url = f"redis://{address}:{self._port}/0"
        self.start()

    def start(self) -> None:
        command = ["redis-server", "--bind", self._address, "--port", str(self._port), "--save", ""]
        command += ["--protected-mode", "yes" if self._address == LOOPBACK else "no"]
        self._process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir()
        )
        until(self._answers, "Redis")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _answers(self) -> bool:
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False


class S3:
    """SeaweedFS. A process finds it through `environment`."""

    def __init__(self, address: str = LOOPBACK) -> None:
        if not shutil.which("weed"):
            raise MissingServer("SeaweedFS is not installed")
        self._folder = tempfile.mkdtemp(prefix="mtfarm-s3-")
        parts = ("s3", "master", "volume", "filer")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{address}:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "mtfarm",
            "AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        command = ["weed", "server", "-s3", f"-ip={address}", "-dir=.", "-master.telemetry=false"]
        command += ["-s3.port.iceberg=0", "-volume.max=200", "-master.volumeSizeLimitMB=1000"]
        command += ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
        self._process = subprocess.Popen(
            [*command, *(f"-{option}={port}" for option, port in ports.items())],
            cwd=self._folder,
            env=os.environ | self.environment,
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        until(lambda: _listens(address, ports["s3.port"]), "SeaweedFS")

    def new_store(self) -> str:
        key, secret = (self.environment[f"AWS_{n}"] for n in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"))
        url = self.environment["AWS_ENDPOINT_URL"]
        files = fsspec.filesystem("s3", key=key, secret=secret, endpoint_url=url)
        files.mkdir(bucket := f"farm-{uuid.uuid4().hex}")
        return f"s3://{bucket}/store"

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)


class Cluster:
    """Within `with`, this process's environment names the farm, so `connect()` finds it."""

    def __init__(
        self, postgres: Postgres | None = None, address: str = LOOPBACK, **environment: str
    ) -> None:
        self._given, self._address, self._environment = postgres, address, environment

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.postgres = self._given or Postgres(self._address)
            if not self._given:
                stack.callback(self.postgres.close)
            self.redis = Redis(self._address)
            stack.callback(self.redis.stop)
            settings = {
                "MTFARM_DB": self.postgres.new_database(),
                "MTFARM_BROKER": self.redis.url,
                "MTFARM_STORE": str(self.folder / "store"),
                "XDG_CACHE_HOME": str(self.folder / "cache"),
                "NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR") or str(_usual_cache()),
            } | self._environment
            stack.callback(_set_environment, {name: os.environ.get(name) for name in settings})
            _set_environment(dict(settings))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def worker(
        self, *queues: str, slots: int | None = None, core: int | None = None
    ) -> subprocess.Popen[bytes]:
        """Start a worker, and wait for its first heartbeat."""
        before = self._workers()
        options = [f"--queue={queue}" for queue in queues] + [f"--slots={slots}"] * bool(slots)
        pinned = [] if core is None else ["taskset", "-c", str(core)]
        process = self.spawn([*pinned, sys.executable, "-m", "mtfarm", "worker", *options])
        until(lambda: self._workers() - before or process.poll() is not None, "a worker")
        if process.poll() is not None:
            raise RuntimeError(f"The worker exited:\n{self.output()}")
        return process

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        return self.spawn([sys.executable, "-m", "mtfarm", *arguments])

    def spawn(self, command: list[str], log: str = "output") -> subprocess.Popen[bytes]:
        """Run a command until the cluster closes."""
        with (self.folder / f"{log}.log").open("ab") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, cwd=self.folder)
        self._stack.callback(process.wait)
        self._stack.callback(process.send_signal, signal.SIGKILL)
        return process

    def output(self, log: str = "output") -> str:
        """What the commands have printed."""
        return (self.folder / f"{log}.log").read_text()

    def query(self, sql: str, *values: Any) -> list[Any]:
        with psycopg.connect(os.environ["MTFARM_DB"]) as connection:
            cursor = connection.execute(sql, values or None)
            return cursor.fetchall() if cursor.description else []

    def _workers(self) -> set[str]:
        with suppress(psycopg.errors.UndefinedTable):
            return {name for (name,) in self.query("SELECT name FROM workers")}
        return set()


def _listens(address: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((address, port)):
        return True
    return False


def _usual_cache() -> Path:
    """Where kernels are already compiled."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mtfarm"


def _set_environment(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
