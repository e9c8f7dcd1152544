"""The deployment files against the code, and their commands run outside containers."""

import os
import re
import subprocess
import tomllib
from base64 import b64encode
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import typer.main
import yaml
from cluster import Cluster, MissingServer, free_port, until

import mtfarm
from mtfarm.cli import app
from mtfarm.db import roster
from mtfarm.db.database import Database
from mtfarm.report.doctor import examine
from mtfarm.server.app import STOP_SECONDS
from mtfarm.server.listener import KEY_VARIABLE
from mtfarm.workers.runtime.settings import QUEUES, Settings
from mtfarm.workers.runtime.slot import GRACE, SAVING_GRACE

ROOT = Path(__file__).parents[1]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
EXAMPLE = (ROOT / ".env.example").read_text()
VARIABLE = re.compile(r"\$\{(\w+)(?::([-?])([^}]*))?\}")
PASSWORDS = {"POSTGRES_PASSWORD": "pg1", "REDIS_PASSWORD": "redis2", "FLOWER_PASSWORD": "flower3"}

#: Every variable but the passwords takes its default, or else stands for itself.
SERVICES = yaml.safe_load(
    VARIABLE.sub(lambda m: m[3] if m[2] == "-" else PASSWORDS.get(m[1], m[1]), COMPOSE)
)["services"]
WORKERS = {name: s for name, s in SERVICES.items() if s["command"][0] == "worker"}


def options(service):
    """A service's command, as the real command line parses it."""
    name, *arguments = service["command"]
    return typer.main.get_command(app).commands[name].make_context(name, arguments).params


def workers_of(profile):
    return [s for s in WORKERS.values() if profile in s.get("profiles", [profile])]


def settings_from(environment, monkeypatch):
    for name in [name for name in os.environ if name.startswith("MTFARM_")]:
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return Settings.load()


def shell_environment():
    """What a shell exports after it reads the example, with the passwords filled in."""
    filled = re.sub(r"(?m)^(\w+)=$", lambda m: m[0] + PASSWORDS.get(m[1], ""), EXAMPLE)
    script = f"set -a\n{filled}\nenv"
    listing = subprocess.check_output(["sh", "-euc", script], env={"HOME": "/home/a b"}, text=True)
    return dict(line.split("=", 1) for line in listing.splitlines())


@pytest.mark.parametrize("profile", ["", shell_environment()["COMPOSE_PROFILES"], "gpu"])
def test_each_queue_has_one_worker_and_only_the_gpu_profile_needs_a_gpu(profile):
    running = workers_of(profile)
    assert sorted(queue for s in running for queue in options(s)["queue"]) == sorted(QUEUES)
    for service in running:
        resources = service.get("deploy", {}).get("resources", {})
        devices = resources.get("reservations", {}).get("devices", [])
        needs_gpu = profile == "gpu" and "gpu" in options(service)["queue"]
        assert [device["capabilities"] for device in devices] == [["gpu"]] * needs_gpu


def test_flower_listens_on_its_published_port_with_the_password(monkeypatch):
    flower = SERVICES["flower"]
    assert settings_from(flower["environment"], monkeypatch).broker
    (published,) = flower["ports"]
    assert options(flower) == {
        "address": "0.0.0.0",
        "port": int(published.rpartition(":")[2]),
        "basic_auth": "mtfarm:flower3",
    }


def test_the_server_is_optional_and_keeps_its_corrections_in_a_volume():
    server, given = SERVICES["server"], options(SERVICES["server"])
    assert server["profiles"] == ["serve"] and KEY_VARIABLE in server["environment"]
    assert (given["address"], str(given["port"])) == ("0.0.0.0", server["ports"][0].split(":")[2])
    assert f"corrections:{Path(given['corrections']).parent}" in server["volumes"]
    assert float(server["stop_grace_period"].removesuffix("s")) > STOP_SECONDS


def test_ports_are_published_on_loopback():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert [port.split(":")[0] for port in ports] == ["127.0.0.1"] * 4
    assert shell_environment()["FARM_ADDRESS"] == "127.0.0.1"


def test_passwords_are_required_and_the_example_has_none():
    uses = {(name, kind) for name, kind, _ in VARIABLE.findall(COMPOSE) if "PASSWORD" in name}
    assert uses == {(name, "?") for name in PASSWORDS}
    assert all(f"\n{name}=\n" in EXAMPLE for name in PASSWORDS)


def test_the_example_has_every_variable():
    assert {match[1] for match in VARIABLE.finditer(COMPOSE)} <= shell_environment().keys()


@pytest.mark.parametrize("worker", WORKERS)
def test_a_worker_and_a_script_on_the_host_use_the_same_farm(worker, monkeypatch):
    inside = settings_from(WORKERS[worker]["environment"], monkeypatch)
    outside = settings_from(shell_environment(), monkeypatch)
    postgres, redis = SERVICES["postgres"]["environment"], SERVICES["redis"]["command"]
    user, broker_password = postgres["POSTGRES_USER"], redis[redis.index("--requirepass") + 1]
    for setting, server, login in [
        ("database", "postgres", (user, postgres["POSTGRES_PASSWORD"], f"/{user}")),
        ("broker", "redis", ("", broker_password, "/0")),
    ]:
        urls = [urlsplit(getattr(settings, setting)) for settings in (inside, outside)]
        assert {(url.username, url.password, url.path) for url in urls} == {login}
        assert urls[0].netloc.endswith(f"@{server}")
        assert SERVICES[server]["ports"][0].startswith(f"{urls[1].hostname}:{urls[1].port}:")
    (store,) = [volume for volume in WORKERS[worker]["volumes"] if isinstance(volume, dict)]
    assert (store["source"], store["target"]) == ("MTFARM_STORE", inside.store)
    assert outside.store == "/home/a b/mtfarm-store"


