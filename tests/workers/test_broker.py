"""TLS to the broker, against a real Redis, and a farm beside somebody else's Celery."""

import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import suppress
from itertools import count

import pytest
import redis
from cluster import free_port, until
from toy_jobs import Say

from mtfarm.core.errors import InputError
from mtfarm.workers.runtime.delivery import TASK, broker_fault, celery_app, check_login

SCRIPT = """
import os
import sys

import celery
from kombu import pools

from mtfarm.workers.runtime.delivery import TASK, broker_fault, celery_app

theirs = celery.Celery("theirs", broker_pool_limit=3, loader="app")
theirs.pool
before = dict(os.environ)
assert broker_fault(sys.argv[1]) is None
celery_app(sys.argv[1]).send_task(TASK, ["job"], queue="cpu")
assert dict(os.environ) == before
print(celery.current_app.main, theirs.connection().hostname, theirs.pool.limit, pools.get_limit())
"""


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The URL of a Redis whose certificate names 127.0.0.1, and its authority's file."""
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    new = "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    authority = "-addext basicConstraints=critical,CA:true -addext keyUsage=keyCertSign"
    signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    signed += " -addext authorityKeyIdentifier=keyid"
    for name, options in (
        ("ca", f"{authority} -addext subjectKeyIdentifier=hash"),
        ("redis", signed),
    ):
        command = f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    command = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    command += " --tls-cert-file redis.pem --tls-key-file redis.key"
    url, ca = f"rediss://127.0.0.1:{port}/0", folder / "ca.pem"

    def answers():
        with suppress(redis.ConnectionError), redis.from_url(url, ssl_ca_certs=ca) as client:
            return client.ping()

    with subprocess.Popen(command.split(), cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            until(answers, "Redis")
            yield url, ca
        finally:
            server.kill()


def read(url):
    with suppress(OSError), urllib.request.urlopen(url) as answer:
        return answer.read().decode()
    return ""


@pytest.mark.parametrize(
    ("host", "query", "refusal"),
    [
        ("127.0.0.1", "", "unable to get local issuer.*ssl_ca_certs=FILE"),
        ("localhost", "?ssl_ca_certs={ca}", "not valid for 'localhost'"),
        ("127.0.0.1", "?ssl_cert_reqs=requierd", "Choose from required"),
        ("127.0.0.1", "?ssl_ca_cert={ca}", "Choose from ssl_ca_certs"),
        ("127.0.0.1", "?ssl_ca_certs={ca}x", "ca.pemx, which is not on this machine"),
    ],
)
def test_an_unknown_authority_another_name_or_a_bad_option_is_refused(tls, host, query, refusal):
    url = tls[0].replace("127.0.0.1", host) + query.format(ca=tls[1])
    with pytest.raises(InputError, match=refusal):
        check_login(url)
    with pytest.raises(Exception, match=r"certificate verify failed|MTFARM_BROKER"):
        celery_app(url).connection_for_write().connect()


def test_the_systems_authorities_count_and_the_owner_may_waive_a_check(tls, monkeypatch):
    url, ca = tls
    by_another_name = url.replace("127.0.0.1", "localhost")
    assert broker_fault(f"{by_another_name}?ssl_ca_certs={ca}&ssl_check_hostname=false") is None
    assert broker_fault(f"{url}?ssl_cert_reqs=none") is None
    monkeypatch.setenv("SSL_CERT_FILE", str(ca))
    assert broker_fault(f"{url}?ssl_cert_reqs=CERT_REQUIRED") is None


def test_a_farm_on_a_private_authority_ignores_celerys_and_flowers_settings(
    tls, cluster, open_client, folder, monkeypatch
):
    for module in "celeryconfig", "flowerconfig":
        (cluster.folder / f"{module}.py").write_text("open('executed', 'w')")
    stray = {f"CELERY_BROKER{kind}_URL": cluster.redis.url for kind in ("", "_READ", "_WRITE")}
    stray |= {"CELERY_RESULT_BACKEND": "nonsense://", "CELERY_LOADER": "default"}
    stray |= {"CELERY_CONFIG_MODULE": "celeryconfig", "FLOWER_CONF": "flowerconfig.py"}
    stray |= {"FLOWER_URL_PREFIX": "elsewhere", "FLOWER_UNAUTHENTICATED_API": "true"}
    for name, value in (stray | {"MTFARM_BROKER": "{}?ssl_ca_certs={}".format(*tls)}).items():
        monkeypatch.setenv(name, value)
    cluster.start("flower", f"--port={(port := free_port())}")
    cluster.worker("cpu", slots=1)
    client, flower = open_client(), f"http://127.0.0.1:{port}"
    jobs = (Say(folder, str(n)) for n in count())  # Flower misses those that run before it listens.
    until(lambda: client.run(next(jobs)) and '"say"' in read(f"{flower}/metrics"), "Flower")

    ((worker,),) = cluster.query("SELECT name FROM workers")
    until(lambda: "broker_url" in read(f"{flower}/worker/{worker}"), "the worker's page")
    until(lambda: 'id="cpu"' in read(f"{flower}/broker"), "the length of the queue")
    with urllib.request.urlopen(f"{flower}/tasks") as answer:
        assert "Access-Control-Allow-Origin" not in answer.headers
    assert not (cluster.folder / "executed").exists()
    with redis.from_url(cluster.redis.url) as other:
        assert other.keys() == []

    monkeypatch.setenv("MTFARM_BROKER", tls[0])
    refused = [cluster.start("worker", "--queue=cpu"), cluster.start("flower", f"--port={port}")]
    status = subprocess.check_output([sys.executable, "-m", "mtfarm", "status"], text=True)
    assert "Its certificate is refused" in status
    assert [process.wait(90) for process in refused] == [2, 2]
    assert cluster.output().count("Its certificate is refused") == 2


def test_a_scripts_own_app_keeps_its_settings_and_gets_none_of_our_messages(tls):
    variables = os.environ | {"CELERY_BROKER_URL": "memory://their-host"}
    command = [
        sys.executable,
        "-c",
        SCRIPT,
        "{}?ssl_ca_certs={}".format(*tls).replace("/0?", "/1?"),
    ]
    printed = subprocess.check_output(command, env=variables, text=True)
    assert printed.split() == ["theirs", "their-host", "3", "3"]
    with redis.from_url(command[-1]) as broker:
        assert TASK.encode() in broker.lpop("mtfarm:cpu")
