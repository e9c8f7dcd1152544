"""A throwaway shared farm on this machine: PostgreSQL, Redis, workers and Flower.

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

import psycopg
import redis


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
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Postgres:
    """A server with its default durability. Under root it runs as `postgres`, since it must."""

    def __init__(self) -> None:
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        found = shutil.which("pg_ctl", path=os.pathsep.join([*debian, os.environ["PATH"]]))
        if not found:
            raise MissingServer("PostgreSQL is not installed")
        self._pg_ctl, self._port = found, free_port()
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = tempfile.mkdtemp(prefix="mtfarm-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("initdb", "-o", "-U mtfarm -A trust -E UTF8 --no-locale --no-sync")
        self.start()

    def start(self) -> None:
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._control("start", "-o", options, "-l", f"{self._folder}/log")

    def stop(self) -> None:
        """As in a crash."""
        self._control("stop", "-m", "immediate")

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self) -> str:
        server, name = f"postgresql://mtfarm@127.0.0.1:{self._port}", f"farm_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _control(self, *arguments: str) -> None:
        command = [self._pg_ctl, "-D", f"{self._folder}/data", "-s", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True)


class Redis:
    """A server that keeps nothing, so a restart empties it."""

    def __init__(self) -> None:
        if not shutil.which("redis-server"):
            raise MissingServer("Redis is not installed")
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()

    def start(self) -> None:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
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


class Cluster:
    """Within `with`, this process's environment names the farm, so `connect()` finds it."""

    def __init__(self, postgres: Postgres | None = None, **environment: str) -> None:
        self._given, self._environment = postgres, environment

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.postgres = self._given or Postgres()
            if not self._given:
                stack.callback(self.postgres.close)
            self.redis = Redis()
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

    def worker(self, *queues: str, slots: int | None = None) -> subprocess.Popen[bytes]:
        """Start a worker, and wait for its first heartbeat."""
        before = self._workers()
        options = [f"--queue={queue}" for queue in queues] + [f"--slots={slots}"] * bool(slots)
        process = self.start("worker", *options)
        until(lambda: self._workers() - before or process.poll() is not None, "a worker")
        if process.poll() is not None:
            raise RuntimeError(f"The worker exited:\n{self.output()}")
        return process

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Run an mtfarm command until the cluster closes."""
        with (self.folder / "output").open("ab") as output:
            command = [sys.executable, "-m", "mtfarm", *arguments]
            process = subprocess.Popen(command, stdout=output, stderr=output, cwd=self.folder)
        self._stack.callback(process.wait)
        self._stack.callback(process.send_signal, signal.SIGKILL)
        return process

    def output(self) -> str:
        """What the commands have printed."""
        return (self.folder / "output").read_text()

    def query(self, sql: str, *values: Any) -> list[Any]:
        with psycopg.connect(os.environ["MTFARM_DB"]) as connection:
            return connection.execute(sql, values or None).fetchall()

    def _workers(self) -> set[str]:
        with suppress(psycopg.errors.UndefinedTable):
            return {name for (name,) in self.query("SELECT name FROM workers")}
        return set()


def _usual_cache() -> Path:
    """Where kernels are already compiled."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mtfarm"


def _set_environment(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