@pytest.mark.parametrize("worker", WORKERS)
def test_a_stopped_worker_has_time_to_checkpoint(worker):
    assert float(WORKERS[worker]["stop_grace_period"].removesuffix("s")) > SAVING_GRACE
    assert WORKERS[worker]["init"]


def test_the_image_gets_the_package_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {*project["tool"]["setuptools"]["package-dir"].values(), project["project"]["readme"]}
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    allowed = {rule[1:] for rule in rules if rule.startswith("!")}
    assert allowed == needed | {"pyproject.toml", "constraints.txt"}


def test_the_dockerfile_takes_the_build_arguments():
    declared = re.findall(r"(?m)^ARG (\w+)", (ROOT / "Dockerfile").read_text())
    for service in [*WORKERS.values(), SERVICES["flower"]]:
        assert sorted(service["build"]["args"]) == sorted(declared)


def flower_status(port, login):
    with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as connection:
        credentials = b64encode(login.encode()).decode()
        connection.request("GET", "/workers", headers={"Authorization": f"Basic {credentials}"})
        return connection.getresponse().status
    return None


@pytest.fixture
def cluster(tmp_path):
    """A farm whose Redis runs Compose's command, on a free port of the loopback address."""
    port = free_port()
    given = SERVICES["flower"]["environment"]
    broker = given["MTFARM_BROKER"].replace("@redis/", f"@127.0.0.1:{port}/")
    settings = {"MTFARM_BROKER": broker, "FLOWER_BASIC_AUTH": given["FLOWER_BASIC_AUTH"]}
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(Cluster(**settings))
        except MissingServer as missing:
            pytest.skip(str(missing))
        command = [*SERVICES["redis"]["command"], "--bind", "127.0.0.1", "--port", str(port)]
        redis = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
        stack.callback(redis.kill)
        yield cluster


def test_the_services_commands_make_a_working_farm(cluster):
    port = free_port()
    workers = [cluster.start(*service["command"]) for service in workers_of("")]
    flower = " ".join(SERVICES["flower"]["command"])
    cluster.start(*flower.replace("0.0.0.0", "127.0.0.1").replace("5555", str(port)).split())

    with closing(Database(os.environ["MTFARM_DB"])) as database:
        until(lambda: set(roster.crews(database)) == set(QUEUES), "the workers")
    findings = list(examine(Settings.load()))
    assert [finding for finding in findings if not finding.ok] == []
    assert {"broker", "cpu queue", "gpu queue", "training", "search"} <= {f.check for f in findings}

    assert until(lambda: flower_status(port, "mtfarm:flower3"), "Flower") == 200
    assert flower_status(port, "mtfarm:wrong") == 401

    for worker in workers:
        worker.terminate()
    assert [worker.wait(GRACE) for worker in workers] == [0] * len(workers)


#: Stands in for Docker. It has only Compose's PostgreSQL, whose clients reach the test's server.
DOCKER = """
docker() {
    case "$*" in
        "compose up --detach --wait postgres") ;;
        "compose exec -T postgres "*) shift 4; PGHOST=127.0.0.1 command "$@" ;;
        *) return 1 ;;
    esac
}
"""


@pytest.mark.parametrize("start", ["docker compose", "pg_"])
def test_the_manuals_backup_restores_a_farm(start, postgres, tmp_path, monkeypatch):
    def run(program):
        (block,) = [block for block in blocks if block.startswith(start) and program in block]
        own = "pg_dump() { return 1; }; pg_restore() { return 1; }\n" * (start != "pg_")
        command = ["sh", "-euc", DOCKER + own + block]  # Beside Compose, the host's may be too old.
        return subprocess.run(command, capture_output=True).returncode

    def sql(statement):
        with psycopg.connect(server._replace(path="/postgres").geturl(), autocommit=True) as link:
            link.execute(statement)

    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/backups.md").read_text())
    name = SERVICES["postgres"]["environment"]["POSTGRES_USER"]  # The image's database has it too.
    server = urlsplit(postgres.new_database())._replace(path=f"/{name}")
    assert server.username == name
    settings = {"MTFARM_DB": server.geturl(), "MTFARM_STORE": str(tmp_path / "store")}
    settings |= {"MTFARM_BROKER": f"redis://127.0.0.1:{free_port()}", "BACKUP": str(tmp_path)}
    settings_from(settings | {"PGPORT": str(server.port)}, monkeypatch)
    (tmp_path / "text").write_text("Ein Hund.\n")
    sql(f"CREATE DATABASE {name}")
    try:
        with mtfarm.connect() as farm:
            farm.add_text(tmp_path / "text", lang="de", name="kept")
        assert run("pg_dump") == 0
        assert run("pg_restore") != 0
        sql(f"DROP DATABASE {name} WITH (FORCE)")
        assert run("pg_dump") != 0
        sql(f"CREATE DATABASE {name}")
        assert run("pg_restore") == 0
        with mtfarm.connect() as farm:
            assert farm.get("kept").lines() == ["Ein Hund."]
    finally:
        sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def test_the_manual_names_composes_version_of_postgresql():
    version = SERVICES["postgres"]["image"].removeprefix("postgres:")
    assert f"Compose's is PostgreSQL {version}," in (ROOT / "docs/backups.md").read_text()
